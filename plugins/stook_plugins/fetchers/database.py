"""Writes the rows of tables and queries as CSV, all from one snapshot."""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from stook.plugin import Context, Document, InputError, database_url, tables
from stook_plugins.fetchers.database_queries import planned, without_rows
from stook_plugins.fetchers.exports import Request

# https://www.w3.org/TR/r2rml/#natural-mapping
_OF_VALUES: dict[type, str] = {
    bool: "boolean", int: "integer", float: "double", Decimal: "decimal", date: "date", time: "time",
    datetime: "dateTime", bytes: "hexBinary",
}  # fmt: skip
_OF_POSTGRESQL = {
    16: "boolean", 17: "hexBinary", 20: "integer", 21: "integer", 23: "integer", 700: "double", 701: "double",
    1042: "char", 1082: "date", 1083: "time", 1114: "dateTime", 1184: "dateTime", 1266: "time", 1700: "decimal",
}  # fmt: skip
_READ_ONLY = {
    "postgresql": [
        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
        *(f"SET LOCAL {each}" for each in ("DateStyle = ISO", "TimeZone = UTC", "bytea_output = hex")),
        *(f"SET LOCAL {each}" for each in ("extra_float_digits = 1", "client_encoding = UTF8")),
    ],
    "sqlite": ["PRAGMA query_only = true", "BEGIN"],
    "mysql": [
        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
        "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
    ],
}
_BATCH = 10_000


def export(url: str, requests: Sequence[Request], ctx: Context, *, with_rows: bool) -> list[Document]:
    documents = []
    with _connected(database_url.parsed(url, ctx.secrets), ctx.folder or Path()) as db:
        for request in requests:
            path = ctx.engine.new_file()
            with _explained(db.dialect, "The database refuses to give it", request):
                query, declared, shape = planned(db, request)
                query = query if with_rows else without_rows(query)
                types = _copy(db, query, path) if db.dialect.driver == "psycopg" else _write(db, query, declared, path)
            documents.append(Document(request.name, path, media_type=replace(shape, types=types).media_type))
    return documents


@contextmanager
def _connected(url: sa.URL, folder: Path) -> Iterator[sa.Connection]:
    system = url.get_backend_name().replace("mariadb", "mysql")
    engine = database_url.engine_for(url, folder)
    with _explained(engine.dialect, "The database cannot be read"), engine.connect() as db:
        db.execution_options(no_parameters=True)
        for statement in _READ_ONLY.get(system, ()):
            db.exec_driver_sql(statement)
        yield db


@contextmanager
def _explained(dialect: sa.Dialect, what: str, request: Request | None = None) -> Iterator[None]:
    name = request and request.label
    try:
        yield
    except (sa.exc.DBAPIError, dialect.loaded_dbapi.Error) as error:
        cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
        raise InputError(f"{what}: {cause}", file=name or "") from None
    except InputError as error:
        error.file = name or error.file
        raise


def _copy(db: sa.Connection, query: str, path: Path) -> list[str]:
    driver: Any = db.connection.driver_connection
    with driver.cursor() as cursor, path.open("wb") as file:
        cursor.execute(without_rows(query), prepare=True)  # a prepared query is one statement, and no more
        types = [_OF_POSTGRESQL.get(column.type_code, "string") for column in cursor.description]
        with cursor.copy(f"COPY ({query}\n) TO STDOUT (FORMAT csv, HEADER)") as rows:
            file.writelines(rows)
    return types


def _write(db: sa.Connection, query: str, declared: list[str], path: Path) -> list[str]:
    result = db.exec_driver_sql(query, execution_options={"stream_results": True})
    if not result.returns_rows:
        raise InputError("The query gives no rows. It must be a SELECT.")
    # MySQL's drivers give a TIME as a span.
    names = _OF_VALUES | ({timedelta: "time"} if db.dialect.name in ("mysql", "mariadb") else {})
    columns = [_Column(each, names) for each in declared or [""] * len(result.keys())]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(result.keys())
        while batch := result.fetchmany(_BATCH):
            cells = (column.spelled(each) for column, each in zip(columns, zip(*batch, strict=True), strict=True))
            writer.writerows(zip(*cells, strict=True))
    return [column.type or "string" for column in columns]


class _Column:
    """Its type is the declared one, or else its first value's. A value of another, as SQLite allows, is tagged."""

    def __init__(self, declared: str, names: dict[type, str]) -> None:
        self.type = declared
        self._names = names | ({int: declared, float: declared} if declared == "decimal" else {})
        self._is_fixed = declared not in ("", "decimal")  # SQLite has no values of such types, only text and numbers

    def spelled(self, cells: Sequence[Any]) -> Sequence[Any]:
        if not self.type:
            self.type = next((self._name(type(cell)) for cell in cells if cell not in _EMPTY), "")
        kinds = set(map(type, cells)) - {type(None)}
        tags = {kind: tables.TAG + name for kind in kinds if (name := self._name(kind)) != self.type}
        if not tags and kinds.isdisjoint(_SPELLINGS):
            return cells
        return [
            None if cell in _EMPTY else _SPELLINGS.get(type(cell), str)(cell) + tags.get(type(cell), "")
            for cell in cells
        ]

    def _name(self, kind: type) -> str:
        return self.type if self._is_fixed else self._names.get(kind, "string")


def _clock(span: timedelta) -> str:
    hours, rest = divmod(abs(span), timedelta(hours=1))
    return f"{'-' * (span.days < 0)}{hours:02}{str(rest)[1:]}"


_EMPTY = (None, "", b"")
_SPELLINGS: dict[type, Callable[[Any], str]] = {bytes: bytes.hex, timedelta: _clock}
