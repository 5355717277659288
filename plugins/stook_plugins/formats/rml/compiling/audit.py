"""Accounts for every value that gives no triple, and settles how each column spells its dates and numbers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from stook.plugin import BadValue, Context, plural, sql
from stook_plugins.formats.rml.compiling.columns import trimmed
from stook_plugins.formats.rml.compiling.joins import Joiner
from stook_plugins.formats.rml.compiling.memo import Memo
from stook_plugins.formats.rml.compiling.rows import Rows
from stook_plugins.formats.rml.compiling.term_sql import Check, Terms, failure_checks
from stook_plugins.formats.rml.expressions import Reference, Template, references
from stook_plugins.formats.rml.model import Join
from stook_plugins.formats.rml.sources.tree import Tree
from stook_plugins.formats.rml.terms import TermMap
from stook_plugins.formats.rml.value import spread

MOST_LISTED = 100  # bad values of one term map; one more entry counts the rest

Probe = tuple[str, tuple[str, ...]]  # a test, and the clauses that spread the lists which it reads


class Audit:
    """Its counts are of whole files, but are carried from run to run in the memo and moved by the change alone."""

    def __init__(self, memo: Memo, ctx: Context) -> None:
        self._ctx = ctx
        self._memo = memo

    def settle_spellings(self, terms: Terms) -> bool:
        """Fill in ``terms.conventions``. False if the previous file was read another way: its quads are void."""
        texts = {term: terms.text(term) for term in terms.readings}
        probes = [(f"NOT {terms.readings[term].is_plain(each.text)}", each.lists) for term, each in texts.items()]
        steady = True
        for (term, reading), count in zip(terms.readings.items(), self._counts(terms.rows, probes), strict=True):
            key = self._memo.key(terms.rows.source, term)
            if setting := terms.setting(reading):
                terms.conventions[term] = setting
                continue
            if count:
                probes = [(test, texts[term].lists) for test in reading.evidence(texts[term].text)]
                terms.conventions[term] = self._memo.after[key] = reading.decide(self._counts(terms.rows, probes))
            # Rows that go must be read as they were when they came, and so must those that stay.
            if key in self._memo.before:
                steady &= bool(count) and self._memo.before[key] == terms.conventions[term]
            elif count:
                steady &= not reading.rereads_plain(terms.conventions[term])
        return steady

    def bad_values(self, terms: Terms) -> Iterator[BadValue]:
        rows = terms.rows
        found = [check for term in rows.use.terms for check in terms.term(term).checks]
        found += [
            check for value in rows.use.join_values for check in failure_checks(rows.columns.value(value).failure)
        ]
        checks = list(dict.fromkeys(found))
        for check, count in zip(checks, self._counts(rows, [(each.test, each.lists) for each in checks]), strict=True):
            listed = self._listed(rows, check) if count else []
            for line, message in listed:
                yield BadValue(rows.document.key, message, line)
            if left := count - len(listed):
                yield BadValue(rows.document.key, f"{plural(left, 'more row')} like this: {listed[-1][1]}", count=left)

    def note_absences(self, terms: Terms, subjects: Sequence[TermMap]) -> None:
        """Count the null markers and the rows without a subject, and name the paths that lead nowhere."""
        rows, columns = terms.rows, terms.rows.columns
        probes = self._null_markers(rows)
        for subject in subjects:
            if isinstance(subject.value, Reference | Template):
                paths = references(subject.value)
                cells = [columns.value(Reference(path)) for path in paths]
                empty = " OR ".join(f"{f'{each.listed}[1]' if each.many else each.sql} IS NULL" for each in cells)
                probes[f"with nothing in {' or '.join(map(repr, paths))}, and so no subject"] = empty, ()
        for term in rows.use.terms:
            if term.is_unsafe:
                found = terms.term(term)
                what = f"with a space in the UnsafeIRI from {' and '.join(map(repr, references(term.value)))}"
                probes[f"{what}: that is no valid IRI"] = f"contains({found.sql}, ' ')", found.lists
        notes = list(rows.table.notes)
        for what, count in zip(probes, self._counts(rows, list(probes.values())), strict=True):
            notes += [f"{_rows(count)} {what}."] * bool(count)
        if isinstance(rows.table, Tree):
            notes += rows.table.notes_on_paths(self._counts(rows, [(test, ()) for test in rows.table.filled_tests]))
        for note in notes:
            self._ctx.warn(f"{rows.document.key}: {note}")

    def note_unmatched(self, join: Join, joiner: Joiner) -> None:
        rows, parent = joiner.child.rows, joiner.parent.rows
        key = self._memo.key(rows.source, join.source, join.on)
        if key in self._memo.after or not join.on:
            return
        carried = key in self._memo.before and rows.is_relative and parent.is_relative and not parent.changes
        count: int = self._memo.before[key] if carried else 0
        if relation := rows.changes if carried else rows.present:
            count += self._ctx.engine.row(joiner.unmatched(relation))[0]
        self._memo.after[key] = count
        if count:
            keys = " and ".join(map(repr, references(*(own for own, _ in join.on)))) or "key"
            what = f"{_rows(count)} whose {keys} matches no row of {parent.document.key}"
            self._ctx.warn(f"{rows.document.key}: {what}.")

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

    def _counts(self, rows: Rows, probes: Sequence[Probe]) -> list[int]:
        """How many of the file's rows pass each test."""
        before, after = self._memo.before, self._memo.after
        keys = {probe: self._memo.key(rows.source, rows.traits, probe) for probe in probes}
        carried = rows.is_relative and all(key in before for key in keys.values())
        by_lists = defaultdict(list)
        for (test, lists), key in keys.items():
            after[key] = before[key] if carried else 0
            by_lists[lists].append(test)
        for lists, tests in by_lists.items():
            if relation := rows.changes if carried else rows.present:
                sums = ", ".join(f"coalesce(sum(n) FILTER ({test}), 0)" for test in tests)
                found = self._ctx.engine.row(f"SELECT {sums} FROM {spread(relation, lists)}")
                for test, count in zip(tests, found, strict=True):
                    after[keys[test, lists]] += count
        return [after[keys[probe]] for probe in probes]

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
