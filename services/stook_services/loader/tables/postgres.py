"""PostgreSQL as the destination: COPY both ways, and the server's own verdict on values. It needs no superuser."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

import psycopg
import sqlalchemy as sa
from psycopg import pq, sql

from stook.errors import InputError
from stook.tables.engine import Engine, text
from stook_services.loader.tables import bulk as bulk_mode
from stook_services.loader.tables.database import BATCH, Database, RefusalError, Rows
from stook_services.loader.tables.kinds import Kind, postgres_kind
from stook_services.loader.tables.schema import Check, Column, Table

_LOCKS = 0x53746F6B  # the first half of each advisory lock's key
_MOST_SKIPPED_IDS = 20_000_000
# An assignment refuses what a cast would cut short. Settings carry the values, so no right to create is needed.
_JUDGE = """DECLARE cell text; verdicts text[] = '{{}}'; BEGIN
    FOR cell IN SELECT json_array_elements_text(current_setting('stook.cells')::json) LOOP
        BEGIN
            DECLARE stored {type} = cell; BEGIN verdicts = array_append(verdicts, '+' || stored::text); END;
        EXCEPTION WHEN OTHERS THEN verdicts = array_append(verdicts, '-' || SQLERRM);
        END;
    END LOOP;
    PERFORM set_config('stook.cells', to_json(verdicts)::text, true);
