"""Accounts for every value that gives no triple."""

from collections.abc import Iterator, Sequence

from stook.plugin import BadValue, Context, plural, sql
from stook.plugin import terms as quad_terms
from stook_plugins.formats.rml.compiling.columns import trimmed
from stook_plugins.formats.rml.compiling.joins import Joiner
from stook_plugins.formats.rml.compiling.rows import Rows
from stook_plugins.formats.rml.compiling.tally import Probe, Tally
from stook_plugins.formats.rml.compiling.term_sql import Check, Terms, failure_checks
from stook_plugins.formats.rml.expressions import Reference, Template, references
from stook_plugins.formats.rml.model import Join, Rule
from stook_plugins.formats.rml.sources.tree import Tree
from stook_plugins.formats.rml.value import spread

MOST_LISTED = 100  # bad values of one term map; one more entry counts the rest


class Audit:
    def __init__(self, tally: Tally, ctx: Context) -> None:
        self._ctx = ctx
        self._tally = tally

    def bad_values(self, terms: Terms) -> Iterator[BadValue]:
        rows = terms.rows
        found = [check for term in rows.use.terms for check in terms.term(term).checks]
        found += [
            check for value in rows.use.join_values for check in failure_checks(rows.columns.value(value).failure)
        ]
        checks = list(dict.fromkeys(found))
        for check, count in zip(
            checks, self._tally.counts(rows, [(each.test, each.lists) for each in checks]), strict=True
        ):
            listed = self._listed(rows, check) if count else []
            for line, message in listed:
                yield BadValue(rows.document.key, message, line)
            if left := count - len(listed):
                yield BadValue(rows.document.key, f"{plural(left, 'more row')} like this: {listed[-1][1]}", count=left)

    def note_absences(self, terms: Terms, rules: Sequence[Rule]) -> None:
        """Count the null markers, the rows that lack a part of their quads, and the IRIs that need a second look.
        Name the paths that lead nowhere.
        """
        rows = terms.rows
        probes = self._null_markers(rows)
        needed = {
            "subject": "subject",
            "predicate": "predicate",
            "graph": "graph for their triples, which are left out",
        }
        for term, what in dict.fromkeys((getattr(rule, role), what) for role, what in needed.items() for rule in rules):
            if term and isinstance(term.value, Reference | Template):
                paths = references(term.value)
                cells = [rows.columns.value(Reference(path)) for path in paths]
                empty = " OR ".join(f"{f'{each.listed}[1]' if each.many else each.sql} IS NULL" for each in cells)
                probes[f"with nothing in {' or '.join(map(repr, paths))}, and so no {what}"] = empty, ()
        for term in rows.use.terms:
            paths = references(term.value)
            if term.type == "iri" and paths and not term.start and (base := terms.base(term)):
                found = terms.term(term)
                what = f"with an IRI from {' and '.join(map(repr, paths))} that has no scheme, and was put after {base}"
                relative = f"CASE WHEN NOT {quad_terms.has_scheme(found.text)} THEN {found.sql} IS NOT NULL END"
                probes[what] = relative, found.lists
            if term.is_unsafe:
                found = terms.term(term)
                what = f"with a space in the UnsafeIRI from {' and '.join(map(repr, references(term.value)))}"
                probes[f"{what}: that is no valid IRI"] = f"contains({found.sql}, ' ')", found.lists
        notes = list(rows.table.notes)
        for what, count in zip(probes, self._tally.counts(rows, list(probes.values())), strict=True):
            notes += [f"{_rows(count)} {what}."] * bool(count)
        if isinstance(rows.table, Tree):
            notes += rows.table.notes_on_paths(
                self._tally.counts(rows, [(test, ()) for test in rows.table.filled_tests])
            )
        for note in notes:
            self._ctx.warn(f"{rows.document.key}: {note}")

    def note_unmatched(self, join: Join, joiner: Joiner) -> None:
        rows, parent = joiner.child.rows, joiner.parent.rows
        if not (join.on and (count := self._tally.unmatched(join, joiner))):
            return
        keys = " and ".join(map(repr, references(*(own for own, _ in join.on)))) or "key"
        note = f"{rows.document.key}: {_rows(count)} whose {keys} matches no row of {parent.document.key}."
        is_sql = rows.source.kind == parent.source.kind == "sql"
        if is_sql and (near := count - self._tally.unmatched(join, joiner, loosely=True)):
            note += (
                f" For {near}, only letter case, accents or spaces at the end differ, which the database's collation "
                "may ignore, and a mapping's join does not. Join the tables in a query instead."
            )
        if note not in self._ctx.notes:
            self._ctx.warn(note)

    def _null_markers(self, rows: Rows) -> dict[str, Probe]:
        probes: dict[str, Probe] = {}
        uses = [(bool(term.datatype), references(term.value)) for term in rows.use.terms]
        typed, as_text = (
            {path for kind, paths in uses if kind is wanted for path in paths} for wanted in (True, False)
        )
        for path in rows.references:
            if nulls := rows.columns.nulls(typed=path in typed):
                cell, markers = rows.columns.written(path), ", ".join(map(sql.text, nulls))
                text = trimmed(cell.sql) if path in typed else cell.sql
                marked = f"list_has_any({cell.sql}, [{markers}])" if cell.many else f"{text} IN ({markers})"
                is_partly = path in as_text and nulls != rows.columns.nulls(typed=False)
                extent = " in typed values only" if is_partly else ""
                probes[f"with a null marker ({' or '.join(nulls)}) in {path!r}, read as absent{extent}"] = marked, ()
        return probes

    def _listed(self, rows: Rows, check: Check) -> list[tuple[int | None, str]]:
        """The first bad values. Where the source has no lines, the record's first reference places them."""
        relation, line, key = rows.with_lines, "line", "NULL"
        if relation is None:
            relation, line = rows.present, "NULL"
            if rows.references and rows.references[0] not in check.about:
                key = f"{rows.columns.written(rows.references[0]).listed}[1]"
        bad = f"FROM {spread(relation, check.lists)} WHERE {check.test}"
        first = f"SELECT *, {line} AS place, {key} AS key, {check.shown} AS shown {bad} ORDER BY place, key, shown"
        query = f"SELECT place, key, shown, {check.complaint} FROM ({first} LIMIT {MOST_LISTED}) ORDER BY ALL"
        origin = f", from {' and '.join(map(repr, check.about))}," if check.about else ""
        return [
            (
                place,
                ("" if key is None else f"Where {rows.references[0]!r} is {_shown(key)}: ")
                + ("" if value is None else f"{_shown(value)}{origin} ")
                + complaint,
            )
            for place, key, value, complaint in self._ctx.engine.rows(query)
        ]


def _rows(count: int) -> str:
    return f"{count} row{'s' * (count != 1)}"


def _shown(value: str) -> str:
    return repr(value if len(value) <= 200 else f"{value[:200]}...")
