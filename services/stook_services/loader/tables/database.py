"""The destination, through SQLAlchemy. ``postgres`` replaces what PostgreSQL does faster or knows better."""

import csv
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from stook.errors import InputError, StookError, suggest
from stook.tables.engine import Engine
from stook_services.loader.tables.kinds import Kind, of, other_kind
from stook_services.loader.tables.schema import Check, Column, ForeignKey, Table, spelled

Rows = Sequence[Sequence[Any]]
BATCH = 10_000
_PATIENCE_SECONDS = 86_400


class RefusalError(StookError):
    """The database does not take some row of those that it was given."""


class _AsItIs(sa.types.UserDefinedType[str]):
    """Text for the database to read by the column's own type."""

    cache_ok = True


class Database:
    special_values = ""  # the pattern of numbers and dates that only the database reads

    def __init__(self, connection: sa.Connection) -> None:
        self.db = connection
        self._is_sqlite = connection.dialect.name == "sqlite"
        self._inspector = sa.inspect(connection)
        self._tables: dict[tuple[str | None, str], Table] = {}
        if self._is_sqlite:
            self.run(f"PRAGMA busy_timeout = {_PATIENCE_SECONDS * 1000}")
            self.run("PRAGMA foreign_keys = true")
            self.run("PRAGMA cache_size = -64000")

    def run(self, statement: str) -> sa.CursorResult[Any]:
        return self.db.exec_driver_sql(statement, execution_options={"no_parameters": True})

    def table(self, name: str, schema: str | None = None) -> Table:
        """One table is one object, whether or not its schema is named."""
        names = self._table_names(schema)
        if (found := spelled(name, names)) is None:
            if schema is None and (other := spelled(name.partition(".")[0], self._inspector.get_schema_names())):
                return self.table(name.partition(".")[2], other)
            raise InputError(f"There is no table {name!r}. {suggest(name, names)}")
        if schema and self._is_visible(found, schema):
            schema = None
        if (schema, found) not in self._tables:
            with warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):  # of types that it does not know
                self._tables[schema, found] = self._reflected(found, schema)
        return self._tables[schema, found]

    @contextmanager
    def transaction(self, table: Table, *, writes: bool, bulk: bool) -> Iterator[None]:
        """Loads of one table take turns, so that each sees what the one before has added."""
        self.db.rollback()
        has_named_locks = writes and self.db.dialect.name in ("mysql", "mariadb")
        if has_named_locks:
            self.db.execute(sa.select(sa.func.get_lock(sa.func.md5(f"stook {table.name}"), _PATIENCE_SECONDS)))
        try:
            self._begin(table, writes, bulk)
            yield
            self.db.commit()
        finally:
            self.db.rollback()
            if has_named_locks:
                self.run("DO release_all_locks()")

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Raises RefusalError, with all of the block undone, if a row is at fault."""
        try:
            with self.db.begin_nested():
                yield
        except (sa.exc.DBAPIError, self.db.dialect.loaded_dbapi.Error) as error:
            if not self._blames_row(getattr(error, "orig", error)):
                raise
            raise RefusalError(cause_of(error)) from None

    def size(self, table: Table, most: int) -> int:
        """The number of rows, counted no further than ``most``."""
        rows = sa.select(sa.literal_column("1")).select_from(self.clause(table)).limit(most).subquery()
        return self.db.scalar(sa.select(sa.func.count()).select_from(rows)) or 0

    def export(
        self, table: Table, columns: Sequence[Column], among: Mapping[str, list[str | None]], path: Path
    ) -> list[int]:
        """Add the rows with values among these to a CSV file, each behind a 1. Returns their number and most bytes."""
        source = self.clause(table)
        query = sa.select(sa.literal_column("1"), *(self._as_text(source.c[each.name]) for each in columns))
        for name, values in among.items():
            tests: list[Any] = [source.c[name].in_([value for value in values if value is not None])]
            if None in values:
                tests += [source.c[name].is_(None)] + [source.c[name] == ""] * table.columns[name].kind.is_text
            query = query.where(sa.or_(*tests))
        count = longest = 0
        with path.open("a", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
            for rows in self.db.execute(query.execution_options(stream_results=True)).partitions(BATCH):
                count, longest = count + len(rows), max(longest, *map(writer.writerow, rows))
        return [count, 4 * longest]

    def judged(self, column: Column, values: str, engine: Engine) -> str:
        """From a table of ``cell`` and ``value``, the same with each value as it would be stored, or a ``problem``."""
        return f"""(SELECT cell, value, CASE WHEN {of(column.kind.valid, "value")} THEN NULL ELSE '' END AS problem
            FROM {values})"""

    def violations(self, table: Table, check: Check, rows: Rows) -> list[int]:
        """Which of these rows, each a number and the values of the check's columns, fail it."""
        if not self._is_sqlite:
            return []
        quote = self.db.dialect.identifier_preparer.quote_identifier
        # In a table, values take the affinity of their columns.
        columns = ", ".join(f"{quote(name)} {quote(table.columns[name].type or 'blob')}" for name in check.columns)
        self.run(f"CREATE TEMP TABLE stook_trial (stook_row integer, {columns})")
        self.db.exec_driver_sql(f"INSERT INTO stook_trial VALUES (?{', ?' * len(check.columns)})", list(rows))
        query = f"SELECT stook_row FROM stook_trial AS {quote(table.name)} WHERE NOT ({check.condition}\n)"
        found = list(self.run(query).scalars())
        self.run("DROP TABLE stook_trial")
        return found

    def insert_all(self, table: Table, names: list[str], query: str, engine: Engine, bulk: bool) -> int:
        defers = self._is_sqlite and any(spelled(key.parent, [table.name]) for key in table.foreign_keys)
        if defers:  # a row may come before its parent
            self.run("PRAGMA defer_foreign_keys = true")
        try:
            return sum(self.insert(table, names, rows) for rows in engine.batches(query, BATCH))
        except sa.exc.DBAPIError:
            if defers:  # the rows are undone, and then written parents first
                self.run("PRAGMA defer_foreign_keys = false")
            raise

    def insert(self, table: Table, names: list[str], rows: Rows) -> int:
        statement = self.clause(table).insert().prefix_with(*_strictly(table)).execution_options(preserve_rowcount=True)
        return self.db.execute(statement, [dict(zip(names, row, strict=True)) for row in rows]).rowcount

    def update(self, table: Table, names: list[str], by: list[str], rows: Rows, *, merges: bool) -> int:
        """Each row has the new values, and then those that find it. With ``merges``, a value adds to a JSON object."""
        target = self.clause(table)
        slots = [sa.bindparam(f"stook_{i}", type_=_AsItIs()) for i in range(len(names) + len(by))]
        pairs = list(zip(names + by, slots, strict=True))
        values = {name: self._merged(target.c[name], slot) if merges else slot for name, slot in pairs[: len(names)]}
        tests = [
            target.c[name].is_not_distinct_from(slot) if table.columns[name].nullable else target.c[name] == slot
            for name, slot in pairs[len(names) :]
        ]
        given = [dict(zip((slot.key for slot in slots), row, strict=True)) for row in rows]
        return self.db.execute(
            target.update().prefix_with(*_strictly(table)).where(*tests).values(values), given
        ).rowcount

    def new_ids(self, table: Table, column: Column, places: range) -> list[str]:
        """For the rows at these places among those that are about to be written."""
        if not (column.has_default and column.kind.datatype == "integer"):
            raise InputError(f"Rows name other rows of the file, whose {column.name} is not known. Add that column.")
        last = self.db.scalar(sa.select(sa.func.max(self.clause(table).c[column.name]))) or 0
        if self._is_sqlite and self._inspector.has_table("sqlite_sequence"):  # the ids of deleted rows stay unused
            used = sa.text("SELECT seq FROM sqlite_sequence WHERE name = :name")
            last = max(last, self.db.scalar(used, {"name": table.name}) or 0)
        return [str(last + 1 + place) for place in places]

    def advance_sequences(self, table: Table, names: list[str]) -> None:
        """Past the ids that were given for these columns. Most databases see to that themselves."""

    def bulk_obstacle(self, table: Table) -> str:
        return "it is for PostgreSQL only"

    def clause(self, table: Table) -> sa.TableClause:
        return sa.table(table.name, *(sa.column(name, _AsItIs()) for name in table.columns), schema=table.schema)

    def _begin(self, table: Table, writes: bool, bulk: bool) -> None:
        if self._is_sqlite:
            self.run("BEGIN IMMEDIATE" if writes else "BEGIN")

    def _table_names(self, schema: str | None) -> list[str]:
        return self._inspector.get_table_names(schema) + self._inspector.get_view_names(schema)

    def _is_visible(self, name: str, schema: str) -> bool:
        return schema == self._inspector.default_schema_name

    def _add_behaviour(self, table: Table) -> None:
        """What it does with the rows that it is given."""
        if self._is_sqlite:
            query = sa.text("SELECT type, sql FROM sqlite_master WHERE tbl_name = :name COLLATE nocase")
            parts: dict[str, str] = dict(self.db.execute(query, {"name": table.name}).all())
            table.alters_rows = "trigger" in parts
            table.settles_conflicts = bool(re.search(r"(?i)\bon\s+conflict\b", parts.get("table", "")))
        else:
            table.alters_rows = True

    def _blames_row(self, error: Any) -> bool:
        driver = self.db.dialect.loaded_dbapi
        # MySQL's drivers take a failed check for an operational error.
        return isinstance(error, driver.IntegrityError | driver.DataError) or error.args[:1] in ((3819,), (4025,))

    def _as_text(self, column: sa.ColumnClause[Any]) -> sa.ColumnElement[Any]:
        return column

    def _merged(self, stored: sa.ColumnClause[Any], more: sa.BindParameter[Any]) -> sa.ColumnElement[Any]:
        patch = sa.func.json_patch if self._is_sqlite else sa.func.json_merge_patch
        return patch(sa.func.coalesce(sa.func.nullif(stored, ""), "{}"), more)

    def _types(self, name: str, schema: str | None) -> dict[str, tuple[str, Kind]]:
        if self._is_sqlite:  # SQLAlchemy takes a type that it does not know for a number
            declared = self.db.execute(sa.text("SELECT name, type FROM pragma_table_xinfo(:name)"), {"name": name})
            types: dict[str, str] = dict(declared.all())
        else:
            columns = self._inspector.get_columns(name, schema)
            types = {each["name"]: each["type"].compile(self.db.dialect) for each in columns}
        return {name: (each, other_kind(each, is_sqlite=self._is_sqlite)) for name, each in types.items()}

    def _reflected(self, name: str, schema: str | None) -> Table:
        inspector, types = self._inspector, self._types(name, schema)
        table = Table(name, schema, {}, inspector.get_pk_constraint(name, schema)["constrained_columns"])
        for each in inspector.get_columns(name, schema):
            declared, kind = types[each["name"]]
            is_rowid = self._is_sqlite and table.primary_key == [each["name"]] and declared.lower() == "integer"
            is_made = is_rowid or any(map(each.get, ("identity", "computed", "autoincrement")))
            nullable = each["nullable"] and each["name"] not in table.primary_key
            has_default = is_made or each["default"] is not None
            table.columns[each["name"]] = Column(
                each["name"], declared, kind, nullable, has_default, "computed" in each
            )
        indexes = inspector.get_indexes(name, schema, include_auto_indexes=True)
        keys = [table.primary_key] + [
            [column for column in index["column_names"] if column]
            for index in indexes
            if index["unique"] and all(index["column_names"])
            if not any(option.endswith("_where") for option in index.get("dialect_options", {}))
        ]
        table.unique_keys = [key for place, key in enumerate(keys) if key and key not in keys[:place]]
        table.indexed = {*table.primary_key[:1], *(index["column_names"][0] or "" for index in indexes)}
        table.foreign_keys = [
            ForeignKey(
                key["constrained_columns"], key["referred_schema"], key["referred_table"], key["referred_columns"]
            )
            for key in inspector.get_foreign_keys(name, schema)
        ]
        for check in inspector.get_check_constraints(name, schema):
            code = re.sub("'[^']*'", "", check["sqltext"])
            used = [each for each in table.columns if re.search(rf"(?i)(?<!\w){re.escape(each)}(?!\w)", code)]
            table.checks.append(Check(check["name"] or check["sqltext"], check["sqltext"], used))
        self._add_behaviour(table)
        return table


def _strictly(table: Table) -> list[str]:
    """https://www.sqlite.org/lang_conflict.html"""
    return ["OR ABORT"] * table.settles_conflicts


def cause_of(error: BaseException) -> str:
    """The database's own words, without the statement."""
    error = getattr(error, "orig", error)
    is_numbered = not isinstance(error, OSError) and len(error.args) == 2  # as MySQL's are
    lines = str(error.args[1] if is_numbered else error).strip().split("\n")
    return "; ".join([lines[0], *(line[7:].strip()[:200] for line in lines if line.startswith("DETAIL:"))]).rstrip(".")
