"""One field of one side, ready to compare. Each distinct value is normalised and hashed once."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from stook.likeness.arrays import Array, Strings, bounds_of, hashed, mix, spread
from stook.project.environment import threads
from stook_services.matcher.linking.kinds import FORMS
from stook_services.matcher.linking.records import Kind, Side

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
    forms: Strings
    hashes: Array
    bounds: Array  # where the codes of each record start
    codes: Array  # within a record, by hash

    @classmethod
    def of(cls, side: Side, name: str, kind: Kind) -> "Column":
        values, records = side.values(name)
        encoded = values.dictionary_encode()
        written, codes = encoded.dictionary, encoded.indices.to_numpy()
        forms = FORMS[kind](written)
        hashes = np.append(hashed(forms), np.uint64(0))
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
        return cls(written, forms, hashes, bounds, np.append(codes, np.int32(-1)))

    @cached_property
    def most(self) -> int:
        """The most values that a record has."""
        return int(np.diff(self.bounds).max(initial=0))

    @cached_property
    def _first(self) -> Array:
        return np.where(self.bounds[:-1] < self.bounds[1:], self.codes.take(self.bounds[:-1]), np.int32(-1))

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
        running = np.zeros(len(column.codes), np.uint64)
        np.cumsum(column.hashes[column.codes[:-1]], out=running[1:])
        found = mix(found + np.diff(running[column.bounds]) + np.uint64(1))
    return found
