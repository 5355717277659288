"""Counts a source's subjects, in all and by predicate and class, and its quads by graph.

A census is kept with each version and brought forward by the change alone. Its rows are (kind, term, n).
A stream keeps none, and is counted when the guard asks.
"""

from stook.artifacts.store import Artifacts
from stook.proto.v1.runs_pb2 import Layer
from stook.quads import layer
from stook.quads.terms import QUAD, RDF_TYPE, is_blank
from stook.tables.engine import Engine, fingerprint, parquet, text, union_all


def recount(census: str, old: Layer, compared: str, engine: Engine, artifacts: Artifacts) -> str:
    """A table of (kind, term): the count ``before``, the count ``n`` now, and how many were ``lost`` unexcused."""
    counted = parquet([artifacts.path(census)]) if census else count(old, engine, artifacts)
    return _recount(counted, compared, engine)


def recount_graphs(old: Layer, compared: str, engine: Engine, artifacts: Artifacts) -> dict[str, str]:
    """As ``recount``, for each graph that loses a quad unexcused. What a graph says of itself is left out."""
    recounts = {}
    for [graph] in engine.rows(f"SELECT DISTINCT graph FROM {compared} WHERE NOT (after OR excused) ORDER BY ALL"):
        within = f"graph = {text(graph)} AND subject <> graph"
        recounts[graph] = _recount(count(old, engine, artifacts, within), f"(FROM {compared} WHERE {within})", engine)
    return recounts


def _recount(counted: str, compared: str, engine: Engine) -> str:
    named = f"(FROM {compared} WHERE NOT {is_blank('subject')})"

    def subjects(kind: str, term: str, condition: str = "true") -> str:
        def having(test: str) -> str:
            return f"count(DISTINCT subject) FILTER ({test})"

        change = f"{having('after')} - {having('before')}"
        lost = f"count(DISTINCT subject) - {having('after OR excused')}"
        return f"SELECT '{kind}', {term}, 0, {change}, {lost} FROM {named} WHERE {condition} GROUP BY ALL"

    table, _ = engine.table(
        f"""SELECT kind, term, sum(n)::BIGINT AS before, sum(n + change)::BIGINT AS n, sum(lost)::BIGINT AS lost
        FROM (SELECT kind, term, n, 0 AS change, 0 AS lost FROM {counted}
            UNION ALL {subjects("subjects", "''")}
            UNION ALL {subjects("predicate", "predicate")}
            UNION ALL {subjects("class", "object", f"predicate = {text(RDF_TYPE)} AND NOT {is_blank('object')}")}
            UNION ALL SELECT 'graph', graph, 0, sum(after::INT - before::INT), 0 FROM {compared} GROUP BY graph)
        GROUP BY kind, term"""
    )
    return table


def store(recounted: str, engine: Engine, artifacts: Artifacts) -> str:
    path, _ = engine.write_parquet(f"SELECT kind, term, n FROM {recounted} WHERE n > 0 ORDER BY ALL")
    return artifacts.put(path)


def count(counted: Layer, engine: Engine, artifacts: Artifacts, within: str = "true") -> str:
    """A table with the census of a layer. Terms are counted by their fingerprints, at a third of the cost."""
    rows = f"(FROM {layer.rows_of(counted.files, artifacts)} WHERE {within})"
    with engine.scope() as kept:
        terms = ", ".join(f"{fingerprint(term)} AS {term[0]}" for term in QUAD.split(", "))
        hashes = f"SELECT {terms}, NOT {is_blank('subject')} AS is_named"
        if engine.has_rows(f"{rows} WHERE n < 1"):
            quads, _ = engine.table(f"{hashes} FROM {rows} GROUP BY ALL HAVING sum(n) > 0")
        else:
            quads, _ = engine.table(f"{hashes} FROM {rows}")
        table, _ = engine.table(
            union_all([_subjects(quads, rows, engine), _classes(quads, rows), _graphs(quads, rows, engine)])
        )
        kept.append(table)
        return table


def _classes(quads: str, rows: str) -> str:
    return f"""SELECT 'class', object, n FROM (SELECT o, count(DISTINCT s) AS n FROM {quads}
            WHERE is_named AND p = {fingerprint(text(RDF_TYPE))} GROUP BY o)
        JOIN (SELECT DISTINCT object FROM {rows} WHERE predicate = {text(RDF_TYPE)} AND NOT {is_blank("object")})
        ON o = {fingerprint("object")}"""


def _graphs(quads: str, rows: str, engine: Engine) -> str:
    graphs, count = engine.table(f"SELECT DISTINCT graph FROM {rows}")
    if count == 1:  # as is usual, and it takes a quarter less without groups
        return f"SELECT 'graph', graph, (SELECT count(DISTINCT hash(s, p, o)) FROM {quads}) FROM {graphs}"
    return f"""SELECT 'graph', graph, n FROM (SELECT g, count(DISTINCT hash(s, p, o)) AS n FROM {quads} GROUP BY g)
        JOIN {graphs} ON g = {fingerprint("graph")}"""


def _subjects(quads: str, rows: str, engine: Engine) -> str:
    """The subjects, in all and by predicate.

    A subject's predicates are the bits of a few words, and subjects fall into few such shapes. So no table needs a row
    for each pair of subject and predicate.
    """
    predicates, count = engine.table(
        f"""SELECT predicate, {fingerprint("predicate")} AS p,
            place // 64 AS word, 1::UBIGINT << (place % 64)::UBIGINT AS bit
        FROM (SELECT predicate, row_number() OVER () - 1 AS place FROM (SELECT DISTINCT predicate FROM {rows}))"""
    )
    shapes, _ = engine.table(
        f"""SELECT word, bits, count(*) AS n FROM (SELECT s, word, bit_or(bit) AS bits
            FROM {quads} JOIN {predicates} USING (p) WHERE is_named GROUP BY ALL) GROUP BY ALL"""
    )
    total = f"sum(n)::BIGINT FROM {shapes}" if count <= 64 else f"count(DISTINCT s) FROM {quads} WHERE is_named"
    return f"""SELECT 'subjects' AS kind, '' AS term, (SELECT {total}) AS n
        UNION ALL SELECT 'predicate', predicate, sum(n)::BIGINT FROM {shapes} JOIN {predicates} USING (word)
        WHERE bits & bit <> 0 GROUP BY ALL"""
