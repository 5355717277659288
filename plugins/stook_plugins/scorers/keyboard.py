"""Edit distance in which a neighbouring key of a US keyboard is a smaller mistake."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LAYOUTS = (
    ("1234567890-=", "qwertyuiop[]", "asdfghjkl;'", "zxcvbnm,./"),
    ("!@#$%^&*()_+", "QWERTYUIOP{}", 'ASDFGHJKL:"', "ZXCVBNM<>?"),
)
_EDIT, _NEIGHBOUR = 10, 7  # in tenths, so that sums are exact
_PAIRS_AT_ONCE = 2048


def _substitutions() -> NDArray[Any]:
    costs = np.full((128, 128), _EDIT, np.int32)
    for rows in _LAYOUTS:
        keys = [(ord(key), row, column) for row, letters in enumerate(rows) for column, key in enumerate(letters)]
        for (a, row, column), (b, other_row, other_column) in product(keys, keys):
            # Each row stands half a key to the right of the one above.
            if (other_row - row, other_column - column) in ((0, 1), (1, 0), (1, -1)):
                costs[a, b] = costs[b, a] = _NEIGHBOUR
    return costs


_SUBSTITUTIONS = _substitutions()


def distances(left: Sequence[str], right: Sequence[str]) -> NDArray[Any]:
    sizes = np.array([list(map(len, left)), list(map(len, right))], np.int64)
    order = np.argsort(sizes.max(0))  # pairs of like length are padded least
    found = np.zeros(len(left))
    for start in range(0, len(order), _PAIRS_AT_ONCE):
        part = order[start : start + _PAIRS_AT_ONCE]
        a, b = (np.array([side[i] for i in part], str).view(np.uint32).reshape(len(part), -1) for side in (left, right))
        found[part] = _aligned(a, b, *sizes[:, part]) / _EDIT
    return found


def _aligned(a: NDArray[Any], b: NDArray[Any], a_sizes: NDArray[Any], b_sizes: NDArray[Any]) -> NDArray[Any]:
    """Optimal string alignment, a row of the table at a time for all pairs."""
    ramp = _EDIT * np.arange(b.shape[1] + 1)
    before = row = np.tile(ramp, (len(a), 1))
    found: NDArray[Any] = ramp[b_sizes]
    for i in range(a.shape[1]):
        letter = a[:, i, None]
        costs = np.where(letter == b, 0, _SUBSTITUTIONS[np.minimum(letter, 127), np.minimum(b, 127)])
        new = row + _EDIT
        new[:, 1:] = np.minimum(new[:, 1:], row[:, :-1] + costs)
        if i:
            swapped = (letter == b[:, :-1]) & (a[:, i - 1, None] == b[:, 1:])
            new[:, 2:] = np.where(swapped, np.minimum(new[:, 2:], before[:, :-2] + _EDIT), new[:, 2:])
        before, row = row, np.minimum.accumulate(new - ramp, 1) + ramp
        ended = np.flatnonzero(a_sizes == i + 1)
        found[ended] = row[ended, b_sizes[ended]]
    return found
