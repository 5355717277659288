"""Looking 64-bit hashes up in bulk. A small table turns most of them away before the binary search."""

import numpy as np

from stook.ranges import Array, spread

_SLOTS_PER_KEY = 16
_WORTH_SORTING = 200


def new_table(keys: int, slots_per_key: int = _SLOTS_PER_KEY) -> Array:
    return np.zeros(1 << max(10, (keys * slots_per_key - 1).bit_length()), np.uint8)


def slots(table: Array, hashes: Array) -> Array:
    return (hashes >> 65 - len(table).bit_length()).view(np.int64)


def sieve(keys: Array, slots_per_key: int = _SLOTS_PER_KEY) -> Array:
    table = new_table(len(keys), slots_per_key)
    table[slots(table, keys)] = 1
    return table


def passing(table: Array, hashes: Array) -> Array:
    """The positions of the hashes that may be among the sieve's keys."""
    return table.view(bool).take(slots(table, hashes)).nonzero()[0]


def look_up(keys: Array, table: Array, hashes: Array) -> tuple[Array, Array]:
    """Each pair of a position in the sorted keys and a position in the hashes that hold the same value."""
    likely = passing(table, hashes)
    if len(likely) > _WORTH_SORTING:  # searches in order keep to the same pages
        likely = likely[hashes[likely].argsort()]
    hashes = hashes[likely]
    first = keys.searchsorted(hashes)
    owners, rows = spread(first, keys.searchsorted(hashes, "right") - first)
    return rows, likely[owners]
