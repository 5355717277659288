"""Compares free text by the runs of three bytes that it shares, whatever the order of its words."""

import numpy as np

from stook.likeness.arrays import (
    SPACE,
    Strings,
    distinct,
    eights_of,
    hash_spans,
    low_bytes,
    sums,
    unpack,
    without,
    word_spans,
)
from stook.ranges import Array, bounds_of, firsts, spread

BITS = 18
_UNSEEN = 0.25
_OTHER_NUMBERS = 0.4
_PAIRS_AT_ONCE = 1 << 31 - BITS  # so that a pair's number and a gram fit 32 bits
_LONGEST = 2000  # bytes; the start of a longer text stands for it


def of(texts: Strings) -> tuple[Array, Array]:
    """The distinct grams of each form, in order, and the form that each belongs to."""
    data, bounds = unpack(texts)
    # The maker's "PS-350" is the shop's "PS350".
    data, bounds = without(data, bounds, (data == SPACE) & (np.roll(data, -1) <= ord("9")))
    sizes = np.diff(bounds)
    padded = np.full(len(data) + 2, SPACE, np.uint32)
    padded[1:-1] = data
    before, after = padded[:-2].copy(), padded[2:].copy()
    before[bounds[:-1][sizes > 0]] = after[bounds[1:][sizes > 0] - 1] = SPACE
    grams = (before << 16 | padded[1:-1] << 8 | after) * np.uint32(0x9E3779B1) >> 32 - BITS
    owners, at = spread(bounds[:-1], np.minimum(sizes, _LONGEST))
    keys = (owners << BITS | grams[at])[data[at] != SPACE]
    keys.sort()
    keys = keys[firsts(keys)]
    return (keys & (1 << BITS) - 1).astype(np.int32), keys >> BITS


def weights(texts: Strings) -> Array:
    """For each gram, its inverse document frequency."""
    counts = np.zeros(1 << BITS, np.int64)
    for start in range(0, len(texts), _PAIRS_AT_ONCE):
        counts += np.bincount(of(texts[start : start + _PAIRS_AT_ONCE])[0], minlength=1 << BITS)
    # The added texts keep a handful of values from deciding that what they share is worthless.
    weight = np.log((len(texts) + 20) / np.maximum(counts, 1))
    weight[counts == 0] *= _UNSEEN  # typing errors and abbreviations, which tell no two of the texts apart
    return weight.astype(np.float32)


def cosine(left: Strings, a: Array, right: Strings, b: Array, weight: Array | None = None) -> Array:
    """The similarity of the forms ``left[a]`` and ``right[b]``, from 0 to 1."""
    weight = np.ones(1 << BITS, np.float32) if weight is None else weight
    similarity = np.zeros(len(a))
    for start in range(0, len(a), _PAIRS_AT_ONCE):
        part = slice(start, start + _PAIRS_AT_ONCE)
        (ours, our_norms), (theirs, their_norms) = _keyed(left, a[part], weight), _keyed(right, b[part], weight)
        keys = np.concatenate([ours, theirs])
        keys.sort()
        shared = keys[1:][keys[1:] == keys[:-1]]
        product = sums(shared >> BITS, weight[shared & (1 << BITS) - 1], len(our_norms))
        similarity[part] = product / np.maximum(np.sqrt(our_norms * their_norms), 1e-9)
        similarity[part] *= 1 - _OTHER_NUMBERS * _conflict(left, a[part], right, b[part])
    return np.minimum(similarity, 1)


def replaced(left: Strings, right: Strings) -> Array:
    """Whether each of two texts has a long word that the other lacks. One cut short or mistyped keeps an end."""
    sides = _ends(left), _ends(right)
    lacking = [
        sums(owners, is_long & ~np.isin(ends, others).any(0), len(left)) > 0
        for (owners, ends, is_long), (_, others, _) in (sides, sides[::-1])
    ]
    return np.asarray(lacking[0] & lacking[1])


def _ends(texts: Strings) -> tuple[Array, Array, Array]:
    """For each word: its text, its first and its last three bytes below that text's place, and whether it is long."""
    data, bounds = unpack(texts)
    starts, sizes = word_spans(data, bounds)
    owners = np.searchsorted(bounds, starts, "right") - 1
    ends = eights_of(data)[[starts, starts + np.maximum(sizes - 3, 0)],] & low_bytes(np.minimum(sizes, 3))
    return owners, owners << 24 | ends.view(np.int64), sizes > 2


def _conflict(left: Strings, a: Array, right: Strings, b: Array) -> Array:
    """Of the text with fewer numbers, the share that the other lacks. Models and volumes differ in little else."""
    ours = _numbers(left, a)
    theirs = _numbers(right, b) if len(ours) else ours
    keys = np.concatenate([ours, theirs])
    keys.sort()
    shared, *counts = (
        np.bincount(each >> 32, minlength=len(a)) for each in (keys[1:][keys[1:] == keys[:-1]], ours, theirs)
    )
    fewer = np.minimum(*counts)
    return np.asarray((fewer - shared) / np.maximum(fewer, 1))


def _numbers(texts: Strings, chosen: Array) -> Array:
    """Each distinct run of digits, as a hash below its text's place."""
    used, places = distinct(chosen)
    data, bounds = unpack(texts.take(used))
    digits = np.flatnonzero(data - np.uint8(ord("0")) < 10)
    owners = np.searchsorted(bounds, digits, "right") - 1
    runs = firsts(digits - np.arange(len(digits)) + owners)
    hashes = hash_spans(data, digits[runs], np.diff(runs, append=len(digits)))
    keys = np.unique(owners[runs] << 32 | (hashes >> np.uint64(32)).view(np.int64))
    pairs, at = _for_each(places, keys >> 32, len(used))
    return np.asarray(pairs << 32 | keys[at] & 0xFFFFFFFF)


def _for_each(places: Array, owners: Array, count: int) -> tuple[Array, Array]:
    """Repeats what belongs to a distinct text for each place at which that text stands."""
    sizes = np.bincount(owners, minlength=count)
    return spread(bounds_of(sizes)[places], sizes[places])


def _keyed(texts: Strings, chosen: Array, weight: Array) -> tuple[Array, Array]:
    used, places = distinct(chosen)
    grams, owners = of(texts.take(used))
    pairs, at = _for_each(places, owners, len(used))
    return pairs.astype(np.int32) << BITS | grams.take(at), sums(owners, weight.take(grams), len(used))[places]
