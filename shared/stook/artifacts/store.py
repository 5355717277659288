"""Artifacts in a folder."""

import hashlib
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from google.protobuf.message import Message

from stook.artifacts.disk import Scratch, flush, move_durably, new_file
from stook.errors import DamageError

M = TypeVar("M", bound=Message)
is_name: Callable[[str], object] = re.compile(r"[0-9a-f]{64}(\.\w+)?", re.ASCII).fullmatch
_TRUST_SECONDS = 3600  # a disk may spoil a file without touching its time


def digest(content: bytes | Path) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def key_of(*parts: object) -> str:
    """A short name for a combination of plain values."""
    return digest(ascii(parts).encode())[:32]


def is_whole(file: Path) -> bool:
    """Whether it has the hash in its name. Parquet and Arrow would read most damage as other data, without a word."""
    found = file.stat()
    return _was_whole(file, found.st_ino, found.st_size, found.st_mtime_ns, int(time.monotonic() // _TRUST_SECONDS))


@lru_cache(4096)
def _was_whole(file: Path, *state: int) -> bool:
    return has_its_hash(file)


def has_its_hash(file: Path) -> bool:
    return file.name.startswith(digest(file))


class Artifacts:
    """An artifact's name is its SHA-256 and a suffix. It is durable once ``put`` returns."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.scratch = Scratch(folder / "scratch")  # on the same file system, so that put is a rename

    def put(self, file: Path) -> str:
        """Take a file out of a scratch folder."""
        name = digest(file) + file.suffix
        self._keep(file, name)
        return name

    def path(self, name: str) -> Path:
        """A local file with the artifact's content, for reading only."""
        return self._passing(name, is_whole)

    def put_message(self, message: Message) -> str:
        return self.put_bytes(message.SerializeToString(deterministic=True), ".pb")

    def put_bytes(self, content: bytes, suffix: str) -> str:
        name = digest(content) + suffix
        if self.is_sound(name):
            return name
        with self.scratch.folder() as scratch:
            file = new_file(scratch, suffix)
            file.write_bytes(content)
            return self.put(file)

    def content(self, name: str) -> bytes:
        return self.path(name).read_bytes()

    def message(self, name: str, kind: type[M]) -> M:
        return kind.FromString(self.content(name))

    def check(self) -> None:
        """Raises if they cannot be reached."""
        self._folder.mkdir(parents=True, exist_ok=True)

    def sizes(self) -> dict[str, int]:
        """All that are stored, with the bytes that each takes."""
        return {file.name: file.stat().st_size for file in self._files()}

    @contextmanager
    def checked(self, name: str) -> Iterator[Path]:
        """A local file with the stored content. Raises unless that has the hash in its name."""
        yield self._passing(name, has_its_hash)

    def is_sound(self, name: str) -> bool:
        try:
            with self.checked(name):
                return True
        except DamageError:
            return False

    def mend(self, name: str) -> bool:
        """Store it again from a sound copy, if one is at hand."""
        return False

    def remove(self, names: Sequence[str]) -> None:
        for name in names:
            self._place(name).unlink(missing_ok=True)

    def drop_stale_copies(self) -> None:
        """Called after some have been removed, here or on another machine."""

    def close(self) -> None:
        """Called when the work with them ends."""

    def _passing(self, name: str, check: Callable[[Path], bool]) -> Path:
        try:
            if check(place := self._place(name)):
                return place
        except FileNotFoundError:
            raise self._lost(name, f"missing from {self._folder}") from None
        except OSError as error:
            raise self._lost(name, f"unreadable in {self._folder} ({error.strerror})") from None
        raise self._lost(name, f"damaged in {self._folder}")

    def _files(self) -> list[Path]:
        return [file for file in self._folder.glob("??/*") if is_name(file.name) and file == self._place(file.name)]

    def _keep(self, file: Path, name: str) -> None:
        place = self._place(name)
        if not place.parent.exists():
            place.parent.mkdir(exist_ok=True)
            flush(self._folder)
        move_durably(file, place)

    def _lost(self, name: str, how: str) -> DamageError:
        return DamageError(f"The artifact {name} is {how}.")

    def _place(self, name: str) -> Path:
        return self._folder / name[:2] / name
