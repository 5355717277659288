"""Likeness from 0 to 1 for each kind of field, for explicit rules. A learned model weighs the same grades itself."""

import numpy as np
import pyarrow as pa
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from stook.likeness import dates, forms, grams, names
from stook.likeness.arrays import hashed, strings
from stook.likeness.grades import Grade
from stook.ranges import Array


def identifier(left: pa.Array, right: pa.Array) -> Array:
    a, b = (hashed(forms.identifier(strings(x))) for x in (left, right))
    return np.asarray((a == b) & (a != 0), float)


def name(left: pa.Array, right: pa.Array) -> Array:
    scores, at, a, b = _unequal(forms.name(strings(left)), forms.name(strings(right)))
    grades, _ = names.grade(a, b)
    by_edits = cpdist(a.to_pylist(), b.to_pylist(), scorer=OSA.normalized_similarity, dtype=np.float64)
    fixed = {Grade.EQUAL: 1, Grade.PART: 0.9, Grade.ABBREVIATED: 0.9, Grade.INITIAL: 0.9, Grade.OTHER_INITIAL: 0}
    scores[at] = np.select([grades == grade for grade in fixed], list(fixed.values()), by_edits)
    return scores


def text(left: pa.Array, right: pa.Array) -> Array:
    scores, at, a, b = _unequal(forms.words(strings(left)), forms.words(strings(right)))
    scores[at] = grams.cosine(a, np.arange(len(a)), b, np.arange(len(b)))
    return scores


def date(left: pa.Array, right: pa.Array) -> Array:
    scores, at, a, b = _unequal(forms.date(strings(left)), forms.date(strings(right)))
    grades = dates.grade(a, b)
    scores[at] = np.select([grades == Grade.PREFIX, grades == Grade.ONE_EDIT], [0.8, 0.7])
    return scores


def _unequal(left: pa.Array, right: pa.Array) -> tuple[Array, Array, pa.Array, pa.Array]:
    """Scores of 1 for equal forms and 0 for the rest; then the places and forms of those that remain to be graded."""
    a, b = hashed(left), hashed(right)
    at = np.flatnonzero((a != b) & (a != 0) & (b != 0))
    return ((a == b) & (a != 0)).astype(float), at, left.take(at), right.take(at)
