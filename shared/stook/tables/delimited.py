"""A delimited file as a table.

DuckDB reads a regular file directly. Any other goes through Python's ``csv``, which either names the line at
fault or writes a regular copy. What is regular is decided here, because DuckDB drops rows without a word when
one outgrows its buffer, or when the lines above the header end otherwise than those below. It does so too when
its threads meet inside a quoted cell with line breaks, so one thread reads.
"""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from itertools import islice
from mmap import ACCESS_READ, mmap
from pathlib import Path

from stook.artifacts.disk import new_file
from stook.errors import InputError, plural
from stook.tables import engine as sql
from stook.tables.alignment import RowEnds, differing_rows
from stook.tables.engine import Engine
from stook.tables.layout import (
    HEAD_LINES,
    SEPARATORS,
    check_width,
    find_layout,
    first_row_layout,
    headerless_layout,
    position,
)
from stook.tables.table import TAG, Dialect, Query, Table, difference, untagged
from stook.tables.text import encoding_of, undecodable
from stook.tables.totals import Totals, find_totals, may_end_in_totals

MAX_ROW_BYTES = 16 << 20
USUAL_ROW_BYTES = 1 << 20  # DuckDB's buffers grow with the longest row that it is told to expect


class Delimited(Table):
    numbers_rows = False  # errors give the row's number for its line, as a spreadsheet shows it
    usual_type = ""  # of the columns, if the dialect gives none

    def __init__(
        self, engine: Engine, path: Path, name: str, columns: Sequence[str], dialect: Dialect, every_column: bool
    ) -> None:
        self.name = name
        self._engine = engine
        self._path = path
        self._short: list[int] = []
        self._encoding = encoding_of(path, dialect.encoding)
        self._is_guessed = self._encoding == "cp1252" and not dialect.encoding
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
        try:
            with path.open(encoding=self._encoding, newline="") as file:
                head = list(islice(iter(partial(file.readline, USUAL_ROW_BYTES), ""), HEAD_LINES))
        except UnicodeError:
            raise undecodable(path, self._encoding) from None
        separators = dialect.separator or SEPARATORS
        if self.usual_type:
            head = [re.sub(f"{re.escape(TAG)}[a-z]+", "", line) for line in head]
        self._is_exported = dialect.types is not None
        self._keeps_tags = dialect.keeps_tags
        if self._is_exported:
            self._layout = layout = first_row_layout(head, separators)
        elif dialect.names is None:
            self._layout = layout = find_layout(head, columns, separators)
        else:
            self._layout = layout = headerless_layout(head, dialect.names, separators)
        if any(len(line) >= USUAL_ROW_BYTES for line in head[: layout.line]):
            raise InputError("The header is past the limit of 1 MB. Check the line ends, or leave columns out.", line=1)
        if dialect.strict:
            check_width(head, layout)
        if every_column:
            self._positions = [i for i, title in enumerate(layout.header) if title.strip()]
        else:
            self._positions = [
                position(layout.header, column, None if self._is_exported else layout.line) for column in columns
            ]
        self._ends = RowEnds(layout.separator.encode())
        self.columns = [layout.header[i].strip() for i in self._positions]
        self._types = [dialect.types[i] if dialect.types else self.usual_type for i in self._positions]

    @property
    def types(self) -> list[str]:
        return self._types

    @property
    def notes(self) -> list[str]:
        found = ["read as Windows-1252, as it is not UTF-8."] if self._is_guessed else []
        if self._layout.titles:
            found.append(f"{plural(self._layout.titles, 'row')} above the header on line {self._layout.line} left out.")
        if self._short:
            first = f"line {self._short[0]}" if len(self._short) == 1 else f"the first on line {self._short[0]}"
            found.append(f"{plural(len(self._short), 'row')} with fewer cells than the header ({first}).")
        return found + ([self._totals.note] if self._totals else [])

    def load(self, query: Query = "FROM {}".format) -> tuple[str, int]:
        import duckdb

        layout = self._layout
        with self._body() as (content, start):
            is_regular = start is not None and self._ends.is_regular(content, start, USUAL_ROW_BYTES)
        if is_regular:
            with suppress(duckdb.InvalidInputException, duckdb.NotImplementedException):
                return self._engine.table(query(self._scan(self._path, layout.line, USUAL_ROW_BYTES)))
        return self._engine.table(query(self._copied(row for _, row in self._records())))

    def changes_since(self, old: Table) -> tuple[str, int] | None:
        import duckdb

        if not isinstance(old, Delimited) or (self._layout, self._types) != (old._layout, old._types):
            return None
        with old._body() as (before, i), self._body() as (after, j):
            found = differing_rows(before, after, (i, j), self._ends) if i is not None and j is not None else None
        if found is None or not all(self._ends.is_regular(rows, 0, USUAL_ROW_BYTES) for rows in found):
            return None
        files = new_file(self._engine.scratch), new_file(self._engine.scratch)
        try:
            for file, rows in zip(files, found, strict=True):
                # Behind a first row, so that nothing in them is taken for a byte-order mark.
                file.write_text(("c\r\n" if rows.endswith(b"\r\n") else "c\n") + rows.decode(), "utf-8", newline="")
            removed, added = (self._scan(file, 1, USUAL_ROW_BYTES) for file in files)
            return self._engine.table(difference(added, removed))
        except (UnicodeError, duckdb.InvalidInputException, duckdb.NotImplementedException):
            return None

    def with_lines(self) -> str | None:
        if self._is_exported:
            return None
        return self._copied(([*row, str(line)] for line, row in self._records()), numbered=True)

    @cached_property
    def _totals(self) -> Totals | None:
        def filled() -> Iterator[tuple[int, list[str]]]:
            return ((line, row) for line, row, _ in self._every_row() if any(map(str.strip, row)))

        if not self._is_exported and may_end_in_totals(self._path):
            with suppress(InputError):  # reading the rows will report it
                for last in deque(filled(), 1):
                    return find_totals(filled(), last)
        return None

    @property
    def _left_out(self) -> int | None:
        return self._totals.line if self._totals and self._totals.adds_up else None

    @contextmanager
    def _body(self) -> Iterator[tuple[mmap, int | None]]:
        """The file's bytes, and where its first row begins: None if its head or its foot is not regular."""
        layout = self._layout
        with self._path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as content:
            head = None
            if self._encoding == "utf-8-sig" and layout.line == layout.rows_above + 1 and layout.separator.isascii():
                lines = rb"(?:\xef\xbb\xbf)?(?:[^\r\n]*+%b){%d}"
                alike = b"|".join(lines % (ending, layout.line) for ending in (b"\n", b"\r\n"))
                head = re.match(alike, content[:USUAL_ROW_BYTES])
            yield content, head.end() if head and not self._left_out else None

    def _copied(self, rows: Iterable[list[str]], *, numbered: bool = False) -> str:
        """Write a regular file, and return the relation that reads it."""
        regular = new_file(self._engine.scratch)
        with regular.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter=self._layout.separator, quoting=csv.QUOTE_ALL, lineterminator="\n")
            writer.writerow(["c"] * (len(self._layout.header) + numbered))
            longest = max(map(writer.writerow, rows), default=0)
        return self._scan(regular, 1, max(4 * longest, USUAL_ROW_BYTES), numbered=numbered)

    def _scan(self, path: Path, skip: int, longest: int, *, numbered: bool = False) -> str:
        cells = [f"f{i}" for i in range(len(self._layout.header))]
        chosen = [
            f"{untagged(cells[at]) if kind and not self._keeps_tags else cells[at]} AS c{i}"
            for i, (at, kind) in enumerate(zip(self._positions, self._types, strict=True))
        ] or ["NULL::VARCHAR AS c0"]
        filled = f"trim(concat({', '.join(cells)})) <> ''"  # an expression for each cell would take memory for each
        is_row = "true" if self._is_exported else f"CASE WHEN f0 >= '!' THEN true ELSE {filled} END"
        return f"""(SELECT {", ".join(chosen + ["line::BIGINT AS line"] * numbered)}
            FROM read_csv({sql.file(path)}, auto_detect = false, header = false, skip = {skip},
                delim = {sql.text(self._layout.separator)}, quote = '"', escape = '"', strict_mode = true,
                columns = {dict.fromkeys(cells + ["line"] * numbered, "VARCHAR")}, compression = 'none',
                hive_partitioning = false, max_line_size = {longest + 64}, buffer_size = {2 * longest + 256},
                parallel = false)
            WHERE {is_row})"""

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """The rows below the header, padded to its width, without the blank ones."""
        width = len(self._layout.header)
        for line, row, is_ended in self._parsed():
            if self._is_exported:
                yield line, row or [""]
            elif any(cell.strip(" ") for cell in row):
                if any(row[width:]):
                    problem = (
                        f"The row has {len(row)} cells, and the table has {width} columns. "
                        f"Put quotes around any cell that holds {self._layout.separator!r}."
                    )
                    raise InputError(problem, file=self.name, line=line)
                if len(row) < width and not is_ended:
                    problem = (
                        f"The file ends in the middle of a row, after {len(row)} of {width} cells. "
                        "If it was cut off, get it again; if the row is whole, end it with a line break."
                    )
                    raise InputError(problem, file=self.name, line=line)
                if len(row) < width and line > (self._short or [0])[-1]:
                    self._short.append(line)
                yield line, row[:width] + [""] * (width - len(row))

    def _parsed(self) -> Iterator[tuple[int, list[str], bool]]:
        left_out = self._left_out
        return (each for each in self._every_row() if each[0] != left_out) if left_out else self._every_row()

    def _every_row(self) -> Iterator[tuple[int, list[str], bool]]:
        """The rows below the header as they stand, each with its line and whether a line break ends it."""
        line = self._layout.rows_above + 2 if self.numbers_rows else self._layout.line + 1
        try:
            with self._path.open(encoding=self._encoding, newline="") as file:
                for _ in range(self._layout.line):
                    file.readline()
                source = _Lines(file)
                reader = csv.reader(source, delimiter=self._layout.separator, strict=True)
                for row in reader:
                    yield line, row, source.last.endswith(("\n", "\r"))
                    line = line + 1 if self.numbers_rows else self._layout.line + reader.line_num + 1
        except UnicodeError:
            error = undecodable(self._path, self._encoding)
            raise InputError(error.message, file=self.name, line=error.line) from None
        except csv.Error as error:
            raise InputError(_explained(str(error)), file=self.name, line=line) from None


class _Lines:
    """A file's lines, remembering the last one read."""

    def __init__(self, file: Iterator[str]) -> None:
        self._file = file
        self.last = ""

    def __iter__(self) -> Iterator[str]:
        for line in self._file:
            self.last = line
            yield line


def _explained(cause: str) -> str:
    if cause == "unexpected end of data":
        return "A quote opens in this row and never closes. The file was cut off, or the quote is a stray one."
    if "expected after" in cause:
        return 'A quoted cell in this row is not closed where it ends. Write a quote inside a cell twice: "".'
    if "field limit" in cause:
        return f"A cell is larger than the limit of {MAX_ROW_BYTES >> 20} MB. Look for a stray quote."
    return cause