END"""


class Postgres(Database):
    special_values = "(?i)nan|[+-]?inf(inity)?|on|off"

    def __init__(self, connection: sa.Connection) -> None:
        super().__init__(connection)
        self._driver: psycopg.Connection[Any] = connection.connection.driver_connection  # type: ignore[assignment]
        self._driver.prepare_threshold = None  # a plan that knows its values can hash them
        self.run("SET client_encoding = UTF8; SET DateStyle = ISO; SET extra_float_digits = 1; SET jit = off")
        connection.commit()

    def export(
        self, table: Table, columns: Sequence[Column], among: Mapping[str, list[str | None]], path: Path
    ) -> list[int]:
        if among:
            return super().export(table, columns, among, path)
        cells = ", ".join(f"{_quoted(each.name)}::text" for each in columns)
        server, longest = self._driver.pgconn, 0
        # psycopg's own loop over the rows takes three times as long.
        result = server.exec_(f"COPY (SELECT 1, {cells} FROM {_name(table)}) TO STDOUT (FORMAT csv)".encode())
        if result.status == pq.ExecStatus.COPY_OUT:
            with path.open("ab", buffering=1 << 20) as file:
                read, write = server.get_copy_data, file.write
                try:
                    while (row := read(0))[0] > 0:
                        if write(row[1]) > longest:
                            longest = row[0]
                except BaseException:
                    self.db.invalidate()
                    raise
            [result] = iter(server.get_result, None)
        if result.status != pq.ExecStatus.COMMAND_OK:
            raise psycopg.errors.error_from_result(result)
        return [result.command_tuples or 0, longest]

    def judged(self, column: Column, values: str, engine: Engine) -> str:
        verdicts, _ = engine.table("SELECT '' AS cell, '' AS verdict LIMIT 0")
        judge = sql.SQL("DO {}").format(_JUDGE.format(type=column.type))
        for rows in engine.batches(f"SELECT cell, value FROM {values}", BATCH // 2):
            cells, given = (json.dumps(each, ensure_ascii=False) for each in zip(*rows, strict=True))
            self._driver.execute("SELECT set_config('stook.cells', %s, true) IS NULL", [given])
            self._driver.execute(judge)
            answer = self.run("SELECT current_setting('stook.cells')").scalar()
            listed = """unnest(from_json(?, '["VARCHAR"]'))"""
            engine.rows(f"INSERT INTO {verdicts} SELECT {listed}, {listed}", [cells, answer])
        return f"""(SELECT cell, verdict[2:] AS value, CASE WHEN verdict[1] = '-' THEN verdict[2:] END AS problem
            FROM {verdicts})"""

    def violations(self, table: Table, check: Check, rows: Rows) -> list[int]:
        numbers, *values = zip(*rows, strict=True)
        query = f"""SELECT stook_row FROM {_given(table, check.columns, check.columns)} AS {_quoted(table.name)}
            WHERE NOT ({check.condition})"""
        with suppress(RefusalError), self.attempt():  # a value that the check cannot work on is found by the write
            return [numbers[place - 1] for [place] in self._ask(query, values)]
        return []

    def insert_all(self, table: Table, names: list[str], query: str, engine: Engine, bulk: bool) -> int:
        if not table.takes_copy:
            with self._writing():
                return sum(self._insert(table, names, rows) for rows in engine.batches(query, BATCH))
        path = engine.new_file()
        quotes = ", FORCE_QUOTE *" * (len(names) == 1)  # a line of just \. would end the data
        options = f"FORMAT csv, HEADER false, COMPRESSION none, USE_TMP_FILE false{quotes}"
        [count] = engine.row(f"COPY ({query}) TO {text(str(path))} ({options})")
        size = partial(self.size, table)
        unburdened = bulk_mode.unburdened(self._driver, _name(table), count, size) if bulk else nullcontext()
        with unburdened, self._writing(), self._driver.cursor() as cursor, path.open("rb") as file:
            path.unlink()
            with cursor.copy(f"{_copy(table, names)} (FORMAT csv)") as copy:
                while block := file.read(1 << 17):
                    copy.write(block)
            return cursor.rowcount

    def insert(self, table: Table, names: list[str], rows: Rows) -> int:
        with self._writing():
            return self._insert(table, names, rows)

    def update(self, table: Table, names: list[str], by: list[str], rows: Rows, *, merges: bool) -> int:
        labels = [f"v{i}" for i in range(len(names) + len(by))]
        pairs = [(_quoted(name), f"given.{label}") for name, label in zip(names + by, labels, strict=True)]
        merged = "(coalesce(nullif(stored.{0}::jsonb, 'null'), '{{}}') || {1}::jsonb)" if merges else "{1}"
        changes = [f"{name} = {merged.format(name, value)}" for name, value in pairs[: len(names)]]
        tests = [
            f"stored.{name} {'IS NOT DISTINCT FROM' if has_null else '='} {value}"
            for place, (name, value) in list(enumerate(pairs))[len(names) :]
            for has_null in [any(row[place] is None for row in rows)]
        ]
        query = f"""UPDATE {_name(table)} AS stored SET {", ".join(changes)}
            FROM {_given(table, names + by, labels)} AS given WHERE {" AND ".join(tests)}"""
        with self._writing():
            return self._ask(query, list(zip(*rows, strict=True))).rowcount

    def new_ids(self, table: Table, column: Column, places: range) -> list[str]:
        [[default]] = self._driver.execute(
            """SELECT coalesce(pg_get_expr(adbin, adrelid),
                'nextval(' || quote_literal(pg_get_serial_sequence(attrelid::regclass::text, attname)) || ')')
            FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum AND attgenerated = ''
            WHERE attrelid = %s::regclass AND attname = %s""",
            [_name(table), column.name],
        )
        if not default:
            return super().new_ids(table, column, places)
        return list(self.run(f"SELECT ({default})::text FROM generate_series(1, {len(places)})").scalars())

    def advance_sequences(self, table: Table, names: list[str]) -> None:
        sequences = self._driver.execute(
            """SELECT attname, seqrelid::regclass::text, has_sequence_privilege(seqrelid, 'UPDATE')
            FROM pg_attribute a JOIN pg_sequence ON seqincrement > 0 AND (
                seqrelid = pg_get_serial_sequence(attrelid::regclass::text, attname)::regclass
                OR seqrelid IN (SELECT refobjid FROM pg_attrdef d JOIN pg_depend ON objid = d.oid
                    WHERE classid = 'pg_attrdef'::regclass AND adrelid = attrelid AND adnum = attnum))
            WHERE attrelid = %s::regclass AND attname = ANY(%s) AND atttypid IN (20, 21, 23, 1700)""",
            [_name(table), names],
        )
        for name, sequence, may_set in sequences.fetchall():
            highest = self.run(f"SELECT max({_quoted(name)})::bigint FROM {_name(table)}").scalar() or 0
            # One that has given nothing since a restart does not tell where it stands, until it is asked for an id.
            [[last]] = self._driver.execute(
                "SELECT coalesce(pg_sequence_last_value(%(name)s::regclass), nextval(%(name)s))", {"name": sequence}
            )
            if highest <= last:
                continue
            if may_set:
                self._driver.execute("SELECT setval(%s, %s)", [sequence, highest])
            elif highest - last <= _MOST_SKIPPED_IDS:
                self._driver.execute("SELECT max(nextval(%s)) FROM generate_series(1, %s)", [sequence, highest - last])
            else:
                raise InputError(f"The ids lie far beyond the sequence {sequence}. Moving it needs UPDATE on it.")

    def bulk_obstacle(self, table: Table) -> str:
        if not table.takes_copy:
            return "a view or a table with row-level security takes no COPY"
        return bulk_mode.obstacle(self._driver, _name(table))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """The planner would scan a small table for each row's foreign key, which costs a quarter of a COPY's time.

        Deferred constraints are checked at the end of the block, while a row can still be blamed.
        """
        self._driver.execute("SET LOCAL enable_seqscan = off; SET CONSTRAINTS ALL DEFERRED")
        yield
        self._driver.execute("SET CONSTRAINTS ALL IMMEDIATE; SET LOCAL enable_seqscan TO DEFAULT")

    def _insert(self, table: Table, names: list[str], rows: Rows) -> int:
        if not table.takes_copy:
            labels = [f"v{i}" for i in range(len(names))]
            query = f"""INSERT INTO {_name(table)} ({", ".join(map(_quoted, names))}) OVERRIDING SYSTEM VALUE
                SELECT {", ".join(labels)} FROM {_given(table, names, labels)} AS given ORDER BY stook_row"""
            return self._ask(query, list(zip(*rows, strict=True))).rowcount
        with self._driver.cursor() as cursor:
            with cursor.copy(_copy(table, names)) as copy:
                for row in rows:
                    copy.write_row(row)
            return cursor.rowcount

    def _ask(self, query: str, columns: Sequence[Sequence[str | None]]) -> psycopg.RawCursor[Any]:
        return psycopg.RawCursor(self._driver).execute(query, [list(each) for each in columns])

    def _begin(self, table: Table, writes: bool, bulk: bool) -> None:
        self.run(f"SET TRANSACTION ISOLATION LEVEL READ COMMITTED{'' if writes else ', READ ONLY'}")
        if writes:
            # A bulk load locks several tables, and so could deadlock with any other load.
            self.run(f"SELECT pg_advisory_xact_lock{'' if bulk else '_shared'}({_LOCKS}, 0)")
            root = "coalesce(pg_partition_root(%(name)s::regclass), %(name)s::regclass)::oid::int"
            self._driver.execute(f"SELECT pg_advisory_xact_lock({_LOCKS}, {root})", {"name": _name(table)})

    def _blames_row(self, error: Any) -> bool:
        """Also what a trigger raises or a policy forbids, whatever its code, and a value too large for an index."""
        is_ruled_out = error.diag.source_function in ("exec_stmt_raise", "ExecWithCheckOptions")
        return super()._blames_row(error) or is_ruled_out or error.sqlstate in ("P0001", "P0002", "P0003", "54000")

    def _table_names(self, schema: str | None) -> list[str]:
        return super()._table_names(schema) + self._inspector.get_materialized_view_names(schema)

    def _is_visible(self, name: str, schema: str) -> bool:
        [[is_visible]] = self._driver.execute("SELECT pg_table_is_visible(%s::regclass)", [_quoted(schema, name)])
        return bool(is_visible)

    def _add_behaviour(self, table: Table) -> None:
        [[table.takes_copy, has_triggers]] = self._driver.execute(
            """SELECT relkind <> 'v' AND NOT row_security_active(c.oid), EXISTS (SELECT FROM pg_trigger
                WHERE NOT tgisinternal AND (tgrelid = c.oid OR tgrelid IN (SELECT relid FROM pg_partition_tree(c.oid))))
            FROM pg_class c WHERE oid = %s::regclass""",
            [_name(table)],
        )
        table.alters_rows = has_triggers or not table.takes_copy

    def _as_text(self, column: sa.ColumnClause[Any]) -> sa.ColumnElement[Any]:
        return sa.cast(column, sa.Text).label(None)

    def _types(self, name: str, schema: str | None) -> dict[str, tuple[str, Kind]]:
        types = self._driver.execute(
            """WITH RECURSIVE bases(name, declared, base, size) AS (
                SELECT attname, format_type(atttypid, atttypmod), atttypid, atttypmod
                FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0
                UNION ALL SELECT name, declared, typbasetype, typtypmod FROM bases JOIN pg_type ON oid = base)
            SELECT name, declared, format_type(base, size) FROM bases JOIN pg_type ON oid = base AND typtype <> 'd'""",
            [_name(Table(name, schema, {}))],
        )
        return {column: (declared, postgres_kind(declared, base)) for column, declared, base in types}


def _quoted(*parts: str) -> str:
    return sql.Identifier(*parts).as_string()


def _name(table: Table) -> str:
    return _quoted(*filter(None, table.place))


def _copy(table: Table, names: list[str]) -> str:
    return f"COPY {_name(table)} ({', '.join(map(_quoted, names))}) FROM STDIN"


def _given(table: Table, names: list[str], labels: list[str]) -> str:
    """The rows that the parameters hold, an array for each column, with these columns' types."""
    arrays = ", ".join(f"${i + 1}::text[]" for i in range(len(names)))
    cells = [f"c{i}" for i in range(len(names))]
    typed = [
        f"{cell}::{table.columns[name].type} AS {_quoted(label)}"
        for cell, name, label in zip(cells, names, labels, strict=True)
    ]
    return f"""(SELECT stook_row, {", ".join(typed)}
        FROM unnest({arrays}) WITH ORDINALITY AS cells({", ".join(cells)}, stook_row))"""
