"""Runs a mapping as SQL: over all rows, or over the changed ones and those joined to them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from stook.plugin import Context, Document, Failed, InputError, Outcome, QuadQuery, sql, terms
from stook_plugins.formats.rml.compiling.audit import Audit
from stook_plugins.formats.rml.compiling.calls import Functions
from stook_plugins.formats.rml.compiling.columns import Columns
from stook_plugins.formats.rml.compiling.joins import Joiner
from stook_plugins.formats.rml.compiling.memo import Memo
from stook_plugins.formats.rml.compiling.overlap import is_one_to_one, overlapping
from stook_plugins.formats.rml.compiling.rows import Rows
from stook_plugins.formats.rml.compiling.spellings import settle_spellings
from stook_plugins.formats.rml.compiling.tally import Tally
from stook_plugins.formats.rml.compiling.term_sql import Terms
from stook_plugins.formats.rml.expressions import Call, MappingError, Reference, references, walk, without_sides
from stook_plugins.formats.rml.model import Join, Mapping, Rule, Source
from stook_plugins.formats.rml.options import RmlOptions
from stook_plugins.formats.rml.sources.finding import find
from stook_plugins.formats.rml.sources.inspecting import check_fit
from stook_plugins.formats.rml.value import Value, spread


def try_out(mapping: Mapping, ctx: Context) -> None:
    """Raise what is wrong with the mapping's use of functions, without any data."""
    import duckdb

    tests = [test for rule in mapping.rules if isinstance(rule.object, Join) for test in rule.object.tests]
    values = [*(value for use in mapping.sources.values() for value in use.expressions), *map(without_sides, tests)]
    if any(isinstance(each, Call) for value in values for each in walk(value)):
        columns = Columns(lambda _: Value("c0"), "c0", Functions(ctx))
        for value in values:
            columns.value(value)
        try:
            ctx.engine.rows(f"FROM {columns.added_to('(SELECT NULL::VARCHAR AS c0 FROM range(2))')}")
        except duckdb.Error as error:
            cause = str(error).partition("\n")[0].partition(": ")[2]
            raise MappingError(f"A function cannot use its parameters: {cause}.") from None


def execute(mapping: Mapping, documents: Sequence[Document], options: RmlOptions, ctx: Context) -> Iterator[Outcome]:
    try_out(mapping, ctx)
    memo = Memo(ctx)
    sources: dict[Source, Terms] = {}
    for source, use in mapping.sources.items():
        try:
            rows = Rows(find(source, mapping, documents), source, use, options, memo, ctx)
            sources[source] = Terms(rows, options, ctx)
        except InputError as error:
            yield Failed.of(error.file, error)
    if len(sources) < len(mapping.sources):
        return
    compiler = _Compiler(mapping, sources, ctx)
    try:
        check_fit([(each.rows.document, each.rows.table) for each in sources.values()])
        for joiner in compiler.joiners.values():
            joiner.check_size()
    except InputError as error:
        yield Failed.of(error.file, error)
        return

    tally = Tally(memo, ctx)
    audit = Audit(tally, ctx)
    relative = True
    for each in sources.values():
        relative &= settle_spellings(each, tally, memo) and each.rows.is_relative
        yield from audit.bad_values(each)
    for source, each in sources.items():
        audit.note_absences(each, [rule for rule in mapping.rules if rule.source == source])
    for (_, join), joiner in compiler.joiners.items():
        audit.note_unmatched(join, joiner)

    if relative:
        yield QuadQuery(sql.union_all([*compiler.changes()] or [f"FROM {terms.NO_ROWS}"]), relative=True)
    else:
        yield from compiler.whole()


