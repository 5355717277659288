"""Grades pairs of dates."""

import numpy as np

from stook.likeness.arrays import Strings, eights_of, low_bytes, sizes_of, unpack
from stook.likeness.grades import Grade, by_edits
from stook.ranges import Array

_FIRST_OF_JANUARY = int.from_bytes(b"0101", "little")
_YEAR = 0xFFFFFFFF


def grade(left: Strings, right: Strings) -> Array:
    """The grade of each pair of forms that are not equal."""
    a, b = _digits(left), _digits(right)
    grades = _by_edits(left, a, right, b)
    same_year = (a ^ b) & _YEAR == 0
    # Any two dates share a few digits, so only an edit or two says anything.
    far = grades > Grade.TWO_EDITS
    grades[far] = np.where(same_year[far], Grade.FAINT, Grade.DIFFERENT)
    grades[same_year & (a >> 32 == b >> 48 | (b >> 32 & 0xFFFF) << 16)] = Grade.ONE_EDIT
    shorter = low_bytes(np.minimum(sizes_of(left), sizes_of(right)))
    # Many systems write the first of January when they know only the year.
    vague = ((a ^ b) & shorter == 0) | (a >> 32 == _FIRST_OF_JANUARY) | (b >> 32 == _FIRST_OF_JANUARY)
    grades[same_year & vague & (grades > Grade.ONE_EDIT)] = Grade.PREFIX
    return grades


def _by_edits(left: Strings, a: Array, right: Strings, b: Array) -> Array:
    """Most pairs are whole dates that differ in too many places to be worth an edit distance."""
    differing = np.bitwise_count(((a ^ b).view(np.uint8) != 0).view(np.uint64))
    at = np.flatnonzero((differing <= 2) | (sizes_of(left) != 8) | (sizes_of(right) != 8))
    grades = np.full(len(a), Grade.DIFFERENT, np.float32)
    grades[at] = by_edits(left.take(at), right.take(at))
    return grades


def _digits(dates: Strings) -> Array:
    """The first eight bytes of each, as one number."""
    data, bounds = unpack(dates)
    return eights_of(data)[bounds[:-1]] & low_bytes(np.diff(bounds))
