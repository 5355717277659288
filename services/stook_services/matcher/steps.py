"""Runs a step on the documents or the subjects that have changed, and keeps its output for the rest."""

from stook.artifacts.store import Artifacts
from stook.plugin.base import Step
from stook.plugin.context import Context
from stook.proto.v1.runs_pb2 import Layer
from stook.quads import layer
from stook.quads.terms import COLUMNS
from stook.quads.triples import Triples


def stepped(step: Step, given: Triples, old: Layer, ctx: Context, artifacts: Artifacts) -> Layer:
    """``old`` is what the step made of the old input."""
    if given.is_same and not given.is_new:
        return old
    chosen = "true"
    if step.scope != "source" and not given.is_new:
        chosen = f"{step.scope} IN (SELECT {step.scope} FROM {given.change})"
    quads, _ = ctx.engine.table(f"SELECT {COLUMNS} FROM {layer.summed(f'(FROM {given.rows} WHERE {chosen})')}")
    made = f"SELECT {COLUMNS}, 1 AS n FROM ({step.apply(quads, ctx)})"
    undone = f"SELECT {COLUMNS}, -n FROM {layer.rows_of(old.files, artifacts)} WHERE {chosen}"
    change = layer.write(f"FROM {layer.summed(f'({made} UNION ALL {undone})')}", ctx.engine, artifacts)
    return Layer(files=[*old.files, *change])
