"""Applies edits to quads. Each row is edited by itself, so a change to the rows or to the edits costs only its size."""

from dataclasses import dataclass

from stook.artifacts.store import Artifacts
from stook.proto.v1 import runs_pb2 as pb
from stook.quads import layer
from stook.quads.terms import COLUMNS, RDF_TYPE
from stook.quads.triples import Triples
from stook.tables.engine import text
from stook_services.matcher import ledger
from stook_services.matcher.ledger import EDITS


@dataclass
class Rewritten:
    layer: pb.Layer
    edits: pb.Ledger
    relinked: list[pb.LayerFile]  # those of the layer's new files that follow from other edits, not from other input


def rewritten(
    own: Triples, made: pb.Layer, stored: pb.Ledger, new: str, affected: str | None, artifacts: Artifacts
) -> Rewritten:
    """``made`` is the old input under the ``stored`` edits. ``new`` replaces those of the affected entities, or all."""
    engine, old = own.engine, ledger.rows_of(stored, EDITS, artifacts)
    if own.is_new:
        files = layer.write(f"FROM {_edited(own.rows, new)}", engine, artifacts) if engine.has_rows(new) else own.files
        return Rewritten(pb.Layer(files=files), ledger.replaced(stored, EDITS, None, new, engine, artifacts), [])
    replaced = f"(FROM {old} SEMI JOIN {affected} USING (entity))" if affected else old
    differing, count = engine.table(
        f"""SELECT entity, node, edit FROM (
            SELECT * EXCLUDE n FROM (SELECT *, 1 AS n FROM {new} UNION ALL SELECT *, -1 FROM {replaced})
            GROUP BY ALL HAVING sum(n) <> 0)"""
    )
    entities, nodes = (
        f"(SELECT DISTINCT entity FROM {differing})",
        f"SELECT node FROM {differing} WHERE edit <> 'watch'",
    )
    touching = f"FROM {own.rows} WHERE " + (f"subject IN ({nodes}) OR object IN ({nodes})" if count else "false")
    touching, _ = engine.table(f"FROM {layer.summed(f'({touching})')}")
    named = f"SELECT unnest([subject, object]) FROM (FROM {own.change} UNION ALL FROM {touching})"
    before, _ = engine.table(f"FROM {old} WHERE node IN ({named})")
    new = f"(FROM {new} SEMI JOIN {entities} USING (entity))"
    files, relinked = layer.write(f"FROM {_edited(own.change, before)}", engine, artifacts), []
    if count:
        after = f"(FROM {before} ANTI JOIN {entities} USING (entity) UNION ALL FROM {new})"
        both = f"(FROM {_edited(touching, after)} UNION ALL SELECT {COLUMNS}, -n FROM {_edited(touching, before)})"
        relinked = layer.write(f"FROM {layer.summed(both)}", engine, artifacts)
        stored = ledger.replaced(stored, EDITS, entities, new, engine, artifacts)
    return Rewritten(pb.Layer(files=[*made.files, *files, *relinked]), stored, relinked)


def _edited(rows: str, edits: str) -> str:
    def of_kind(edit: str, condition: str = "true") -> str:
        return f"(SELECT node, s, p, o FROM {edits} WHERE edit = '{edit}' AND {condition})"

    return f"""(SELECT document, graph, coalesce(x.s, subject) AS subject, predicate, coalesce(y.s, object) AS object, n
        FROM {rows} ANTI JOIN {of_kind("drop", "p IS NULL")} AS a ON a.node = subject
        ANTI JOIN {of_kind("drop", "p IS NOT NULL")} AS b
            ON b.node = subject AND b.p = predicate AND coalesce(b.o, object) = object
        LEFT JOIN {of_kind("rename")} AS x ON x.node = subject LEFT JOIN {of_kind("rename")} AS y ON y.node = object
        UNION ALL SELECT document, graph, s, p, o, n
        FROM {rows} JOIN {of_kind("add")} ON node = subject WHERE predicate = {text(RDF_TYPE)})"""