class _Compiler:
    def __init__(self, mapping: Mapping, sources: dict[Source, Terms], ctx: Context) -> None:
        self._rules = list(mapping.rules)
        self._sources = sources
        self._graph = sql.text(f"<{ctx.graph}>") if ctx.graph else "NULL::VARCHAR"
        self.joiners = {
            (rule.source, join): Joiner(join, sources[rule.source], sources[join.source], ctx)
            for rule in self._rules
            if isinstance(join := rule.object, Join)
        }

    def whole(self) -> Iterator[QuadQuery]:
        """Rows are grouped only where two can give one quad."""
        single: list[Rule] = []  # each quad comes from one row
        repeated: list[Rule] = []  # or from several of one file
        shared: list[Rule] = []  # or from several files
        for group in overlapping(self._rules):
            if len(group) == 1 and self._is_single(group[0]):
                single += group
            else:
                files = {self._sources[rule.source].rows.document.key for rule in group}
                (repeated if len(files) == 1 else shared).extend(group)
        for rules in filter(None, (single, repeated, shared)):
            quads = sql.union_all(self._all_rows(bundle) for bundle in self._bundles(rules))
            if rules is repeated:
                quads = f"SELECT * EXCLUDE n, sum(n) AS n FROM ({quads}) GROUP BY ALL"
            yield QuadQuery(quads, distinct=rules is not shared)
        if not self._rules:
            yield QuadQuery(f"FROM {terms.NO_ROWS}")

    def changes(self) -> Iterator[str]:
        """For a join of C and P as they are now, the change is dC x P + (C - dC) x dP."""
        for bundle in self._bundles(self._rules):
            child, joiner = self._sources[bundle[0].source].rows, self._joiner(bundle[0])
            parent = joiner.parent.rows if joiner else None
            if child.changes:
                yield self._quads(bundle, child.changes, parent.present if parent else "")
            if parent and parent.changes:
                undone = f" UNION ALL BY NAME SELECT * REPLACE (-n AS n) FROM {child.changes}" if child.changes else ""
                yield self._quads(bundle, f"(FROM {child.present}{undone})", parent.changes)

    def _is_single(self, rule: Rule) -> bool:
        rows, joiner = self._sources[rule.source].rows, self._joiner(rule)
        if not is_one_to_one(rule.subject) or self._lists(rule) or (joiner and not joiner.is_plain):
            return False
        return rows.is_key(rows.columns.value(Reference(references(rule.subject.value)[0])).sql)

    def _all_rows(self, bundle: list[Rule]) -> str:
        joiner = self._joiner(bundle[0])
        return self._quads(
            bundle, self._sources[bundle[0].source].rows.present, joiner.parent.rows.present if joiner else ""
        )

    def _joiner(self, rule: Rule) -> Joiner | None:
        return self.joiners[rule.source, rule.object] if isinstance(rule.object, Join) else None

    def _lists(self, rule: Rule) -> tuple[str, ...]:
        roles = zip("spog", (rule.subject, rule.predicate, rule.object, rule.graph), strict=True)
        maps = [(term, role) for role, term in roles if term and not isinstance(term, Join)]
        return tuple(clause for term, role in maps for clause in self._sources[rule.source].term(term, role).lists)

    def _bundles(self, rules: Iterable[Rule]) -> Iterable[list[Rule]]:
        """Rules that one pass over a table can serve. A pass for each would make a wide table slow to plan."""
        bundles = defaultdict(list)
        for rule in rules:
            join = isinstance(rule.object, Join) and rule.object
            bundles[rule.source, rule.subject, rule.graph, join, self._lists(rule)].append(rule)
        return bundles.values()

    def _quads(self, bundle: list[Rule], rows: str, parent_rows: str) -> str:
        rule, joiner = bundle[0], self._joiner(bundle[0])
        source = self._sources[rule.source]
        rows = spread(joiner.joined(rows, parent_rows) if joiner else rows, self._lists(rule))
        predicates = ", ".join(source.term(each.predicate, "p").sql for each in bundle)
        objects = ", ".join(
            "target" if isinstance(each.object, Join) else source.term(each.object, "o").sql for each in bundle
        )
        return f"""FROM (SELECT {sql.text(source.rows.document.key)} AS document,
                {source.term(rule.graph, "g").sql if rule.graph else self._graph} AS graph,
                {source.term(rule.subject, "s").sql} AS subject, unnest([{predicates}]) AS predicate,
                unnest([{objects}]) AS object, {"n * m" if joiner else "n"} AS n FROM {rows})
            WHERE subject IS NOT NULL AND predicate IS NOT NULL AND object IS NOT NULL
                {"AND graph IS NOT NULL" if rule.graph else ""}"""
