"""One SQLite file, filled from DuckDB, which is slow to find a single row."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import zstandard

from stook.tables.engine import Engine, text

BATCH = 10_000
_DICTIONARY_BYTES = 32_000


class Index:
    def __init__(self, path: Path | str = ":memory:") -> None:
        self.db = sqlite3.connect(path, isolation_level=None)

    def close(self) -> None:
        self.db.close()

    def rows(self, query: str, parameters: Sequence[object] = ()) -> list[Any]:
        return self.db.execute(query, parameters).fetchall()

    def strings(self, values: Iterable[str]) -> str:
        """As ``Engine.strings``."""
        return f"json_each({text(json.dumps(list(values)))})"

    def start(self) -> None:
        """Set up an empty file."""
        self.rows("CREATE TABLE notes (key TEXT PRIMARY KEY, value)")

    def create(self, *tables: str) -> None:
        """Each is stored in the order of its primary key."""
        for table in tables:
            self.rows(f"CREATE TABLE {table} WITHOUT ROWID")

    def noted(self, key: str) -> Any:
        return next((value for [value] in self.rows("SELECT value FROM notes WHERE key = ?", [key])), None)

    def note(self, key: str, value: str | bytes | int) -> None:
        self.rows("REPLACE INTO notes VALUES (?, ?)", [key, value])

    def apply(self, statement: str, query: str, engine: Engine) -> None:
        """Run a statement for each row of a query."""
        for batch in engine.batches(query, BATCH):
            self.db.executemany(statement, batch)

    def fill(self, table: str, query: str, engine: Engine) -> None:
        self.apply(self._insertion(table), query, engine)

    def fill_packed(self, table: str, query: str, engine: Engine) -> None:
        """The query's last column, ``content``, is JSON. Rows are so alike that a few serve to compress the rest."""
        rows, count = engine.table(query)
        if count and not self.noted("dictionary"):
            samples = engine.rows(f"SELECT left(content, 2000) FROM {rows} USING SAMPLE 40 ROWS")
            self.note("dictionary", "".join(each for [each] in samples).encode()[:_DICTIONARY_BYTES])
        if count:
            pack = zstandard.ZstdCompressor(1, self._dictionary, write_checksum=True).compress
            for batch in engine.batches(f"SELECT * REPLACE (encode(content) AS content) FROM {rows} ORDER BY 1", BATCH):
                self.db.executemany(self._insertion(table), [(*row[:-1], pack(row[-1])) for row in batch])
        engine.drop(rows)

    def unpacked(self, content: bytes) -> str:
        return self._unpacker.decompress(content).decode()

    def _insertion(self, table: str) -> str:
        width = len(self.db.execute(f"SELECT * FROM {table} LIMIT 0").description)
        return f"REPLACE INTO {table} VALUES ({', '.join('?' * width)})"

    @cached_property
    def _dictionary(self) -> zstandard.ZstdCompressionDict:
        return zstandard.ZstdCompressionDict(self.noted("dictionary"), zstandard.DICT_TYPE_RAWCONTENT)

    @cached_property
    def _unpacker(self) -> zstandard.ZstdDecompressor:
        return zstandard.ZstdDecompressor(self._dictionary)


def slices(rows: int, key: str, engine: Engine) -> list[str]:
    """Conditions that divide rows by a key. DuckDB cannot spill the lists that it gathers, so they have to fit."""
    count = 1 + rows * 3000 // engine.memory
    return [f"hash({key}) % {count} = {each}" for each in range(count)]
