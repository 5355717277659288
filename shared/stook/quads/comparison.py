"""Compares two layers, at a cost that follows their difference."""

from collections.abc import Sequence

from stook.artifacts.store import Artifacts
from stook.proto.v1.runs_pb2 import Layer, LayerFile
from stook.quads.layer import layer_files, rows_of
from stook.quads.terms import QUAD, may_be_rewritten
from stook.tables.engine import Engine


def compare(
    old: Layer,
    new: Layer,
    engine: Engine,
    artifacts: Artifacts,
    excused: Sequence[str] = (),
    relinked: Sequence[LayerFile] = (),
) -> str:
    """A relation of every quad, old or new, of each subject that may differ.

    ``before`` and ``after`` say where a quad stands, and ``excused`` that an excused document asserted it before,
    or that a ``relinked`` file has its subject.
    """
    if not old.files and _is_distinct(new, engine, artifacts):
        return f"(SELECT {QUAD}, false AS before, true AS after, false AS excused FROM {rows_of(new.files, artifacts)})"
    gone, come, shared = layer_files(old.files, new.files)
    differing = f"""SELECT document, {QUAD}, n AS old, 0 AS new FROM {rows_of(gone, artifacts)}
        UNION ALL SELECT document, {QUAD}, 0, n FROM {rows_of(come, artifacts)}"""
    if shared:
        differing += f""" UNION ALL SELECT document, {QUAD}, n, n FROM {rows_of(shared, artifacts)}
            WHERE subject IN (SELECT subject FROM {rows_of(gone + come, artifacts)})"""
    is_excused = (
        f"sum(CASE WHEN document IN (FROM {engine.strings(excused)}) THEN old ELSE 0 END) > 0" if excused else "false"
    )
    if relinked:
        is_excused += f" OR subject IN (SELECT subject FROM {rows_of(relinked, artifacts)})"
    table, _ = engine.table(
        f"""SELECT {QUAD}, sum(old) > 0 AS before, sum(new) > 0 AS after, {is_excused} AS excused
        FROM ({differing}) GROUP BY {QUAD} HAVING before OR after"""
    )
    return table


def _is_distinct(layer: Layer, engine: Engine, artifacts: Artifacts) -> bool:
    """Whether each row is a quad of its own. Distinct hashes prove that, at a tenth of the cost of grouping."""
    rows = rows_of(layer.files, artifacts)
    return bool(engine.row(f"SELECT count(DISTINCT hash({QUAD})) = count(*) AND min(n) > 0 FROM {rows}")[0])


def counts(compared: str, engine: Engine) -> tuple[int, int]:
    """The numbers of quads added and removed."""
    added, removed = engine.row(f"SELECT count(*) FILTER (NOT before), count(*) FILTER (NOT after) FROM {compared}")
    return added, removed


def change_set(compared: str) -> str:
    """The query for a change set: n is 1 for an added quad and -1 for a removed one.

    It is 0 for a quad that stays, but that a store may lose together with a removed one.
    """
    typed = may_be_rewritten("object")
    return f"""SELECT {QUAD}, (after::TINYINT - before::TINYINT) AS n FROM {compared} WHERE before <> after
        UNION ALL SELECT {QUAD}, 0::TINYINT FROM (FROM {compared} WHERE before AND after AND {typed})
        SEMI JOIN (FROM {compared} WHERE NOT after AND {typed}) USING (graph, subject, predicate)"""
