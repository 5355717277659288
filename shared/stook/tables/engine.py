"""DuckDB, the one table engine, with bounded memory and no way out to the network."""

import errno
import glob
import itertools
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stook.artifacts.disk import new_file
from stook.errors import StookError
from stook.project.environment import threads

if TYPE_CHECKING:
    import duckdb
    import pyarrow as pa

    from stook.tables.connections import Lease

SEPARATOR = b"\x01"  # canonical N-Quads never hold this control character
# CSV settings under which each line of those is one cell.
_WHOLE_LINES = {"header": "false", "quote": "''", "escape": "''", "delim": f"'{SEPARATOR.decode()}'"}


def text(value: str) -> str:
    """A string as SQL."""
    return "'" + value.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def file(path: Path) -> str:
    """A path to read, as SQL. DuckDB takes every path for a pattern."""
    return text(glob.escape(str(path)))


def parquet(paths: Iterable[Path]) -> str:
    return f"read_parquet([{', '.join(map(file, paths))}], hive_partitioning = false)"


def lines(path: Path, longest: int, columns: Sequence[str] = ("line",)) -> str:
    """A file's lines, none over ``longest`` bytes. ``SEPARATOR`` stands between their columns."""
    types = dict.fromkeys(columns, "VARCHAR")
    whole = ", ".join(map(" = ".join, _WHOLE_LINES.items()))
    return f"""read_csv({file(path)}, {whole}, columns = {types}, auto_detect = false,
        new_line = '\\n', hive_partitioning = false, max_line_size = {longest + 64},
        buffer_size = {max(4 << 20, 2 * longest + 128)})"""


def fingerprint(*strings: str) -> str:
    """64 bits that may stand for these strings.

    DuckDB's own hash often takes two for one if they differ only in the last of each eight bytes, so each is hashed
    a second time, moved by four.
    """
    return "hash(" + ", ".join(f"{each}, '....' || {each}" for each in strings) + ")"


def let(name: str, value: str, body: str) -> str:
    """``body``, in which ``name`` stands for a value that is worked out once."""
    return f"[{body} FOR {name} IN [{value}]][1]"


def choice(key: str, values: Mapping[str, str | int], otherwise: str = "NULL") -> str:
    """The SQL among ``values`` that goes with a key."""
    cases = " ".join(f"WHEN {text(name)} THEN {value}" for name, value in values.items())
    return f"CASE {key} {cases} ELSE {otherwise} END" if cases else otherwise


def union_all(queries: Iterable[str]) -> str:
    """Join queries as a balanced tree: a chain of thousands would pass the planner's depth limit."""
    parts = list(queries)
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    return f"({union_all(parts[:half])}) UNION ALL ({union_all(parts[half:])})"


