"""Runs a mapping as SQL: over all rows, or over the changed ones and those joined to them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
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
        changes = [query for rule in mapping.rules for query in compiler.changes(rule)]
        yield QuadQuery(sql.union_all(changes or [f"FROM {terms.NO_ROWS}"]), relative=True)
    else:
        yield from map(compiler.whole, _overlapping(list(mapping.rules)))


class _Compiler:
    def __init__(self, tables: dict[str, Rows], ctx: Context) -> None:
        self._tables = tables
        self._graph = sql.text(f"<{ctx.graph}>") if ctx.graph else "NULL::VARCHAR"

    def whole(self, rules: list[Rule]) -> QuadQuery:
        """The quads of rules that overlap no others. Rows are grouped only where two can give one quad."""
        parts = []
        for rule in rules:
            parent = self._tables[rule.object.table].present if isinstance(rule.object, Join) else ""
            parts.append(self._quads(rule, self._tables[rule.table].present, parent))
        subject, rows = rules[0].subject, self._tables[rules[0].table]
        if len(rules) == 1 and is_one_to_one(subject) and rows.is_key(subject.columns[0]):
            return QuadQuery(parts[0], distinct=True)
        grouped = f"SELECT * EXCLUDE n, sum(n) AS n FROM ({sql.union_all(parts)}) GROUP BY ALL"
        return QuadQuery(grouped, distinct=len({self._tables[rule.table].document.key for rule in rules}) == 1)

    def changes(self, rule: Rule) -> Iterator[str]:
        """For a join of C and P as they are now, the change is dC x P + (C - dC) x dP."""
        child = self._tables[rule.table]
        parent = self._tables[rule.object.table] if isinstance(rule.object, Join) else None
        if child.changes:
            yield self._quads(rule, child.changes, parent.present if parent else "")
        if parent and parent.changes:
            undone = f" UNION ALL SELECT * REPLACE (-n AS n) FROM {child.changes}" if child.changes else ""
            yield self._quads(rule, f"(FROM {child.present}{undone})", parent.changes)

    def _quads(self, rule: Rule, source: str, parent_source: str) -> str:
        rows = self._tables[rule.table]
        if isinstance(rule.object, Join):
            parent, on = self._tables[rule.object.table], rule.object.on
            keys = "".join(f"{parent.cell(column)} AS k{i}, " for i, (_, column) in enumerate(on))
            targets = f"""SELECT {keys}{parent.term(rule.object.subject)} AS target, sum(n)::BIGINT AS m
                FROM {parent_source} GROUP BY ALL"""
            condition = " AND ".join(f"{rows.cell(column)} = k{i}" for i, (column, _) in enumerate(on))
            source, value, count = f"{source} JOIN ({targets}) ON {condition}", "target", "n * m"
            present = ["target IS NOT NULL"]
        else:
            value, count, present = rows.term(rule.object), "n", []
        # Testing the cells is cheaper than making each term twice, and enough where a term cannot be invalid.
        for term in (rule.subject, rule.predicate, rule.object, rule.graph):
            if isinstance(term, TermMap):
                tests = (
                    [rows.term(term)]
                    if rows.may_fail(term)
                    else [rows.cell(each, typed=bool(term.datatype)) for each in term.columns]
                )
                present += [f"{test} IS NOT NULL" for test in tests]
        return f"""SELECT {sql.text(rows.document.key)} AS document,
            {rows.term(rule.graph) if rule.graph else self._graph} AS graph, {rows.term(rule.subject)} AS subject,
            {rows.term(rule.predicate)} AS predicate, {value} AS object, {count} AS n
            FROM {source} WHERE {" AND ".join(dict.fromkeys(present)) or "true"}"""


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
