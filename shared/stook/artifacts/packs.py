"""Documents as artifacts: small ones share packs, and a large one is a file of its own.

A pack is a MessagePack map of contents by their hashes, in a Zstandard frame.
"""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from stook.artifacts.disk import new_file
from stook.artifacts.store import Artifacts, digest
from stook.plugin.documents import Document
from stook.proto.v1.runs_pb2 import Entry
from stook.tables.engine import Engine

PACK_BYTES = 8 << 20
LARGE_BYTES = 1 << 20
_SEEN_BY_FORMATS = ("hash", "name", "media_type", "named")

OnStored = Callable[[int], None]
"""Told now and then how many bytes of documents have been stored so far."""


def described(document: Document, content_hash: str = "", artifact: str = "", size: int = 0) -> Entry:
    name = "" if document.name == document.key else document.name
    return Entry(
        key=document.key,
        hash=content_hash,
        artifact=artifact,
        size=size,
        name=name,
        media_type=document.media_type,
        named=document.named,
        origin=document.origin,
    )


def are_alike(entry: Entry, other: Entry | None) -> bool:
    """Whether a format would see no difference between two documents."""
    return other is not None and all(getattr(entry, name) == getattr(other, name) for name in _SEEN_BY_FORMATS)


class PackWriter:
    """Stores documents. An entry is complete once ``flush`` has returned."""

    def __init__(self, artifacts: Artifacts, engine: Engine, on_stored: OnStored | None = None) -> None:
        self._artifacts = artifacts
        self._on_stored = on_stored
        self._engine = engine
        self._entries: list[Entry] = []
        self._contents: dict[str, bytes] = {}
        self._size = 0
        self._total = 0
        self._packed = bytearray()  # used again, as fresh memory costs more than the packing
        self._storing: tuple[Future[str], list[Entry]] | None = None

    def add(self, document: Document) -> Entry:
        """The entry's hash is that of the bytes stored, whatever happens to the original meanwhile."""
        entry = described(document)
        content = document.content
        if document.size >= LARGE_BYTES:
            copy = new_file(self._engine.scratch)
            if isinstance(content, bytes):
                copy.write_bytes(content)
            else:
                shutil.copyfile(content, copy)
            entry.size = copy.stat().st_size
            entry.hash = entry.artifact = self._artifacts.put(copy)
            self._count(entry.size)
            return entry
        data = content if isinstance(content, bytes) else content.read_bytes()
        entry.hash, entry.size = digest(data), len(data)
        self._entries.append(entry)
        self._contents[entry.hash] = data
        self._size += len(data)
        if self._size >= PACK_BYTES:
            self._close_pack()
        return entry

    def flush(self) -> None:
        self._close_pack()
        self._await_pack()

    def _close_pack(self) -> None:
        """It is compressed and stored on another core while the next one fills."""
        self._await_pack()
        if not self._entries:
            return
        thread = ThreadPoolExecutor(1)
        self._storing = thread.submit(self._store, self._contents), self._entries
        thread.shutdown(wait=False)
        self._count(self._size)
        self._entries, self._contents, self._size = [], {}, 0

    def _store(self, contents: dict[str, bytes]) -> str:
        import msgspec
        import zstandard

        msgspec.msgpack.Encoder().encode_into(contents, self._packed)
        file = new_file(self._engine.scratch, ".pack")
        file.write_bytes(zstandard.compress(self._packed, 1))
        return self._artifacts.put(file)

    def _await_pack(self) -> None:
        if self._storing:
            (stored, entries), self._storing = self._storing, None
            pack = stored.result()
            for entry in entries:
                entry.artifact = pack

    def _count(self, size: int) -> None:
        self._total += size
        if self._on_stored:
            self._on_stored(self._total)


def read_documents(entries: Iterable[Entry], artifacts: Artifacts, engine: Engine) -> list[Document]:
    """The stored documents, in the order of their entries."""
    entries = list(entries)
    contents = {entry.hash: content for entry, content in by_artifact(entries, artifacts)}
    return [Document(entry.key, contents[entry.hash], entry.name, entry.media_type, entry.named) for entry in entries]


def by_artifact(entries: Iterable[Entry], artifacts: Artifacts) -> Iterator[tuple[Entry, bytes | Path]]:
    """Each with its content, a pack at a time, so that none is read twice."""
    grouped = defaultdict(list)
    for entry in entries:
        grouped[entry.artifact].append(entry)
    for name, group in grouped.items():
        held: Mapping[str, bytes | Path]
        held = {name: artifacts.path(name)} if name == group[0].hash else _unpacked(name, artifacts)
        yield from ((entry, held[entry.hash]) for entry in group)


def _unpacked(pack: str, artifacts: Artifacts) -> dict[str, bytes]:
    import msgspec
    import zstandard

    return msgspec.msgpack.decode(zstandard.decompress(artifacts.content(pack)), type=dict[str, bytes])
