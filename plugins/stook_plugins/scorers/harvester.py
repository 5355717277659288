"""The VIVO Harvester's twelve algorithms, for rules carried over from it. An empty value scores 0 in all."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray
from pydantic import Field
from rapidfuzz.distance import OSA, Hamming, Levenshtein
from rapidfuzz.process import cpdist

from stook.plugin import Options, Scorer
from stook_plugins.scorers import keyboard, sounds

Scores = NDArray[Any]


class _Algorithm(Scorer):
    def score(self, left: pa.Array, right: pa.Array) -> ArrayLike:
        filled = _numbers(pc.binary_length(left)) * _numbers(pc.binary_length(right)) > 0
        return np.where(filled, self._score(left, right), 0.0)

    def _score(self, left: pa.Array, right: pa.Array) -> Scores:
        raise NotImplementedError


class EqualityTest(_Algorithm):
    """1 if the values are identical."""

    def _score(self, left: pa.Array, right: pa.Array) -> Scores:
        return _equal(left, right)


class EqualityIgnoreCaseTest(_Algorithm):
    """1 if the values are identical but for case."""

    def _score(self, left: pa.Array, right: pa.Array) -> Scores:
        return _equal(pc.utf8_lower(left), pc.utf8_lower(right))


class EqualityExtraTest(_Algorithm):
    """1 if the values are identical; with a list of common names, 1.1 for any other name."""

    class Options(Options):
        common_names: list[str] = Field([], description="Names that say less than others do.")

    def _score(self, left: pa.Array, right: pa.Array) -> Scores:
        if not self.options.common_names:
            return _equal(left, right)
        is_common = _numbers(pc.is_in(left, pa.array(self.options.common_names, left.type)))
        return _equal(left, right) * np.where(is_common, 1, 1.1)


class NormalizedLevenshteinDifference(_Algorithm):
    """The share of the longer value that needs no edit."""

    def _score(self, left: pa.Array, right: pa.Array) -> Scores:
        return _similarity(Levenshtein, left, right)


class NormalizedDamerauLevenshteinDifference(_Algorithm):
    """As Levenshtein, with a swap of neighbours as one edit."""

    def _score(self, left: pa.Array, right: pa.Array) -> Scores:
        return _similarity(OSA, left, right)


class NormalizedTypoDifference(_Algorithm):
    """As Damerau-Levenshtein, with less for hitting a neighbouring key."""

    def _score(self, left: pa.Array, right: pa.Array) -> Scores:
        longer = np.maximum(_numbers(pc.utf8_length(left)), _numbers(pc.utf8_length(right)))
        return np.asarray(1 - keyboard.distances(left.to_pylist(), right.to_pylist()) / np.maximum(longer, 1))


class NormalizedSoundExDifference(_Algorithm):
    """The share of the four places of the Soundex codes that agree."""

    def _score(self, left: pa.Array, right: pa.Array) -> Scores:
        return _by_sound(Hamming, sounds.soundex, left, right)


class NormalizedDoubleMetaphoneDifference(_Algorithm):
    """Levenshtein on the first four letters of the primary Double Metaphone codes."""

    def _score(self, left: pa.Array, right: pa.Array) -> Scores:
        return _by_sound(Levenshtein, sounds.metaphone, left, right)


class NameCompare(_Algorithm):
    """As Damerau-Levenshtein; but if either value is one letter, 1 for the same initial in any case."""

    _for_initial = 1.0

    def _score(self, left: pa.Array, right: pa.Array) -> Scores:
        is_initial = np.minimum(_numbers(pc.utf8_length(left)), _numbers(pc.utf8_length(right))) == 1
        same = _equal(pc.utf8_lower(_first(left)), pc.utf8_lower(_first(right)))
        return np.where(is_initial, same * self._for_initial, _similarity(OSA, left, right))


class NameExtraCompare(NameCompare):
    """As NameCompare, with 0.9 for the same initial."""

    _for_initial = 0.9


class CaseInsensitiveInitialTest(_Algorithm):
    """1 if the first letters are the same, after trimming and in any case."""

    def _score(self, left: pa.Array, right: pa.Array) -> Scores:
        a, b = (pc.utf8_lower(_first(pc.utf8_trim_whitespace(each))) for each in (left, right))
        return np.asarray(_equal(a, b) * (_numbers(pc.binary_length(a)) > 0))


class InitialCompare(_Algorithm):
    """1 if the first characters are identical."""

    def _score(self, left: pa.Array, right: pa.Array) -> Scores:
        return _equal(_first(left), _first(right))


class SubstringCompare(Scorer):
    """1 if the shorter value lies within the longer."""

    def compare(self, a: str, b: str) -> float:
        return float(bool(a and b) and (a in b or b in a))


def _numbers(values: pa.Array) -> Scores:
    return np.asarray(values.to_numpy(zero_copy_only=False), float)


def _equal(left: pa.Array, right: pa.Array) -> Scores:
    return _numbers(pc.equal(left, right))


def _first(values: pa.Array) -> pa.Array:
    return pc.utf8_slice_codeunits(values, 0, 1)


def _similarity(metric: Any, left: pa.Array, right: pa.Array) -> Scores:
    return np.asarray(
        cpdist(left.to_pylist(), right.to_pylist(), scorer=metric.normalized_similarity, dtype=np.float64)
    )


def _by_sound(metric: Any, encode: Callable[[str], str], left: pa.Array, right: pa.Array) -> Scores:
    def codes(values: pa.Array) -> pa.Array:
        distinct = values.dictionary_encode()
        return pa.array(map(encode, distinct.dictionary.to_pylist()), pa.string()).take(distinct.indices)

    a, b = codes(left), codes(right)
    return np.asarray(_similarity(metric, a, b) * (_numbers(pc.binary_length(a)) > 0))
