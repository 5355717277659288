"""Finds the entities of some classes, and the values at the ends of their property paths."""

from collections.abc import Iterable, Sequence

from stook.project.paths import Automaton, Edge, Move, repeats
from stook.project.prefixes import PREFIXES
from stook.quads.terms import RDF_TYPE
from stook.quads.triples import Triples, among
from stook.tables.engine import Engine, text, union_all

MOST_BRANCHES = 200
"""A node with more statements of one predicate, such as a paper with a thousand authors, tells nothing of any."""

_SUBCLASS, _EQUIVALENT = f"<{PREFIXES['rdfs']}subClassOf>", f"<{PREFIXES['owl']}equivalentClass>"
STATES_CLASSES = among("predicate", [_SUBCLASS, _EQUIVALENT])


def with_subclasses(classes: Sequence[str], graphs: Iterable[Triples], engine: Engine) -> list[str]:
    return _related(classes, graphs, engine, "parent", "child")


def with_superclasses(classes: Sequence[str], graph: Triples) -> list[str]:
    return _related(classes, [graph], graph.engine, "child", "parent")


def _related(classes: Sequence[str], graphs: Iterable[Triples], engine: Engine, near: str, far: str) -> list[str]:
    stated = union_all(f"FROM {graph.where(STATES_CLASSES)}" for graph in graphs)
    found = engine.rows(
        f"""WITH RECURSIVE stated AS ({stated}),
        below AS MATERIALIZED (SELECT subject AS child, object AS parent FROM stated
            UNION ALL SELECT object, subject FROM stated WHERE predicate = {text(_EQUIVALENT)}),
        found(class) AS (SELECT unnest(?::VARCHAR[]) UNION SELECT {far} FROM below JOIN found ON {near} = class)
        FROM found WHERE class LIKE '<%' ORDER BY class""",
        [list(classes)],
    )
    return [name for [name] in found]


def types_as(classes: Iterable[str]) -> str:
    """Of a triple."""
    return f"predicate = {text(RDF_TYPE)} AND {among('object', classes)}"


def entities_of(classes: Iterable[str], graph: Triples, condition: str = "true") -> str:
    return f"(SELECT DISTINCT subject AS entity FROM {graph.where(f'{types_as(classes)} AND {condition}')})"


def values_of(entities: str, paths: Automaton, graph: Triples) -> str:
    """A relation (entity, field, term), in which ``field`` numbers the path. No path comes back to its entity."""
    starts = f"(SELECT entity, 0 AS state, entity AS node FROM {entities})"
    reached = _walk(starts, {0}, paths.moves, graph, MOST_BRANCHES)
    return f"(SELECT entity, field, node AS term FROM {reached} JOIN {_ends(paths)} USING (state) WHERE state > 0)"


def touched(classes: Sequence[str], paths: Automaton, graph: Triples, nodes: str) -> tuple[str, int]:
    """A table of the entities whose type or values may have changed, or that are or have as a value one of ``nodes``.

    Its columns ``before`` and ``now`` say when each is of one of the classes. The paths are walked backwards from each
    change, in the present graph: up to its first change, a way is as it was.
    """
    engine, change = graph.engine, graph.change
    seeds, _ = engine.table(
        f"""SELECT '' AS entity, * FROM (
            SELECT state, if(inverse, object, subject) AS node
            FROM {change} JOIN {_table(paths.moves)} USING (predicate)
            UNION SELECT 0, subject FROM {change} WHERE {types_as(classes)}
            UNION SELECT state, node FROM {nodes} AS given(node), (SELECT state FROM {_ends(paths)} UNION SELECT 0))"""
    )
    states = {state for [state] in engine.rows(f"SELECT DISTINCT state FROM {seeds}")}
    back = [(state, Edge(edge.predicate, not edge.inverse), start) for start, edge, state in paths.moves]
    starts, count = engine.table(f"SELECT node FROM {_walk(seeds, states, back, graph)} WHERE state = 0")
    typed = f"{types_as(classes)} AND " + (f"subject IN (FROM {starts})" if count else "false")
    return engine.table(
        f"""SELECT subject AS entity, sum(n - later) > 0 AS before, sum(n) > 0 AS now
        FROM (SELECT subject, n, 0 AS later FROM {graph.rows} WHERE {typed}
            UNION ALL SELECT subject, 0, n FROM {change} WHERE {typed})
        GROUP BY subject HAVING before OR now"""
    )


def _walk(frontier: str, states: set[int], moves: Sequence[Move], graph: Triples, branches: int = 0) -> str:
    """The rows (entity, state, node) that can be reached from these. It reads the graph once for each step."""
    engine, walked = graph.engine, [f"FROM {frontier}"]

    def step(start: str, edges: str) -> str:
        return f"""SELECT entity, onward AS state, next AS node FROM {start} JOIN {_table(moves)} USING (state)
            JOIN {edges} USING (node, predicate, inverse) WHERE next <> entity AND (state = 0 OR is_narrow)"""

    if repeats(moves):  # however deep it goes, the graph is read once
        edges, _ = engine.table(f"FROM {_edges(moves, None, graph, branches)}")
        return engine.table(f"WITH RECURSIVE walk AS (FROM {frontier} UNION {step('walk', edges)}) FROM walk")[0]
    while onward := [move for move in moves if move[0] in states]:
        found = step(frontier, _edges(onward, frontier, graph, branches if len(walked) > 1 else 0))
        # Ways meet again, and would multiply.
        frontier, count = engine.table(f"SELECT DISTINCT * FROM ({found})" if len(walked) > 2 else found)
        walked.append(f"FROM {frontier}")
        states = {state for _, _, state in onward if count}
    return f"({union_all(walked)})"


def _edges(moves: Sequence[Move], frontier: str | None, graph: Triples, branches: int) -> str:
    """The rows (node, predicate, inverse, next, is_narrow) that lead on from the frontier's nodes, or from any."""
    parts = []
    for inverse, near, far in ((False, "subject", "object"), (True, "object", "subject")):
        if predicates := {edge.predicate for _, edge, _ in moves if edge.inverse == inverse}:
            is_near = f"{near} IN (SELECT node FROM {frontier})" if frontier else "true"
            found = graph.where(f"{among('predicate', predicates)} AND {is_near}")
            parts.append(f"SELECT {near} AS node, predicate, {inverse} AS inverse, {far} AS next FROM {found}")
    is_narrow = f"count(*) OVER (PARTITION BY node, predicate, inverse) <= {branches}" if branches else "true"
    return f"(SELECT *, {is_narrow} AS is_narrow FROM ({union_all(parts)}))"


def _table(moves: Iterable[Move]) -> str:
    rows = ", ".join(f"({state}, {text(edge.predicate)}, {edge.inverse}, {onward})" for state, edge, onward in moves)
    return f"(FROM (VALUES {rows}) AS moves(state, predicate, inverse, onward))"


def _ends(paths: Automaton) -> str:
    return f"(FROM (VALUES {', '.join(map(str, paths.ends))}) AS ends(state, field))"
