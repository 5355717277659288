"""The one table reader: delimited text, workbooks and Parquet."""

from collections.abc import Sequence
from pathlib import Path

from stook.errors import InputError
from stook.tables.delimited import Delimited
from stook.tables.engine import Engine
from stook.tables.layout import position
from stook.tables.parquet import Parquet
from stook.tables.table import NUMBERS, TAG, Dialect, Query, Table, difference, untagged
from stook.tables.text import encoding_of, text_of, undecodable

__all__ = [
    "EXTENSIONS", "NUMBERS", "TAG", "Dialect", "Query", "Table", "difference", "encoding_of", "open_table", "position",
    "text_of", "undecodable", "untagged",
]  # fmt: skip

EXTENSIONS = (".csv", ".tsv", ".tab", ".psv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet")
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_table(
    engine: Engine,
    path: Path,
    name: str,
    columns: Sequence[str] = (),
    dialect: Dialect = Dialect(),  # noqa: B008 (it is frozen)
    *,
    every_column: bool = False,
) -> Table:
    """A file's content tells its kind. With ``every_column``, the given ones only help to find the header."""
    with path.open("rb") as file:
        start = file.read(5)
    try:
        if start.startswith(_WORKBOOKS):
            from stook.tables.workbook import open_sheet

            return open_sheet(engine, path, name, columns, dialect, every_column)
        if start.startswith(b"PAR1") and not start[4:].isalnum():
            return Parquet(engine, path, name, columns, dialect, every_column)
        return Delimited(engine, path, name, columns, dialect, every_column)
    except InputError as error:
        error.file = name
        raise
