"""Settles who is who: follows the rules, and gives the quads the names that result."""

from collections.abc import Sequence
from dataclasses import dataclass

from stook.plugin.context import Context
from stook.project.recipe import Toolset
from stook.proto.v1 import runs_pb2 as pb
from stook.quads.triples import Triples
from stook.runs.site import Site
from stook.tables.engine import union_all
from stook_services.matcher import ledger
from stook_services.matcher.advice import notes_on
from stook_services.matcher.edits import Editor
from stook_services.matcher.ledger import EDITS, LINKS, MINTED
from stook_services.matcher.rewriting import rewritten
from stook_services.matcher.rules import Linker
from stook_services.matcher.scoring import model_key
from stook_services.matcher.steps import namespace_of
from stook_services.matcher.world import World

Rules = Sequence[tuple[pb.Rule, pb.RuleState]]


@dataclass
class Identities:
    site: Site
    state: pb.RunState
    recipe: pb.Recipe
    tools: Toolset
    ctx: Context

    def settle(self, own: Triples, made: pb.Layer, result: pb.Matched, *, redo: bool) -> None:
        """``made`` is what came of the old quads. ``result`` gets the new layer, and what to keep for the next run."""
        state, old = self.state, self.state.base.matching
        world, rules = World(own, old.pinned, state.pinned, self.site), self._kept_rules()
        is_other = self.tools.match_key != old.key or not all(each.HasField("known") for _, each in rules)
        linker = Linker(world, rules, redo=redo or is_other or own.is_new or state.request.relearn)
        linker.link(self.tools.scorers)
        result.matching.rules.extend(each for _, each in rules)
        result.matching.reviews = self._count_reviews(rules)
        result.scored, result.new_reviews = linker.scored, min(linker.new_reviews, result.matching.reviews)
        self._rename(world, rules, linker, made, result)
        result.matching.notes.extend(dict.fromkeys(note for each in rules for note in notes_on(*each, world)))

    def _kept_rules(self) -> Rules:
        """A rule goes on from its state wherever it now stands, as long as it compares the same things."""
        rules, unused = [], list(self.state.base.matching.rules)
        for rule, scorers in zip(self.recipe.rules, self.tools.scorers, strict=True):
            kept = pb.RuleState(model_key=model_key(rule, scorers))
            kept.CopyFrom(
                next((unused.pop(i) for i, each in enumerate(unused) if each.model_key == kept.model_key), kept)
            )
            if self.state.request.relearn:
                kept.ClearField("model")
            rules.append((rule, kept))
        return rules

    def _count_reviews(self, rules: Rules) -> int:
        """An entity may be in doubt for several rules, or be linked by a later one."""
        if len(rules) < 2 or not any(state.reviews for _, state in rules):
            return sum(state.reviews for _, state in rules)
        rows = union_all(f"FROM {ledger.rows_of(state.links, LINKS, self.site.artifacts)}" for _, state in rules)
        doubtful = f"SELECT entity FROM ({rows}) GROUP BY entity HAVING NOT bool_or(linked)"
        return int(self.ctx.engine.row(f"SELECT count(*) FROM ({doubtful})")[0])

    def _rename(self, world: World, rules: Rules, linker: Linker, made: pb.Layer, result: pb.Matched) -> None:
        old, engine, artifacts = self.state.base.matching, self.ctx.engine, self.site.artifacts
        namespaces = [each for step in self.tools.steps if (each := namespace_of(step.plugin, world.own, self.ctx))]
        namespace = f"coalesce({', '.join(namespaces)})" if namespaces else None
        editor = Editor(world, rules, namespace, ledger.rows_of(old.minted, MINTED, artifacts), linker.already_known)
        edits = ledger.rows_of(old.edits, EDITS, artifacts)
        is_merging = not all(rule.against for rule, _ in rules)
        affected = None if linker.everything or is_merging else editor.affected(linker.relinked, edits)
        with engine.scope() as staying:
            new, unseen = editor.edits(affected)
            staying.append(new)
            if namespace and engine.has_rows(unseen):
                result.matching.minted.CopyFrom(ledger.replaced(old.minted, MINTED, unseen, unseen, engine, artifacts))
        if namespace and not rules and not result.matching.minted.base.rows:
            result.matching.notes.append("No IRI was minted. Without match rules, say 'from' which namespace.")
        if linker.everything and old.minted.base.rows:
            result.minted, result.minted_lost = editor.count_lost(edits, new)
        made_now = rewritten(world.own, made, old.edits, new, affected, artifacts)
        result.layer.CopyFrom(made_now.layer)
        result.matching.edits.CopyFrom(made_now.edits)
        result.relinked.extend(made_now.layer.files[len(made.files) :])
