"""Grades pairs of dates."""

import numpy as np

from stook.likeness.arrays import Array, Strings, spread, unpack
from stook.likeness.grades import Grade, by_edits

_FIRST_OF_JANUARY = np.frombuffer(b"0101", np.uint8)


def grade(left: Strings, right: Strings) -> Array:
    """The grade of each pair of forms that are not equal."""
    grades = by_edits(left, right)
    a, b = _digits(left), _digits(right)
    same_year = (a[:, :4] == b[:, :4]).all(1)
    # Any two dates share a few digits, so only an edit or two says anything.
    far = grades > Grade.TWO_EDITS
    grades[far] = np.where(same_year[far], Grade.FAINT, Grade.DIFFERENT)
    grades[same_year & (a[:, 4:] == b[:, [6, 7, 4, 5]]).all(1)] = Grade.ONE_EDIT
    vague = ((a == b) | (a == 0) | (b == 0)).all(1) | _is_new_year(a) | _is_new_year(b)
    grades[same_year & vague & (grades > Grade.ONE_EDIT)] = Grade.PREFIX
    return grades


def _is_new_year(digits: Array) -> Array:
    """Many systems write the first of January when they know only the year."""
    return np.asarray((digits[:, 4:] == _FIRST_OF_JANUARY).all(1))


def _digits(dates: Strings) -> Array:
    data, bounds = unpack(dates)
    owners, at = spread(bounds[:-1], np.minimum(np.diff(bounds), 8))
    digits = np.zeros((len(dates), 8), np.uint8)
    digits[owners, at - bounds[owners]] = data[at]
    return digits
