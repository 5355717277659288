"""Reads and copies a whole catalog, between any two databases. The migrations say which tables there are."""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any

import sqlalchemy as sa

from stook.catalog.database import VERSION_TABLE, upgrade

_ROWS = 500


@cache
def tables() -> list[sa.Table]:
    """A shared database may hold the tables of other programs too, so it is not asked."""
    engine, found = sa.create_engine("sqlite://"), sa.MetaData()
    with engine.begin() as db:
        upgrade(db)
        found.reflect(db)
    engine.dispose()
    return [table for table in found.sorted_tables if table.name != VERSION_TABLE]


def rows(db: sa.Connection, table: sa.Table, *, newest_first: bool = False) -> Iterator[dict[str, Any]]:
    query = sa.select(table).order_by(*(column.desc() for column in table.primary_key if newest_first))
    with db.execute(query.execution_options(yield_per=_ROWS)) as result:
        yield from map(dict, result.mappings())


def filled(db: sa.Connection) -> set[str]:
    return {table.name for table in tables() if db.scalar(sa.select(sa.literal(1)).select_from(table).limit(1))}


def copy(source: sa.Connection, destination: sa.Connection) -> None:
    """Replace all rows. Ids go on where the source's would, so none that was ever given is given again."""
    for table in tables():
        destination.execute(table.delete())
        remaining = rows(source, table)
        while some := list(islice(remaining, _ROWS)):
            destination.execute(table.insert(), some)
        if "id" in table.c and (last := _last_id(source, table.name)):
            _set_last_id(destination, table.name, last)


def _last_id(db: sa.Connection, table: str) -> int | None:
    query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(:table, 'id')::regclass)"
    if db.dialect.name == "sqlite":
        query = "SELECT seq FROM sqlite_sequence WHERE name = :table"
    last: int | None = db.scalar(sa.text(query), {"table": table})
    return last


def _set_last_id(db: sa.Connection, table: str, last: int) -> None:
    statements = ["SELECT setval(pg_get_serial_sequence(:table, 'id'), :last)"]
    if db.dialect.name == "sqlite":
        statements = [
            "DELETE FROM sqlite_sequence WHERE name = :table",
            "INSERT INTO sqlite_sequence VALUES (:table, :last)",
        ]
    for statement in statements:
        db.execute(sa.text(statement), {"table": table, "last": last})
