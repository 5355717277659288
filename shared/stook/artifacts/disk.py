"""Locks, durable renames and scratch folders. The kernel frees a lock when its process dies."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def lock(
    path: Path, *, shared: bool = False, wait: bool = True, on_wait: Callable[[], None] | None = None
) -> Iterator[bool]:
    """Lock an existing file or folder. Without ``wait``, yields whether the lock was had."""
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    descriptor = os.open(path, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
            held = True
        except BlockingIOError:
            held = wait
            if wait:
                if on_wait:
                    on_wait()
                fcntl.flock(descriptor, mode)
        yield held
    finally:
        os.close(descriptor)


def remove_unless_locked(folder: Path) -> None:
    with suppress(FileNotFoundError), lock(folder, wait=False) as free:
        if free:
            shutil.rmtree(folder, ignore_errors=True)


def flush(path: Path) -> None:
    """Make a file's content, or a folder's entries, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def move_durably(file: Path, destination: Path) -> None:
    """After any crash, the destination is either what it was or the whole file."""
    flush(file)
    file.replace(destination)
    flush(destination.parent)


class Scratch:
    """A folder for work in progress. What a killed process left in it is swept by the next one."""

    def __init__(self, root: Path) -> None:
        self._root = root

    @contextmanager
    def folder(self) -> Iterator[Path]:
        self._root.mkdir(parents=True, exist_ok=True)
        with lock(self._root):  # or a sweep could take a folder between its making and its locking
            for other in self._root.iterdir():
                remove_unless_locked(other)
            path = Path(tempfile.mkdtemp(dir=self._root))
            descriptor = os.open(path, os.O_RDONLY)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        try:
            yield path
        finally:
            shutil.rmtree(path, ignore_errors=True)
            os.close(descriptor)


@contextmanager
def written_durably(destination: Path) -> Iterator[Path]:
    """Yields the path of a draft that only its owner can read. What a killed writer left is swept by the next."""
    drafts = destination.with_name(f".{destination.name[:100]}.part")
    try:
        with Scratch(drafts).folder() as scratch:
            (draft := new_file(scratch)).touch(0o600)
            yield draft
            move_durably(draft, destination)
    finally:
        with suppress(OSError):
            drafts.rmdir()


def new_file(folder: Path, suffix: str = "") -> Path:
    """A name in the folder that nothing has yet."""
    return folder / f"{os.urandom(8).hex()}{suffix}"
