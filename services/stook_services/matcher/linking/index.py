"""Finds the few known records that are worth comparing with an incoming one.

Each record spends a fixed budget on its own rarest keys, so what it finds does not depend on the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from stook.likeness.arrays import sums
from stook.ranges import Array, firsts, spread
from stook_services.matcher.linking.columns import Column, in_parallel
from stook_services.matcher.linking.frequencies import Frequencies
from stook_services.matcher.linking.keys import Plan, keys_of
from stook_services.matcher.linking.postings import Postings, entries_of, halves
from stook_services.matcher.linking.sketches import STEPS, likeness

BATCH = 1 << 14  # the most records to search for at once
_SIZE_CLASSES = 16
_WEIGHT_BITS = 12


@dataclass(frozen=True)
class Candidates:
    """Pairs, grouped by incoming record and with the most promising first."""

    places: Array  # among the records that were asked about
    known: Array

    def __getitem__(self, chosen: Array) -> "Candidates":
        return Candidates(self.places[chosen], self.known[chosen])


@dataclass(frozen=True)
class Index:
    plan: Plan
    count: int
    postings: Postings
    sketches: Array
    rarities: Array
    norms: Array  # by record: a long text must not win by having many keys

    @classmethod
    def of(cls, columns: Sequence[Column], frequencies: Sequence[Frequencies], count: int, plan: Plan) -> "Index":
        def part(records: Array) -> Array:
            owners, keys = keys_of(columns, records, plan)
            return entries_of(keys, records[owners])

        batches = [np.arange(start, min(start + BATCH, count)) for start in range(0, max(count, 1), BATCH)]
        sketches = in_parallel(partial(_sketches, columns), batches)
        postings = Postings.of(in_parallel(part, batches))
        rarities = np.empty((count, len(columns)), np.uint8)
        for field, (column, each) in enumerate(zip(columns, frequencies, strict=True)):
            rarities[:, field] = np.clip(each.rarity + 1.5, 0, 30).astype(np.uint8)[column.nth(np.arange(count))]
        norms = np.ones(count, np.float32)
        if plan.with_grams:
            sizes = np.bincount(postings.records, minlength=count)
            norms = ((sizes.sum() / max(count, 1) + 1) / (sizes + 1)).astype(np.float32) ** 0.4
        return cls(plan, count, postings, np.concatenate(sketches).ravel(), rarities.ravel(), norms)

    @property
    def budget(self) -> int:
        """The entries that one record may read."""
        return 400 if self.plan.with_grams else 64

    def search(
        self, columns: Sequence[Column], records: Array, ties: Array, most: int, share: float, barred: Array
    ) -> Candidates:
        """Up to ``most`` for each record, none with less than this ``share`` of its best one's promise.

        ``barred`` are pairs as ``record * count + known``. ``ties`` orders known records of equal promise.
        """
        places, known, promise = self._promise(*self._hits(columns, records))
        if len(barred):
            pairs = records[places] * self.count + known
            allowed = barred[np.minimum(np.searchsorted(barred, pairs), len(barred) - 1)] != pairs
            places, known, promise = places[allowed], known[allowed], promise[allowed]
        if self.plan.with_grams:
            promise = (promise * self.norms[known]).astype(np.int64)
        else:
            kept = np.flatnonzero(promise >= 0.3 * share * _best(places, promise))
            places, known, promise = places[kept], known[kept], promise[kept]
            ours, rarities = (each.reshape(-1, len(columns)).take(known, 0) for each in (self.sketches, self.rarities))
            theirs = _sketches(columns, records).take(places, 0)
            promise = promise * 3 // 2 + np.maximum(likeness(ours, theirs, rarities), 0)
        best = _best(places, promise)
        kept = np.flatnonzero(promise >= share * best)
        places, known, lack = places[kept], known[kept], np.minimum((best - promise)[kept], (1 << 22) - 1)
        order = np.argsort(places << 44 | lack << 22 | (ties[known] >> np.uint64(42)).view(np.int64), kind="stable")
        starts = firsts(places)
        ranks = np.arange(len(places)) - np.repeat(starts, np.diff(starts, append=len(places)))
        return Candidates(places, known)[order[ranks < most]]

    def _hits(self, columns: Sequence[Column], records: Array) -> tuple[Array, Array, Array]:
        """The keys within each record's budget: the record's place, and the start and size of the key's entries."""
        owners, keys = keys_of(columns, records, self.plan)
        keys, owners = halves(entries_of(keys, owners))
        found, starts, sizes = self.postings.find(np.ascontiguousarray(keys))
        at = np.flatnonzero((sizes > 0) & (sizes <= 8 * self.budget))
        owners, starts, sizes = owners[found[at]].astype(np.int64), starts[at], sizes[at]
        cells = np.frexp(sizes.astype(np.float32))[1] * len(records) + owners
        cost = sums(cells, sizes, _SIZE_CLASSES * len(records)).reshape(_SIZE_CLASSES, len(records))
        spent = cost.cumsum(0)
        # The rarest keys are read whatever they cost.
        at = np.flatnonzero(((spent <= self.budget) | (spent == cost)).ravel()[cells])
        return owners[at], starts[at], sizes[at]

    def _promise(self, owners: Array, starts: Array, sizes: Array) -> tuple[Array, Array, Array]:
        """Each pair that shares keys, with the sum of their weights."""
        bits = self.count.bit_length()
        each = np.arange(1, 8 * self.budget + 1)
        weights = (STEPS * np.log((self.count + 1) / each) * each**-0.6).astype(np.int64).take(sizes - 1) + 1
        hits, at = spread(starts, sizes)
        packed = (owners << bits + _WEIGHT_BITS | weights)[hits] | self.postings.records.take(at).astype(
            np.int64
        ) << _WEIGHT_BITS
        packed.sort()
        new = firsts(packed >> _WEIGHT_BITS)
        pairs = packed[new] >> _WEIGHT_BITS
        return pairs >> bits, pairs & (1 << bits) - 1, np.add.reduceat(packed & (1 << _WEIGHT_BITS) - 1, new)


def _sketches(columns: Sequence[Column], records: Array) -> Array:
    """A row for each record, so that all of its fields lie side by side in memory."""
    found = np.zeros((len(records), len(columns)), np.uint64)
    for field, column in enumerate(columns):
        if column.most <= 1:
            found[:, field] = column.spellings.sketches.take(column.nth(records))
        else:
            owners, codes = column.every(records)
            np.bitwise_or.at(found[:, field], owners, column.spellings.sketches[codes])
    return found


def _best(places: Array, promise: Array) -> Array:
    starts = firsts(places)
    return np.repeat(np.maximum.reduceat(promise, starts), np.diff(starts, append=len(places)))
