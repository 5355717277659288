"""Runs a step on what has changed, and keeps its output for the rest."""

from stook.artifacts.store import Artifacts
from stook.plugin.base import Step
from stook.plugin.blame import origin_of
from stook.plugin.context import Context
from stook.plugin.written import applied, checked
from stook.proto.v1.runs_pb2 import Layer, Matched, Phase
from stook.quads import layer
from stook.quads.terms import COLUMNS, RDF_TYPE, is_iri
from stook.quads.triples import Triples
from stook_services.matcher import ledger
from stook_services.matcher.rewriting import rewritten

_FEW_FOLDED = 10


def stepped(step: Step, given: Triples, old: Layer, ctx: Context, artifacts: Artifacts) -> Layer:
    """``old`` is what the step made of the old input."""
    if given.is_same and not given.is_new:
        return old
    engine, (scope, within) = ctx.engine, step.extent(ctx)
    chosen, parts = f"({within})", []
    if given.is_new:
        old = Layer(files=[] if within == "true" else given.files)  # what passes through is shared, not copied
    else:
        concerned = f"(FROM {given.change} WHERE {within})"
        parts.append(f"FROM {given.change} WHERE NOT ({within})")
        if not engine.has_rows(concerned):
            chosen = ""
        elif scope != "source":
            chosen += f" AND {scope} IN (SELECT {scope} FROM {concerned})"
    if chosen:
        quads, _ = engine.table(f"SELECT {COLUMNS} FROM {layer.summed(f'(FROM {given.rows} WHERE {chosen})')}")
        made = applied(step, quads, ctx)
        parts.append(f"SELECT {COLUMNS}, 1 AS n FROM ({made})")
        parts.append(f"SELECT {COLUMNS}, -n FROM {layer.rows_of(old.files, artifacts)} WHERE {chosen}")
    change = layer.summed(f"({' UNION ALL '.join(parts)})")
    return Layer(files=[*old.files, *layer.write(f"FROM {change}", engine, artifacts)])


def folded(step: Step, given: Triples, last: Phase, ctx: Context, artifacts: Artifacts, result: Matched) -> Phase:
    """For a step that renames: its layer and edits. ``result`` is told which subjects the guard should not miss.

    Those are the newly folded ones, unless new data has one node swallow many, as a placeholder value would.
    """
    if given.is_same and not given.is_new:
        return Phase(layer=last.layer, edits=last.edits)
    engine = ctx.engine
    edits, _ = engine.table(
        f"""SELECT old AS entity, old AS node, 'rename' AS edit, new AS s, NULL::TEXT AS p, NULL::TEXT AS o
        FROM ({step.renames(f"(SELECT {COLUMNS} FROM {layer.summed(given.rows)})", ctx)})"""
    )
    _check_nodes(step, "s", edits, ctx)
    made = rewritten(given, last.layer, last.edits, edits, None, artifacts)
    newly, _ = engine.table(
        f"""SELECT node AS subject, count(*) OVER (PARTITION BY s) > {_FEW_FOLDED} AND {bool(last.key)} AS is_swallowed
        FROM {edits} ANTI JOIN {ledger.rows_of(last.edits, ledger.EDITS, artifacts)} USING (node)"""
    )
    result.folded.extend(layer.write(f"SELECT subject FROM {newly} WHERE NOT is_swallowed", engine, artifacts))
    if result.relinked and engine.has_rows(swallowed := f"(FROM {newly} WHERE is_swallowed)"):
        rest = f"FROM {layer.rows_of(result.relinked, artifacts)} ANTI JOIN {swallowed} USING (subject)"
        result.ClearField("relinked")
        result.relinked.extend(layer.write(rest, engine, artifacts))
    return Phase(layer=made.layer, edits=made.edits)


def namespace_of(step: Step, given: Triples, ctx: Context) -> str | None:
    if namespace := step.namespace(ctx):
        subjects = f"""(SELECT DISTINCT subject[2:-2] AS iri, unnest([true, false]) AS selected
            FROM {given.rows} WHERE {is_iri("subject")})"""
        starts = f"(SELECT DISTINCT {namespace} AS start FROM {subjects} WHERE start IS NOT NULL)"
        _check_nodes(step, "'<' || start || 'x>'", starts, ctx)
    return namespace


def _check_nodes(step: Step, node: str, rows: str, ctx: Context) -> None:
    quad = f"'' AS document, NULL AS graph, {node} AS subject, '{RDF_TYPE}' AS predicate, subject AS object"
    checked(f"SELECT {quad} FROM {rows}", origin_of(step), ctx.engine)
