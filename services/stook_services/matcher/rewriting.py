"""Applies edits to quads. Each row is edited by itself, so a change to the rows or to the edits costs only its size."""

from dataclasses import dataclass

from stook.artifacts.store import Artifacts
from stook.proto.v1 import runs_pb2 as pb
from stook.quads import layer
from stook.quads.terms import COLUMNS, RDF_TYPE
from stook.quads.triples import Triples
from stook.tables.engine import Engine, parquet, text
from stook_services.matcher import ledger
from stook_services.matcher.ledger import EDITS

_BYTES_PER_EDIT = 1500  # with room for the rows that pass through


@dataclass
class Rewritten:
    layer: pb.Layer
    edits: pb.Ledger


def rewritten(
    own: Triples, made: pb.Layer, stored: pb.Ledger, new: str, affected: str | None, artifacts: Artifacts
) -> Rewritten:
    """``made`` is the old input under the ``stored`` edits. ``new`` replaces those of the affected entities, or all."""
    engine, old = own.engine, ledger.rows_of(stored, EDITS, artifacts)
    if own.is_new:
        files = own.files
        if engine.has_rows(new):
            files = layer.write(f"FROM {_edited(own.rows, new, engine)}", engine, artifacts)
        return Rewritten(pb.Layer(files=files), ledger.replaced(stored, EDITS, None, new, engine, artifacts))
    replaced = f"(FROM {old} SEMI JOIN {affected} USING (entity))" if affected else old
    differing, count = engine.table(
        f"""SELECT entity, node, edit FROM (
            SELECT * EXCLUDE n FROM (SELECT *, 1 AS n FROM {new} UNION ALL SELECT *, -1 FROM {replaced})
            GROUP BY ALL HAVING sum(n) <> 0)"""
    )
    entities = f"(SELECT DISTINCT entity FROM {differing})"
    nodes = f"SELECT node FROM {differing} WHERE edit <> 'watch'"
    touching = f"FROM {own.rows} WHERE " + (f"subject IN ({nodes}) OR object IN ({nodes})" if count else "false")
    touching, _ = engine.table(f"FROM {layer.summed(f'({touching})')}")
    named = f"SELECT unnest([subject, object]) FROM (FROM {own.change} UNION ALL FROM {touching})"
    before, _ = engine.table(f"FROM {old} WHERE node IN ({named})")
    new = f"(FROM {new} SEMI JOIN {entities} USING (entity))"
    change = _edited(own.change, before, engine)
    if count:
        after = f"(FROM {before} ANTI JOIN {entities} USING (entity) UNION ALL FROM {new})"
        done, undone = (_edited(touching, edits, engine) for edits in (after, before))
        change = f"(FROM {change} UNION ALL FROM {done} UNION ALL SELECT {COLUMNS}, -n FROM {undone})"
        stored = ledger.replaced(stored, EDITS, entities, new, engine, artifacts)
    return Rewritten(
        pb.Layer(files=[*made.files, *layer.write(f"FROM {layer.summed(change)}", engine, artifacts)]), stored
    )


def _edited(rows: str, edits: str, engine: Engine) -> str:
    """A query. Joins that outgrow the memory spill only when they run alone, so large ones take turns."""

    def of_kind(edit: str, condition: str = "true") -> str:
        return f"(SELECT node, s, p, o FROM {edits} WHERE edit = '{edit}' AND {condition})"

    renames, drops = of_kind("rename"), of_kind("drop", "p IS NOT NULL")
    passes = [
        ("*", f"ANTI JOIN {of_kind('drop', 'p IS NULL')} ON node = subject"),
        ("*", f"ANTI JOIN {drops} ON node = subject AND p = predicate AND coalesce(o = object, true)"),
        (
            "document, graph, coalesce(s, subject) AS subject, predicate, object, n",
            f"LEFT JOIN {renames} ON node = subject",
        ),
        (
            "document, graph, subject, predicate, coalesce(s, object) AS object, n",
            f"LEFT JOIN {renames} ON node = object",
        ),
    ]
    is_large = engine.row(f"SELECT count(*) FROM {edits}")[0] * _BYTES_PER_EDIT > engine.memory
    kept = rows
    for columns, join in passes:
        kept = f"(SELECT {columns} FROM {kept} {join})"
        if is_large:
            kept = f"(FROM {parquet([engine.write_parquet(f'FROM {kept}')[0]])})"
    return f"""(FROM {kept} UNION ALL SELECT document, graph, s, p, o, n
        FROM {rows} JOIN {of_kind("add")} ON node = subject WHERE predicate = {text(RDF_TYPE)})"""
