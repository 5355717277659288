"""Reduces a word to the forms by which it is compared. Each distinct word is worked out once."""

import re
import struct
import unicodedata
from collections.abc import Iterable

import numpy as np
from xxhash import xxh3_64_intdigest

from stook.annotation import english
from stook.ranges import Array

STEM, EDGE, BASE, FOLDED, CASED, TRAITS = range(WIDTH := 6)
"""A word's columns. A filler has an ``EDGE`` in place of a stem and a base: it counts only at an end of a term."""

FILLER, LINK, ROLE, ACRONYM, SMALL, ADJECTIVE, PAUSES, STOPS = range(8)
"""The bytes of ``TRAITS``, so that the sum over a phrase counts each.

``SMALL`` is a lone letter in lower case. The last two are for what lies between words.
"""

CONJUNCTION, ASIDE = 1, 2  # in the byte ROLE
JOINER = "\u034f"  # stands for a hyphen or an unseen character inside a word
_ROW = struct.Struct("=5Q6B2x")
_MOST_KEPT = 400_000
_LONGEST_KEPT = 100
_LONGEST_ACRONYM = 6
_BRITISH = re.compile(
    r"our(?<=.....)(?=s?$|ed$|al$|ing$)|ae(?=..)|oe(?=[adt].|s.)|re(?<=[bt]re)(?=s?$)|s(?<=...[iy]s)(?=ed$|ation|ing$)"
)
_AMERICAN = {"our": "or", "ae": "e", "oe": "e", "re": "er", "s": "z"}
_GREEK = re.compile(r"(?<=..[oy])t$|(?<=lep)t$|(?<=plas)t$|(?<=..om)at$")  # sclerotic, epileptic, dysplastic


def _reversed_endings(endings: Iterable[str], least_before: int) -> re.Pattern[str]:
    """For the reversed word, which spares the search for where its ending begins."""
    choice = "|".join(ending[::-1] for ending in sorted(endings, key=len, reverse=True))
    return re.compile(f"(?:{choice})(?=.{{{least_before}}})")


_PLURAL = _reversed_endings(english.PLURALS, 2)
_DOUBLED = re.compile(r"(?:de|gni)([bdgmnprt])\1(?=[aeiou].)")  # reversed: slurred, flapping
_ENDING = _reversed_endings(english.ENDINGS, 4)


def fold(word: str) -> str:
    """Without case or accents."""
    if word.isascii():
        return word.lower()
    letters = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", word).casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return plain.replace(JOINER, "").replace("æ", "ae").replace("œ", "oe")


def base_of(folded: str) -> str:
    """The singular, in American spelling."""
    word = _BRITISH.sub(_american, folded)
    if word in english.SINGULARS:
        return english.SINGULARS[word]
    if len(word) > 3 and (plural := _PLURAL.match(word[::-1])):
        word = word[: -plural.end()] + english.PLURALS[plural[0][::-1]]
    return english.RESPELLINGS.get(word, word)


def _american(found: re.Match[str]) -> str:
    return _AMERICAN[found[0]]


def stem_of(base: str) -> str:
    """What a noun, its adjective and its verb share."""
    if base in _HEADS:
        return _HEADS[base]
    if base[-1:].isdigit():
        return base
    if doubled := _DOUBLED.match(base[::-1]):
        return stem_of(base[: 1 - doubled.end()])
    ending = _ENDING.match(base[::-1])
    if not ending:
        return base
    stem = base[: -ending.end()]
    if base.endswith(("tic", "tous")) and (greek := _GREEK.search(stem)):
        return stem[: greek.start()] + "s" * stem.endswith(("ot", "yt", "pt"))
    # "Developmental" has two endings.
    return stem_of(stem) if 6 < len(stem) < _LONGEST_KEPT and base.endswith(("al", "ly", "ed", "ing")) else stem


_HEADS = {base_of(word): f"={family[0]}" for family in english.FAMILIES for word in family}
_NOUNS = {family[0] for family in english.FAMILIES}  # "ovary" only ends like an adjective
_ADJECTIVES = frozenset(english.OTHER_ADJECTIVES)


class _Rows(dict[str, bytes]):
    def __missing__(self, word: str) -> bytes:
        folded, cased = fold(word), word.replace(JOINER, "")
        cased = cased[:-1] if word[-1] == "s" and cased[:-1].isupper() else cased
        is_acronym = len(cased) <= _LONGEST_ACRONYM and cased[1:] != cased[1:].lower()
        base = folded if folded.isdigit() else base_of(folded)
        own = xxh3_64_intdigest(folded.encode())
        is_filler = folded in english.FILLERS
        row = _ROW.pack(
            0 if is_filler else xxh3_64_intdigest(stem_of(base).encode()),
            own if is_filler else 0,
            0 if is_filler else xxh3_64_intdigest(base.encode()),
            own,
            xxh3_64_intdigest(cased.encode()),
            is_filler,
            folded in english.LINKS or folded.isdigit(),
            CONJUNCTION if folded in english.CONJUNCTIONS else ASIDE * (folded in english.ASIDES),
            is_acronym,
            len(word) == 1 and word.islower(),
            folded not in _NOUNS if folded.endswith(english.ADJECTIVE_ENDINGS) else folded in _ADJECTIVES,
        )
        if len(self) > _MOST_KEPT:
            self.clear()
        if len(word) < _LONGEST_KEPT:
            self[word] = row
        return row


_rows = _Rows()


def columns(words: list[str]) -> Array:
    """A row for each word."""
    return np.frombuffer(b"".join(map(_rows.__getitem__, words)), np.uint64).reshape(-1, WIDTH)


def are_among(rows: Array, listed: Iterable[str]) -> Array:
    """Whether each word is one of these, in any case."""
    return np.isin(rows[:, FOLDED], columns(list(listed))[:, FOLDED])


def traits(rows: Array) -> Array:
    """Of words, or of their sums."""
    return rows.view(np.uint8)[:, 8 * TRAITS :]
