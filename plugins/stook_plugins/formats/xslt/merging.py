"""Brings the rows that share a key together in one record, as the Harvester's Merge did."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from xml.sax.saxutils import quoteattr

from stook.plugin import Context, Document, InputError, plural, suggest
from stook_plugins.formats.xslt.layout import JOINER, Layout, Row, wrapped
from stook_plugins.table_options import ANY_TABLE

_OF_ROWS = "SELECT key, layout, id, fields FROM rows"


class Merger:
    """The rows wait on disk until all have come."""

    def __init__(self, merge: dict[str, list[str]] | re.Pattern[str], ctx: Context) -> None:
        self._merge = merge
        self._ctx = ctx
        self._layouts: dict[Layout, int] = {}
        self._db = sqlite3.connect(ctx.engine.new_file())
        self._db.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; CREATE TABLE rows (key, layout, id, fields, link)"
        )

    def add(self, piece: Row | Layout) -> None:
        """A layout by itself says that its table has come, though perhaps without rows."""
        number = self._layouts.setdefault(piece if isinstance(piece, Layout) else piece.layout, len(self._layouts))
        if isinstance(piece, Row):
            row = piece.key, number, piece.id, piece.fields, self._link(piece)
            self._db.execute("INSERT INTO rows VALUES (?, ?, ?, ?, ?)", row)

    def documents(self) -> Iterator[Document]:
        layouts = list(self._layouts)
        with closing(self._db) as db:
            if isinstance(self._merge, dict):
                self._check_tables(self._merge)
            else:
                self._join_by_ids()
            alone = 0
            for key, number, row_id, fields in db.execute(f"{_OF_ROWS} WHERE link = ''"):
                alone += 1
                yield Row(key, layouts[number], row_id, fields).document()
            query = "SELECT link, layout, id, fields FROM rows WHERE link <> '' ORDER BY link"
            for link, group in groupby(db.execute(query), lambda row: row[0]):
                rows = [(layouts[number], row_id, fields) for _, number, row_id, fields in group]
                rows.sort(key=lambda row: (row[0].table, *row[1:]))
                yield wrapped(
                    f"merged/{link}",
                    {layout.prefix: layout.declaration for layout, _, _ in rows}.values(),
                    [
                        layout.description(f"rdf:about={quoteattr(f'{layout.namespace}{layout.table}#{row_id}')}", xml)
                        for layout, row_id, xml in rows
                    ],
                )
        if alone and not isinstance(self._merge, dict):
            self._ctx.warn(f"'merge' finds no key for {plural(alone, 'row')}. Each is translated by itself.")

    def _link(self, row: Row) -> str:
        if isinstance(self._merge, dict):
            return row.link
        found = self._merge.fullmatch(f"{row.layout.table}_{row.id}")
        return (found[1] or "").removeprefix(f"id{JOINER}") if found else ""

    def _join_by_ids(self) -> None:
        """The other rows join the longest key that their id begins with. A key is whole values: 12 is not in 123."""
        keys = {link for (link,) in self._db.execute("SELECT DISTINCT link FROM rows")}

        def key_of(row_id: str) -> str:
            values = row_id.split(JOINER)[1:]
            starts = (JOINER.join(values[:count]) for count in range(len(values), 0, -1))
            return next((each for each in starts if each in keys), "")

        self._db.create_function("key_of", 1, key_of)
        self._db.execute("UPDATE rows SET link = key_of(id) WHERE link = ''")

    def _check_tables(self, merge: dict[str, list[str]]) -> None:
        """Without one of its tables, every record would lose that part."""
        there = [layout.table for layout in self._layouts]
        for name in merge.keys() - {ANY_TABLE}:
            if name.casefold() not in map(str.casefold, there):
                raise InputError(f"'merge' names the table {name!r}, which is missing. {suggest(name, there)}")
