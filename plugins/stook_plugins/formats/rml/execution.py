"""Runs a mapping as SQL: over all rows, or over the changed ones and those joined to them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from stook.plugin import Context, Document, Failed, InputError, Outcome, QuadQuery, sql, terms
from stook_plugins.formats.rml import RmlOptions
from stook_plugins.formats.rml.audit import Audit
from stook_plugins.formats.rml.inputs import find
from stook_plugins.formats.rml.model import Join, Mapping, Rule, TermMap
from stook_plugins.formats.rml.rows import Rows, is_always_valid, is_one_to_one


def execute(mapping: Mapping, documents: Sequence[Document], options: RmlOptions, ctx: Context) -> Iterator[Outcome]:
    tables: dict[str, Rows] = {}
    for name, use in mapping.tables.items():
        try:
            rows = Rows(find(name, mapping, documents), use, options, mapping.base or ctx.base, ctx)
            rows.read()
            tables[name] = rows
        except InputError as error:
            yield Failed.of(error.file, error)
    if len(tables) < len(mapping.tables):
        return

    audit = Audit(ctx)
    relative = True
    for rows in tables.values():
        relative &= audit.settle_spellings(rows) and rows.document.previous is not None
        yield from audit.bad_values(rows)
    audit.note_absences(mapping, tables)

    compiler = _Compiler(tables, ctx)
    if relative:
        changes = [query for bundle in _bundles(mapping.rules) for query in compiler.changes(bundle)]
        yield QuadQuery(sql.union_all(changes or [f"FROM {terms.NO_ROWS}"]), relative=True)
    else:
        yield from compiler.whole(_overlapping(list(mapping.rules)))


class _Compiler:
    def __init__(self, tables: dict[str, Rows], ctx: Context) -> None:
        self._tables = tables
        self._graph = sql.text(f"<{ctx.graph}>") if ctx.graph else "NULL::VARCHAR"

    def whole(self, groups: list[list[Rule]]) -> Iterator[QuadQuery]:
        """Rows are grouped only where two can give one quad."""
        single: list[Rule] = []  # each quad comes from one row
        repeated: list[Rule] = []  # or from several of one file
        shared: list[Rule] = []  # or from several files
        for group in groups:
            subject, rows = group[0].subject, self._tables[group[0].table]
            if len(group) == 1 and is_one_to_one(subject) and rows.is_key(subject.columns[0]):
                single += group
            else:
                (repeated if len({rule.table for rule in group}) == 1 else shared).extend(group)
        for rules in filter(None, (single, repeated, shared)):
            quads = sql.union_all(self._all_rows(bundle) for bundle in _bundles(rules))
            if rules is repeated:
                quads = f"SELECT * EXCLUDE n, sum(n) AS n FROM ({quads}) GROUP BY ALL"
            yield QuadQuery(quads, distinct=rules is not shared)

    def changes(self, bundle: list[Rule]) -> Iterator[str]:
        """For a join of C and P as they are now, the change is dC x P + (C - dC) x dP."""
        child, parent = self._tables[bundle[0].table], self._parent(bundle)
        if child.changes:
            yield self._quads(bundle, child.changes, parent.present if parent else "")
        if parent and parent.changes:
            undone = f" UNION ALL SELECT * REPLACE (-n AS n) FROM {child.changes}" if child.changes else ""
            yield self._quads(bundle, f"(FROM {child.present}{undone})", parent.changes)

    def _all_rows(self, bundle: list[Rule]) -> str:
        parent = self._parent(bundle)
        return self._quads(bundle, self._tables[bundle[0].table].present, parent.present if parent else "")

    def _parent(self, bundle: list[Rule]) -> Rows | None:
        return self._tables[join.table] if isinstance(join := bundle[0].object, Join) else None

    def _quads(self, bundle: list[Rule], source: str, parent_source: str) -> str:
        rule, count = bundle[0], "n"
        rows = self._tables[rule.table]
        if isinstance(join := rule.object, Join):
            parent = self._tables[join.table]
            keys = "".join(f"{parent.cell(column)} AS k{i}, " for i, (_, column) in enumerate(join.on))
            targets = f"""SELECT {keys}{parent.term(join.subject)} AS target, sum(n)::BIGINT AS m
                FROM {parent_source} GROUP BY ALL"""
            condition = " AND ".join(f"{rows.cell(column)} = k{i}" for i, (column, _) in enumerate(join.on))
            source, count = f"{source} JOIN ({targets}) ON {condition}", "n * m"
        predicates = ", ".join(rows.term(each.predicate) for each in bundle)
        objects = ", ".join("target" if isinstance(each.object, Join) else rows.term(each.object) for each in bundle)
        return f"""FROM (SELECT {sql.text(rows.document.key)} AS document,
                {rows.term(rule.graph) if rule.graph else self._graph} AS graph, {rows.term(rule.subject)} AS subject,
                unnest([{predicates}]) AS predicate, unnest([{objects}]) AS object, {count} AS n FROM {source})
            WHERE subject IS NOT NULL AND predicate IS NOT NULL AND object IS NOT NULL
                {"AND graph IS NOT NULL" if rule.graph else ""}"""


def _bundles(rules: Iterable[Rule]) -> Iterable[list[Rule]]:
    """Rules that one pass over a table can serve. A pass for each would make a wide table slow to plan."""
    bundles = defaultdict(list)
    for rule in rules:
        bundles[rule.table, rule.subject, rule.graph, isinstance(rule.object, Join) and rule.object].append(rule)
    return bundles.values()


def _overlapping(rules: list[Rule]) -> list[list[Rule]]:
    """Groups of rules such that no quad can come from two groups."""
    by_predicate = defaultdict(list)
    fixed = all(not rule.predicate.columns and is_always_valid(rule.predicate) for rule in rules)
    for rule in rules:
        by_predicate[rule.predicate.parts if fixed else None].append(rule)
    groups = {rule: [rule] for rule in rules}
    for alike in by_predicate.values():
        for first, second in combinations(alike, 2):
            if groups[first] is not groups[second] and _may_meet(first, second):
                merged = groups[first] + groups[second]
                groups.update(dict.fromkeys(merged, merged))
    return list({id(group): group for group in groups.values()}.values())


def _may_meet(first: Rule, second: Rule) -> bool:
    objects = (rule.object.subject if isinstance(rule.object, Join) else rule.object for rule in (first, second))
    return (
        _may_equal(first.subject, second.subject)
        and _may_equal(first.predicate, second.predicate)
        and _may_equal(*objects)
    )


def _may_equal(a: TermMap, b: TermMap) -> bool:
    if (a.type, a.datatype, a.language) != (b.type, b.datatype, b.language):
        return False
    if a.datatype or (a.type == "iri" and not (is_always_valid(a) and is_always_valid(b))):
        return True  # another spelling, or the base, may be put in
    return a.start.startswith(b.start) or b.start.startswith(a.start)
