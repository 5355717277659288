"""Links two tables without a project, on the same engine as a sync."""

import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stook import reports
from stook.errors import InputError, UsageError
from stook.likeness.arrays import Strings, hashed, strings, unpack
from stook.plugin.documents import Document
from stook.project.environment import memory_limit
from stook.ranges import Array
from stook.results import Links
from stook.tables.engine import Engine
from stook.tables.reader import Table, open_table
from stook_services.app import Destination
from stook_services.app.delivery import FORMULA, delivering
from stook_services.matcher import linking
from stook_services.matcher.linking import Field, Matches, Outcome, Side, Values

_ROWS_AT_ONCE = 100_000


class ArrowStream(Protocol):
    """https://arrow.apache.org/docs/format/CDataInterface/PyCapsuleInterface.html"""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


TableLike = str | PathLike[str] | ArrowStream | Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Any]]


def link_tables(
    left: TableLike, right: TableLike, output: Destination | None, review: Destination | None, one_to_one: bool
) -> Links:
    _check_paths([Path(each) for each in (left, right) if isinstance(each, str | PathLike)], output, review)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as deliveries:
        # Opened first, so that a wrong path is found before the work and not after it.
        links_file, review_file = (
            None if each is None else deliveries.enter_context(delivering(each, Path(scratch)))
            for each in (output, review)
        )
        inputs = [_input(left, "left", Path(scratch)), _input(right, "right", Path(scratch))]
        with ThreadPoolExecutor(2) as pool:
            known, incoming = pool.map(lambda each: _read(each, Path(tempfile.mkdtemp(dir=scratch))), inputs)
        fields = [Field(known.titles[key]) for key in known.titles if key in incoming.titles]
        if not fields:
            raise InputError(
                f"{known.name} and {incoming.name} share no column besides 'id', so there is nothing to compare. "
                f"The first has {_listed(known)}, and the second {_listed(incoming)}. "
                "Give the columns that correspond one name."
            )
        notes = [*known.notes_beside(incoming), *incoming.notes_beside(known)]
        theirs = incoming.take_side(fields)
        prepared = linking.prepare(known.take_side(fields), fields, theirs)
        model, matches = linking.link(prepared, theirs, fields, one_to_one=one_to_one)
        linked, doubtful = (_pairs(matches, each, known.ids, incoming.ids) for each in (Outcome.LINK, Outcome.REVIEW))
        # Links are for programs, and keep their ids as they are. Reviews are for spreadsheets.
        if links_file:
            _write(links_file, linked, _quoted)
        if review_file:
            _write(review_file, doubtful, _as_text)
    new, reviews, links = np.bincount(matches.outcomes, minlength=len(Outcome)).tolist()
    kinds = {name: str(kind) for name, kind in model.kinds.items()}
    report = reports.LinkReport(links=links, reviews=reviews, new=new, fields=kinds, notes=notes)
    return Links(_with_id_types(linked, inputs), _with_id_types(doubtful, inputs), report)


def _check_paths(files: list[Path], *outputs: Destination | None) -> None:
    for path in files:
        if not path.is_file():
            raise UsageError("There is no such file. Name a table with an 'id' column.", file=str(path))
    taken = {path.resolve() for path in files}
    for path in (Path(each).resolve() for each in outputs if isinstance(each, str | PathLike)):
        if path in taken and (path.is_file() or not path.exists()):
            raise UsageError("The file is named twice, and would be overwritten. Choose another.", file=str(path))
        taken.add(path)


@dataclass
class _Input:
    path: Path
    name: str
    id_type: pa.DataType | None = None


def _input(table: TableLike, side: str, scratch: Path) -> _Input:
    """A table in memory is read as its Parquet file would be."""
    if isinstance(table, str | PathLike):
        return _Input(Path(table), str(Path(table)))
    import pyarrow.parquet as pq

    name = f"the {side} table"
    if not (isinstance(table, Mapping | Sequence) or hasattr(table, "__arrow_c_stream__")):
        raise UsageError(
            f"It is of type {type(table).__name__}. Give a path, a data frame, an Arrow table or a list of dicts.",
            file=name,
        )
    try:
        held = _as_arrow(table)
        if not held.num_columns:
            raise InputError("It has no columns. It needs 'id', and one to compare.", file=name)
        pq.write_table(held, path := scratch / f"{side}.parquet", compression="none")
    except (pa.ArrowException, TypeError, ValueError, OverflowError) as error:
        cause = "; ".join(map(str, error.args))
        raise InputError(f"It cannot be read ({cause}). Give each column one name and type.", file=name) from None
    ids = (field.type for field in held.schema if _folded(field.name) == "id" and pa.types.is_integer(field.type))
    return _Input(path, name, next(ids, None))


def _as_arrow(table: Any) -> pa.Table:
    if isinstance(table, Sequence):
        return pa.table(pa.chunked_array([pa.array(table)]) if table else {})
    if hasattr(table, "reset_index") and hasattr(table, "columns"):
        # Of pandas's index, only what has a name is data. The rest would pass for a shared column.
        named = [each for each in table.index.names if each is not None and each not in table.columns]
        table = (table.reset_index(named) if named else table).reset_index(drop=True).rename(columns=str)
    return pa.table(table)


def _with_id_types(pairs: pa.Table, inputs: list[_Input]) -> pa.Table:
    """Integers stay integers, so that the links can be joined to the tables that they came from."""
    for at, each in enumerate(inputs):
        if each.id_type:
            pairs = pairs.set_column(at, pairs.column_names[at], pairs[at].cast(each.id_type))
    return pairs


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


def _read(given: _Input, scratch: Path) -> _Rows:
    path, name = given.path, given.name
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


def _pairs(matches: Matches, outcome: Outcome, left_ids: Strings, right_ids: Strings) -> pa.Table:
    """Those for review show the reasons."""
    pairs = matches.pairs_of(outcome)
    columns = {
        "left_id": left_ids.take(matches.known[pairs]),
        "right_id": right_ids.take(matches.incoming[pairs]),
        "score": _rounded(matches.score[pairs], 4),
    }
    for field in matches.fields if outcome == Outcome.REVIEW else ():
        evidence = matches.evidence(field, pairs)
        columns[f"{field} (left)"] = strings(evidence.known)
        columns[f"{field} (right)"] = strings(evidence.incoming)
        columns[f"{field} (weight)"] = _rounded(evidence.weight, 1)
    return pa.table(columns)


def _write(path: Path, pairs: pa.Table, cell: Callable[[Strings], Strings]) -> None:
    comma, nothing, newline = strings([",", "", "\n"])
    with path.open("wb") as file:
        file.write(",".join(cell(strings(pairs.column_names)).to_pylist()).encode() + b"\n")
        for batch in pairs.to_batches(_ROWS_AT_ONCE):
            cells = (strings(each) if each.type == pa.float64() else cell(each) for each in batch.columns)
            rows = pc.binary_join_element_wise(*cells, comma)
            file.write(unpack(pc.binary_join_element_wise(rows, nothing, newline))[0].data)


def _rounded(numbers: Array, digits: int) -> Array:
    return numbers.astype(np.float64).round(digits) + 0.0


def _quoted(cells: Strings) -> Strings:
    content = unpack(cells)[0].tobytes()
    if not any(byte in content for byte in b'",\r\n'):
        return cells
    return pc.replace_substring_regex(pc.replace_substring(cells, '"', '""'), r'(?s)^.*[",\r\n].*$', r'"\0"')


def _as_text(cells: Strings) -> Strings:
    return _quoted(pc.replace_substring_regex(cells, FORMULA, r"\1'\2"))
