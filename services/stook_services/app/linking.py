"""Links two tables without a project, on the same engine as a sync."""

import re
import tempfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stook import reports
from stook.errors import InputError, UsageError
from stook.likeness.arrays import Strings, hashed, strings, unpack
from stook.plugin.documents import Document
from stook.project.environment import memory_limit
from stook.ranges import Array
from stook.tables.engine import Engine
from stook.tables.reader import Table, open_table
from stook_services.app import Destination
from stook_services.app.delivery import FORMULA, delivering
from stook_services.matcher import linking
from stook_services.matcher.linking import Field, Matches, Outcome, Side, Values

_ROWS_AT_ONCE = 100_000


def link_tables(
    left: Path, right: Path, output: Destination, review: Destination | None, one_to_one: bool
) -> reports.LinkReport:
    _check_paths(left, right, output, review)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as deliveries:
        # Opened first, so that a wrong path is found before the work and not after it.
        links_file = deliveries.enter_context(delivering(output, Path(scratch)))
        review_file = None if review is None else deliveries.enter_context(delivering(review, Path(scratch)))
        with ThreadPoolExecutor(2) as pool:
            known, incoming = pool.map(lambda path: _read(path, Path(tempfile.mkdtemp(dir=scratch))), (left, right))
        fields = [Field(known.titles[key]) for key in known.titles if key in incoming.titles]
        if not fields:
            raise InputError(
                f"{left} and {right} share no column besides 'id', so there is nothing to compare. The first has "
                f"{_listed(known)}, and the second {_listed(incoming)}. Give the columns that correspond one name."
            )
        notes = [*known.notes_beside(incoming), *incoming.notes_beside(known)]
        theirs = incoming.take_side(fields)
        prepared = linking.prepare(known.take_side(fields), fields, theirs)
        model, matches = linking.link(prepared, theirs, fields, one_to_one=one_to_one)
        _write(links_file, matches, Outcome.LINK, known.ids, incoming.ids)
        if review_file:
            _write(review_file, matches, Outcome.REVIEW, known.ids, incoming.ids)
    new, reviews, links = np.bincount(matches.outcomes, minlength=len(Outcome)).tolist()
    kinds = {name: str(kind) for name, kind in model.kinds.items()}
    return reports.LinkReport(links=links, reviews=reviews, new=new, fields=kinds, notes=notes)


def _check_paths(left: Path, right: Path, *outputs: Destination | None) -> None:
    for path in (left, right):
        if not path.is_file():
            raise UsageError("There is no such file. Name a table with an 'id' column.", file=str(path))
    taken = {left.resolve(), right.resolve()}
    for path in (Path(each).resolve() for each in outputs if isinstance(each, str | PathLike)):
        if path in taken and (path.is_file() or not path.exists()):
            raise UsageError("The file is named twice, and would be overwritten. Choose another.", file=str(path))
        taken.add(path)


@dataclass
class _Rows:
    name: str
    ids: Strings
    titles: dict[str, str]  # by their folded form
    cells: dict[str, pa.ChunkedArray]
    notes: list[str]

    def take_side(self, fields: list[Field]) -> Side:
        """The cells are handed over, so that their memory goes when the side does."""
        cells, self.cells = self.cells, {}
        return Side(len(self.ids), {field.name: Values(cells[_folded(field.name)]) for field in fields})

    def notes_beside(self, other: "_Rows") -> list[str]:
        alone = [repr(title) for key, title in self.titles.items() if key not in other.titles]
        unused = [f"not compared, for want of a like-named column in {other.name}: {', '.join(alone)}."]
        return [f"{self.name}: {note}" for note in self.notes + (unused if alone else [])]


