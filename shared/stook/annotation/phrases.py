"""Matches terms by their words, whatever the inflection and order.

A phrase's key is the sum of its stems' hashes, so the key of any stretch of text is the difference of two running
sums. Only the stretches whose key is a term's are then compared with it more closely.
"""

import numpy as np

from stook.annotation import abbreviations, coordination, hashes, signatures, words
from stook.annotation.tokens import END, SPACE, STOP, Texts, Tokens
from stook.arrays import Arrays
from stook.ranges import Array, spread

_AT_ONCE = 1 << 15
_BEFORE_HOLE, _AFTER_HOLE = np.indices((4, 4)).reshape(2, -1) + 1
_ARTICLE = words.columns(["a"])[0, words.FOLDED]


class Phrases:
    """One batch of texts, to be matched against any number of dictionaries."""

    def __init__(self, texts: Texts, *, reads_lists: bool) -> None:
        tokens = Tokens.of(texts)
        self._expansion = expansion = abbreviations.expand(texts, tokens)
        self._tokens = tokens = expansion.tokens if expansion else tokens
        holes = [
            *([expansion.defined] if expansion else []),
            *([coordination.holes(texts, tokens)] if reads_lists else []),
        ]
        self._holes = np.concatenate(holes, axis=1) if holes else None
        stems, edges = tokens.columns[:, words.STEM], tokens.columns[:, words.EDGE]
        self._sums = stems.cumsum()
        self._own, self._is_content = stems + edges, edges == 0
        self._through, self._before = self._sums + edges, self._sums - self._own
        self._may_close = (words.traits(tokens.columns)[:, words.ADJECTIVE] == 0) | (tokens.divides != SPACE)
        self._positions = np.arange(len(stems))
        self._limits = np.where(tokens.divides == END, self._positions + 1, len(stems))

    def match(self, dictionary: Arrays) -> Array:
        """Rows of start, end, term, how doubtful the match is, and which words it passes over (0 for none)."""
        table, positions = dictionary["phrase_reach"], self._positions
        reach = table.take(hashes.slots(table, self._own))
        # A stretch ends before the next word that no term has, and with its paragraph.
        is_unknown = self._is_content > reach
        limits = np.minimum.accumulate(np.where(is_unknown, positions, self._limits)[::-1])[::-1]
        room = np.minimum(limits - positions, reach)
        found = [self._whole(dictionary, room, at) for at in range(0, len(room) or 1, _AT_ONCE)]
        if self._holes is not None:
            neighbours = is_unknown.take(self._holes + np.array([[-1], [1]]), mode="clip")
            holes = self._holes[:, ~(neighbours[0] | neighbours[1])]
            found += [
                self._holed(dictionary, holes[:, at : at + _AT_ONCE]) for at in range(0, holes.shape[1], _AT_ONCE)
            ]
        return found[0] if len(found) == 1 else np.concatenate(found, axis=1)

    def _whole(self, dictionary: Arrays, room: Array, at: int) -> Array:
        window = slice(at, at + _AT_ONCE)
        firsts, lasts = spread(self._positions[window], room[window])
        keys = self._through.take(lasts) - self._before[window].take(firsts)
        rows, found = hashes.look_up(dictionary["phrase_keys"], dictionary["phrase_sieve"], keys)
        return self._compared(dictionary, rows, firsts[found] + at, lasts[found], None)

    def _holed(self, dictionary: Arrays, holes: Array) -> Array:
        firsts, lasts = holes[0][:, None] - _BEFORE_HOLE, holes[1][:, None] + _AFTER_HOLE
        left_out = self._sums.take(holes[1], mode="clip") - self._sums.take(holes[0] - 1, mode="clip")
        keys = self._through.take(lasts, mode="clip") - self._before.take(firsts, mode="clip") - left_out[:, None]
        rows, found = hashes.look_up(dictionary["phrase_keys"], dictionary["phrase_sieve"], keys.ravel())
        if not len(rows):
            return np.empty((5, 0), np.int64)
        firsts, lasts, holes = firsts.take(found), lasts.take(found), holes[:, found // len(_BEFORE_HOLE)]
        stops = (self._tokens.divides >= STOP).nonzero()[0]
        kept = (firsts >= 0) & (stops.searchsorted(firsts) == stops.searchsorted(lasts))
        begins, ends = holes[:, kept]
        return self._compared(dictionary, rows[kept], firsts[kept], lasts[kept], (begins, ends - begins + 1))

    def _compared(
        self, dictionary: Arrays, rows: Array, firsts: Array, lasts: Array, holes: tuple[Array, Array] | None
    ) -> Array:
        tokens = self._tokens
        counts = lasts - firsts + (1 - holes[1] if holes else 1)
        theirs = dictionary["phrase_signatures"].reshape(-1, words.WIDTH).take(rows, 0)
        doubt = signatures.doubts(signatures.of_phrases(tokens, firsts, counts, holes), theirs, counts)
        terms, refused, scopes = dictionary["phrase_facts"].reshape(-1, 3).take(rows, 0).T
        kept = doubt & refused == 0
        # In "absence of retinal folds", the adjective belongs to the next word.
        kept &= (doubt & (signatures.DERIVED | signatures.REORDERED) == 0) | (counts == 1) | self._may_close[lasts]
        # The capital that opens a sentence tells nothing: "A star" is not one of the "A stars".
        if (is_article := tokens.columns[firsts, words.FOLDED] == _ARTICLE).any():
            kept &= ~is_article | (tokens.divides[firsts - 1] < STOP) | (doubt & signatures.SPELLING == 0)
        if self._expansion:
            kept &= self._expansion.may_begin[firsts] & self._expansion.may_end[lasts]
        reading = (holes[0] - firsts) * 256 + holes[1] if holes else np.zeros(len(rows), np.int64)
        # Words that are a term as they stand, even one too vague to be used, are not read as derived from another.
        if (is_veto := scopes == signatures.VETO).any():
            stretches = (firsts << 32) + (counts << 16) + reading
            is_vetoed = np.isin(stretches, stretches[is_veto & kept])
            kept &= ~(is_veto | (is_vetoed & (doubt & signatures.DERIVED > 0)))
        doubt = (doubt & signatures.RANKED) + scopes
        return np.array([tokens.starts[firsts], tokens.ends[lasts], terms, doubt, reading]).compress(kept, 1)
