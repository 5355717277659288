"""Sums over a phrase's words, by which a stretch of text is compared with a term."""

import numpy as np

from stook.annotation import words
from stook.annotation.tokens import END, PAUSE, STOP, Tokens
from stook.ranges import Array, spread

ORDER = words.EDGE  # a phrase has no use for that column

SPELLING, SCOPE, REORDERED, DERIVED, CASE, LOWERED, PADDED, BROKEN = 1, 2, 32, 64, 128, 256, 512, 1024
"""How a stretch differs from its term, as bits in rising order of doubt. ``SCOPE`` is the unit of the term's own.

``LOWERED`` has a small letter for a lone capital, and ``PADDED`` has more fillers.
"""

RANKED = CASE - 1  # the other bits only refuse a match
VETO = -1  # in place of the scope of a term that is too vague to be used

_COSTS = np.zeros(words.WIDTH, np.int64)
_COSTS[[words.FOLDED, ORDER, words.BASE, words.CASED]] = SPELLING, REORDERED, DERIVED, CASE
_EXCESS = np.zeros(8, np.int64)
_EXCESS[[words.SMALL, words.FILLER]] = LOWERED, PADDED
_DIVIDES = np.zeros((END + 1, 8), np.uint8)
_DIVIDES[PAUSE, words.PAUSES] = _DIVIDES[STOP, words.STOPS] = 1


def of_phrases(tokens: Tokens, firsts: Array, counts: Array, holes: tuple[Array, Array] | None = None) -> Array:
    """With ``holes``, each phrase passes over so many words from that one on."""
    owners, members = spread(firsts, counts)
    if holes:
        members += (members >= holes[0][owners]) * holes[1][owners]
    rows, ends = tokens.columns.take(members, 0), counts.cumsum()
    begins = ends - counts
    divides = _DIVIDES.view(np.uint64).take(tokens.divides.take(members))
    divides[ends - 1] = 0
    if holes:
        divides[members + 1 == holes[0][owners]] = 0
    rows[:, words.TRAITS] += divides
    stems = rows[:, words.STEM]
    before = stems.cumsum() - stems
    rows[:, ORDER] = (before - before[begins][owners]) * (stems >> 7)
    return np.add.reduceat(rows, begins)


def doubts(stretches: Array, terms: Array, counts: Array) -> Array:
    """Of stretches of so many words, each with the stems of its term."""
    doubt: Array = (stretches != terms) @ _COSTS
    ours, theirs = words.traits(stretches), words.traits(terms)
    more = ours > theirs
    doubt += more @ _EXCESS
    is_broken = more.view(np.uint16)[:, words.PAUSES // 2] > 0
    # "Renal" names the kidney, but "testing" does not name the testis, nor "joint" the bone called articular.
    is_broken |= (doubt & DERIVED > 0) & (counts == 1) & ~more[:, words.ADJECTIVE]
    # "Vitamin a deficiency" has the letter, and "deficiency of a vitamin" the article.
    is_broken |= doubt & (LOWERED | REORDERED) == LOWERED | REORDERED
    # "Cleft palate" may be "palate, cleft" or "cleft of the palate", but "cell wall" is no "wall cell".
    is_broken |= (doubt & REORDERED > 0) & (counts + theirs[:, words.FILLER] + theirs[:, words.PAUSES] == 2)
    doubt += BROKEN * is_broken
    return doubt
