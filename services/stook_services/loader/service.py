"""The load stage: all that a commit needs, made durable. The commit itself is the state machine's."""

from typing import Literal

from stook.proto.v1 import runs_pb2 as pb
from stook.quads import comparison, layer
from stook.quads.terms import statement
from stook.runs.lookups import asked_layer
from stook.runs.outputs import is_streamed, transformed_layer
from stook.runs.site import Site
from stook_services.loader import census
from stook_services.loader.guard import Guard


class LoaderService:
    def __init__(self, site: Site) -> None:
        self._site = site

    def load(self, task: pb.Task) -> pb.Loaded:
        artifacts, state = self._site.artifacts, task.state
        published, transformed = state.matched.layer, transformed_layer(state)
        recipe = artifacts.message(state.request.recipe, pb.Recipe) if state.request.recipe else pb.Recipe()
        with self._site.engine() as engine:
            # A stream's messages are its explicit word, and it has too many graphs to keep a census of.
            is_stream = is_streamed(state) if state.HasField("fetched") else state.base.HasField("offsets")
            is_guarded = recipe.HasField("guard") and not (is_stream and _holds_only_messages(state))
            by: Literal["graph", "subject"] = "graph" if is_stream and not is_guarded else "subject"
            excuses = state.transformed.excused, [*state.matched.relinked, *state.matched.folded]
            compared = comparison.compare(state.base.published, published, engine, artifacts, *excuses, by=by)
            added, removed = comparison.counts(compared, engine)
            # A first version's change set is its layer.
            change_set = engine.write_parquet(comparison.change_set(compared))[0] if state.base.version else None
            loaded = pb.Loaded(change_set=artifacts.put(change_set) if change_set else "", added=added, removed=removed)
            if not is_stream or (is_guarded and removed):
                guard = Guard(state, compared, engine, artifacts)
                loaded.held_because.extend(guard.reasons_to_hold(recipe) if is_guarded and removed else ())
            if not is_stream:
                loaded.census = census.store(guard.published, engine, artifacts)
                loaded.unlinked_census = census.store(guard.unlinked, engine, artifacts) if guard.unlinked else ""
            if loaded.held_because:
                [total] = engine.row(f"SELECT bit_xor(md5_number({statement()})) FROM {compared} WHERE before <> after")
                loaded.fingerprint = f"{added} {removed} {total}"
            loaded.asked.CopyFrom(layer.compact(asked_layer(state), engine, artifacts))
            layers = [
                published,
                transformed,
                state.matched.unlinked,
                *(phase.layer for phase in state.matched.matching.phases),
            ]
            compacted: list[pb.Layer] = []
            for place, each in enumerate(layers):  # equal layers stay equal, and share their artifacts
                first = layers.index(each)
                compacted.append(compacted[first] if first < place else layer.compact(each, engine, artifacts))
        loaded.MergeFrom(
            pb.Loaded(published=compacted[0], transformed=compacted[1], unlinked=compacted[2], layers=compacted[3:])
        )
        return loaded


def _holds_only_messages(state: pb.RunState) -> bool:
    """After a rollback, all that comes back has been through the guard before."""
    same_steps = state.fetched.match_key == state.base.matching.key or not state.base.version
    return state.HasField("fetched") and same_steps and not state.fetched.redone
