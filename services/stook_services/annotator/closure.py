"""Every concept's ancestors, each with its least distance, by a breadth-first search from many concepts at once."""

import numpy as np

from stook.errors import StookError
from stook.ranges import Array, changes, spread

_CONCEPTS_AT_ONCE = 1 << 12
_BYTES_PER_PAIR = 16


def closure(parents_at: Array, parents: Array, memory: int) -> dict[str, Array]:
    """Each concept's rows run from the nearest to the farthest. One that lies on a cycle is its own ancestor."""
    count, room = len(parents_at) - 1, memory // _BYTES_PER_PAIR
    parts = []
    for first in range(0, count or 1, _CONCEPTS_AT_ONCE):
        parts.append(_of_some(np.arange(first, min(first + _CONCEPTS_AT_ONCE, count)), parents_at, parents, room))
        room -= len(parts[-1][1])
    sizes, ancestors, distances = map(np.concatenate, zip(*parts, strict=True))
    return {"ancestors_at": np.concatenate([[0], sizes.cumsum()]), "ancestors": ancestors, "distances": distances}


def _of_some(concepts: Array, parents_at: Array, parents: Array, room: int) -> tuple[Array, Array, Array]:
    """A pair is one number: the concept's place among these, and then the ancestor."""
    frontier = np.arange(len(concepts)) << 32 | concepts
    levels: list[Array] = []
    seen: list[Array] = []  # sorted runs, each over twice as long as the next, so that a deep search stays cheap
    while not levels or len(frontier):
        tops = frontier & 0xFFFFFFFF
        owners, rows = spread(parents_at[tops], parents_at[tops + 1] - parents_at[tops])
        frontier = np.sort((frontier - tops)[owners] | parents[rows])
        frontier = frontier[changes(frontier)]
        for run in seen:
            frontier = frontier[run.take(run.searchsorted(frontier), mode="clip") != frontier]
        levels.append(frontier)
        seen.append(frontier)
        while len(seen) > 1 and len(seen[-2]) <= 2 * len(seen[-1]):
            seen[-2:] = [np.sort(np.concatenate(seen[-2:]), kind="stable")]
        room -= len(frontier)
        if room < 0:
            raise StookError(
                f"The hierarchy has more pairs of a concept and an ancestor than STOOK_MEMORY holds, at "
                f"{_BYTES_PER_PAIR} bytes each. Raise that, or look for a long chain or cycle."
            )
    pairs = np.concatenate(levels)
    owners = (pairs >> 32).astype(np.uint16)
    order = owners.argsort(kind="stable")
    distances = np.arange(1, len(levels) + 1, dtype=np.int32).repeat(list(map(len, levels)))
    return np.bincount(owners, minlength=len(concepts)), pairs.astype(np.int32)[order], distances[order]
