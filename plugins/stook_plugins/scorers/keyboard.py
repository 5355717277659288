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
_REBATE = 0.3
_ONE_EDIT = np.array([1, 0]).reshape(2, 1, 1)
_PAIRS_AT_ONCE = 2048


def _neighbours() -> NDArray[Any]:
    found = np.zeros((128, 128), bool)
    for rows in _LAYOUTS:
        keys = [(ord(key), row, column) for row, letters in enumerate(rows) for column, key in enumerate(letters)]
        for (a, row, column), (b, other_row, other_column) in product(keys, keys):
            # Each row stands half a key to the right of the one above.
            if (other_row - row, other_column - column) in ((0, 1), (1, 0), (1, -1)):
                found[a, b] = found[b, a] = True
    return found


_NEIGHBOURS = _neighbours()


def distances(left: Sequence[str], right: Sequence[str]) -> NDArray[Any]:
    sizes = np.array([list(map(len, left)), list(map(len, right))], np.int64)
    order = np.argsort(sizes.max(0))  # pairs of like length are padded least
    found = np.zeros(len(left))
    for start in range(0, len(order), _PAIRS_AT_ONCE):
        part = order[start : start + _PAIRS_AT_ONCE]
        a, b = (np.array([side[i] for i in part], str).view(np.uint32).reshape(len(part), -1) for side in (left, right))
        found[part] = _aligned(a, b, *sizes[:, part])
    return found


def _aligned(a: NDArray[Any], b: NDArray[Any], a_sizes: NDArray[Any], b_sizes: NDArray[Any]) -> NDArray[Any]:
    """Optimal string alignment, a row of the table at a time for all pairs.

    A cell holds the edits, and how many of them hit a neighbouring key. A substitution is made only where nothing
    else is as short, so ``j`` does not pass for a mistyped ``h`` of ``John``.
    """
    ramp = np.arange(b.shape[1] + 1)
    before = row = np.stack([np.tile(ramp, (len(a), 1)), np.zeros((len(a), len(ramp)), int)])
    found = b_sizes.astype(float)
    for i in range(a.shape[1]):
        letter = a[:, i, None]
        new = row + _ONE_EDIT
        replaced = row[..., :-1] + np.stack([letter != b, _NEIGHBOURS[np.minimum(letter, 127), np.minimum(b, 127)]])
        if i:
            swapped = (letter == b[:, :-1]) & (a[:, i - 1, None] == b[:, 1:]) & (before[0, :, :-2] < new[0, :, 2:])
            new[..., 2:] = np.where(swapped, before[..., :-2] + _ONE_EDIT, new[..., 2:])
        new[..., 1:] = np.where(replaced[0] < new[0, :, 1:], replaced, new[..., 1:])
        # Insertions: each cell continues the earliest of the best cells before it.
        best = np.minimum.accumulate(new[0] - ramp, 1)
        origins = np.maximum.accumulate(ramp * (np.diff(best, axis=1, prepend=0) < 0), 1)
        before, row = row, np.stack([best + ramp, np.take_along_axis(new[1], origins, 1)])
        ended = np.flatnonzero(a_sizes == i + 1)
        edits, slips = row[:, ended, b_sizes[ended]]
        found[ended] = edits - _REBATE * slips
    return found
