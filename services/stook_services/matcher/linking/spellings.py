"""All that follows from a value alone. It is worked out once for each distinct value of a field."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from stook.likeness.arrays import Strings, hashed
from stook.likeness.forms import filled
from stook.likeness.names import Words
from stook.ranges import Array, bounds_of
from stook_services.matcher.linking import sketches
from stook_services.matcher.linking.kinds import FORMS, WORDED
from stook_services.matcher.linking.records import Kind

_AT_ONCE = 1 << 14  # so that the work stays in the processor's cache
_WORDS_OF_A_TEXT = 40


@dataclass(frozen=True)
class Spellings:
    """By code. The arrays of numbers end with a 0, for the code -1."""

    forms: Strings
    hashes: Array
    sketches: Array
    initials: Array  # a hash of a name's first letter
    key_bounds: Array
    keys: Array  # of words and pairs of words

    @classmethod
    def of(cls, written: Strings, kind: Kind) -> "Spellings":
        parts = [_part(written[start : start + _AT_ONCE], kind) for start in range(0, len(written) + 1, _AT_ONCE)]
        forms, *numbers = zip(*parts, strict=True)
        hashes, sketched, initials, sizes, keys = (
            np.concatenate([*each, np.zeros(1, each[0].dtype)]) for each in numbers
        )
        return cls(pa.concat_arrays(forms), hashes, sketched, initials, bounds_of(sizes), keys)


def _part(written: Strings, kind: Kind) -> tuple[Strings, Array, Array, Array, Array, Array]:
    forms = FORMS[kind](written if kind == "scorer" else filled(written))
    hashes = hashed(forms)
    words = Words.of(forms if kind in WORDED else forms[:0])
    if kind in ("identifier", "tokens"):
        sketched = sketches.of_wholes(hashes)
    else:
        sketched = sketches.of_words(words) if kind in ("text", "scorer") else sketches.of_letters(forms)
    initials = np.append(words.initials, np.uint64(0))[words.bounds[:-1]] if kind == "name" else hashes[:0]
    owners, keys = map(np.concatenate, zip(*_keys(words, kind), strict=True))
    sizes = np.bincount(owners, minlength=len(words.counts))
    return forms, hashes, sketched, initials, sizes, keys[np.argsort(owners, kind="stable")]


def _keys(words: Words, kind: Kind) -> Iterator[tuple[Array, Array]]:
    values = words.owners
    early = np.arange(len(values)) - words.bounds[values] < _WORDS_OF_A_TEXT
    wanted = early & (words.counts[values] > 1) & ~words.is_initial
    yield values[wanted], words.hashes[wanted]
    for gap in {"name": (1, 2), "phrase": ()}.get(kind, (1,)):
        a = np.flatnonzero((values[gap:] == values[:-gap]) & early[gap:])
        b = a + gap
        yield values[a], words.hashes[a] + words.hashes[b]
    if kind == "name":  # J Smith, and Smith J
        first = words.bounds[values]
        later = np.flatnonzero(early & (np.arange(len(values)) > first))
        yield values[later], words.initials[first[later]] + words.hashes[later]
        second = later[later == first[later] + 1]
        yield values[second], words.hashes[second - 1] + words.initials[second]
