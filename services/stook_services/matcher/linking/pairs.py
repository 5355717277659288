"""Finds candidates and compares them, in batches. Learning, matching and explicit rules all start here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stook.errors import UsageError
from stook.likeness.arrays import sums
from stook.likeness.grades import Grade
from stook.plugin.base import Scorer
from stook.ranges import Array, firsts
from stook_services.matcher.linking.columns import Column
from stook_services.matcher.linking.comparing import Compared, compare
from stook_services.matcher.linking.index import BATCH, Candidates
from stook_services.matcher.linking.known import Known, columns_of
from stook_services.matcher.linking.records import Field, Side

Excluded = tuple[Array, Array]
"""Incoming records, and for each a known one that it is not."""

_LEAST_PROMISE = 0.3
_LEAD_PER_RUNG = 1.5
_MOST_LEAD = 3
_BEHIND_EQUAL = 4
_EXCHANGES = 10
_ENTRIES_AT_ONCE = 1 << 19


@dataclass(frozen=True)
class Pairing:
    known: Known
    incoming: list[Column]
    count: int
    scorers: list[Scorer | None]
    barred: Array  # in order: incoming * known.count + known

    @classmethod
    def of(cls, known: Known, incoming: Side | None, fields: Sequence[Field]) -> "Pairing":
        """Without an incoming side, the known records are matched with each other."""
        given = {field.name: field.scorer for field in fields}
        for name, kind in known.kinds.items():
            if kind == "scorer" and not given.get(name):
                raise UsageError(f"The field {name!r} is compared by a scorer plugin. Pass it in 'fields'.")
        scorers = [given.get(name) for name in known.names]
        if incoming is None:
            return cls(known, known.columns, known.count, scorers, np.arange(known.count) * (known.count + 1))
        return cls(known, columns_of(incoming, known.kinds), incoming.count, scorers, np.zeros(0, np.int64))

    @property
    def is_within(self) -> bool:
        return self.incoming is self.known.columns

    def excluding(self, pairs: Excluded | None) -> "Pairing":
        if pairs is None:
            return self
        right, left = (np.asarray(each, np.int64) for each in pairs)
        mirrored = [left * self.known.count + right] if self.is_within else []
        return replace(self, barred=np.sort(np.concatenate([self.barred, right * self.known.count + left, *mirrored])))

    def batches(self, records: Array) -> list[Array]:
        size = min(BATCH, _ENTRIES_AT_ONCE // self.known.index.budget)
        return [records[start : start + size] for start in range(0, max(len(records), 1), size)]

    def candidates(self, records: Array, *, most: int | None = None, share: float = _LEAST_PROMISE) -> Candidates:
        index = self.known.index
        most = most or (10 if index.plan.with_grams else 5)
        return index.search(self.incoming, records, self.known.fingerprints, most, share, self.barred)

    def compare(self, left: Array, right: Array) -> list[Compared]:
        return compare(self.known, self.incoming, self.scorers, left, right)

    def compare_candidates(self, records: Array, found: Candidates) -> list[Compared]:
        """How alike two values are says little until it is seen how alike the next best is."""
        compared = self.compare(found.known, records[found.places])
        if self.known.leading is not None:
            each = compared[self.known.leading]
            at = np.flatnonzero(each.grades != Grade.MISSING)
            rungs = Grade.DIFFERENT - np.maximum(each.grades[at], Grade.ONE_EDIT)
            each.lead[at] = np.clip(_LEAD_PER_RUNG * _leads(found.places[at], rungs), -_MOST_LEAD, _MOST_LEAD)
        for kind, each in zip(self.known.index.plan.kinds, compared, strict=True):
            if kind == "name":
                # "Jon" is less likely a slip for "John" when there is a Jon to choose.
                has_equal = sums(found.places, each.grades == Grade.EQUAL, len(records)).take(found.places) > 0
                each.lead[has_equal & (each.grades >= Grade.ONE_EDIT) & (each.grades <= Grade.CLOSE)] = -_BEHIND_EQUAL
        return compared


def _leads(groups: Array, merit: Array) -> Array:
    """By how much each is ahead of the best of the others in its group, or behind it."""
    order, ranks = ranked(groups, merit)
    best = np.zeros((2, groups.max(initial=0) + 1), np.float32)
    for rank in (0, 1):
        best[rank, groups[order[ranks == rank]]] = merit[order[ranks == rank]]
    return np.asarray(merit - np.where(merit == best[0, groups], best[1, groups], best[0, groups]))


def shares(log_odds: Array, groups: Array) -> Array:
    """The probability of each pair, when its record is one of its candidates or none of them."""
    odds = odds_of(log_odds)
    return np.asarray(odds / (1 + np.bincount(groups, odds)[groups]))


def unclaimed(log_odds: Array, groups: Array, known: Array) -> Array:
    """What to add to the log odds if no two records can be one known record. Found by belief propagation."""
    # Squeezed, or the lesser of two sure claims would be lost in rounding.
    odds = odds_of(np.minimum(log_odds, 25 + np.log1p(np.maximum(log_odds - 25, 0))))
    free = np.ones(len(odds))
    for _ in range(_EXCHANGES):
        claim = odds / (1 + _of_the_others(groups, odds * free))
        free = 1 / (1 + _of_the_others(known, claim))
    return np.asarray(np.log(free))


def _of_the_others(groups: Array, values: Array) -> Array:
    return np.asarray(np.maximum(sums(groups, values, 0)[groups] - values, 0))


def odds_of(log_odds: Array) -> Array:
    return np.asarray(np.exp(np.clip(log_odds, -200, 200), dtype=np.float64))


def ranked(groups: Array, merit: Array) -> tuple[Array, Array]:
    """The order that puts each group's best first, and the rank that each place then has, from 0."""
    # Read as whole numbers, floats of one sign are in order. One key sorts several times faster than two.
    bits = (0 - merit).astype(np.float32).view(np.int32).astype(np.int64)
    order = np.argsort((groups.astype(np.int64) << 32) + np.where(bits < 0, -(bits & 0x7FFFFFFF), bits), kind="stable")
    starts = firsts(groups[order])
    return order, np.arange(len(order)) - np.repeat(starts, np.diff(starts, append=len(order)))
