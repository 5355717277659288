"""Settles who is who: follows the rules, and gives the quads the names that result."""

from dataclasses import dataclass

from stook.plugin.context import Context
from stook.project.prefixes import PREFIXES, shorten
from stook.project.recipe import Toolset
from stook.proto.v1 import runs_pb2 as pb
from stook.quads.terms import RDF_TYPE
from stook.quads.triples import Triples
from stook.runs import decisions
from stook.runs.site import Site
from stook.tables.engine import text
from stook_services.matcher import ledger
from stook_services.matcher.edits import Editor
from stook_services.matcher.ledger import EDITS, MINTED
from stook_services.matcher.rewriting import rewritten
from stook_services.matcher.rules import Linker
from stook_services.matcher.scoring import model_key
from stook_services.matcher.world import World


@dataclass
class Identities:
    site: Site
    state: pb.RunState
    recipe: pb.Recipe
    tools: Toolset
    ctx: Context

    def settle(self, own: Triples, made: pb.Layer, result: pb.Matched, *, redo: bool) -> None:
        """``made`` is what came of the old quads. ``result`` gets the new layer, and what to keep for the next run."""
        state, old, artifacts, engine = self.state, self.state.base.matching, self.site.artifacts, self.ctx.engine
        with self.site.catalog.read() as db:
            history = decisions.history(db, state.pinned.decisions)
            fresh = decisions.history(db, state.pinned.decisions, after=old.pinned.decisions)
        world = World(own, old.pinned, state.pinned, history, fresh, engine, artifacts)
        kept = self._kept_rules()
        is_other = self.tools.match_key != old.key or not all(each.model_key for each in kept)
        linker = Linker(world, redo=redo or is_other or own.is_new or state.request.relearn)
        rules = [
            (r, linker.follow(r, s, k)) for r, s, k in zip(self.recipe.rules, self.tools.scorers, kept, strict=True)
        ]
        result.scored, result.new_reviews = linker.scored, linker.new_reviews
        result.matching.rules.extend(each for _, each in rules)

        namespaces = [each for step in self.tools.steps if (each := step.plugin.namespace(self.ctx))]
        minted = ledger.rows_of(old.minted, MINTED, artifacts)
        editor = Editor(world, rules, f"coalesce({', '.join(namespaces)})" if namespaces else None, minted)
        is_merging = not all(rule.against for rule, _ in rules)
        mints_others = namespaces and [(s.classes, s.known) for _, s in rules] != [(s.classes, s.known) for s in kept]
        edits = ledger.rows_of(old.edits, EDITS, artifacts)
        affected = None if linker.everything or is_merging or mints_others else editor.affected(linker.relinked, edits)
        with engine.scope() as staying:
            new, unseen = editor.edits(affected)
            staying.append(new)
            if namespaces and engine.has_rows(unseen):
                result.matching.minted.CopyFrom(ledger.replaced(old.minted, MINTED, unseen, unseen, engine, artifacts))
        made_now = rewritten(own, made, old.edits, new, affected, artifacts)
        result.layer.CopyFrom(made_now.layer)
        result.matching.edits.CopyFrom(made_now.edits)
        result.relinked.extend(made_now.relinked)
        result.matching.notes.extend(note for rule, each in rules for note in _notes(rule, each, world))
        if namespaces and not rules and not result.matching.minted.base.rows:
            result.matching.notes.append("No IRI was minted. Without match rules, say 'from' which namespace.")

    def _kept_rules(self) -> list[pb.RuleState]:
        """A rule goes on from its state wherever it now stands, as long as it compares the same things."""
        kept, unused = [], list(self.state.base.matching.rules)
        for rule, scorers in zip(self.recipe.rules, self.tools.scorers, strict=True):
            key = model_key(rule, scorers)
            found = next((unused.pop(i) for i, each in enumerate(unused) if each.model_key == key), pb.RuleState())
            kept.append(pb.RuleState())
            kept[-1].CopyFrom(found)
            if self.state.request.relearn:
                kept[-1].ClearField("model")
        return kept


def _notes(rule: pb.Rule, state: pb.RuleState, world: World) -> list[str]:
    others = " or ".join(rule.against)
    notes = []
    for where, classes, graph, count, empty in (
        ("this source", rule.types, world.own, state.entities, state.empty_fields),
        (others, rule.against_types, world.known(rule), state.known.rows, state.empty_known_fields),
    )[: 1 + bool(others)]:
        if count:
            notes += [f"finds no value for {name!r} in {where}. Check the field's path." for name in empty]
            continue
        typed = graph.where(f"predicate = {text(RDF_TYPE)}")
        usual = world.engine.rows(f"SELECT object FROM {typed} GROUP BY ALL ORDER BY count(*) DESC, object LIMIT 5")
        named, usual_names = (
            ", ".join(shorten(t[1:-1], PREFIXES) for t in ts) for ts in (classes, [t for [t] in usual])
        )
        advice = f"The commonest classes there are {usual_names}." if usual else "Nothing there has a class."
        notes.append(f"selects nothing in {where}: no entity is of {named}, or of a known subclass. {advice}")
    return [f"Match rule {rule.number} {note}" for note in notes]
