"""The match stage: the early steps, then links and identities, then the later steps. Each phase makes a layer."""

from stook.plugin.blame import origin_of
from stook.plugin.context import Context
from stook.plugin.written import running_sql
from stook.project.recipe import ReadyStep, Toolset
from stook.proto.v1 import runs_pb2 as pb
from stook.quads.triples import Triples
from stook.runs.outputs import transformed_layer
from stook.runs.site import Site
from stook_services.matcher.annotating import Annotating

_LINKING = ""


class MatcherService:
    def __init__(self, site: Site) -> None:
        self._site = site

    def match(self, task: pb.Task) -> pb.Matched:
        site, state, old = self._site, task.state, task.state.base.matching
        result = pb.Matched(layer=transformed_layer(state), matching=pb.Matching(minted=old.minted))
        if state.request.retire or not (state.fetched.match_key or old.key):
            return result  # the transformed layer is published as it is: the same artifacts, uncopied
        from stook_services.matcher.identities import Identities

        recipe = site.artifacts.message(state.request.recipe, pb.Recipe)
        tools = Toolset(recipe, site.plugins, fetches=False)
        tools.check_versions()
        steps = [step for step in tools.steps if step.plugin.defines("apply", "renames")]
        with site.engine() as engine, tools.context(task.source, engine) as ctx:
            for step in filter(lambda each: each.is_early, steps):
                self._step(step, state, ctx, result)
            if tools.match_key:
                result.unlinked.CopyFrom(result.layer)
            given, last = _last_time(_LINKING, state)
            quads = Triples([result.layer], engine, site.artifacts, [given])
            Identities(site, state, recipe, tools, ctx).settle(quads, last.layer, result, redo=_is_redone(state))
            result.matching.phases.add(key=_LINKING, layer=result.layer)
            for step in filter(lambda each: not each.is_early, steps):
                self._step(step, state, ctx, result)
        result.notes.extend(ctx.notes)
        result.matching.key = tools.match_key
        result.matching.pinned.CopyFrom(state.pinned)
        if not tools.match_key:
            result.matching.CopyFrom(pb.Matching(minted=old.minted))
        return result

    def _step(self, step: ReadyStep, state: pb.RunState, ctx: Context, result: pb.Matched) -> None:
        from stook_services.matcher.steps import folded, stepped

        artifacts = self._site.artifacts
        ctx.annotate = annotating = Annotating(state.base.matching.pinned, state.pinned, artifacts)
        given, last = _last_time(step.key, state)
        is_current = not (_is_redone(state) or annotating.has_changed(last.ontologies))
        quads = Triples([result.layer], ctx.engine, artifacts, [given] * is_current)
        with ctx.engine.scope(), running_sql(origin_of(step.plugin)):
            if step.plugin.defines("renames"):
                phase = folded(step.plugin, quads, last, ctx, artifacts, result)
            else:
                phase = pb.Phase(layer=stepped(step.plugin, quads, last.layer, ctx, artifacts))
        phase.MergeFrom(
            pb.Phase(key=step.key, step=step.name, ontologies=sorted({*last.ontologies, *annotating.asked}))
        )
        result.layer.CopyFrom(phase.layer)
        result.matching.phases.append(phase)


def _last_time(key: str, state: pb.RunState) -> tuple[pb.Layer, pb.Phase]:
    """What a phase was given last time, wherever it then stood, and what it made of that."""
    given = state.base.transformed
    for phase in state.base.matching.phases:
        if phase.key == key:
            return given, phase
        given = phase.layer
    # Where there was no linking, it is as if that had found no link.
    return (given, pb.Phase(layer=given)) if key == _LINKING else (pb.Layer(), pb.Phase())


def _is_redone(state: pb.RunState) -> bool:
    return state.request.force or pb.STAGE_FETCH < state.request.from_stage <= pb.STAGE_MATCH
