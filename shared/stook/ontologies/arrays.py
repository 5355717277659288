"""Named arrays in one Arrow file, which opens by memory mapping; and rows of uneven length."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = Mapping[str, Any]
"""NumPy arrays for numbers, and Arrow arrays for all else."""


def save(arrays: Arrays, path: Path) -> Path:
    """Each array is the one cell of a column, so that they may differ in length."""
    cells = {}
    for name, values in arrays.items():
        whole = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else pa.array(values)
        cells[name] = pa.LargeListArray.from_arrays([0, len(whole)], whole)
    batch = pa.record_batch(cells)
    with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, batch.schema) as writer:
        writer.write(batch)
    return path


def load(path: Path) -> Arrays:
    batch = pa.ipc.open_file(pa.memory_map(str(path))).get_batch(0)
    arrays = {name: batch[name].values for name in batch.schema.names}
    return {name: each.to_numpy() if pa.types.is_integer(each.type) else each for name, each in arrays.items()}


def spread(firsts: Array, counts: Array) -> tuple[Array, Array]:
    """Every member of some ranges, and which range it is in: [5, 2], [2, 1] gives [5, 6, 2], [0, 0, 1]."""
    owners = np.arange(len(counts)).repeat(counts)
    return np.arange(len(owners)) + (firsts - counts.cumsum() + counts)[owners], owners


def offsets(owners: Array, count: int) -> Array:
    """Where each owner's rows begin, once they are sorted by owner, and where the last ones end."""
    return np.concatenate([[0], np.bincount(owners, minlength=count).cumsum()])


def changes(values: Array) -> Array:
    """Whether each value differs from the one before it."""
    differs = np.empty(len(values), bool)
    differs[:1] = True
    np.not_equal(values[1:], values[:-1], out=differs[1:])
    return differs
