"""A first, rough comparison: each value is 64 bits, one set for each pair of letters in it.

Keys see only what is equal. This sees typing errors too, at a hundredth of the cost of an edit distance.
"""

import numpy as np

from stook.likeness.arrays import Strings, mix, unpack
from stook.likeness.names import Words
from stook.ranges import Array

_ONE = np.uint64(1)
_BITS = _ONE << (mix(np.arange(1, 1 + (1 << 16), dtype=np.uint64)) >> np.uint64(58))
STEPS = 64  # of a weight, per unit: whole numbers add up alike in any order
_DISAGREEMENT = 1
# By the bits that either sketch has and those that both have. Unrelated values share about a quarter.
_SHARE = np.minimum(np.arange(65) / np.maximum(np.arange(65), 1)[:, None], 1)
_AGREEMENT = (STEPS * np.maximum(_SHARE - 0.25, 0) / 0.75).astype(np.int16).ravel()


def likeness(ours: Array, theirs: Array, rarities: Array) -> Array:
    """Roughly the weight of each pair of rows."""
    cells = np.bitwise_count(ours | theirs).astype(np.uint16) * 65 + np.bitwise_count(ours & theirs)
    cells *= np.minimum(ours, theirs) != 0
    weights = _AGREEMENT.take(cells) * rarities - (cells != 0) * np.int16(_DISAGREEMENT * STEPS)
    return np.asarray(np.einsum("ij->i", weights.astype(np.int32)))


def of_wholes(hashes: Array) -> Array:
    """For values that are either equal or unrelated."""
    return np.asarray(_BITS[hashes & np.uint64(0xFFFF)] | _BITS[hashes >> np.uint64(48)])


def of_words(words: Words) -> Array:
    return _gathered(words.hashes >> np.uint64(48), words.bounds)


def of_letters(forms: Strings) -> Array:
    data, bounds = unpack(forms)
    pieces = np.append(data, np.uint8(0)).astype(np.uint16)
    pieces[1:] |= pieces[:-1] << 8
    pieces[bounds[:-1]] &= 0xFF
    return _gathered(pieces[:-1], bounds)


def _gathered(pieces: Array, bounds: Array) -> Array:
    return np.bitwise_or.reduceat(np.append(_BITS.take(pieces), np.uint64(0)), bounds[:-1])
