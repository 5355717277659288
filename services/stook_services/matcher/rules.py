"""Brings the links of a source's rules up to date, scoring only the entities that a change has touched."""

from collections.abc import Mapping

from stook.plugin.base import Scorer
from stook.project.paths import Automaton
from stook.proto.v1 import runs_pb2 as pb
from stook.quads.terms import is_iri
from stook_services.matcher import ledger, links, selecting
from stook_services.matcher.ledger import LINKS, MINTED, no_rows
from stook_services.matcher.scoring import Entities, Scoring, model_key
from stook_services.matcher.world import World

_MANY = 0.3  # past this share of the entities, all are scored


class Linker:
    """Is given the rules in order. An entity that one has linked is no more for the next, but is evidence there."""

    def __init__(self, world: World, *, redo: bool) -> None:
        self._world = world
        self._engine = world.engine
        self._has_classes_changed = redo or world.have_classes_changed()
        self._has_merged = False
        self._linked = no_rows({"entity": "VARCHAR", "known": "VARCHAR"})
        self.everything = redo  # any link may have changed
        self.relinked = no_rows(MINTED)  # otherwise, the entities whose link has
        self.scored = self.new_reviews = 0

    def follow(self, rule: pb.Rule, scorers: Mapping[str, Scorer], old: pb.RuleState) -> pb.RuleState:
        world, state = self._world, pb.RuleState()
        state.CopyFrom(old)
        if self._has_classes_changed:
            for kept, named in ((state.classes, rule.types), (state.known_classes, rule.against_types)):
                kept[:] = selecting.with_subclasses(named, (world.own, world.others()), self._engine)
        state.model_key = model_key(rule, scorers)
        scoring = Scoring(rule, scorers, state, world.rejected, self._engine, world.artifacts)
        paths = Automaton.of([field.path for field in rule.fields])
        is_other = (state.classes, state.known_classes) != (old.classes, old.known_classes)
        if self.everything or is_other or not self._score_touched(rule, paths, state, scoring):
            with self._engine.scope() as kept:
                kept.append(self._keep(state, self._score_all(rule, paths, state, scoring)))
        self.scored += scoring.scored
        linked = f"(SELECT entity, known FROM {self._links(state)} WHERE linked)"
        if self._has_merged:
            self._linked = f"""(SELECT a.entity, coalesce(b.known, a.known) AS known
                FROM {self._linked} AS a LEFT JOIN {linked} AS b ON b.entity = a.known)"""
        self._linked = f"(FROM {self._linked} UNION ALL FROM {linked})"
        # A group's members follow their first one, wherever a later rule takes that.
        self.everything |= (self._has_merged or not rule.against) and state != old
        self._has_merged |= not rule.against
        return state

    def _score_touched(self, rule: pb.Rule, paths: Automaton, state: pb.RuleState, scoring: Scoring) -> bool:
        """False if all entities must be scored instead."""
        world, engine = self._world, self._engine
        decided = engine.strings(each.incoming for each in world.fresh_decisions)
        nodes = f"(FROM {self.relinked} UNION ALL FROM {decided})"
        touched, count = selecting.touched(state.classes, paths, world.own, nodes)
        known_changes = 0
        if rule.against and not world.known(rule).is_same:
            against = Automaton.of([field.against_path for field in rule.fields])
            known_changes = selecting.touched(state.known_classes, against, world.known(rule), no_rows(MINTED))[1]
        state.entities += engine.row(f"SELECT sum(now::INT - before::INT) FROM {touched}")[0] or 0
        state.drift += count + known_changes
        if known_changes or not count:
            return not known_changes
        # An accepted entity lends its values to a known one, and so bears on all others.
        lenders = f"SELECT entity FROM {world.accepted}"
        lenders += f" UNION ALL SELECT entity FROM {self._links(state)} WHERE score IS NULL" * bool(
            world.fresh_decisions
        )
        by = rule.against and count <= _MANY * state.entities and scoring.kept()
        if not by or engine.has_rows(f"(FROM {touched} WHERE entity IN ({lenders}))"):
            return False
        present = self._open(f"(SELECT entity FROM {touched} WHERE now)")
        entities, _ = engine.table(f"FROM {present} ANTI JOIN {ledger.known_of(state, world.artifacts)} USING (entity)")
        self._keep(state, scoring.some(self._valued(entities, paths), by), touched)
        return True

    def _score_all(self, rule: pb.Rule, paths: Automaton, state: pb.RuleState, scoring: Scoring) -> str:
        world, engine = self._world, self._engine
        selected, state.entities = engine.table(f"FROM {selecting.entities_of(state.classes, world.own)}")
        entities, _ = engine.table(f"FROM {self._open(selected)}")
        if not rule.against:
            return scoring.within(self._valued(entities, paths), world.accepted)
        graph, against = world.known(rule), Automaton.of([field.against_path for field in rule.fields])
        known, _ = engine.table(f"FROM {selecting.entities_of(state.known_classes, graph, is_iri('subject'))}")
        # An entity that has a known IRI already needs no link.
        entities, _ = engine.table(f"FROM {entities} ANTI JOIN {known} USING (entity)")
        accepted, _ = engine.table(
            f"FROM {world.accepted} SEMI JOIN {entities} USING (entity) WHERE known IN (FROM {known})"
        )
        values = self._valued(entities, paths).values
        lent = f"SELECT known, field, term FROM {values} JOIN {accepted} USING (entity)"
        found = scoring.all(
            Entities(f"(FROM {entities} ANTI JOIN {accepted} USING (entity))", values),
            Entities(known, f"(FROM {selecting.values_of(known, against, graph)} UNION ALL {lent})"),
        )
        return f"{found} UNION ALL BY NAME SELECT *, true AS linked, true AS sure FROM {accepted}"

    def _open(self, entities: str) -> str:
        return f"(FROM {entities} ANTI JOIN {self._linked} USING (entity))"

    def _valued(self, entities: str, paths: Automaton) -> Entities:
        values = f"""(SELECT v.entity, field, coalesce(known, term) AS term
            FROM {selecting.values_of(entities, paths, self._world.own)} AS v
            LEFT JOIN {self._linked} AS earlier ON earlier.entity = term)"""
        return Entities(entities, values)

    def _links(self, state: pb.RuleState) -> str:
        return ledger.rows_of(state.links, LINKS, self._world.artifacts)

    def _keep(self, state: pb.RuleState, found: str, touched: str | None = None) -> str:
        moved = links.replace(state, found, touched, self._engine, self._world.artifacts)
        self.relinked = f"(FROM {self.relinked} UNION SELECT entity FROM {moved} WHERE linked)"
        self.new_reviews += self._engine.row(f"SELECT count(*) FROM {moved} WHERE NOT linked AND n > 0")[0]
        return moved
