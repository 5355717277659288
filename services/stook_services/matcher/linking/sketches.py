"""A first, rough comparison: each value is 64 bits, one set for each pair of letters in it.

Keys see only what is equal. This sees typing errors too, at a hundredth of the cost of an edit distance.
"""

from collections.abc import Sequence

import numpy as np

from stook.likeness.arrays import Array, distinct, firsts, mix, unpack
from stook.likeness.names import Words
from stook_services.matcher.linking.columns import Column
from stook_services.matcher.linking.records import Kind

_ONE = np.uint64(1)
_BITS = _ONE << (mix(np.arange(1, 1 + (1 << 16), dtype=np.uint64)) >> np.uint64(58))
STEPS = 64  # of a weight, per unit: whole numbers add up alike in any order
_DISAGREEMENT = 1
# By the bits that either sketch has and those that both have. Unrelated values share about a quarter.
_SHARE = np.minimum(np.arange(65) / np.maximum(np.arange(65), 1)[:, None], 1)
_AGREEMENT = (STEPS * np.maximum(_SHARE - 0.25, 0) / 0.75).astype(np.int16).ravel()


def sketches_of(columns: Sequence[Column], kinds: Sequence[Kind], records: Array) -> Array:
    """A row for each record, so that all of its fields lie side by side in memory."""
    found = np.zeros((len(records), len(columns)), np.uint64)
    for field, (column, kind) in enumerate(zip(columns, kinds, strict=True)):
        owners, codes = column.every(records)
        if len(codes):
            used, places = distinct(codes)
            bits = _sketched(column, kind, used)[places]
            starts = firsts(owners)
            found[owners[starts], field] = np.bitwise_or.reduceat(bits, starts)
    return found


def likeness(ours: Array, theirs: Array, rarities: Array) -> Array:
    """Roughly the weight of each pair of rows."""
    cells = np.bitwise_count(ours | theirs).astype(np.uint16) * 65 + np.bitwise_count(ours & theirs)
    cells *= np.minimum(ours, theirs) != 0
    weights = _AGREEMENT.take(cells) * rarities - (cells != 0) * np.int16(_DISAGREEMENT * STEPS)
    return np.asarray(np.einsum("ij->i", weights.astype(np.int32)))


def _sketched(column: Column, kind: Kind, codes: Array) -> Array:
    if kind in ("identifier", "tokens"):
        hashes = column.hashes[codes]
        return np.asarray(_BITS[hashes & np.uint64(0xFFFF)] | _BITS[hashes >> np.uint64(48)])
    forms = column.forms.take(codes)
    if kind in ("text", "scorer"):
        words = Words.of(forms)
        pieces, bounds = words.hashes >> np.uint64(48), words.bounds
    else:
        data, bounds = unpack(forms)
        pieces = np.append(data, 0).astype(np.uint16)
        pieces[1:] |= pieces[:-1] << 8
        pieces[bounds[:-1]] &= 0xFF
        pieces = pieces[:-1]
    return np.bitwise_or.reduceat(np.append(_BITS[pieces], np.uint64(0)), bounds[:-1])
