"""Reads the stored rows that a file's rows may meet, at a cost that follows the file."""

from collections.abc import Iterator, Sequence

from stook.errors import StookError
from stook.tables import engine as sql
from stook.tables.engine import Engine
from stook_services.loader.tables.database import Database
from stook_services.loader.tables.schema import Column, Table

_SCANNED_PER_PROBE = 10  # reading this many rows costs as much as asking for one
_VALUES_PER_QUERY = 20_000
_MOST_SCANS = 10
_MOST_NARROWING = 1000
_MOST_COMBINATIONS = 2_000_000  # an index of several columns is searched for each


class Stored:
    def __init__(self, db: Database, engine: Engine) -> None:
        self.db = db
        self.engine = engine
        self._pending: list[tuple[Table, list[str], str]] = []
        self._invented = 0

    def near(self, table: Table, by: Sequence[Column], probes: str, count: int, wanted: Sequence[Column]) -> str:
        """A relation of v0, v1, ... for the wanted columns, with at least the rows that equal a probe.

        The ``count`` probes have k0, k1, ... for the columns ``by``. An empty string is read as NULL.
        """
        path, rows, longest = self.engine.new_file(), 0, 1 << 16
        for among in self._filters(table, by, probes, count) if count else ():
            found, length = self.db.export(table, wanted, among, path)
            rows, longest = rows + found, max(longest, length)
        names = [f"v{i}" for i in range(len(wanted))]
        query = f"SELECT {aliased(['NULL::VARCHAR'] * len(names), 'v')} WHERE false"
        if rows:
            read, count = self.engine.table(
                f"""SELECT * EXCLUDE one FROM read_csv({sql.file(path)}, auto_detect = false, header = false,
                    delim = ',', quote = '"', escape = '"', new_line = '\\n', compression = 'none', parallel = false,
                    columns = {dict.fromkeys(["one", *names], "VARCHAR")}, hive_partitioning = false,
                    max_line_size = {longest + 64}, buffer_size = {max(2 * longest + 256, 2 << 20)})"""
            )
            if count != rows:
                raise StookError(f"The database sent {rows:,} rows of {table.name!r}, and {count:,} were read.")
            query = f"FROM {read}"
        path.unlink(missing_ok=True)
        return self.with_pretended(table, [each.name for each in wanted], query)

    def with_pretended(self, table: Table, names: list[str], query: str) -> str:
        parts = [query]
        for other, given, pending in self._pending:
            if other.place == table.place:
                cells = [f"v{given.index(name)}" if name in given else "NULL" for name in names]
                parts.append(f"SELECT {', '.join(cells)} FROM {pending}")
        return f"({sql.union_all(parts)})"

    def pretend(self, table: Table, names: list[str], rows: str) -> str:
        """In a dry run, let later files see these rows, and return their table. Stand-ins are their ids."""
        defaults = [name for key in table.unique_keys for name in key[: len(key) == 1]]
        made = [name for name in dict.fromkeys(table.primary_key + defaults) if name not in names]
        made = [name for name in made if table.columns[name].has_default]
        [count] = self.engine.row(f"SELECT count(*) FROM {rows}")
        values = [f"v{i}" for i in range(len(names))] + [self.invented("row_number() OVER ()", count)] * len(made)
        kept, _ = self.engine.table(f"SELECT {aliased(values, 'v')} FROM {rows}")
        self._pending.append((table, names + made, kept))
        return kept

    def invented(self, number: str, count: int) -> str:
        """SQL for a stand-in that no other row has, from a number between 1 and ``count``."""
        self._invented += count
        return stand_in("new row", f"{self._invented - count} + {number}")

    def _filters(
        self, table: Table, by: Sequence[Column], probes: str, count: int
    ) -> Iterator[dict[str, list[str | None]]]:
        """No row passes two of them."""
        most = _SCANNED_PER_PROBE * count
        is_indexed = not table.indexed.isdisjoint(each.name for each in by)
        if (count > _MOST_SCANS * _VALUES_PER_QUERY and not is_indexed) or self.db.size(table, most + 1) <= most:
            yield {}
            return
        real = f"(FROM {probes} WHERE {are_real([f'k{i}' for i in range(len(by))])})"
        values = {
            each.name: self.engine.table(f"SELECT min(k{i}) FROM {real} GROUP BY {each.form(f'k{i}')}")
            for i, each in enumerate(by)
        }
        lead, *others = sorted(values, key=lambda name: -values[name][1])
        narrowing, combinations = {}, min(values[lead][1], _VALUES_PER_QUERY)
        for name in reversed(others):
            listed, size = values[name]
            if size <= _MOST_NARROWING and (combinations := combinations * size) <= _MOST_COMBINATIONS:
                narrowing[name] = [value for [value] in self.engine.rows(f"FROM {listed}")]
        for batch in self.engine.batches(f"FROM {values[lead][0]}", _VALUES_PER_QUERY):
            yield {lead: [value for [value] in batch], **narrowing}


def stand_in(what: str, number: str) -> str:
    """SQL for the id of a row that has none yet. No value has a NUL, and the database never sees one of these."""
    return f"chr(0) || '{what} ' || ({number})"


def is_stand_in(value: str) -> str:
    return f"starts_with({value}, chr(0))"


def are_real(values: Sequence[str]) -> str:
    return " AND ".join(f"{is_stand_in(value)} IS NOT true" for value in values)


def same(left: Sequence[str], right: Sequence[str]) -> str:
    return " AND ".join(map("{} IS NOT DISTINCT FROM {}".format, left, right))


def aliased(values: Sequence[str], letter: str) -> str:
    return ", ".join(f"{value} AS {letter}{i}" for i, value in enumerate(values))
