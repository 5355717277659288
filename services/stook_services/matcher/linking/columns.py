"""One field of one side, ready to compare. Each distinct value is normalised and hashed once."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from stook.likeness.arrays import Strings, hashed, mix
from stook.project.environment import threads
from stook.ranges import Array, bounds_of, spread
from stook_services.matcher.linking.records import Kind, Side
from stook_services.matcher.linking.spellings import Spellings

T = TypeVar("T")
R = TypeVar("R")


def in_parallel(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    items = list(items)
    if len(items) < 2:
        return list(map(work, items))
    with ThreadPoolExecutor(threads()) as pool:
        return list(pool.map(work, items))


@dataclass(frozen=True)
class Column:
    """A value's *code* is its place in ``written``, ``forms`` and ``hashes``. -1 is no value, and has the hash 0."""

    written: Strings
    spellings: Spellings
    bounds: Array  # where the codes of each record start
    codes: Array  # within a record, by hash

    @classmethod
    def of(cls, side: Side, name: str, kind: Kind) -> "Column":
        written, codes, records = side.encoded(name)
        spellings = Spellings.of(written, kind)
        hashes = spellings.hashes
        filled = (hashes != 0)[codes]
        codes, records = codes[filled], records[filled]
        if (records[1:] <= records[:-1]).any():
            # Of several spellings of one value, the same one is kept whatever their order.
            order = np.lexsort((hashed(written)[codes], hashes[codes], records))
            codes, records = codes[order], records[order]
            if kind != "scorer":
                kept = np.append(True, (records[1:] != records[:-1]) | (hashes[codes[1:]] != hashes[codes[:-1]]))
                codes, records = codes[kept], records[kept]
        bounds = bounds_of(np.bincount(records, minlength=side.count)).astype(np.int32)
        return cls(written, spellings, bounds, np.append(codes, np.int32(-1)))

    @property
    def forms(self) -> Strings:
        return self.spellings.forms

    @property
    def hashes(self) -> Array:
        return self.spellings.hashes

    @cached_property
    def most(self) -> int:
        """The most values that a record has."""
        return int(np.diff(self.bounds).max(initial=0))

    @cached_property
    def _first(self) -> Array:
        return np.where(self.bounds[:-1] < self.bounds[1:], self.codes.take(self.bounds[:-1]), np.int32(-1))

    def totals(self) -> Array:
        """For each record, the sum of its values' hashes."""
        if self.most <= 1:
            return self.hashes.take(self._first)
        running = np.zeros(len(self.codes), np.uint64)
        np.cumsum(self.hashes[self.codes[:-1]], out=running[1:])
        return np.diff(running[self.bounds])

    def sizes(self, records: Array) -> Array:
        return np.asarray(self.bounds[records + 1] - self.bounds[records])

    def nth(self, records: Array, n: int = 0) -> Array:
        if n == 0:
            return self._first.take(records)
        at = self.bounds[records] + n
        return np.asarray(self.codes[np.where(at < self.bounds[records + 1], at, -1)])

    def every(self, records: Array) -> tuple[Array, Array]:
        """All codes of these records, after the place in ``records`` that each belongs to."""
        if self.most <= 1:
            codes = self.nth(records)
            owners = np.flatnonzero(codes >= 0)
            return owners, codes[owners]
        owners, at = spread(self.bounds[records], self.sizes(records))
        return owners, self.codes[at]


def fingerprints(columns: Sequence[Column], count: int) -> Array:
    """A hash of each record's content. Sampling and breaking ties by it makes the order of records irrelevant."""
    found = np.zeros(count, np.uint64)
    for column in columns:
        found = mix(found + column.totals() + np.uint64(1))
    return found
