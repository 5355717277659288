"""Lets one Parquet artifact take another's place, wherever the catalog names it. No artifact names such a one."""

import re
from collections.abc import Mapping

import sqlalchemy as sa

from stook.catalog import copying

_NAME = re.compile(rb"[0-9a-f]{64}\.parquet")


def renamed(content: bytes, new_names: Mapping[str, str]) -> bytes:
    """All names have one length, so a serialized message stays whole."""
    return _NAME.sub(lambda found: new_names.get(name := found[0].decode(), name).encode(), content)


def rename(db: sa.Connection, new_names: Mapping[str, str]) -> None:
    for table in copying.tables():
        for row in copying.rows(db, table):
            new = {name: _changed(value, new_names) for name, value in row.items()}
            if new != row:
                db.execute(table.update().where(*(each == row[each.name] for each in table.primary_key)), new)


def _changed(value: object, new_names: Mapping[str, str]) -> object:
    if isinstance(value, str):
        return new_names.get(value, value)
    return renamed(value, new_names) if isinstance(value, bytes) else value
