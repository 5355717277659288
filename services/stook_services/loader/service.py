"""The load stage: all that a commit needs, made durable. The commit itself is the state machine's."""

from stook.proto.v1 import runs_pb2 as pb
from stook.quads import comparison, layer
from stook.quads.terms import statement
from stook.runs.outputs import transformed_layer
from stook.runs.site import Site
from stook.tables.engine import Engine
from stook_services.loader import census, guard


class LoaderService:
    def __init__(self, site: Site) -> None:
        self._site = site

    def load(self, task: pb.Task) -> pb.Loaded:
        artifacts, state = self._site.artifacts, task.state
        published, transformed = state.matched.layer, transformed_layer(state)
        recipe = artifacts.message(state.request.recipe, pb.Recipe) if state.request.recipe else pb.Recipe()
        with self._site.engine() as engine:
            excuses = state.transformed.excused, state.matched.relinked
            compared = comparison.compare(state.base.published, published, engine, artifacts, *excuses)
            added, removed = comparison.counts(compared, engine)
            # A first version's change set is its layer.
            change_set = engine.write_parquet(comparison.change_set(compared))[0] if state.base.version else None
            recounted = census.recount(state.base.census, compared, engine, artifacts)
            loaded = pb.Loaded(
                change_set=artifacts.put(change_set) if change_set else "",
                added=added,
                removed=removed,
                census=census.store(recounted, engine, artifacts),
            )
            guarded, old, changes = self._guarded(state, compared, recounted, loaded, engine)
            if state.base.HasField("adoption") and state.HasField("fetched"):
                guarded = [recounted]  # the adopted quads were linked already
                loaded.held_because.extend(guard.reasons_after_adoption(state, removed))
            if removed and recipe.HasField("guard"):
                loaded.held_because.extend(guard.reasons_to_hold(guarded, state.matched, recipe.guard, engine))
                if recipe.ontology.many:  # the loss of one ontology is a small share of many
                    graphs = census.recount_graphs(old, changes, engine, artifacts)
                    loaded.held_because.extend(guard.reasons_by_graph(graphs, recipe.guard, engine))
            if loaded.held_because:
                [total] = engine.row(f"SELECT bit_xor(md5_number({statement()})) FROM {compared} WHERE before <> after")
                loaded.fingerprint = f"{added} {removed} {total}"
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

    def _guarded(
        self, state: pb.RunState, compared: str, recounted: str, loaded: pb.Loaded, engine: Engine
    ) -> tuple[list[str], pb.Layer, str]:
        """Links move triples and hide others, so the guard looks at the quads before them, and at later steps.

        Returns the recounts, with the old layer and the comparison that the first of them rests on.
        """
        base, matched, artifacts = state.base, state.matched, self._site.artifacts
        if not (base.HasField("unlinked") or matched.HasField("unlinked")):
            return [recounted], base.published, compared
        old, counted = (
            (base.unlinked, base.unlinked_census) if base.HasField("unlinked") else (base.published, base.census)
        )
        new = matched.unlinked if matched.HasField("unlinked") else matched.layer
        compared = comparison.compare(old, new, engine, artifacts, state.transformed.excused)
        unlinked = census.recount(counted, compared, engine, artifacts)
        loaded.unlinked_census = census.store(unlinked, engine, artifacts)
        has_later_steps = any(phase.key for each in (base, matched) for phase in each.matching.phases[-1:])
        return [unlinked, recounted] if has_later_steps else [unlinked], old, compared
