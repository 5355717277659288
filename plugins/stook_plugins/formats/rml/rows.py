"""One of a mapping's tables in the engine, and its term maps as SQL over it."""

import re
from functools import cached_property

from stook.plugin import Context, Document, is_iri, sql, tables, terms, values
from stook_plugins.formats.rml import RmlOptions
from stook_plugins.formats.rml.inputs import open_table
from stook_plugins.formats.rml.model import Column, TableUse, TermMap

TYPED_NULLS = ["NULL", "\\N"]
# Past this, percent-encoded values are in the path or beyond, where they are always valid.
_PAST_THE_HOST = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:(//[^/?#]*[/?#]|/?[^/])")


class Rows:
    """``present`` holds the rows, and ``changes`` the signed difference from the previous file, if it differs."""

    def __init__(self, document: Document, use: TableUse, options: RmlOptions, base: str | None, ctx: Context) -> None:
        self.document = document
        self.use = use
        self.base = base
        self.table = open_table(document, use, options, ctx)
        self.conventions: dict[TermMap, str | None] = {}  # for the typed terms that have cells in other spellings
        self.changes: str | None = None
        self._keys: dict[str, bool] = {}
        self._options = options
        self._ctx = ctx
        self._cells = ", ".join(f"c{i}" for i in range(len(use.columns) or 1))
        # Each of several equal rows gets a new blank node of its own, so it needs a number.
        self._numbered = any(not term.parts for term in use.terms)

    @cached_property
    def present(self) -> str:
        """Read only when it is needed: a small change seldom needs it."""
        return self.table.load(lambda rows: f"SELECT *, 1::TINYINT AS n FROM {self._with_numbers(rows)}")[0]

    def read(self) -> None:
        """Read all that is new, so that a malformed file fails here. Only the columns in use count."""
        previous = self.document.previous
        if previous is None:
            _ = self.present
        elif previous is not self.document:
            old = open_table(previous, self.use, self._options, self._ctx)
            found = None if self._numbered else self.table.changes_since(old)
            if found is None:
                new = f"(SELECT * EXCLUDE n FROM {self.present})"
                found = old.load(lambda rows: tables.difference(new, self._with_numbers(rows)))
            self.changes = found[0] if found[1] else None

    def _with_numbers(self, rows: str) -> str:
        numbers = f"(SELECT *, row_number() OVER (PARTITION BY {self._cells}) AS copy FROM {rows})"
        return numbers if self._numbered else rows

    @cached_property
    def readings(self) -> dict[TermMap, values.Reading]:
        found = {term: values.reading(term.datatype) for term in self.use.terms if term.datatype}
        return {term: reading for term, reading in found.items() if reading}

    def setting(self, reading: values.Reading) -> str | None:
        return getattr(self._options, reading.setting, None)

    def stored(self, column: str) -> str:
        return f"c{self.use.columns.index(column)}"

    def nulls(self, *, typed: bool) -> list[str]:
        listed = self._options.nulls
        usual = TYPED_NULLS if typed and listed != [] else []
        return list(dict.fromkeys([*(listed or ()), *usual]))

    def cell(self, column: str, *, typed: bool = False) -> str:
        """NULL where the cell is empty or holds a null marker."""
        stored = self.stored(column)
        absent = self.nulls(typed=typed) + [""] * typed
        tested = trimmed(stored) if typed else stored
        return (
            f"(CASE WHEN {tested} NOT IN ({', '.join(map(sql.text, absent))}) THEN {stored} END)" if absent else stored
        )

    def text(self, term: TermMap) -> str:
        """The term's parts joined: NULL if a cell is absent."""
        encode = terms.iri_safe if term.type == "iri" and term.is_template else str
        parts = [
            encode(self.cell(part.name, typed=bool(term.datatype))) if isinstance(part, Column) else sql.text(part)
            for part in term.parts
        ]
        return f"({' || '.join(parts)})"

    def term(self, term: TermMap) -> str:
        """The N-Triples term: NULL if a cell is absent, or its value is invalid."""
        if term.type == "blank":
            identity = (
                f"'=' || {self.text(term)}"
                if term.parts
                else f"{sql.text(term.scope)} || to_json([{self._cells}]) || copy"
            )
            return f"('_:b' || md5({sql.text(self._ctx.source + ' ')} || {identity}))"
        text = self.text(term)
        if term.type == "iri":
            return f"('<' || {text} || '>')" if is_always_valid(term) else terms.checked_iri(text, self.base)
        if term in self.conventions:
            text = self.readings[term].value(text, self.conventions[term])
        suffix = f"^^<{term.datatype}>" if term.datatype else f"@{term.language}" if term.language else ""
        return f"({terms.quoted(text)} || {sql.text(suffix)})" if suffix else terms.quoted(text)

    def may_fail(self, term: TermMap) -> bool:
        return term in self.conventions or (term.type == "iri" and not is_always_valid(term))

    def is_key(self, column: str) -> bool:
        """Whether the column holds no value twice."""
        if column not in self._keys:
            cell = self.stored(column)
            query = f"SELECT count(DISTINCT {cell}) = count({cell}) FROM {self.present}"
            [self._keys[column]] = self._ctx.engine.row(query)
        return self._keys[column]


def trimmed(cell: str) -> str:
    """Testing first is several times as fast as trimming every cell."""
    return f"(CASE WHEN starts_with({cell}, ' ') OR ends_with({cell}, ' ') THEN trim({cell}) ELSE {cell} END)"


def is_always_valid(term: TermMap) -> bool:
    """Whether an IRI is valid whatever its columns hold."""
    if term.columns and not (term.is_template and _PAST_THE_HOST.match(term.start)):
        return False
    return is_iri("".join(part if isinstance(part, str) else "x" for part in term.parts))


def is_one_to_one(term: TermMap) -> bool:
    """Whether a subject is made from one column, with another term for each value."""
    return len(set(term.columns)) == 1 and (term.type == "blank" or (term.type == "iri" and is_always_valid(term)))
