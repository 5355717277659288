"""NumPy kernels on ranges and on runs of equal numbers, for linking and annotating alike."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def bounds_of(sizes: Array) -> Array:
    bounds = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=bounds[1:])
    return bounds


def spread(starts: Array, sizes: Array) -> tuple[Array, Array]:
    """For runs given by start and size: the run that each element is in, and the element's position."""
    bounds = bounds_of(sizes)
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, (starts - bounds[:-1]).take(owners) + np.arange(len(owners))


def changes(values: Array) -> Array:
    """Whether each value differs from the one before it."""
    differs = np.empty(len(values), bool)
    differs[:1] = True
    np.not_equal(values[1:], values[:-1], out=differs[1:])
    return differs


def firsts(ordered: Array) -> Array:
    """Where each run of equal numbers starts."""
    return np.flatnonzero(changes(ordered))
