"""Artifacts in a folder."""

import hashlib
import time
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from google.protobuf.message import Message

from stook.artifacts.disk import Scratch, flush, move_durably, new_file
from stook.errors import StookError

M = TypeVar("M", bound=Message)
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
        place = self._place(name)
        if not place.exists():
            raise self._lost(name, f"missing from {self._folder}")
        if not is_whole(place):
            raise self._lost(name, f"damaged in {self._folder}")
        return place

    def put_message(self, message: Message) -> str:
        content = message.SerializeToString(deterministic=True)
        name = f"{digest(content)}.pb"
        if self._has(name):
            return name
        with self.scratch.folder() as scratch:
            file = new_file(scratch, ".pb")
            file.write_bytes(content)
            return self.put(file)

    def message(self, name: str, kind: type[M]) -> M:
        return kind.FromString(self.path(name).read_bytes())

    def check(self) -> None:
        """Raises if they cannot be reached."""
        self._folder.mkdir(parents=True, exist_ok=True)

    def names(self) -> set[str]:
        return {file.name for file in self._folder.glob("??/*")}

    def verify(self, name: str) -> None:
        """Raises unless the artifact is there, and has the hash in its name."""
        if not name.startswith(digest(self.path(name))):
            raise self._lost(name, f"damaged in {self._folder}")

    def close(self) -> None:
        """Called when the work with them ends."""

    def _has(self, name: str) -> bool:
        return self._place(name).exists()

    def _keep(self, file: Path, name: str) -> None:
        place = self._place(name)
        if not place.parent.exists():
            place.parent.mkdir(exist_ok=True)
            flush(self._folder)
        move_durably(file, place)

    def _lost(self, name: str, how: str) -> StookError:
        return StookError(f"The artifact {name} is {how}. Check STOOK_ARTIFACTS_URL, or restore it from a backup.")

    def _place(self, name: str) -> Path:
        return self._folder / name[:2] / name
