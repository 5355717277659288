"""What the engine is given: records, and the fields to compare them by."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from stook.likeness.arrays import Strings, strings
from stook.plugin.base import Scorer
from stook.ranges import Array

Kind = Literal["identifier", "name", "text", "date", "phrase", "code", "number", "email", "tokens", "scorer"]


@dataclass(frozen=True)
class Field:
    """Without a kind or a scorer, the kind is inferred. ``tokens`` are sets of exact strings, such as IRIs."""

    name: str
    kind: Kind | None = None
    scorer: Scorer | None = None
    weight: float = 1.0


@dataclass(frozen=True)
class Values:
    """A field's values, in any order, and the record of each. Without ``records``, value i is that of record i.

    A null or empty value counts as none.
    """

    values: Any  # Arrow strings, chunked or not, or a list
    records: Array | None = None


@dataclass(frozen=True)
class Side:
    """Records numbered from 0. A field that is left out has no values."""

    count: int
    fields: Mapping[str, Values]

    def encoded(self, name: str) -> tuple[Strings, Array, Array]:
        """A field's distinct values; then for each value its place among them, or -1 for a null, and its record."""
        given = self.fields.get(name, Values([]))
        values = given.values
        if not isinstance(values, pa.ChunkedArray) or values.type != pa.string() or not len(values):
            values = pa.chunked_array([strings(values)])
        records = np.arange(len(values)) if given.records is None else np.asarray(given.records, np.int64)
        if len(records) != len(values) or (len(records) and not 0 <= records.min() <= records.max() < self.count):
            raise ValueError(f"Each value of the field {name!r} needs one record number, from 0 to {self.count - 1}.")
        chunks = values.dictionary_encode().chunks or [strings([]).dictionary_encode()]
        codes = np.concatenate([chunk.indices.fill_null(-1).to_numpy() for chunk in chunks])
        return strings(chunks[-1].dictionary), codes, records
