"""Counts a source's subjects, in all and by predicate and class, and its quads by graph.

A census is kept with each version and brought forward by the change alone. Its rows are (kind, term, n).
A stream keeps none, and is counted when the guard asks.
"""

from stook.artifacts.store import Artifacts
from stook.proto.v1.runs_pb2 import Layer
from stook.quads import layer
from stook.quads.terms import QUAD, RDF_TYPE, is_blank
from stook.tables.engine import Engine, parquet, text

_EMPTY = "(SELECT '' AS kind, '' AS term, 0::BIGINT AS n WHERE false)"


def rows_of(census: str, artifacts: Artifacts) -> str:
    return parquet([artifacts.path(census)]) if census else _EMPTY


def recount(census: str, old: Layer, compared: str, engine: Engine, artifacts: Artifacts) -> str:
    """A table of (kind, term): the count ``before``, the count ``after``, and how many were ``lost`` unexcused."""
    counted = rows_of(census, artifacts) if census or not old.files else _count(old, "true", engine, artifacts)
    return _recount(counted, compared, engine)


def recount_graphs(old: Layer, compared: str, engine: Engine, artifacts: Artifacts) -> dict[str, str]:
    """As ``recount``, for each graph that loses a quad unexcused. What a graph says of itself is left out."""
    recounts = {}
    for [graph] in engine.rows(f"SELECT DISTINCT graph FROM {compared} WHERE NOT (after OR excused) ORDER BY ALL"):
        within = f"graph = {text(graph)} AND subject <> graph"
        recounts[graph] = _recount(_count(old, within, engine, artifacts), f"(FROM {compared} WHERE {within})", engine)
    return recounts


def _count(counted: Layer, within: str, engine: Engine, artifacts: Artifacts) -> str:
    quads = layer.summed(f"(FROM {layer.rows_of(counted.files, artifacts)} WHERE {within})", QUAD)
    first, _ = engine.table(f"SELECT {QUAD}, false AS before, true AS after FROM {quads}")
    return f"(SELECT kind, term, after AS n FROM {_recount(_EMPTY, first, engine)})"


def _recount(counted: str, compared: str, engine: Engine) -> str:
    named = f"(FROM {compared} WHERE NOT {is_blank('subject')})"

    def subjects(kind: str, term: str, condition: str = "true") -> str:
        def having(test: str) -> str:
            return f"count(DISTINCT subject) FILTER ({test})"

        change, lost = having("after"), "0"
        if counted != _EMPTY:  # a first version loses nothing, and is too large to count four times
            change += f" - {having('before')}"
            lost = f"count(DISTINCT subject) - {having('after OR excused')}"
        return f"SELECT '{kind}', {term}, 0, {change}, {lost} FROM {named} WHERE {condition} GROUP BY ALL"

    table, _ = engine.table(
        f"""SELECT kind, term, sum(n)::BIGINT AS before, sum(n + change)::BIGINT AS after, sum(lost)::BIGINT AS lost
        FROM (SELECT kind, term, n, 0 AS change, 0 AS lost FROM {counted}
            UNION ALL {subjects("subjects", "''")}
            UNION ALL {subjects("predicate", "predicate")}
            UNION ALL {subjects("class", "object", f"predicate = {text(RDF_TYPE)} AND NOT {is_blank('object')}")}
            UNION ALL SELECT 'graph', graph, 0, sum(after::INT - before::INT), 0 FROM {compared} GROUP BY graph)
        GROUP BY kind, term"""
    )
    return table


def store(recounted: str, engine: Engine, artifacts: Artifacts) -> str:
    path, _ = engine.write_parquet(f"SELECT kind, term, after AS n FROM {recounted} WHERE after > 0 ORDER BY ALL")
    return artifacts.put(path)
