"""``--bulk``: takes foreign keys and indexes off a table during COPY, and puts them back in the same transaction."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import psycopg

# How many times the new rows a table may hold, before one pass over all of it costs more than the work per row.
_KEYS_PAY_UP_TO = 30
_INDEXES_PAY_UP_TO = 1.5

# Each query gives the statement that takes something off, and those that put it back.
_FOREIGN_KEYS = """SELECT format('ALTER TABLE %%s DROP CONSTRAINT %%I', conrelid::regclass, conname),
    format('ALTER TABLE %%s ADD CONSTRAINT %%I %%s; COMMENT ON CONSTRAINT %%2$I ON %%1$s IS %%4$L',
        conrelid::regclass, conname, pg_get_constraintdef(c.oid), obj_description(c.oid, 'pg_constraint'))
    FROM pg_constraint c WHERE conrelid = %s::regclass AND contype = 'f' AND convalidated AND conparentid = 0
        AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgconstraint = c.oid AND tgenabled <> 'O')
    ORDER BY c.oid"""
# An index that guards something, or has more to it than its definition and a comment, stays.
_INDEXES = """SELECT format('DROP INDEX %%s', indexrelid::regclass),
    format('SET LOCAL default_tablespace = ''''; %%s; COMMENT ON INDEX %%s IS %%L',
        pg_get_indexdef(indexrelid), indexrelid::regclass, obj_description(indexrelid, 'pg_class'))
    FROM pg_index JOIN pg_class c ON c.oid = indexrelid
    WHERE indrelid = %s::regclass AND indisvalid AND relkind = 'i' AND reltablespace = 0 AND indexprs IS NULL
        AND NOT (indisunique OR indisexclusion OR indisclustered OR relispartition)
        AND has_schema_privilege(relnamespace, 'CREATE')
        AND NOT EXISTS (SELECT FROM pg_depend WHERE refobjid = indexrelid OR objid = indexrelid AND deptype <> 'a'
            AND refclassid = 'pg_extension'::regclass)
        AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = indrelid AND NOT tgisinternal)
    ORDER BY c.oid"""


def obstacle(db: psycopg.Connection[Any], table: str) -> str:
    """Why this user cannot, if so."""
    [[may]] = db.execute(
        """SELECT pg_has_role(relowner, 'USAGE') AND NOT EXISTS (SELECT FROM pg_constraint, unnest(confkey) AS place
            WHERE conrelid = c.oid AND contype = 'f' AND NOT has_column_privilege(confrelid, place, 'REFERENCES'))
        FROM pg_class c WHERE oid = %s::regclass""",
        [table],
    )
    return "" if may else "it needs the table's owner, with REFERENCES on the tables that it refers to"


@contextmanager
def unburdened(db: psycopg.Connection[Any], table: str, rows: int, size: Callable[[int], int]) -> Iterator[None]:
    """If the block fails, the rollback puts everything back."""
    db.execute(f"LOCK TABLE {table}")
    stored = size(_KEYS_PAY_UP_TO * rows + 1)
    burdens = [
        burden
        for query, limit in ((_INDEXES, _INDEXES_PAY_UP_TO), (_FOREIGN_KEYS, _KEYS_PAY_UP_TO))
        if stored <= limit * rows
        for burden in db.execute(query, [table])
    ]
    for off, _ in burdens:
        db.execute(off)
    yield
    db.execute("""SELECT set_config(name, greatest(setting::int, 262144)::text, true)
        FROM pg_settings WHERE name = 'maintenance_work_mem'""")
    for _, back in burdens:
        db.execute(back)
