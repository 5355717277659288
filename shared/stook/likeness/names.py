"""Grades pairs of names, word by word and in any order. An initial is compatible with a full name."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stook.likeness.arrays import SPACE, Strings, hash_spans, mix, unpack, word_spans
from stook.likeness.grades import Grade, by_edits
from stook.ranges import Array, spread

Rarity = Callable[[Array], Array]
"""For hashes of words or of initials, minus the logarithm of how often a name has each."""

_MOST_WORDS = 6


@dataclass(frozen=True)
class Words:
    """The words of some forms, in a row."""

    bounds: Array  # where the words of each form start
    hashes: Array
    initials: Array  # a hash of the first letter, unlike that of a word of one letter
    is_initial: Array

    @classmethod
    def of(cls, forms: Strings) -> "Words":
        data, bounds = unpack(forms)
        starts, sizes = word_spans(data, bounds)
        lead = data[starts]
        letter = 1 + (lead >= 0xC0).astype(np.int64) + (lead >= 0xE0) + (lead >= 0xF0)
        # A character of three bytes, such as 李, is a whole name.
        is_initial = (sizes == letter) & (letter < 3) & (lead > ord("9"))
        initials = mix(hash_spans(data, starts, letter))
        return cls(np.searchsorted(starts, bounds), hash_spans(data, starts, sizes), initials, is_initial)

    @property
    def counts(self) -> Array:
        return np.diff(self.bounds)

    @property
    def owners(self) -> Array:
        return np.repeat(np.arange(len(self.bounds) - 1), self.counts)

    def grid(self) -> tuple[Array, Array, Array]:
        """Full words, initials and which words are initials, with a column for each form and zeros as padding."""
        sizes = np.minimum(self.counts, _MOST_WORDS)
        owners, at = spread(self.bounds[:-1], sizes)
        cells = at - self.bounds[owners], owners
        full, initials = np.zeros((2, sizes.max(initial=1), len(sizes)), np.uint64)
        short = np.zeros(full.shape, bool)
        full[cells] = self.hashes[at] * ~self.is_initial[at]
        initials[cells], short[cells] = self.initials[at], self.is_initial[at]
        return full, initials, short


def grade(left: Strings, right: Strings, rarity: Rarity = np.zeros_like, *, whole: bool = False) -> tuple[Array, Array]:
    """For pairs of forms that are neither empty nor equal: the grade, and the rarity of the words that agree.

    ``whole`` names have a given name and a surname. These count apart, and the given name alone counts for nothing.
    """
    grades, shared = by_edits(left, right), np.zeros(len(left), np.float32)
    prefixes = _prefixes(left, right)
    grades[prefixes[grades[prefixes] > Grade.ONE_EDIT]] = Grade.PREFIX
    at = np.flatnonzero(_is_more_than_a_word(left) | _is_more_than_a_word(right))
    ours, theirs = Words.of(left.take(at)), Words.of(right.take(at))
    (a, a_initials, a_short), (b, b_initials, b_short) = ours.grid(), theirs.grid()
    equal = (a[:, None] == b[None]) & (a != 0)[:, None]
    a_equal, b_equal = equal.any(1), equal.any(0)
    fits = (a_initials[:, None] == b_initials[None]) & (a_short[:, None] | b_short[None])
    fits &= ~a_equal[:, None] & ~b_equal[None]
    if whole:  # a middle initial does not stand for the given name
        fits &= fits[(~a_equal).argmax(0), (~b_equal).argmax(0), np.arange(len(at))]
    a_fits = fits.any(1)
    full, abbreviated = np.minimum(a_equal.sum(0), b_equal.sum(0)), np.minimum(a_fits.sum(0), fits.any(0).sum(0))
    a_count, b_count = ours.counts, theirs.counts
    covered = full + abbreviated >= np.minimum(np.minimum(a_count, b_count), _MOST_WORDS)
    only_initials = ~a.any(0) | ~b.any(0)
    both_short = (fits & a_short[:, None] & b_short[None]).any(1).sum(0)
    cases = {
        Grade.INITIAL: only_initials & covered & (a_initials[0] == b_initials[0]),
        Grade.OTHER_INITIAL: only_initials,
        Grade.EQUAL: (full + both_short == a_count) & (a_count == b_count),
        Grade.ABBREVIATED: covered & (full > 0) & (abbreviated > 0),
        Grade.PART: covered & (full > 0),
        Grade.OVERLAP: (_has_last(a, a_equal) | _has_last(b, b_equal) if whole else full > 0)
        & (grades[at] > Grade.TWO_EDITS),
    }
    grades[at] = np.select(list(cases.values()), list(cases), grades[at])
    agreeing = a_equal | a_fits
    found = np.zeros(a.shape)
    found[agreeing] = rarity(np.where(a_equal, a, a_initials)[agreeing])
    shared[at] = np.where(grades[at] == Grade.OVERLAP, found.max(0), together(found.sum(0), found.max(0), whole=whole))
    return grades, shared


def together(total: Array, rarest: Array, *, whole: bool) -> Array:
    """The rarity of several words. Those of a long name, such as "van der Berg", are not independent."""
    return np.asarray(np.minimum(total, 2 * rarest if whole else rarest + 1))


def _has_last(full: Array, equal: Array) -> Array:
    """Whether the last full word is among the equal ones."""
    last = len(full) - 1 - (full[::-1] != 0).argmax(0)
    return np.asarray(equal[last, np.arange(len(last))])


def _is_more_than_a_word(forms: Strings) -> Array:
    """Whether each form has several words, or is so short that it may be an initial."""
    data, bounds = unpack(forms)
    found: Array = np.diff(bounds) <= 2
    found[np.searchsorted(bounds, np.flatnonzero(data == SPACE), "right") - 1] = True
    return found


def _prefixes(left: Strings, right: Strings) -> Array:
    """The places at which one form begins with the other."""
    (a, a_bounds), (b, b_bounds) = unpack(left), unpack(right)
    at = np.flatnonzero(a[a_bounds[:-1]] == b[b_bounds[:-1]])
    sizes = np.minimum(np.diff(a_bounds), np.diff(b_bounds))[at]
    return at.compress(hash_spans(a, a_bounds[at], sizes) == hash_spans(b, b_bounds[at], sizes))
