"""Decides which message fills each graph, in a way that does not depend on how the messages fall into batches.

Within a partition the higher offset wins. A graph remembers the latest timestamp of its messages, and goes to
another partition only for a later one.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from stook.proto.v1.runs_pb2 import Entry, Position, Write
from stook.versions.writes import of_graph, of_key


class Ordering:
    def __init__(
        self,
        read: Iterable[Entry],
        again: Sequence[tuple[Entry, str]],
        find: Callable[[Iterable[str]], dict[str, Write]],
    ) -> None:
        """``again`` has the stored messages among those read, each with the graph that it gives up to compete anew."""
        entries = [entry for entry in read if entry.graph or not entry.artifact]  # the rest were skipped
        self.changed: dict[str, Write] = {}
        self.winners: dict[str, Entry | None] = {}  # by graph; None removes it
        self.displaced: set[str] = set()  # the keys of documents that have lost their graph
        keys = {key: of_key(key) for key in {entry.position.key for entry in entries} if key}
        self._writes = find(keys.values())
        buried = (self._writes.get(keys.get(entry.position.key, "")) for entry in entries if not entry.graph)
        graphs = {entry.graph for entry in entries} | {write.graph for write in buried if write}
        graphs.update(graph for _, graph in again)
        self._graphs = {graph: of_graph(graph) for graph in graphs if graph}
        self._writes |= find(self._graphs.values())
        for entry, graph in again:
            self._fill(graph, write := self._edited(self._graphs[graph]), None)
            if entry.graph != graph:
                write.Clear()
        for entry in _in_order(entries):
            by_key = self._edited(keys[entry.position.key]) if entry.position.key else Write()
            if entry.graph:
                self._write(entry, by_key)
            else:
                self._tombstone(entry.position, by_key)

    def _write(self, entry: Entry, by_key: Write) -> None:
        at, name = entry.position, self._graphs[entry.graph]
        last = self._writes.get(name)
        if last is None or not last.HasField("position") or _is_as_late(at, last.position):
            write = self._edited(name)
            if not _is_same(at, write.position):
                write.ClearField("tombstone")
            latest = max(write.position.timestamp, at.timestamp)
            write.position.CopyFrom(at)
            write.position.timestamp = latest
            self._fill(entry.graph, write, None if entry.retracts or write.HasField("tombstone") else entry)
        elif _share_partition(at, last.position) and at.timestamp > last.position.timestamp:
            self._edited(name).position.timestamp = at.timestamp
        if not by_key.graph or _is_as_late(at, by_key.position):
            by_key.graph = entry.graph
            by_key.position.CopyFrom(at)
            self._bury(by_key)  # a message that comes late, or is tried again, may have its tombstone already

    def _tombstone(self, at: Position, by_key: Write) -> None:
        if not by_key.HasField("tombstone") or _is_as_late(at, by_key.tombstone):
            by_key.tombstone.CopyFrom(at)
            self._bury(by_key)

    def _bury(self, by_key: Write) -> None:
        """Remove the graph that the key last wrote, unless another message has written it since."""
        if by_key.graph and by_key.HasField("tombstone") and _is_as_late(by_key.tombstone, by_key.position):
            name = self._graphs[by_key.graph]
            if name in self._writes and _is_same(self._writes[name].position, by_key.position):
                self._edited(name).tombstone.CopyFrom(by_key.tombstone)
                self._fill(by_key.graph, self._writes[name], None)

    def _fill(self, graph: str, write: Write, entry: Entry | None) -> None:
        self.displaced.update(filter(None, [write.document]))
        write.document = entry.key if entry else ""
        self.winners[graph] = entry

    def _edited(self, name: str) -> Write:
        if name not in self.changed:
            self.changed[name] = self._writes.setdefault(name, Write())
        return self.changed[name]


def _in_order(entries: Iterable[Entry]) -> Iterable[Entry]:
    partitions = defaultdict(list)
    for entry in entries:
        partitions[entry.position.lineage, entry.position.partition].append(entry)
    each = (sorted(some, key=lambda entry: entry.position.offset) for some in partitions.values())
    return heapq.merge(*each, key=lambda entry: (entry.position.timestamp, entry.position.partition))


def _share_partition(a: Position, b: Position) -> bool:
    return a.partition == b.partition and a.lineage == b.lineage


def _is_same(a: Position, b: Position) -> bool:
    return a.offset == b.offset and _share_partition(a, b)


def _is_as_late(a: Position, b: Position) -> bool:
    if _share_partition(a, b):
        return a.offset >= b.offset
    return (a.timestamp, a.partition, a.offset) >= (b.timestamp, b.partition, b.offset)
