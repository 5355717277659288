"""Named arrays in one Arrow file, which opens by memory mapping; and rows of uneven length."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from stook.ranges import Array

Arrays = Mapping[str, Any]
"""NumPy arrays for numbers, and Arrow arrays for all else."""


def save(arrays: Arrays, path: Path, note: str = "") -> Path:
    """Each array is the one cell of a column, so that they may differ in length."""
    cells = {}
    for name, values in arrays.items():
        whole = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else pa.array(values)
        cells[name] = pa.LargeListArray.from_arrays([0, len(whole)], whole)
    batch = pa.record_batch(cells, metadata={"stook": note} if note else None)
    with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, batch.schema) as writer:
        writer.write(batch)
    return path


def load(path: Path) -> Arrays:
    batch = pa.ipc.open_file(pa.memory_map(str(path))).get_batch(0)
    arrays = {name: batch[name].values for name in batch.schema.names}
    return {name: each.to_numpy() if _is_number(each.type) else each for name, each in arrays.items()}


def note_of(path: Path) -> bytes:
    return bytes((pa.ipc.open_file(pa.memory_map(str(path))).schema.metadata or {}).get(b"stook", b""))


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def offsets(owners: Array, count: int) -> Array:
    """Where each owner's rows begin, once they are sorted by owner, and where the last ones end."""
    return np.concatenate([[0], np.bincount(owners, minlength=count).cumsum()])
