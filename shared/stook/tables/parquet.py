"""A Parquet file as a table of text."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from stook.errors import InputError
from stook.tables import engine as sql
from stook.tables.engine import Engine
from stook.tables.layout import position
from stook.tables.table import Query, Table


class Parquet(Table):
    """Values are spelled as XSD spells them. A nested value is JSON; ``lists`` says which columns hold arrays."""

    def __init__(self, engine: Engine, path: Path, name: str, columns: Sequence[str], every_column: bool) -> None:
        self.name = name
        self._engine = engine
        self._file = sql.parquet([path])
        with self._explained():
            header, self._types, *_ = zip(*engine.rows(f"DESCRIBE FROM {self._file}"), strict=True)
        self._positions = range(len(header)) if every_column else [position(header, each) for each in columns]
        self.columns = [header[i] for i in self._positions]
        self.lists = [self._types[i].endswith("]") for i in self._positions]

    def load(self, query: Query = "FROM {}".format) -> tuple[str, int]:
        cells = [f"nullif({_text(f'#{at + 1}', self._types[at])}, '') AS c{i}" for i, at in enumerate(self._positions)]
        with self._explained():
            return self._engine.table(query(f"(SELECT {', '.join(cells) or 'NULL::VARCHAR AS c0'} FROM {self._file})"))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        import duckdb

        try:
            yield
        except duckdb.Error:
            raise InputError("The Parquet file is cut off or damaged. Get it again.", file=self.name) from None


def _text(cell: str, kind: str) -> str:
    if kind.endswith(("]", ")")) and not kind.startswith("DECIMAL"):
        return f"to_json({cell})::VARCHAR"
    if kind.startswith("TIMESTAMP"):
        zoned = kind.endswith("ZONE")
        moment = f"({cell} AT TIME ZONE 'UTC')::VARCHAR || 'Z'" if zoned else f"{cell}::VARCHAR"
        return f"replace({moment}, ' ', 'T')"
    if kind in ("DOUBLE", "FLOAT"):  # as in a spreadsheet, 7 is not 7.0; and NaN is how pandas leaves a cell empty
        return f"regexp_replace(CASE WHEN NOT isnan({cell}) THEN {cell}::VARCHAR END, '\\.0$', '')"
    if kind == "BLOB":
        return f"coalesce(try(decode({cell})), hex({cell}))"
    return f"{cell}::VARCHAR"
