"""Guesses what a short name with typing errors was meant to be. A large index finds only whole words."""

from collections import defaultdict

import pyarrow.compute as pc
from rapidfuzz.distance import OSA
from rapidfuzz.process import extract

from stook.likeness.arrays import Strings

_MOST_WORDS = 4  # a longer name is found by the words that are right
_SHORTEST = 4
_GUESSES = 4


class Speller:
    def __init__(self, forms: Strings) -> None:
        self._by_length: dict[int, list[str]] = defaultdict(list)
        for word in pc.unique(pc.list_flatten(pc.split_pattern(forms, " "))).to_pylist():
            self._by_length[len(word)].append(word)

    def guesses(self, form: str) -> list[str]:
        """The form, with its unknown words replaced by known ones that are one edit away."""
        words = form.split()
        choices = [self._near(word) or [word] for word in words] if len(words) <= _MOST_WORDS else []
        return sorted({" ".join(each[n % len(each)] for each in choices) for n in range(_GUESSES)} - {form, ""})

    def _near(self, word: str) -> list[str]:
        if len(word) < _SHORTEST or word in self._by_length.get(len(word), ()):
            return []
        lists = (self._by_length.get(len(word) + more, []) for more in (0, 1, -1))
        return [found for words in lists for found, _, _ in extract(word, words, scorer=OSA.distance, score_cutoff=1)]
