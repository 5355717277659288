"""Remembers which documents each fetched file was split into.

A later file overrides earlier ones. When it cannot be read, they must not get their way again.
"""

from collections.abc import Iterable

from stook.artifacts.store import Artifacts
from stook.errors import InputError
from stook.plugin.documents import Deleted, Document
from stook.proto.v1 import runs_pb2 as pb
from stook_services.fetcher.inventory import Inventory


class Splits:
    def __init__(self, earlier: str, artifacts: Artifacts, inventory: Inventory) -> None:
        self._artifacts = artifacts
        self._inventory = inventory
        self._earlier = (artifacts.message(earlier, pb.Splits) if earlier else pb.Splits()).files
        self._present = pb.Splits()

    def take(self, file: Document, pieces: Iterable[Document | Deleted]) -> None:
        keys = []
        try:
            for piece in pieces:
                if isinstance(piece, Document) and piece.key != file.key:
                    piece.origin = file.key
                self._inventory.take(piece)
                keys.append(piece.key)
        except InputError:
            self._note(file.key, keys)
            raise
        if keys != [file.key]:
            self._note(file.key, keys)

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
        return self._artifacts.put_message(self._present) if self._present.files else ""

    def _leave(self, name: str, keys: list[str]) -> None:
        self._inventory.leave(keys)
        self._note(name, keys)

    def _note(self, name: str, keys: list[str]) -> None:
        self._present.files[name].keys.extend(keys)
