"""Abbreviations that a text defines, as in "embryonic stem (ES) cells", are read as their long forms.

The long form is found as in Schwartz and Hearst, Pacific Symposium on Biocomputing 8:451 (2003).
"""

import re
from dataclasses import dataclass

import numpy as np

from stook.annotation import words
from stook.annotation.tokens import BLANK_LINE, SPACE, Texts, Tokens
from stook.ranges import Array, spread

_BRACKETED = re.compile(r"\(([^\W\d_][^\W_]?[^\W_]?[A-Z][^\W_]{0,4})[);,]")
_BREAK = re.compile(rf"[\0(|]|\. |{BLANK_LINE}")
_LOOK_BACK = 120


@dataclass
class Expansion:
    """Each word of a long form has the span of its abbreviation."""

    tokens: Tokens
    may_begin: Array
    may_end: Array
    defined: tuple[Array, Array]  # the first and the last word in the brackets of each definition


def expand(texts: Texts, tokens: Tokens) -> Expansion | None:
    found = [
        (long_form, bracket.start(1))
        for bracket in _BRACKETED.finditer(texts.whole)
        if (long_form := _long_form(texts.whole, bracket.start(), bracket[1]))
    ]
    if not found:
        return None
    positions = np.array(found).T
    firsts, shorts = tokens.starts.searchsorted(positions)
    acronyms = words.traits(tokens.columns)[:, words.ACRONYM].nonzero()[0]
    # A definition holds throughout its own text, and the first of two wins.
    names = tokens.columns[:, words.CASED]
    defined = names[shorts] + texts.owners(positions[1]).view(np.uint64)
    order = defined.argsort(kind="stable")
    used = names[acronyms] + texts.owners(tokens.starts[acronyms]).view(np.uint64)
    which = order.take(defined.searchsorted(used, sorter=order), mode="clip")
    is_defined = (defined[which] == used) & (shorts > firsts)[which]
    uses, which = acronyms[is_defined], which[is_defined]

    sources, counts = np.arange(len(names)), np.ones(len(names), np.int64)
    sources[uses], counts[uses] = firsts[which], (shorts - firsts)[which]
    owners, copied = spread(sources, counts)
    bounds = np.ones(len(owners) + 1, bool)
    np.not_equal(owners[1:], owners[:-1], out=bounds[1:-1])
    divides = np.where(bounds[1:], tokens.divides.take(owners), np.uint8(SPACE))
    expanded = Tokens(tokens.starts.take(owners), tokens.ends.take(owners), divides, tokens.columns.take(copied, 0))
    first = owners.searchsorted(shorts)
    return Expansion(expanded, bounds[:-1], bounds[1:], (first, first + counts[shorts] - 1))


def without_definitions(term: str) -> str:
    """Of "embryonic stem (ES) cell", "embryonic stem cell"."""
    for bracket in reversed(list(_BRACKETED.finditer(term))):
        if bracket[0].endswith(")") and _long_form(term, bracket.start(), bracket[1]) is not None:
            term = term[: bracket.start()].rstrip() + term[bracket.end() :]
    return term


def _long_form(text: str, end: int, short: str) -> int | None:
    """Where the shortest stretch before ``end`` begins that has the letters in order, the first at a word's start."""
    before = text[max(0, end - _LOOK_BACK) : end]
    lower, letters, at = before.lower(), short.removesuffix("s").lower(), len(before)
    if len(lower) != len(before):
        lower = "".join(character.lower()[0] for character in before)
    for letter in letters[:0:-1]:
        at = max(0, lower.rfind(letter, 0, at))
    at = lower.rfind(letters[0], 0, at)
    while at > 0 and lower[at - 1].isalnum():
        at = lower.rfind(letters[0], 0, at)
    long_form = before[at:]
    if at < 0 or short in long_form or _BREAK.search(long_form):
        return None
    return end - len(long_form) if len(long_form.split()) <= min(len(letters) + 5, 2 * len(letters)) else None
