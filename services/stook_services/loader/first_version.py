"""The load stage of a first version, which removes nothing and is its own change set. It need only be counted.

Terms are counted by their fingerprints, at a third of the cost. The quads themselves do not depend on that.
"""

from stook.artifacts.store import Artifacts
from stook.proto.v1 import runs_pb2 as pb
from stook.quads import layer
from stook.quads.terms import QUAD, RDF_TYPE, is_blank
from stook.tables.engine import Engine, fingerprint, text, union_all
from stook_services.loader import census


def load(matched: pb.Matched, engine: Engine, artifacts: Artifacts, *, with_census: bool) -> pb.Loaded:
    counted, quads = _count(matched.layer, engine, artifacts)
    loaded = pb.Loaded(added=quads, census=counted if with_census else "")
    if with_census and matched.HasField("unlinked"):
        is_same = matched.unlinked == matched.layer
        loaded.unlinked_census = counted if is_same else _count(matched.unlinked, engine, artifacts)[0]
    return loaded


def _count(counted: pb.Layer, engine: Engine, artifacts: Artifacts) -> tuple[str, int]:
    """The layer's census, and its number of quads."""
    rows = layer.rows_of(counted.files, artifacts)
    with engine.scope():
        terms = ", ".join(f"{fingerprint(term)} AS {term[0]}" for term in QUAD.split(", "))
        hashes = f"SELECT {terms}, NOT {is_blank('subject')} AS is_named"
        if engine.has_rows(f"{rows} WHERE n < 1"):
            quads, _ = engine.table(f"{hashes} FROM {rows} GROUP BY ALL HAVING sum(n) > 0")
        else:
            quads, _ = engine.table(f"{hashes} FROM {rows}")

        table, _ = engine.table(
            union_all([_subjects(quads, rows, engine), _classes(quads, rows), _graphs(quads, rows, engine)])
        )
        [total] = engine.row(f"SELECT coalesce(sum(after), 0) FROM {table} WHERE kind = 'graph'")
        return census.store(table, engine, artifacts), total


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
    return f"""SELECT 'subjects' AS kind, '' AS term, (SELECT {total}) AS after
        UNION ALL SELECT 'predicate', predicate, sum(n)::BIGINT FROM {shapes} JOIN {predicates} USING (word)
        WHERE bits & bit <> 0 GROUP BY ALL"""
