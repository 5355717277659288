"""A Parquet file as a table of text."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from stook.errors import InputError
from stook.tables import engine as sql
from stook.tables.engine import Engine
from stook.tables.layout import position
from stook.tables.table import TAG, Dialect, Query, Table

_TYPES = {
    r".*\]": "list",
    r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?": "integer",
    r"DECIMAL.*": "decimal",
    "DOUBLE|FLOAT": "double",
}


class Parquet(Table):
    """Values are spelled as XSD spells them. A nested value is JSON."""

    def __init__(
        self, engine: Engine, path: Path, name: str, columns: Sequence[str], dialect: Dialect, every_column: bool
    ) -> None:
        self.name = name
        self._engine = engine
        self._keeps_tags = dialect.keeps_tags
        self._file = sql.parquet([path])
        with self._explained():
            header, self._types, *_ = zip(*engine.rows(f"DESCRIBE FROM {self._file}"), strict=True)
        self._positions = range(len(header)) if every_column else [position(header, each) for each in columns]
        self.columns = [header[i] for i in self._positions]

    @property
    def types(self) -> list[str]:
        kinds = (self._types[i] for i in self._positions)
        return [next((name for form, name in _TYPES.items() if re.fullmatch(form, kind)), "") for kind in kinds]

    def load(self, query: Query = "FROM {}".format) -> tuple[str, int]:
        texts = (_text(f"#{at + 1}", self._types[at], self._keeps_tags) for at in self._positions)
        cells = [f"nullif({text}, '') AS c{i}" for i, text in enumerate(texts)]
        with self._explained():
            return self._engine.table(query(f"(SELECT {', '.join(cells) or 'NULL::VARCHAR AS c0'} FROM {self._file})"))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        import duckdb

        try:
            yield
        except duckdb.Error as error:
            if type(error) in (duckdb.Error, duckdb.InvalidInputException):  # what its reader raises for bad bytes
                raise InputError("The Parquet file is cut off or damaged. Get it again.", file=self.name) from None
            cause = str(error).partition("\n")[0]
            raise InputError(f"The Parquet file cannot be read. {cause}", file=self.name) from None


def _text(cell: str, kind: str, keeps_tags: bool) -> str:
    if keeps_tags and re.fullmatch(r"DECIMAL\(.*\)\[\]", kind):  # as JSON numbers, they would be read as doubles
        return f"to_json([v::VARCHAR || '{TAG}' FOR v IN {cell}])::VARCHAR"
    if kind.endswith("]") or (kind.endswith(")") and not kind.startswith("DECIMAL")):
        return f"to_json({cell})::VARCHAR"
    if kind.startswith("TIMESTAMP"):
        zoned = kind.endswith("ZONE") or "TZ" in kind
        moment = f"({cell} AT TIME ZONE 'UTC')::VARCHAR || 'Z'" if zoned else f"{cell}::VARCHAR"
        return f"replace({moment}, ' ', 'T')"
    if kind in ("DOUBLE", "FLOAT"):  # as in a spreadsheet, 7 is not 7.0; and NaN is how pandas leaves a cell empty
        return f"regexp_replace(CASE WHEN NOT isnan({cell}) THEN {cell}::VARCHAR END, '\\.0$', '')"
    if kind == "BLOB":
        return f"coalesce(try(decode({cell})), hex({cell}))"
    return f"{cell}::VARCHAR"
