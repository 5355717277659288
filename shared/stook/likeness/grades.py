"""The ways in which two values can be related, and grading by edit distance."""

from enum import IntEnum

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from stook.likeness import forms
from stook.likeness.arrays import Strings
from stook.ranges import Array


class Grade(IntEnum):
    MISSING = 0
    EQUAL = 1
    ALIAS = 2  # learned to stand for one another: Bob and Robert
    CROSSED = 3  # found in another field
    PART = 4  # García and García López
    ABBREVIATED = 5  # Smith J and John Smith
    INITIAL = 6  # J and John
    OTHER_INITIAL = 7  # K and John
    PREFIX = 8  # Chris and Christopher; 1980 and 1980-03-04; ana@a.edu and ana@b.edu
    OVERLAP = 9  # John Smith and Jane Smith
    SAME_DOMAIN = 10  # of two e-mail addresses
    # A ladder of falling likeness. Edit distances stand on every second rung, similarities anywhere between.
    ONE_EDIT = 11
    TWO_EDITS = 13
    CLOSE = 15
    FAINT = 17
    REMOTE = 19
    DIFFERENT = 21


RUNGS = Grade.DIFFERENT - Grade.ONE_EDIT
GRADES = Grade.DIFFERENT + 1
CONTRARY = np.isin(np.arange(GRADES), [Grade.OTHER_INITIAL, Grade.OVERLAP, *range(Grade.FAINT, GRADES)])
"""By grade: whether two names are plainly not the same."""


def on_ladder(similarity: Array) -> Array:
    return np.asarray(Grade.DIFFERENT - RUNGS * np.clip(similarity, 0, 1), np.float32)


def by_edits(left: Strings, right: Strings) -> Array:
    """The grade of each pair of forms that are not equal."""
    if not len(left):
        return np.zeros(0, np.float32)
    edits = cpdist(left.to_pylist(), right.to_pylist(), scorer=OSA.distance, dtype=np.int32)
    share = edits / np.maximum(np.maximum(forms.lengths(left), forms.lengths(right)), 1)
    return np.select(
        [(edits <= 1) & (share < 0.34), (edits == 2) & (share < 0.41), share <= 0.35, share <= 0.55, share <= 0.7],
        [Grade.ONE_EDIT, Grade.TWO_EDITS, Grade.CLOSE, Grade.FAINT, Grade.REMOTE],
        Grade.DIFFERENT,
    ).astype(np.float32)
