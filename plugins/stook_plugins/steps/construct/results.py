"""Gives constructed triples exact terms, lasting labels, and a document and graph."""

import itertools

import pyoxigraph as ox

from stook import plugin
from stook.plugin import PREFIXES, Context, sql, terms
from stook_plugins.steps.construct.outline import Outline

UNPLACED = "(construct)"
_MOST_HOPS = 4
_IS_TYPED = f"""(starts_with(object, '"') AND ends_with(object, '>') AND contains(object, '"^^<{PREFIXES["xsd"]}'))"""


def exact(made: str, read: str, outline: Outline, engine: sql.Engine) -> str:
    """Oxigraph answers "1" for "01". A value that the query copies gets the spelling back that it came with."""
    if not (outline.copies and engine.has_rows(f"(FROM {made} WHERE {_IS_TYPED})")):
        return made
    respelled, count = _respelled(f"(SELECT DISTINCT object FROM {read} WHERE {_IS_TYPED})", engine)
    if not count:
        return made

    def is_so(column: str, term: str | None) -> str:
        return f"{column} = {sql.text(term)}" if term else "true"

    is_copy = " OR ".join(f"{is_so('written', to)} AND {is_so('predicate', of)}" for to, of in set(outline.copies))
    spellings, _ = engine.table(
        f"""SELECT DISTINCT subject, written AS predicate, coalesce(stored, object) AS object, object AS spelling,
            written = predicate AS is_same
        FROM (FROM {read} WHERE {_IS_TYPED}) LEFT JOIN {respelled} USING (object)
        JOIN (SELECT DISTINCT predicate AS written, object AS held FROM {made} WHERE {_IS_TYPED})
            ON held = coalesce(stored, object)
        WHERE held IN (SELECT stored FROM {respelled}) AND ({is_copy})"""
    )
    triple = "subject, predicate, object"
    own = f"(FROM {spellings} QUALIFY is_same = max(is_same) OVER (PARTITION BY {triple}))"
    others = f"""(SELECT predicate, object, min(spelling) AS elsewhere FROM {spellings} GROUP BY ALL
        HAVING NOT bool_or(spelling = object) AND {not outline.is_by_subject})"""
    return engine.table(
        f"""SELECT DISTINCT subject, predicate, coalesce(spelling, elsewhere, object) AS object
        FROM {made} LEFT JOIN {own} USING ({triple}) LEFT JOIN {others} USING (predicate, object)"""
    )[0]


def _respelled(literals: str, engine: sql.Engine) -> tuple[str, int]:
    """A table of those that Oxigraph spells otherwise, with how."""
    numbered, _ = engine.table(
        f"SELECT '<urn:n:' || row_number() OVER () || '>' AS subject, object FROM {literals}",
    )
    stored, query = engine.new_file(), f"SELECT subject || ' <urn:p> ' || object || ' .' FROM {numbered}"
    with stored.open("wb") as file:
        for batch in engine.batches(query, 100_000):
            store = ox.Store()
            store.bulk_load("\n".join(itertools.chain.from_iterable(batch)), ox.RdfFormat.N_TRIPLES, lenient=True)
            store.dump(file, ox.RdfFormat.N_QUADS)
    return engine.table(
        f"""SELECT a.object, b.object AS stored FROM {numbered} AS a
        JOIN {plugin.constructing.triples_in(stored)} AS b USING (subject) WHERE a.object <> b.object"""
    )


def labelled(made: str, read: str, scope: str, engine: sql.Engine) -> str:
    """The query's own blank nodes are labelled by what is said of them. Those that it was given stay."""
    has_blank = f"{terms.is_blank('subject')} OR {terms.is_blank('object')}"
    nodes = "SELECT DISTINCT unnest([subject, object]) AS node FROM {} WHERE " + has_blank
    new, count = engine.table(f"FROM ({nodes.format(made)}) WHERE {terms.is_blank('node')} EXCEPT {nodes.format(read)}")
    if not count:
        return made
    import pyarrow as pa

    def shown(column: str, otherwise: str) -> str:
        return f"if({column} IN (FROM {new}), {otherwise}, '=' || {column})"

    statements = engine.batches(
        f"""SELECT '-', {shown("subject", "subject")}, predicate, {shown("object", "object")} FROM {made}
        WHERE subject IN (FROM {new}) OR object IN (FROM {new})
        ORDER BY {shown("subject", "''")}, predicate, {shown("object", "''")}, rowid""",
        50_000,
    )
    labels = plugin.blank_nodes.label(itertools.chain.from_iterable(statements), scope)
    names = engine.from_arrow(pa.table({"old": list(labels), "new": list(labels.values())}))
    return engine.table(
        f"""SELECT coalesce(s.new, subject) AS subject, predicate, coalesce(o.new, object) AS object FROM {made}
        LEFT JOIN {names} AS s ON s.old = subject LEFT JOIN {names} AS o ON o.old = object"""
    )[0]


def placed(triples: str, read: str, ctx: Context) -> str:
    """A query for the quads. Each goes where the query read of its subject or, for a new one, of a neighbour."""
    engine = ctx.engine
    triples, _ = engine.table(f"FROM {triples}")
    is_literal = """starts_with(object, '"')"""
    homes = f"""(SELECT subject AS node, 0 AS distance, document, graph FROM {read}
        UNION ALL SELECT object, 1 + {is_literal}::INT, document, graph FROM {read})"""
    edges = f"(SELECT subject AS node, object AS other FROM {triples} UNION ALL SELECT object, subject FROM {triples})"

    def nearest(candidates: str) -> tuple[str, int]:
        order = "ORDER BY distance, document, graph"
        return engine.table(f"SELECT DISTINCT ON (node) node, distance, document, graph FROM {candidates} {order}")

    found, count = nearest(f"(FROM {homes} WHERE node IN (SELECT subject FROM {triples}))")
    for _ in range(_MOST_HOPS):
        lost = f"(FROM {edges} SEMI JOIN {triples} AS t ON node = t.subject ANTI JOIN {found} USING (node))"
        if not engine.has_rows(lost):
            break
        beside = f"""SELECT l.node, distance + 3, document, graph
            FROM {lost} AS l JOIN (FROM {homes} UNION ALL FROM {found}) AS h ON h.node = l.other"""
        found, grown = nearest(f"(FROM {found} UNION ALL {beside})")
        if grown == count:
            break
        count = grown
    return f"""SELECT coalesce(document, '{UNPLACED}'), coalesce(graph, {sql.text(f"<{ctx.graph}>")}),
        subject, predicate, object FROM {triples} LEFT JOIN {found} ON node = subject"""
