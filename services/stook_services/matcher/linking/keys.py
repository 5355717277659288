"""The keys by which records find each other: values, words, runs of letters, and pairs of fields."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from stook.likeness import grams
from stook.likeness.arrays import Array, bounds_of, distinct, mix, spread
from stook.likeness.names import Words
from stook_services.matcher.linking.columns import Column
from stook_services.matcher.linking.kinds import WORDED
from stook_services.matcher.linking.records import Kind

_PAIRED_VALUES = 3  # of a field with many
_WORDS_OF_A_TEXT = 40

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
    yield owners, column.hashes[codes]
    if kind in ("identifier", "tokens", "number") or not (kind in WORDED or plan.with_grams):
        return
    used, places = distinct(codes)
    forms = column.forms.take(used)
    parts = list(_of_words(Words.of(forms), kind)) if kind in WORDED else []
    if plan.with_grams:
        found, values = grams.of(forms)
        parts.append((values, mix(found.astype(np.uint64) + np.uint64(1))))
    for values, keys in parts:
        sizes = np.bincount(values, minlength=len(used))
        holders, at = spread(bounds_of(sizes)[places], sizes[places])
        yield owners[holders], keys[at]


def _of_words(words: Words, kind: Kind) -> Iterator[Keys]:
    values = words.owners
    early = np.arange(len(values)) - words.bounds[values] < _WORDS_OF_A_TEXT
    wanted = early & (words.counts[values] > 1) & ~words.is_initial
    yield values[wanted], words.hashes[wanted]
    for gap in {"name": (1, 2), "phrase": ()}.get(kind, (1,)):
        a = np.flatnonzero((values[gap:] == values[:-gap]) & early[gap:])
        b = a + gap
        yield values[a], words.hashes[a] + words.hashes[b]
        if kind == "name":
            yield values[a], words.hashes[a] + words.initials[b]
            yield values[a], words.initials[a] + words.hashes[b]


def _of_pairs(columns: Sequence[Column], records: Array, plan: Plan) -> Iterator[Keys]:
    """Among a million people, a surname finds too many, and a surname with a city few."""
    slots = [
        (field, columns[field].nth(records, n))
        for field in plan.paired
        for n in range(min(columns[field].most, _PAIRED_VALUES))
    ]
    hashes = [(field, columns[field].hashes[codes]) for field, codes in slots]
    for (f, a), (g, b) in combinations(hashes, 2):
        if f != g:
            yield _joined(a, b)
    names = [field for field in plan.paired if plan.kinds[field] == "name"]
    for f, codes in slots:
        if f in names and len(names) > 1:
            initials = _initials(columns[f], codes)
            yield from (_joined(initials, b) for g, b in hashes if g != f and g in names)


def _joined(a: Array, b: Array) -> Keys:
    owners = np.flatnonzero((a != 0) & (b != 0))
    return owners, (a + b)[owners]


def _initials(column: Column, codes: Array) -> Array:
    initials = np.zeros(len(codes), np.uint64)
    used, places = distinct(codes[codes >= 0])
    words = Words.of(column.forms.take(used))
    initials[codes >= 0] = words.initials[words.bounds[:-1]][places]
    return initials
