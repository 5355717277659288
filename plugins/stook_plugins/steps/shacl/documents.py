"""Validates documents: each by itself, or a set as one."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter

import rdflib

from stook.plugin import Context, Failed, Unverified, plural, sql, terms
from stook_plugins.steps.shacl.graph import Graph, node
from stook_plugins.steps.shacl.shapes import Finding, Shapes

_MOST_SHOWN = 5
_MOST_HOPS = 20
_SUBCLASS = sql.text(rdflib.RDFS.subClassOf.n3())
_TOO_DEEP = "It is nested too deeply to be validated. Shorten the chain of nodes that the shapes follow."


def validate(shapes: Shapes, given: Unverified, ctx: Context) -> Iterator[Failed]:
    is_read = "true" if shapes.are_queries or shapes.are_closed else terms.among("predicate", shapes.mentioned)
    quads = f"(FROM {given.quads} WHERE {is_read})"
    found = _as_one(shapes, quads, given, ctx) if given.together else _each(shapes, quads, given, ctx)
    warned: list[str] = []
    for key, findings in found:
        violations = [each.text for each in findings if each.is_violation]
        warned += [f"{key}: {each.text}" for each in findings if not each.is_violation]
        if violations:
            more = f" And {len(violations) - _MOST_SHOWN:,} more." if len(violations) > _MOST_SHOWN else ""
            yield Failed(key, f"It violates the SHACL shapes: {' '.join(violations[:_MOST_SHOWN])}{more}")
    if warned:
        ctx.warn(f"The SHACL shapes gave {plural(len(warned), 'warning')}, such as in {warned[0]}")


def _each(shapes: Shapes, quads: str, given: Unverified, ctx: Context) -> Iterator[tuple[str, list[Finding]]]:
    # A document with nothing that the shapes mention may still lack what sh:targetNode asks for.
    query = f"""SELECT document, subject, predicate, object FROM (SELECT DISTINCT document FROM {given.quads})
        LEFT JOIN {quads} USING (document) ORDER BY document"""
    rows = itertools.chain.from_iterable(ctx.engine.batches(query, 50_000))
    for key, group in itertools.groupby(rows, itemgetter(0)):
        yield key, _findings(shapes, Graph((row[1:] for row in group if row[1]), shapes.prefixes))


def _as_one(shapes: Shapes, quads: str, given: Unverified, ctx: Context) -> Iterator[tuple[str, list[Finding]]]:
    """A finding goes to the document that says most of its focus node."""
    engine, among = ctx.engine, None
    if given.change and (near := _near_change(shapes, quads, given.change, engine)):
        quads, among = near[0], {node(term) for [term] in engine.rows(f"FROM {near[1]}")}
    rows = itertools.chain.from_iterable(engine.batches(f"SELECT subject, predicate, object FROM {quads}", 50_000))
    findings = _findings(shapes, Graph(rows, shapes.prefixes), among)
    if not findings:
        return
    nodes = engine.strings(_term(each.focus) for each in findings)
    holders = dict(
        engine.rows(
            f"""SELECT value, first(document ORDER BY n DESC, document) FROM (
                SELECT value, document, count(*) AS n FROM {given.quads} JOIN {nodes} ON value = subject GROUP BY ALL
                UNION ALL SELECT value, document, 0 FROM {given.quads} JOIN {nodes} ON value = object) GROUP BY value"""
        )
    )
    blamed = defaultdict(list)
    for each in findings:
        blamed[holders.get(_term(each.focus), given.together[0])].append(each)
    yield from blamed.items()


def _term(focus: rdflib.term.Node) -> str:
    return f"<{focus}>" if isinstance(focus, rdflib.URIRef) else focus.n3()


def _findings(shapes: Shapes, graph: Graph, among: set[object] | None = None) -> list[Finding]:
    try:
        return shapes.findings(graph, among)
    except RecursionError:
        return [Finding(rdflib.BNode(), _TOO_DEEP, is_violation=True)]


def _near_change(shapes: Shapes, quads: str, change: str, engine: sql.Engine) -> tuple[str, str] | None:
    """The quads that decide on the nodes whose verdict may have changed, and those nodes. None if that may be any.

    The set was valid before, and without queries a verdict rests only on what the paths reach from its node.
    """
    if shapes.are_queries or engine.has_rows(f"(FROM {change} WHERE predicate = {_SUBCLASS})"):
        return None
    forward, backward = (terms.among("predicate", each) for each in (shapes.forward, shapes.backward))
    pointing = terms.among("predicate", shapes.pointing | shapes.backward)
    hops, _ = engine.table(
        f"""SELECT subject AS here, object AS there FROM {quads} WHERE {forward}
        UNION ALL SELECT object, subject FROM {quads} WHERE {backward}"""
    )

    def reached(start: str, origin: str, end: str) -> str | None:
        nodes, count = engine.table(start)
        for _ in range(_MOST_HOPS):
            nodes, grown = engine.table(f"FROM {nodes} UNION SELECT {end} FROM {hops} WHERE {origin} IN (FROM {nodes})")
            if grown == count:
                return nodes
            count = grown
        return None

    changed = f"SELECT subject FROM {change} UNION SELECT object FROM {change} WHERE {pointing}"
    affected = reached(changed, "there", "here")
    needed = affected and reached(f"FROM {affected}", "here", "there")
    if not (affected and needed):
        return None
    is_needed = f"subject IN (FROM {needed}) OR ({pointing} AND object IN (FROM {needed})) OR predicate = {_SUBCLASS}"
    return f"(FROM {quads} WHERE {is_needed})", affected
