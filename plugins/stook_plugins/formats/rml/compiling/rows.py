"""One source's records in the engine: all of them, and how they differ from those of the last run."""

from functools import cached_property

from stook.plugin import Context, Document, sql, tables, values
from stook_plugins.formats.rml.compiling.calls import Functions
from stook_plugins.formats.rml.compiling.columns import Columns
from stook_plugins.formats.rml.compiling.memo import Memo
from stook_plugins.formats.rml.expressions import Fresh, walk
from stook_plugins.formats.rml.model import Source, Use
from stook_plugins.formats.rml.options import RmlOptions
from stook_plugins.formats.rml.sources.forms import Form
from stook_plugins.formats.rml.sources.opening import open_records
from stook_plugins.formats.rml.value import Value


class Rows:
    """``present`` holds the records, and ``changes`` the signed difference from the previous file, if it differs.

    All that is new is read at once, so that a malformed file fails here. Only the references in use count.
    """

    def __init__(
        self, document: Document, source: Source, use: Use, options: RmlOptions, memo: Memo, ctx: Context
    ) -> None:
        self.document = document
        self.source = source
        self.use = use
        self.references = use.references
        self._exact = any(term.datatype == f"{values.XSD}decimal" or term.datatype_map for term in use.terms)
        self.table, self._forms = open_records(document, source, self.references, options, ctx, exact=self._exact)
        self.is_relative = document.previous is not None  # whether ``changes`` tells the whole difference
        self._ctx = ctx
        self._keys: dict[str, bool] = {}
        self._cells = ", ".join(form.untagged(f"c{i}") for i, form in enumerate(self._forms)) or "c0"
        # Each of several equal records gets a new blank node of its own, so it needs a number.
        self._numbered = any(isinstance(each, Fresh) for value in use.expressions for each in walk(value))
        changes = self._changes(options)
        self.traits = self._find_traits(changes if self.is_relative else self._stored, memo)
        identity = f"{sql.text(f'{source.name} {source.iterator}')} || to_json([{self._cells}]) || copy"
        nulls = [*source.nulls, *(options.nulls or ())] if source.nulls else options.nulls
        self.columns = Columns(self._cell, identity, Functions(ctx), nulls, encode_non_ascii=options.encode_non_ascii)
        for term in use.terms:
            self.columns.value(term.value, typed=bool(term.datatype))
        for value in use.expressions:
            self.columns.value(value)
        self.changes = changes and self._computed(changes)

    @cached_property
    def present(self) -> str:
        """Read only when it is needed: a small change seldom needs it."""
        return self._computed(self._stored)

    @cached_property
    def with_lines(self) -> str | None:
        rows = self.table.with_lines()
        return rows and self._ctx.engine.table(f"FROM {self.columns.added_to(f'({self._counted(rows)})')}")[0]

    def form(self, reference: str) -> Form:
        return self._forms[self.references.index(reference)]

    def is_key(self, text: str) -> bool:
        """Whether no two records give the same text."""
        if text not in self._keys:
            query = f"SELECT count(DISTINCT {text}) = count({text}) FROM {self.present}"
            [self._keys[text]] = self._ctx.engine.row(query)
        return self._keys[text]

    @cached_property
    def _stored(self) -> str:
        return self.table.load(self._counted)[0]

    def _changes(self, options: RmlOptions) -> str | None:
        previous = self.document.previous
        if previous is None or previous is self.document:
            return None
        old, forms = open_records(previous, self.source, self.references, options, self._ctx, exact=self._exact)
        if forms != self._forms:  # a column has another type now
            self.is_relative = False
            return None
        found = None if self._numbered else self.table.changes_since(old)
        if found is None:
            new = f"(SELECT * EXCLUDE n FROM {self._stored})"
            found = old.load(lambda rows: tables.difference(new, self._with_numbers(rows)))
        return found[0] if found[1] else None

    def _find_traits(self, new_rows: str | None, memo: Memo) -> list[list[str]]:
        """For each reference, the traits that some record has ever shown. Too many cost time, but change nothing."""
        key = memo.key(self.source, "traits")
        traits: list[list[str]] = memo.before.get(key) or [[] for _ in self._forms]
        tests = [(i, *each) for i, form in enumerate(self._forms) for each in form.traits(f"c{i}").items()]
        if tests:
            if new_rows:
                found = self._ctx.engine.row(f"SELECT {', '.join(f'bool_or({t})' for *_, t in tests)} FROM {new_rows}")
                for (i, name, _), shown in zip(tests, found, strict=True):
                    traits[i] = sorted({*traits[i], *[name] * bool(shown)})
            memo.after[key] = traits
        return traits

    def _cell(self, reference: str) -> Value:
        i = self.references.index(reference)
        return self._forms[i].value(f"c{i}", self.traits[i])

    def _counted(self, rows: str) -> str:
        return f"SELECT *, 1::TINYINT AS n FROM {self._with_numbers(rows)}"

    def _with_numbers(self, rows: str) -> str:
        numbers = f"(SELECT *, row_number() OVER (PARTITION BY {self._cells}) AS copy FROM {rows})"
        return numbers if self._numbered else rows

    def _computed(self, table: str) -> str:
        if (rows := self.columns.added_to(table)) == table:
            return table
        computed, _ = self._ctx.engine.table(f"FROM {rows}")
        self._ctx.engine.drop(table)
        return computed
