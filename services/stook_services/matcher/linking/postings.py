"""For each key, the known records that have it."""

from dataclasses import dataclass

import numpy as np

from stook.ranges import Array, firsts

_HIGH = np.uint64(0xFFFFFFFF << 32)
_LAST = np.uint32(0xFFFFFFFF)
_AT_ONCE = 1 << 17


def entries_of(keys: Array, numbers: Array) -> Array:
    """Keys with numbers for their low half, in order and each once. Keys that collide only add a candidate."""
    entries: Array = keys & _HIGH | numbers.view(np.uint64)
    entries.sort()
    return entries[firsts(entries)]


def halves(entries: Array) -> tuple[Array, Array]:
    """The keys and the numbers."""
    both = entries.astype("<u8", copy=False).view("<u4")
    return both[1::2], both[::2].view("<i4")


@dataclass(frozen=True)
class Postings:
    """Keys are hashes, so their first bits say nearly where they stand. A binary search is five times slower."""

    directory: Array  # by a key's first bits, the first key that has them or higher ones
    keys: Array  # in order, and ending with the highest number, so that every search stops
    bounds: Array  # where the records of each key start
    records: Array

    @classmethod
    def of(cls, parts: list[Array]) -> "Postings":
        """Takes the entries out of the list one by one, so that they are never all held twice."""
        entries = np.empty(sum(map(len, parts)), np.uint64)
        end = 0
        while parts:
            start, end = end, end + len(parts[-1])
            entries[start:end] = parts.pop()
        entries.sort()
        keys, bounds = _split(entries)
        entries.resize(end // 2 + 1, refcheck=False)
        bits = max(len(keys).bit_length() - 1, 1)
        sizes = np.zeros((1 << bits) + 1, np.uint32)
        for start in range(0, len(keys), _AT_ONCE):
            slots = keys[start : start + _AT_ONCE] >> 32 - bits
            sizes[slots[0] + 1 : slots[-1] + 2] += np.bincount(slots - slots[0]).astype(np.uint32)
        return cls(np.cumsum(sizes, out=sizes)[:-1], keys, bounds, entries.view(np.int32)[:end])

    def find(self, keys: Array) -> tuple[Array, Array, Array]:
        """The places of the keys that some record has, with the start and the number of their records."""
        at = self.directory.take(keys >> 33 - len(self.directory).bit_length()).astype(np.intp)
        behind = np.flatnonzero(self.keys.take(at) < keys)
        while len(behind):
            at[behind] = further = at.take(behind) + 1
            behind = behind.compress(self.keys.take(further) < keys.take(behind))
        found = np.flatnonzero(self.keys.take(at) == keys)
        at = at.take(found)
        starts = self.bounds.take(at).astype(np.int64)
        return found, starts, self.bounds.take(at + 1) - starts


def _split(entries: Array) -> tuple[Array, Array]:
    """The distinct keys, and where each starts. The records are moved together into the first half of ``entries``."""
    keys, bounds = np.empty((2, len(entries) + 2), np.uint32)  # what is never written takes no memory
    count = 0
    for start in range(0, len(entries), _AT_ONCE):
        some, records = map(np.ascontiguousarray, halves(entries[start : start + _AT_ONCE]))
        new = firsts(some)[int(count > 0 and some[0] == keys[count - 1]) :]
        keys[count : count + len(new)], bounds[count : count + len(new)] = some.take(new), new + start
        entries.view(np.int32)[start : start + len(records)] = records
        count += len(new)
    keys[count], bounds[count : count + 2] = _LAST, len(entries)
    return keys[: count + 1], bounds[: count + 2]
