"""The load stage: all that a commit needs, made durable. The commit itself is the state machine's."""

from typing import Literal

from stook.proto.v1 import runs_pb2 as pb
from stook.quads import comparison, layer
from stook.quads.terms import statement
from stook.runs.lookups import asked_layer
from stook.runs.outputs import is_streamed, transformed_layer
from stook.runs.site import Site
from stook.tables.engine import Engine
from stook_services.loader import census
from stook_services.loader.guard import Guard, is_after_adoption, reasons_after_adoption


class LoaderService:
    def __init__(self, site: Site) -> None:
        self._site = site

    def load(self, task: pb.Task) -> pb.Loaded:
        artifacts, state, matched = self._site.artifacts, task.state, task.state.matched
        # A stream has too many graphs to keep a census of at each message.
        is_stream = is_streamed(state) if state.HasField("fetched") else state.base.HasField("offsets")
        with self._site.engine() as engine:
            if state.base.version or state.base.published.files:
                loaded = self._change(state, is_stream, engine)
            else:
                loaded = self._first(matched, is_stream, engine)
            loaded.asked.CopyFrom(layer.compact(asked_layer(state), engine, artifacts))
            layers = [matched.layer, transformed_layer(state), matched.unlinked]
            layers += [phase.layer for phase in matched.matching.phases]
            compacted: list[pb.Layer] = []
            for place, each in enumerate(layers):  # equal layers stay equal, and share their artifacts
                first = layers.index(each)
                compacted.append(compacted[first] if first < place else layer.compact(each, engine, artifacts))
        loaded.MergeFrom(
            pb.Loaded(published=compacted[0], transformed=compacted[1], unlinked=compacted[2], layers=compacted[3:])
        )
        return loaded

    def _first(self, matched: pb.Matched, is_stream: bool, engine: Engine) -> pb.Loaded:
        """A first version removes nothing and is its own change set. It need only be counted."""
        artifacts = self._site.artifacts
        counted = census.count(matched.layer, engine, artifacts)
        loaded = pb.Loaded(added=engine.row(f"SELECT coalesce(sum(n), 0) FROM {counted} WHERE kind = 'graph'")[0])
        if not is_stream:
            loaded.census = census.store(counted, engine, artifacts)
        if not is_stream and matched.HasField("unlinked"):
            if matched.unlinked != matched.layer:
                counted = census.count(matched.unlinked, engine, artifacts)
            loaded.unlinked_census = census.store(counted, engine, artifacts)
        return loaded

    def _change(self, state: pb.RunState, is_stream: bool, engine: Engine) -> pb.Loaded:
        artifacts, matched = self._site.artifacts, state.matched
        recipe = artifacts.message(state.request.recipe, pb.Recipe) if state.request.recipe else pb.Recipe()
        is_guarded = recipe.HasField("guard") and not (is_stream and _holds_only_messages(state))
        by: Literal["graph", "subject"] = "graph" if is_stream and not is_guarded else "subject"
        excuses = state.transformed.excused, [*matched.relinked, *matched.folded]
        compared = comparison.compare(state.base.published, matched.layer, engine, artifacts, *excuses, by=by)
        added, removed = comparison.counts(compared, engine)
        change_set, _ = engine.write_parquet(comparison.change_set(compared))
        loaded = pb.Loaded(change_set=artifacts.put(change_set), added=added, removed=removed)
        if not is_stream or (is_guarded and removed):
            guard = Guard(state, compared, engine, artifacts)
            loaded.held_because.extend(guard.reasons_to_hold(recipe) if is_guarded and removed else ())
        if is_after_adoption(state):
            loaded.held_because.extend(reasons_after_adoption(state, removed))
        if not is_stream:
            loaded.census = census.store(guard.published, engine, artifacts)
            loaded.unlinked_census = census.store(guard.unlinked, engine, artifacts) if guard.unlinked else ""
        if loaded.held_because:
            [total] = engine.row(f"SELECT bit_xor(md5_number({statement()})) FROM {compared} WHERE before <> after")
            loaded.fingerprint = f"{added} {removed} {total}"
        return loaded


def _holds_only_messages(state: pb.RunState) -> bool:
    """They are the source's explicit word. After a rollback, what comes back with them was committed before."""
    return state.HasField("fetched") and state.fetched.match_key == state.base.matching.key and not state.fetched.redone
