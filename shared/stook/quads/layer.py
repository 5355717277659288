"""Reading, writing and compacting layers: a snapshot plus later changes, as signed counts."""

from collections import Counter
from collections.abc import Collection, Iterable

from stook.artifacts.store import Artifacts
from stook.proto.v1.runs_pb2 import Layer, LayerFile
from stook.quads.terms import COLUMNS, NO_ROWS
from stook.tables.engine import Engine, parquet, text

_MOST_FILES = 16
_FEW_VALUES = 50


def rows_of(files: Iterable[LayerFile], artifacts: Artifacts) -> str:
    """The files' rows, not yet summed."""
    paths = [artifacts.path(file.artifact) for file in files]
    return parquet(paths) if paths else NO_ROWS


def rows_with(
    files: Iterable[LayerFile], column: str, values: Collection[str], engine: Engine, artifacts: Artifacts
) -> str:
    """Those rows that have one of these values. A few are spelled out, so that the reader skips most of a file."""
    if not values:
        return NO_ROWS
    listed = ", ".join(map(text, values)) if len(values) <= _FEW_VALUES else f"FROM {engine.strings(values)}"
    return f"(FROM {rows_of(files, artifacts)} WHERE {column} IN ({listed}))"


def layer_files(old: Iterable[LayerFile], new: Iterable[LayerFile]) -> list[list[LayerFile]]:
    """The files that only the old layer has, those that only the new one has, and those that both have."""
    olds, news = (Counter((file.artifact, file.rows) for file in each) for each in (old, new))
    parts = olds - news, news - olds, olds & news
    return [[LayerFile(artifact=name, rows=rows) for name, rows in part.elements()] for part in parts]


def summed(rows: str, columns: str = COLUMNS) -> str:
    """One row for each quad (of each document, by default) whose counts do not cancel."""
    return f"(SELECT {columns}, sum(n)::BIGINT AS n FROM {rows} GROUP BY {columns} HAVING sum(n) <> 0)"


def write(query: str, engine: Engine, artifacts: Artifacts) -> list[LayerFile]:
    """Store a query's rows as a layer file, unless there are none."""
    path, rows = engine.write_parquet(query)
    return [LayerFile(artifact=artifacts.put(path), rows=rows)] if rows else []


def write_sorted(rows: str, engine: Engine, artifacts: Artifacts) -> list[LayerFile]:
    return write(f"FROM {rows} ORDER BY document, subject", engine, artifacts)


def compact(layer: Layer, engine: Engine, artifacts: Artifacts) -> Layer:
    """Once the files are many, merge them from the first that is not much larger than all later ones together.

    A row is thus rewritten a logarithmic number of times, and a small change stays cheap.
    """
    files = list(layer.files)
    if len(files) <= _MOST_FILES:
        return layer
    sizes = [file.rows for file in files]
    kept = next((i for i, rows in enumerate(sizes) if rows <= 2 * sum(sizes[i + 1 :])), len(files) - 2)
    return Layer(files=files[:kept] + write_sorted(summed(rows_of(files[kept:], artifacts)), engine, artifacts))
