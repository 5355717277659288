"""A file's rows, each with its line. ``n`` orders them: its high bits are the line, and its low bits a property."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import duckdb

from stook.errors import InputError
from stook.tables.delimited import USUAL_ROW_BYTES, Delimited
from stook.tables.engine import Engine, text
from stook.tables.table import Dialect

LINE_SHIFT = 24
REMARKS = ["stook_line", "stook_reason"]  # the columns that a file of rejects has beside the user's
FORMULA = r"('*\s*[=+@-])"  # at the start of a cell, or after a semicolon: in rejects, one more ' stands before it


class Rows(Delimited):
    """Stricter than a mapping's table: a row of the wrong width has a ``flaw``, and no quote may swallow rows."""

    def __init__(self, engine: Engine, path: Path, known: Sequence[str]) -> None:
        super().__init__(engine, path, "", known, Dialect(separator="\t,;|"), every_column=True)
        self.header_line = self._layout.line
        self._positions = list(range(len(self._layout.header)))
        self._types = [""] * len(self._positions)
        self.columns = [title.strip() for title in self._layout.header]

    def numbered(self) -> tuple[str, int]:
        """A table of n, flaw, c0, c1, ..."""
        cells, earlier = [f"nullif(c{i}, '\\N')" for i in self._positions], "NULL::VARCHAR"
        if REMARKS[1] in self.columns:
            # Among rejects, a row has been brought to the header's width, and so looks sound.
            reason = rf"regexp_extract(c{self.columns.index(REMARKS[1])}, '^The row has \d+ cells[^.]*\.')"
            earlier = f"nullif({reason}, '') || ' Once it is mended, empty its {REMARKS[1]}.'"
            guarded = text(f"(^|;)'{FORMULA}")
            cells = [rf"regexp_replace({cell}, {guarded}, '\1\2', 'g')" for cell in cells]
        chosen = ", ".join(f"{cell} AS c{i}" for i, cell in enumerate(cells))
        if (lines := self._regular_lines()) is not None:
            with suppress(duckdb.InvalidInputException, duckdb.NotImplementedException):
                line = f"row_number() OVER () + {self.header_line}"
                scan = self._scan(self._path, self.header_line, USUAL_ROW_BYTES)
                table, count = self._engine.table(
                    f"SELECT ({line}) << {LINE_SHIFT} AS n, {earlier} AS flaw, {chosen} FROM {scan}"
                )
                if count == lines:  # so no row is blank or has several lines, and none was dropped
                    return table, count
                self._engine.drop(table)
        flaws: dict[str, int] = {}
        # A copy has one number beside each row, so the kind of flaw goes in the bits that the line leaves free.
        scan = self._copied(
            (
                [*row, str(line << LINE_SHIFT | (flaws.setdefault(flaw, len(flaws) + 1) if flaw else 0))]
                for line, row, flaw in self._checked()
            ),
            numbered=True,
        )
        low = f"(line & {(1 << LINE_SHIFT) - 1})"
        query = f"SELECT line - {low} AS n, coalesce((?::VARCHAR[])[{low}], {earlier}) AS flaw, {chosen} FROM {scan}"
        return self._engine.table(query, [list(flaws)])

    def _regular_lines(self) -> int | None:
        """How many lines stand below the header, if DuckDB can be trusted with them. A map of the file would take
        as much memory as its size.
        """
        with self._body() as (_, start):
            if start is None:
                return None
        count = 0
        with self._path.open("rb") as file:
            file.seek(start)
            while block := file.read(USUAL_ROW_BYTES // 2) + file.readline(USUAL_ROW_BYTES // 2):
                is_last = not file.peek(1)
                block = block.rstrip(b"\r\n") if is_last else block
                is_simple = b'"' not in block and b"\r" not in block
                if 0 in block or not (is_last or block.endswith(b"\n")):
                    return None
                if not (is_simple or self._ends.is_regular(block, 0, USUAL_ROW_BYTES)):
                    return None
                count += block.count(b"\n") + (is_last and bool(block))
        return count

    def _checked(self) -> Iterator[tuple[int, list[str], str]]:
        width, separator = len(self.columns), self._layout.separator
        for line, row, _ in self._parsed():
            whole, flaw = "".join(row), ""
            if not whole.strip(" "):
                continue
            if ("\n" in whole or "\r" in whole) and any(self._swallows_rows(cell) for cell in row):
                raise InputError(
                    "A quote opens a cell in this row, and the one that closes it stands in another row. "
                    'Write a cell that begins with a quote as """like this".',
                    line=line,
                )
            if len(row) < width or any(row[width:]):
                flaw = f"The row has {len(row)} cells, and the header has {width}."
                row[width - 1 :] = [separator.join(row[width - 1 :])] if len(row) > width else row[width - 1 :]
            elif "\0" in whole:
                flaw = "The row has a NUL character, which is not text."
            yield line, row[:width] + [""] * (width - len(row)), flaw

    def _swallows_rows(self, cell: str) -> bool:
        """Whether a cell of several lines holds the separators that whole rows would have."""
        separator, gaps = self._layout.separator, len(self.columns) - 1
        breaks, held = len(re.findall(r"[\r\n]+", cell)), cell.count(separator)
        return bool(breaks) and (held >= gaps if separator == "\t" else held == breaks * gaps)


def unfolded(raw: str, place: int, engine: Engine) -> tuple[str, int]:
    """One row for each property in the column ``place``, which takes its key. A last column takes its value.

    A value may hold colons and commas: only a comma before a key like the first, with its colon, ends it.
    """
    [width] = engine.row(f"SELECT count(*) - 2 FROM (DESCRIBE {raw})")
    split = r"regexp_replace(c{0}, ',\s*({1}:)', chr(0) || '\1', 'g')".format
    by_ids, by_words = split(place, r"\d+"), split(place, r"\w+")
    items = rf"""string_split(coalesce(CASE WHEN flaw IS NOT NULL THEN replace(c{place}, chr(0), '')
        WHEN regexp_matches(c{place}, '^\s*\d+:') THEN {by_ids} ELSE {by_words} END, ''), chr(0))"""
    key = r"nullif(regexp_extract(item, '^\s*(\w+):', 1), '')"
    return engine.table(
        f"""SELECT * EXCLUDE (item, nth) REPLACE (n + nth AS n, {key} AS c{place}, coalesce(flaw, CASE
                WHEN trim(item) <> '' AND {key} IS NULL THEN 'Write properties as ID:VALUE,ID:VALUE.' END) AS flaw),
            nullif(CASE WHEN {key} IS NULL THEN trim(item) ELSE item[strpos(item, ':') + 1:] END, '') AS c{width}
        FROM (SELECT * EXCLUDE items, unnest(items) AS item, generate_subscripts(items, 1) AS nth
            FROM (SELECT *, {items} AS items FROM {raw}))"""
    )
