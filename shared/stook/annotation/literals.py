"""Matches terms letter by letter, in capitals, as mgrep does.

The hash of any stretch is the difference of two running sums. A stretch is lengthened a few letters at a time, for as
long as some term begins with it.
"""

from typing import Any

import numpy as np

from stook.annotation import hashes
from stook.annotation.lexicon import SHORTEST_TERM, in_parts
from stook.annotation.options import capitals
from stook.annotation.tokens import LETTER, Texts, code_points, kinds_of
from stook.arrays import Arrays
from stook.ranges import Array, spread

LONGEST_TERM = 500
_STRIDE = 4
_FACTOR = 0x9E3779B97F4A7C15


class _Letters:
    def __init__(self, text: str) -> None:
        self.codes = code_points(text)
        powers = np.full(len(text), _FACTOR, np.uint64).cumprod()
        self._sums = np.zeros(len(text) + 1, np.uint64)
        np.cumsum((self.codes + 1) * powers, out=self._sums[1:])
        self._inverses = np.full(len(text), pow(_FACTOR, -1, 1 << 64), np.uint64).cumprod() * np.uint64(_FACTOR)

    def hashes(self, starts: Array, ends: Array) -> Array:
        hashed: Array = (self._sums.take(ends, mode="clip") - self._sums.take(starts)) * self._inverses.take(starts)
        return hashed


def build(terms: Any, numbers: Array) -> Arrays:
    """Of an Arrow array. A match names its term by the number given here."""
    parts = []
    for some, part in in_parts(terms):
        texts = Texts(list(map(capitals, some)))
        letters, lengths = _Letters(texts.whole), np.diff(texts.begins) - 1
        kept = ((lengths >= SHORTEST_TERM) & (lengths <= LONGEST_TERM)).nonzero()[0]
        starts, lengths = texts.begins[kept], lengths[kept]
        owners, strides = spread(np.zeros(len(kept), np.int64), (lengths - SHORTEST_TERM) // _STRIDE + 1)
        beginnings = letters.hashes(starts[owners], starts[owners] + SHORTEST_TERM + strides * _STRIDE)
        parts.append((letters.hashes(starts, starts + lengths), numbers[part][kept], beginnings))
    keys, numbers, beginnings = map(np.concatenate, zip(*parts, strict=True))
    order = keys.argsort(kind="stable")
    return {
        "literal_keys": keys[order],
        "literal_sieve": hashes.sieve(keys),
        "literal_terms": numbers[order].astype(np.int32),
        "literal_beginnings": hashes.sieve(beginnings, 4),
    }


class Literals:
    """One batch of texts, to be matched against any number of dictionaries."""

    def __init__(self, texts: Texts, *, whole_words: bool) -> None:
        upper = capitals(texts.whole)
        self._letters = _Letters(upper)
        in_word = kinds_of(self._letters.codes) == LETTER
        self._may_begin, self._may_end = np.ones((2, len(upper) + 1), bool)
        self._may_begin[-1] = self._may_end[-1] = False
        if whole_words:
            self._may_begin[1:] &= ~in_word
            self._may_end[:-1] &= ~in_word
        self._origins = None
        if len(upper) != len(texts.whole):  # such as "ß", which is two capitals
            distinct, which = np.unique(code_points(texts.whole), return_inverse=True)
            widths = np.array([len(chr(code).upper()) for code in distinct.tolist()])[which]
            self._origins = np.arange(len(widths)).repeat(widths)
            inside = (self._origins[1:] == self._origins[:-1]).nonzero()[0] + 1
            self._may_begin[inside] = self._may_end[inside] = False

    def match(self, dictionary: Arrays) -> Array:
        """Rows as ``Phrases`` gives them."""
        letters, starts = self._letters, self._may_begin.nonzero()[0]
        found = [np.empty((3, 0), np.int64)]
        for length in range(SHORTEST_TERM, LONGEST_TERM + 1, _STRIDE):
            starts = starts[hashes.passing(dictionary["literal_beginnings"], letters.hashes(starts, starts + length))]
            if not len(starts):
                break
            ends = (starts[:, None] + np.arange(length, length + _STRIDE)).ravel()
            fitting = self._may_end.take(ends, mode="clip").nonzero()[0]
            begins, ends = starts[fitting // _STRIDE], ends[fitting]
            keys = letters.hashes(begins, ends)
            rows, which = hashes.look_up(dictionary["literal_keys"], dictionary["literal_sieve"], keys)
            found.append(np.array([begins[which], ends[which], dictionary["literal_terms"][rows]]))
        matches = np.concatenate(found, axis=1)
        if self._origins is not None:
            matches[:2] = self._origins[matches[:2]]
        return np.concatenate([matches, np.zeros((2, matches.shape[1]), np.int64)])
