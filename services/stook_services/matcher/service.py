"""The match stage: the early steps, then links and identities, then the later steps. Each makes a layer."""

from stook.project.recipe import ReadyStep, Toolset
from stook.proto.v1 import runs_pb2 as pb
from stook.quads.triples import Triples
from stook.runs.outputs import transformed_layer
from stook.runs.site import Site
from stook_services.matcher.steps import changes_quads, stepped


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
        redo = state.request.force or pb.STAGE_FETCH < state.request.from_stage <= pb.STAGE_MATCH
        steps = [step for step in tools.steps if changes_quads(step.plugin)]
        phases: list[ReadyStep | None] = [
            *(s for s in steps if s.is_early),
            None,
            *(s for s in steps if not s.is_early),
        ]
        # Each phase goes on from what it was given last time and what it made of that. So does linking, under the key
        # "", also where there was none: that is as if it had found no link.
        inputs = [state.base.transformed, *old.layers]
        last = {"": (inputs[0], inputs[0])} | dict(
            zip(old.layer_keys, zip(inputs, old.layers, strict=False), strict=True)
        )
        with site.engine() as engine, tools.context(task.source, engine) as ctx:
            for step in phases:
                key = step.key if step else ""
                given, made = (pb.Layer(), pb.Layer()) if step and (redo or key not in last) else last[key]
                quads = Triples([result.layer], engine, site.artifacts, [given])
                if step:
                    result.layer.CopyFrom(stepped(step.plugin, quads, made, ctx, site.artifacts))
                else:
                    Identities(site, state, recipe, tools, ctx).settle(quads, made, result, redo=redo)
                result.matching.layers.append(result.layer)
                result.matching.layer_keys.append(key)
        result.notes.extend(ctx.notes)
        result.matching.key = tools.match_key
        result.matching.pinned.CopyFrom(state.pinned)
        if not tools.match_key:
            result.matching.CopyFrom(pb.Matching(minted=old.minted))
        return result
