"""Writes the rows of tables and queries as CSV. A document's media type lists its columns' XSD datatypes."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from stook.plugin import Context, Document, InputError, Selection, tables

# https://www.w3.org/TR/r2rml/#natural-mapping
_OF_VALUES: dict[type, str] = {
    bool: "boolean", int: "integer", float: "double", Decimal: "decimal", date: "date", time: "time",
    datetime: "dateTime", bytes: "hexBinary",
}  # fmt: skip
_OF_POSTGRESQL = {
    16: "boolean", 17: "hexBinary", 20: "integer", 21: "integer", 23: "integer", 700: "double", 701: "double",
    1082: "date", 1083: "time", 1114: "dateTime", 1184: "dateTime", 1266: "time", 1700: "decimal",
}  # fmt: skip
_OF_DECLARATIONS = {sa.Boolean: "boolean", sa.Date: "date", sa.Time: "time", sa.DateTime: "dateTime"}
_DRIVERS = {
    "postgres": "postgresql",
    "postgresql+psycopg2": "postgresql",
    "mysql": "mysql+pymysql",
    "mariadb": "mariadb+pymysql",
}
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
_NAME_PART = r'"((?:[^"]|"")+)"|`([^`]+)`|\[([^\]]+)\]|([^."`\[]+)'
_BATCH = 10_000


def export(url: str, selections: Sequence[Selection], ctx: Context, *, with_rows: bool) -> list[Document]:
    documents = []
    with _connected(url, ctx.folder or Path()) as db:
        for selection in selections:
            path = ctx.engine.new_file()
            with _explained(db.dialect, "The database refuses to give it", selection):
                query, declared = (selection.query, []) if selection.query else _table_query(db, selection)
                query = query if with_rows else _without_rows(query)
                types = _copy(db, query, path) if db.dialect.driver == "psycopg" else _write(db, query, path)
            types = [first or second for first, second in zip(declared or types, types, strict=True)]
            documents.append(Document(selection.name, path, media_type=f"text/csv; types={','.join(types)}"))
    return documents


@contextmanager
def _connected(written: str, folder: Path) -> Iterator[sa.Connection]:
    try:
        url = sa.make_url(written.removeprefix("jdbc:"))
    except (sa.exc.ArgumentError, ValueError):
        raise InputError("The database's URL is not valid. Write postgresql://USER:PASSWORD@HOST/NAME.") from None
    if "@" in (url.host or ""):  # the rest of the password would be shown as the host's name
        raise InputError("The database's URL has two @. In a password, write %40 for one.")
    url = url.set(drivername=_DRIVERS.get(url.drivername, url.drivername))
    system = url.get_backend_name().replace("mariadb", "mysql")
    if system == "sqlite":
        if not (path := folder / (url.database or "")).is_file():
            raise InputError("There is no such SQLite file.", file=str(path))
        url = url.set(database=str(path))
    patience = (
        {"connect_timeout": 30} if system in ("postgresql", "mysql") and "connect_timeout" not in url.query else {}
    )
    try:
        engine = sa.create_engine(url, poolclass=sa.NullPool, connect_args=patience)
    except (ImportError, sa.exc.NoSuchModuleError):
        extra = "stook[mysql]" if url.drivername.endswith("pymysql") else "SQLAlchemy's driver for it"
        raise InputError(f"There is no driver for {url.drivername}:// addresses. Install {extra}.") from None
    with _explained(engine.dialect, "The database cannot be read"), engine.connect() as db:
        db.execution_options(no_parameters=True)
        for statement in _READ_ONLY.get(system, ()):
            db.exec_driver_sql(statement)
        yield db


@contextmanager
def _explained(dialect: sa.Dialect, what: str, selection: Selection | None = None) -> Iterator[None]:
    name = selection and (selection.table or " ".join(selection.query.split())[:60])
    try:
        yield
    except (sa.exc.DBAPIError, dialect.loaded_dbapi.Error) as error:
        cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
        raise InputError(f"{what}: {cause}", file=name or "") from None
    except InputError as error:
        error.file = name or error.file
        raise


def _table_query(db: sa.Connection, selection: Selection) -> tuple[str, list[str]]:
    """Asks for no column that the mapping does not read. Also gives the types that only their declarations show."""
    quote, inspector = db.dialect.identifier_preparer.quote_identifier, sa.inspect(db)
    parts = [("".join(each).replace('""', '"'), not each[3]) for each in re.findall(_NAME_PART, selection.table)]
    if not parts:
        raise InputError("This is not the name of a table.")
    names = [name for name, _ in parts]
    if not inspector.has_table(names[-1], ".".join(names[:-1]) or None):  # without quotes, any letter case will do
        fold = str.upper if db.dialect.requires_name_normalize else str.lower
        names = [name if is_quoted else fold(name) for name, is_quoted in parts]
    table = ".".join(map(quote, names))
    header = list(db.exec_driver_sql(f"SELECT * FROM {table} WHERE 1 = 0").keys())
    columns = list(dict.fromkeys(header[tables.position(header, each)] for each in selection.columns)) or header[:1]
    declared = {}
    if db.dialect.name != "postgresql":
        declared = {
            each["name"]: each["type"] for each in inspector.get_columns(names[-1], ".".join(names[:-1]) or None)
        }
    types = [
        next((xsd for kind, xsd in _OF_DECLARATIONS.items() if isinstance(declared.get(each), kind)), "")
        for each in columns
    ]
    return f"SELECT {', '.join(map(quote, columns))} FROM {table}", types


def _without_rows(query: str) -> str:
    return f"SELECT * FROM ({query}\n) q WHERE 1 = 0"


def _copy(db: sa.Connection, query: str, path: Path) -> list[str]:
    driver: Any = db.connection.driver_connection
    with driver.cursor() as cursor, path.open("wb") as file:
        cursor.execute(_without_rows(query), prepare=True)  # a prepared query is one statement, and no more
        types = [_OF_POSTGRESQL.get(column.type_code, "") for column in cursor.description]
        with cursor.copy(f"COPY ({query}\n) TO STDOUT (FORMAT csv, HEADER)") as rows:
            file.writelines(rows)
    return types


def _write(db: sa.Connection, query: str, path: Path) -> list[str]:
    result = db.exec_driver_sql(query, execution_options={"stream_results": True})
    if not result.returns_rows:
        raise InputError("The query gives no rows. It must be a SELECT.")
    kinds: list[set[type]] = [set() for _ in result.keys()]  # noqa: SIM118 (it is no dict)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(result.keys())
        while batch := result.fetchmany(_BATCH):
            columns: list[Any] = list(zip(*batch, strict=True))
            for i, column in enumerate(columns):
                kinds[i].update(map(type, column))
                if bytes in kinds[i]:
                    columns[i] = [cell.hex() if isinstance(cell, bytes) else cell for cell in column]
            writer.writerows(zip(*columns, strict=True))
    return list(map(_datatype, kinds))


def _datatype(kinds: set[type]) -> str:
    """SQLite lets one column hold values of several types."""
    kinds = kinds - {type(None)} - ({int} if float in kinds else set())
    return _OF_VALUES.get(kinds.pop(), "") if len(kinds) == 1 else ""
