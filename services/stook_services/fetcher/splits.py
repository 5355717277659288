"""Remembers which documents each fetched file was split into.

A later file overrides earlier ones. When it cannot be read, they must not get their way again.
"""

import time
from collections.abc import Callable, Iterable
from pathlib import Path

from stook.artifacts.packs import LARGE_BYTES
from stook.artifacts.store import Artifacts, key_of
from stook.errors import InputError
from stook.plugin.documents import Deleted, Document
from stook.proto.v1 import runs_pb2 as pb
from stook_services.fetcher.inventory import Inventory

_SETTLED_SECONDS = 3  # after so long, a write changes a file's times even on a coarse clock


class Splits:
    def __init__(self, earlier: str, artifacts: Artifacts, inventory: Inventory, recipe_key: str = "") -> None:
        """With a ``recipe_key``, a large file that is untouched gives what it gave before under that key, unread."""
        self._artifacts = artifacts
        self._inventory = inventory
        self._recipe_key = recipe_key
        self._earlier = (artifacts.message(earlier, pb.Splits) if earlier else pb.Splits()).files
        self._present = pb.Splits()
        self._unstored: dict[str, list[pb.Entry]] = {}

    def take(self, file: Document, split: Callable[[], Iterable[Document | Deleted]]) -> None:
        stamp = self._stamp(file)
        if stamp and file.key in self._earlier and self._earlier[file.key].stamp == stamp:
            self._repeat(file.key)
            return
        keys, entries = [], []
        try:
            for piece in split():
                if isinstance(piece, Document) and piece.key != file.key:
                    piece.origin = file.key
                entry = self._inventory.take(piece)
                keys.append(piece.key)
                if stamp:
                    entries.append(entry or pb.Entry(key=piece.key))
        except InputError:
            self._note(file.key, keys)
            raise
        if keys != [file.key]:
            self._note(file.key, keys)
            if stamp and stamp == self._stamp(file) and not self._inventory.failures.keys() & keys:
                self._present.files[file.key].stamp = stamp
                self._unstored[file.key] = entries

    def keep(self, key: str) -> None:
        """For what failed, be it a file, an archive or a folder: what it said and did not repeat stays as it is."""
        inside = "" if key == "./" else key.removesuffix("/") + "/"
        for name in [name for name in self._earlier if name == key or name.startswith(inside)]:
            repeated = set(self._present.files[name].keys)
            self._leave(name, [each for each in self._earlier[name].keys if each not in repeated])

    def close(self) -> None:
        """A file that fails may be a vanished one under a new name, so that one's word stands against earlier files."""
        gone = [name for name in self._earlier if name not in self._present.files]
        if gone and self._inventory.failures:
            last_said = {key: name for name in sorted(self._present.files) for key in self._present.files[name].keys}
            for name in gone:
                self._leave(name, [key for key in self._earlier[name].keys if "" < last_said.get(key, "") < name])

    def store(self) -> str:
        """Call it once the inventory is closed, as only then all entries name their packs."""
        for name, entries in self._unstored.items():
            self._present.files[name].pieces = self._artifacts.put_message(pb.Batch(documents=entries))
        return self._artifacts.put_message(self._present) if self._present.files else ""

    def _stamp(self, file: Document) -> str:
        """Unlike the time of modification, that of the last change cannot be set back."""
        if not (self._recipe_key and isinstance(file.content, Path)):
            return ""
        try:
            found = file.content.stat()
        except OSError:  # reading it gives the error
            return ""
        if found.st_size < LARGE_BYTES or time.time() - found.st_ctime < _SETTLED_SECONDS:
            return ""
        facts = found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
        return key_of(self._recipe_key, str(file.content), file.name, file.media_type, facts)

    def _repeat(self, name: str) -> None:
        self._present.files[name].MergeFrom(self._earlier[name])
        for entry in self._artifacts.message(self._earlier[name].pieces, pb.Batch).documents:
            self._inventory.take(entry if entry.hash else Deleted(entry.key))

    def _leave(self, name: str, keys: list[str]) -> None:
        self._inventory.leave(keys)
        self._note(name, keys)

    def _note(self, name: str, keys: list[str]) -> None:
        self._present.files[name].keys.extend(keys)