class Engine:
    """One connection, opened at first use. Work that outgrows ``memory`` spills to the scratch folder."""

    def __init__(self, scratch: Path, memory: int) -> None:
        self.scratch = scratch
        self.memory = memory
        self._tables: list[str] = []
        self._names = itertools.count()

    def __enter__(self) -> "Engine":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Free the memory. The tables are gone; a later call opens a new connection."""
        self._tables.clear()
        if lease := self.__dict__.pop("_lease", None):
            lease.end()

    def clear(self) -> None:
        """Drop the tables, and empty the scratch folder."""
        if (self.scratch / "spill").exists():
            self.close()
        while self._tables:
            self.drop(self._tables[-1])
        for path in self.scratch.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    @cached_property
    def _lease(self) -> "Lease":
        from stook.tables.connections import Lease

        own = {"memory_limit": f"{self.memory}B", "temp_directory": str(self.scratch / "spill")}
        if os.environ.get("STOOK_THREADS"):  # its own count heeds cgroups
            own["threads"] = str(threads())
        return Lease(own)

    @property
    def _connection(self) -> "duckdb.DuckDBPyConnection":
        return self._lease.connection

    def rows(self, query: str, parameters: Sequence[object] = ()) -> list[Any]:
        import duckdb

        try:
            return self._connection.execute(query, parameters).fetchall()
        except duckdb.OutOfMemoryException as error:
            cause = str(error).partition("\n")[0]
            raise StookError(f"{cause}. Raise STOOK_MEMORY, and check for a full disk.") from None
        except duckdb.IOException as error:
            # As what it is, so that no document or message is blamed for it.
            for number in (errno.ENOSPC, errno.EDQUOT):
                if os.strerror(number) in str(error):
                    raise OSError(number, os.strerror(number), str(self.scratch)) from None
            raise

    def row(self, query: str, parameters: Sequence[object] = ()) -> Any:
        return self.rows(query, parameters)[0]

    def has_rows(self, relation: str) -> bool:
        return bool(self.rows(f"SELECT 1 FROM {relation} LIMIT 1"))

    def arrow(self, query: str) -> "pa.Table":
        return self._connection.sql(query).to_arrow_table()

    def from_arrow(self, table: "pa.Table") -> str:
        """Keep Arrow's columns in a table, and return its name."""
        self._connection.register("arrow", table)
        try:
            return self.table("FROM arrow")[0]
        finally:
            self._connection.unregister("arrow")

    def batches(self, query: str, size: int) -> Iterator[list[Any]]:
        """Stream a result. Other queries may run in between."""
        with self._connection.cursor() as cursor:
            cursor.execute(query)
            while batch := cursor.fetchmany(size):
                yield batch

    def table(self, query: str, parameters: Sequence[object] = ()) -> tuple[str, int]:
        """Keep a query's result, and return the table's name and number of rows."""
        name = f"t{next(self._names)}"
        [rows] = self.row(f"CREATE TABLE {name} AS {query}", parameters)
        self._tables.append(name)
        return name, rows

    def new_file(self) -> Path:
        """A name in the scratch folder."""
        return new_file(self.scratch)

    def drop(self, table: str) -> None:
        self._tables.remove(table)
        self.rows(f"DROP TABLE {table}")

    @contextmanager
    def scope(self) -> Iterator[list[str]]:
        """Drops the tables that are made within it, but for those that are put on the list."""
        earlier, kept = set(self._tables), list[str]()
        yield kept
        for table in set(self._tables) - earlier - set(kept):
            self.drop(table)

    def strings(self, values: Iterable[str]) -> str:
        """A table whose one column, ``value``, holds these strings."""
        return self.table("SELECT unnest(?::VARCHAR[]) AS value", [list(values)])[0]

    def lists(self, rows: Iterable[Sequence[str | int | None]]) -> str:
        """A table whose one column, ``cells``, holds these rows as lists of strings."""
        return self.table("SELECT unnest(?::JSON::VARCHAR[][]) AS cells", [json.dumps(list(rows))])[0]

    def function(self, call: Callable[..., Any], parameters: Sequence[str], result: str) -> str:
        """Offer a Python function to SQL, for what SQL cannot say, and return its name. It is given NULLs too."""
        from duckdb.func import FunctionNullHandling

        name, db = f"f{next(self._names)}", self._connection
        self._lease.is_reusable = False  # a function outlives its connection
        types: list[Any] = list(map(db.dtype, parameters))
        db.create_function(name, call, types, db.dtype(result), null_handling=FunctionNullHandling.SPECIAL)
        return name

    def write_parquet(self, query: str, parameters: Sequence[object] = ()) -> tuple[Path, int]:
        """Write a result to a scratch file, and return it with its number of rows."""
        path = new_file(self.scratch, ".parquet")
        options = "FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, ROW_GROUP_SIZE_BYTES '32MB'"
        return path, self.row(f"COPY ({query}) TO {text(str(path))} ({options})", parameters)[0]

    def write_lines(self, query: str, path: Path, *, split_at: int | None = None) -> int:
        """Write a result's one column as lines. With ``split_at`` bytes, the path is a folder of files."""
        whole = ", ".join(map(" ".join, _WHOLE_LINES.items()))
        layout = f"FILE_SIZE_BYTES {split_at}" if split_at else "USE_TMP_FILE false"
        options = f"FORMAT csv, {whole}, COMPRESSION none, {layout}"
        count: int = self.row(f"COPY ({query}) TO {text(str(path))} ({options})")[0]
        return count