def _read(path: Path, scratch: Path) -> _Rows:
    name = str(path)
    with Engine(scratch, memory_limit() // 2) as engine:
        engine.rows("SET threads = 1")  # the rows keep their order
        try:
            plain = Document(name, path).file(scratch)
        except InputError as error:
            raise InputError(error.message, file=name) from None
        table = open_table(engine, plain, name, ["id"], every_column=True)
        keys = [_folded(title) for title in table.columns]
        if "id" not in keys:
            titles = ", ".join(map(repr, table.columns))
            raise InputError(f"There is no column 'id', only {titles}. Name the rows' key 'id'.", file=name)
        if repeated := next((key for key in keys if keys.count(key) > 1), None):
            raise InputError(f"Two columns are named {repeated!r}. Give each a name of its own.", file=name)
        cells = dict(zip(keys, engine.arrow(f"FROM {table.load()[0]}").columns, strict=True))
        ids = strings(cells.pop("id"))
        hashes = np.sort(hashed(pc.utf8_trim_whitespace(ids)))
        if (hashes[:1] == 0).any() or (hashes[1:] == hashes[:-1]).any():
            _check_ids(engine, table, keys.index("id"), ids)
        titles_by_key = {key: title for key, title in zip(keys, table.columns, strict=True) if key != "id"}
        return _Rows(name, ids, titles_by_key, cells, table.notes)


def _check_ids(engine: Engine, table: Table, column: int, ids: Strings) -> None:
    numbered = table.with_lines()
    rows = engine.rows(f"SELECT line, c{column} FROM {numbered} ORDER BY line") if numbered else None
    unit = "line" if rows else "row"
    places: dict[str, int] = {}
    for place, cell in rows or enumerate(ids.to_pylist(), 1):
        value = (cell or "").strip()
        if not value or places.setdefault(value, place) != place:
            problem = f"The id {value!r} is on {unit} {places[value]} too" if value else "The id is empty"
            problem += f"{'' if rows else f' (row {place})'}. Give every row an id of its own."
            raise InputError(problem, file=table.name, line=place if rows else None)


def _folded(title: str) -> str:
    """``Given Name``, ``given_name`` and ``givenName`` are one column."""
    return re.sub(r"[\s_.-]", "", title).casefold()


def _listed(rows: _Rows) -> str:
    return ", ".join(map(repr, rows.titles.values())) or "no other"


def _write(path: Path, matches: Matches, outcome: Outcome, left_ids: Strings, right_ids: Strings) -> None:
    """Links are for programs, and keep their ids as they are. Reviews are for spreadsheets, and show the reasons."""
    is_review = outcome == Outcome.REVIEW
    cell = _as_text if is_review else _quoted

    def columns(pairs: Array) -> Mapping[str, Strings]:
        found = {
            "left_id": cell(left_ids.take(matches.known[pairs])),
            "right_id": cell(right_ids.take(matches.incoming[pairs])),
            "score": _rounded(matches.score[pairs], 4),
        }
        for field in matches.fields if is_review else ():
            evidence = matches.evidence(field, pairs)
            found[f"{field} (left)"] = cell(strings(evidence.known))
            found[f"{field} (right)"] = cell(strings(evidence.incoming))
            found[f"{field} (weight)"] = _rounded(evidence.weight, 1)
        return found

    pairs = matches.pairs_of(outcome)
    comma, nothing, newline = strings([",", "", "\n"])
    with path.open("wb") as file:
        file.write(",".join(cell(strings(list(columns(pairs[:0])))).to_pylist()).encode() + b"\n")
        for start in range(0, len(pairs), _ROWS_AT_ONCE):
            rows = pc.binary_join_element_wise(*columns(pairs[start : start + _ROWS_AT_ONCE]).values(), comma)
            file.write(unpack(pc.binary_join_element_wise(rows, nothing, newline))[0].data)


def _rounded(numbers: Array, digits: int) -> Strings:
    return strings(pa.array(numbers.astype(np.float64).round(digits) + 0.0))


def _quoted(cells: Strings) -> Strings:
    content = unpack(cells)[0].tobytes()
    if not any(byte in content for byte in b'",\r\n'):
        return cells
    return pc.replace_substring_regex(pc.replace_substring(cells, '"', '""'), r'(?s)^.*[",\r\n].*$', r'"\0"')


def _as_text(cells: Strings) -> Strings:
    return _quoted(pc.replace_substring_regex(cells, FORMULA, r"\1'\2"))
