"""Answers and exports as Arrow columns of N-Triples terms, and those terms as values."""

import json
import re
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_XSD = "http://www.w3.org/2001/XMLSchema#"
_TEXT = pa.large_string()
_DAY = r"([1-9]\d{3}|0[1-9]\d\d|00[1-9]\d|000[1-9])-\d\d-\d\d"  # Python has no year 0
_MOMENT = rf"{_DAY}T\d\d:\d\d:\d\d(\.\d{{1,6}})?"
_DECIMAL = r"[+-]?(\d+\.?\d*|\.\d+)"


class _Kind(NamedTuple):
    datatypes: str
    spelling: str  # both readers take more than XSD does, and not the same
    python: Callable[[str], Any]
    arrow: pa.DataType


_KINDS = [
    _Kind(r"\w*[iI]nteger|long|int|short|byte|unsigned(Long|Int|Short|Byte)", r"[+-]?\d+", int, pa.int64()),
    _Kind("decimal", _DECIMAL, Decimal, pa.float64()),
    _Kind("double|float", rf"{_DECIMAL}([eE][+-]?\d+)?|[+-]?INF|NaN", float, pa.float64()),
    _Kind("boolean", "true|false|1|0", lambda text: text in ("true", "1"), pa.bool_()),
    _Kind("date", _DAY, date.fromisoformat, pa.date32()),
    _Kind("dateTime", _MOMENT, datetime.fromisoformat, pa.timestamp("us")),
    _Kind("dateTime(Stamp)?", rf"{_MOMENT}(Z|[+-]\d\d:\d\d)", datetime.fromisoformat, pa.timestamp("us", "UTC")),
]
# https://www.w3.org/TR/sparql11-results-csv-tsv/#tsv-terms allows Turtle's short forms.
_SHORT_FORMS = {"boolean": "^[tf]", "double": "[eE]", "decimal": r"\.", "integer": ""}


def from_tsv(content: bytes) -> pa.Table:
    """The answer to a SELECT query. What is unbound is null."""
    header, _, body = content.partition(b"\n")
    if not header:
        return pa.table({"": pa.nulls(body.count(b"\n"))}).select([])
    names = [name[1:] for name in header.decode().split("\t")]
    cells = _split(body.replace(b"\t", b"\n"))
    cells = pc.if_else(pc.equal(cells, ""), None, cells)
    columns = [cells.take(np.arange(at, len(cells), len(names))) for at in range(len(names))]
    return pa.table(list(map(_in_full, columns)), names)


def from_statements(content: bytes, *, with_graph: bool) -> pa.Table:
    """N-Triples or N-Quads as Stook writes them: one space between terms."""
    parts = pc.split_pattern(pc.utf8_slice_codeunits(_split(content), 0, -2), " ", max_splits=2)
    columns = {name: pc.list_element(parts, at) for at, name in enumerate(("subject", "predicate", "object"))}
    if with_graph:
        parts = pc.split_pattern(columns["object"], " ", max_splits=1, reverse=True)
        columns |= {"object": pc.list_element(parts, 0), "graph": pc.list_element(parts, 1)}
    return pa.table(columns)


def as_arrow(terms: pa.Array) -> pa.Array:
    """Of the one type that all values have; as text if there is none."""
    texts, kinds = _read(terms)
    types = {_KINDS[kind].arrow if kind >= 0 else _TEXT for kind in pc.unique(kinds).drop_null().to_pylist()}
    if types == {pa.int64(), pa.float64()}:
        types = {pa.float64()}
    if len(types) != 1 or types == {_TEXT}:
        return texts
    try:
        return pc.utf8_ltrim(texts, "+").cast(types.pop())
    except pa.ArrowInvalid:  # such as 30 February, or an integer past 64 bits
        return texts


def as_python(terms: pa.Array) -> list[Any]:
    """Each value by its own datatype; as text if Python has no such value."""
    texts, kinds = _read(terms)
    values: list[Any] = texts.to_pylist()
    numbers = kinds.fill_null(-1).to_numpy()
    for at in np.flatnonzero(numbers >= 0).tolist():
        try:
            values[at] = _KINDS[numbers[at]].python(values[at])
        except ValueError:
            continue
    return values


def _split(lines: bytes) -> pa.Array:
    return pc.split_pattern(pa.array([lines], pa.large_binary()).cast(_TEXT), "\n").flatten()[:-1]


def _joined(*parts: str | pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*(pa.scalar(p, _TEXT) if isinstance(p, str) else p for p in (*parts, "")))


def _in_full(terms: pa.Array) -> pa.Array:
    is_short = pc.match_substring_regex(terms, '^[^"<_]').fill_null(False)
    if not is_short.true_count:
        return terms
    short = terms.filter(is_short)
    fits = pc.make_struct(*(pc.match_substring_regex(short, each) for each in _SHORT_FORMS.values()))
    datatypes = pc.case_when(fits, *(pa.scalar(name, _TEXT) for name in _SHORT_FORMS))
    return pc.replace_with_mask(terms, is_short, _joined('"', short, f'"^^<{_XSD}', datatypes, ">"))


def _read(terms: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Each term's text, and its place in ``_KINDS`` or else -1."""
    is_iri = pc.and_not(pc.starts_with(terms, "<"), pc.starts_with(terms, "<<"))
    texts = pc.if_else(is_iri, pc.utf8_slice_codeunits(terms, 1, -1), terms)
    kinds = pc.if_else(terms.is_valid(), -1, None)
    is_literal = pc.starts_with(terms, '"').fill_null(False)
    if not is_literal.true_count:
        return texts, kinds
    parts = pc.split_pattern(terms.filter(is_literal), '"', max_splits=1, reverse=True)
    lexical = _unescaped(pc.utf8_slice_codeunits(pc.list_element(parts, 0), 1))
    endings = pc.list_element(parts, 1).dictionary_encode()
    found = pa.repeat(-1, len(lexical))
    for number, kind in enumerate(_KINDS):
        fitting = pc.match_substring_regex(endings.dictionary, rf"^\^\^<{re.escape(_XSD)}({kind.datatypes})>$")
        if fitting.true_count:
            is_spelled = pc.match_substring_regex(lexical, f"^({kind.spelling})$")
            found = pc.if_else(pc.and_(fitting.take(endings.indices), is_spelled), number, found)
    return pc.replace_with_mask(texts, is_literal, lexical), pc.replace_with_mask(kinds, is_literal, found)


def _unescaped(texts: pa.Array) -> pa.Array:
    """The escapes are JSON's, so one call of its parser reads them all."""
    is_escaped = pc.match_substring(texts, "\\")
    if not is_escaped.true_count:
        return texts
    listed = pa.LargeListArray.from_arrays([0, is_escaped.true_count], texts.filter(is_escaped))
    joined = pc.binary_join(listed, pa.scalar('","', _TEXT))[0].as_py()
    return pc.replace_with_mask(texts, is_escaped, pa.array(json.loads(f'["{joined}"]', strict=False), _TEXT))
