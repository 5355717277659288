"""The keys by which records find each other: values, words, runs of letters, and pairs of fields."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from stook.likeness import grams
from stook.likeness.arrays import mix
from stook.ranges import Array, spread
from stook_services.matcher.linking.columns import Column
from stook_services.matcher.linking.records import Kind

_PAIRED_VALUES = 3  # of a field with many

Keys = tuple[Array, Array]
"""Places among some records, and a key for each. A key does not name its field, so swapped fields still meet."""


@dataclass(frozen=True)
class Plan:
    """Which keys are made. It follows from the known side alone."""

    kinds: list[Kind]
    paired: list[int]
    with_grams: bool


def keys_of(columns: Sequence[Column], records: Array, plan: Plan) -> Keys:
    found = [
        keys
        for column, kind in zip(columns, plan.kinds, strict=True)
        for keys in _of_field(column, kind, records, plan)
    ]
    found += _of_pairs(columns, records, plan)
    return np.concatenate([owners for owners, _ in found]), np.concatenate([keys for _, keys in found])


def _of_field(column: Column, kind: Kind, records: Array, plan: Plan) -> Iterator[Keys]:
    owners, codes = column.every(records)
    yield owners, column.hashes.take(codes)
    if len(column.spellings.keys) > 1:
        bounds = column.spellings.key_bounds
        starts = bounds.take(codes)
        holders, at = spread(starts, bounds.take(codes + 1) - starts)
        yield owners.take(holders), column.spellings.keys.take(at)
    if plan.with_grams and kind not in ("identifier", "tokens", "number"):
        found, holders = grams.of(column.forms.take(codes))
        yield owners[holders], mix(found.astype(np.uint64) + np.uint64(1))


def _of_pairs(columns: Sequence[Column], records: Array, plan: Plan) -> Iterator[Keys]:
    """Among a million people, a surname finds too many, and a surname with a city few."""
    slots = [
        (field, columns[field].nth(records, n))
        for field in plan.paired
        for n in range(min(columns[field].most, _PAIRED_VALUES))
    ]
    hashes = [(field, columns[field].hashes.take(codes)) for field, codes in slots]
    for (f, a), (g, b) in combinations(hashes, 2):
        if f != g:
            yield _joined(a, b)
    names = [field for field in plan.paired if plan.kinds[field] == "name"]
    for f, codes in slots:
        if f in names and len(names) > 1:
            initials = columns[f].spellings.initials[codes]
            yield from (_joined(initials, b) for g, b in hashes if g != f and g in names)


def _joined(a: Array, b: Array) -> Keys:
    owners = np.flatnonzero((a != 0) & (b != 0))
    return owners, (a + b).take(owners)
