"""One scorer for each kind of field. A learned model weighs the same grades by itself; a rule takes these scores."""

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from stook.plugin import Scorer, likeness

Array = likeness.arrays.Array
Grade = likeness.grades.Grade
_strings = likeness.arrays.strings


class Identifier(Scorer):
    """Equal whatever the spelling, as for an ORCID or a DOI. Two different values forbid a link."""

    kind = "identifier"

    def score(self, left: pa.Array, right: pa.Array) -> ArrayLike:
        a, b = (likeness.arrays.hashed(likeness.forms.identifier(_strings(x))) for x in (left, right))
        return np.asarray((a == b) & (a != 0), float)


class Name(Scorer):
    """A person's name or a part of one: words in any order, initials, typing errors."""

    kind = "name"

    def score(self, left: pa.Array, right: pa.Array) -> ArrayLike:
        scores, at, a, b = _unequal(likeness.forms.name(_strings(left)), likeness.forms.name(_strings(right)))
        grades, _ = likeness.names.grade(a, b)
        by_edits = cpdist(a.to_pylist(), b.to_pylist(), scorer=OSA.normalized_similarity, dtype=np.float64)
        fixed = {Grade.EQUAL: 1, Grade.PART: 0.9, Grade.ABBREVIATED: 0.9, Grade.INITIAL: 0.9, Grade.OTHER_INITIAL: 0}
        scores[at] = np.select([grades == grade for grade in fixed], list(fixed.values()), by_edits)
        return scores


class Text(Scorer):
    """Free text, such as a title or an affiliation, by the runs of three letters that it shares."""

    kind = "text"

    def score(self, left: pa.Array, right: pa.Array) -> ArrayLike:
        scores, at, a, b = _unequal(likeness.forms.words(_strings(left)), likeness.forms.words(_strings(right)))
        scores[at] = likeness.grams.cosine(a, np.arange(len(a)), b, np.arange(len(b)))
        return scores


class Date(Scorer):
    """A date in any usual form, allowing for a missing day, a swapped day and month, or a wrong digit."""

    kind = "date"

    def score(self, left: pa.Array, right: pa.Array) -> ArrayLike:
        scores, at, a, b = _unequal(likeness.forms.date(_strings(left)), likeness.forms.date(_strings(right)))
        grades = likeness.dates.grade(a, b)
        scores[at] = np.select([grades == Grade.PREFIX, grades == Grade.ONE_EDIT], [0.8, 0.7])
        return scores


def _unequal(left: pa.Array, right: pa.Array) -> tuple[Array, Array, pa.Array, pa.Array]:
    """Scores of 1 for equal forms and 0 for the rest; then the places and forms of those that remain to be graded."""
    a, b = likeness.arrays.hashed(left), likeness.arrays.hashed(right)
    at = np.flatnonzero((a != b) & (a != 0) & (b != 0))
    return ((a == b) & (a != 0)).astype(float), at, left.take(at), right.take(at)
