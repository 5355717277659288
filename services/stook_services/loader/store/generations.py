"""The store's folders. A generation never changes once the pointer names it, and stays while it is read."""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from stook.artifacts.disk import flush, lock, move_durably, remove_unless_locked
from stook.errors import StookError


@dataclass(frozen=True)
class Generation:
    name: str
    position: int  # the sequence number of the last commit that it holds
    stamp: str  # tells that commit from one with the same number in another history
    apart: str | None  # the one graph that has no copy in the default graph
    versions: dict[str, int]  # of each source
    checksums: dict[str, int] = field(default_factory=dict)  # of its tables, which a copy shares by their names
    format: int = 1


class Generations:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._pointer = folder / "current.json"

    def current(self) -> Generation | None:
        """None if there is none that can be read: the store can always be rebuilt. A newer one is left alone."""
        try:
            written = json.loads(self._pointer.read_bytes())
            if written["format"] > Generation.format:
                raise StookError(
                    f"A newer Stook wrote the store (format {written['format']}), so it was left as it is. "
                    f"Upgrade Stook; or delete {self.folder}, and it will be rebuilt."
                )
            generation = Generation(**written)
        except (FileNotFoundError, ValueError, TypeError, KeyError):
            return None
        return generation if generation.format == Generation.format and self.path(generation.name).is_dir() else None

    def path(self, name: str) -> Path:
        return self.folder / name

    def new_name(self) -> str:
        return f"generation-{os.urandom(6).hex()}"

    @contextmanager
    def writing(self, *, wait: bool = True) -> Iterator[bool]:
        """Be the one writer. Afterwards, whatever is neither current nor being read is removed."""
        self.folder.mkdir(exist_ok=True)
        with lock(self.folder, wait=wait) as held:
            try:
                yield held
            finally:
                if held:
                    self._sweep()

    def switch(self, generation: Generation) -> None:
        flush(folder := self.path(generation.name))
        known = generation.checksums
        checksums = {file.name: known.get(file.name) or _checksum(file) for file in folder.glob("*.sst")}
        generation = replace(generation, checksums=checksums)
        draft = self._pointer.with_suffix(".new")
        draft.write_text(json.dumps(asdict(generation)))
        move_durably(draft, self._pointer)

    @contextmanager
    def reading(self) -> Iterator[Generation | None]:
        while True:
            generation = self.current()
            with ExitStack() as stack:
                try:
                    if generation:
                        stack.enter_context(lock(self.path(generation.name), shared=True))
                except FileNotFoundError:
                    continue
                if generation == self.current():  # still current under the lock, so not half removed
                    yield generation
                    return

    def damaged_files(self, generation: Generation) -> list[str]:
        """A dump reads only two of its indexes."""
        folder = self.path(generation.name)
        return [name for name, checksum in generation.checksums.items() if _checksum(folder / name) != checksum]

    def has_leftovers(self) -> bool:
        return len(list(self.folder.glob("generation-*"))) > 1

    def _sweep(self) -> None:
        current = self.current()
        for path in self.folder.glob("generation-*"):
            if not current or path.name != current.name:
                remove_unless_locked(path)


def _checksum(file: Path) -> int:
    checksum = 0
    with file.open("rb") as content:
        while chunk := content.read(1 << 20):
            checksum = zlib.crc32(chunk, checksum)
    return checksum
