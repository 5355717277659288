"""Brings the links of a source's rules up to date, scoring only the entities that a change has touched."""

from collections.abc import Mapping, Sequence

from stook.plugin.base import Scorer
from stook.project.paths import Automaton
from stook.proto.v1 import runs_pb2 as pb
from stook.quads.terms import is_iri
from stook.tables.engine import union_all
from stook_services.matcher import ledger, links, selecting
from stook_services.matcher.anchors import anchored
from stook_services.matcher.ledger import LINKS, MINTED, PAIRS, no_rows
from stook_services.matcher.scoring import Entities, Scoring
from stook_services.matcher.world import World

_MANY = 0.3  # past this share of the entities, all are scored


class Linker:
    """An entity that one rule has linked is no more for the next, but is evidence there."""

    def __init__(self, world: World, rules: Sequence[tuple[pb.Rule, pb.RuleState]], *, redo: bool) -> None:
        """The states are brought up to date in place."""
        self._world, self._engine, self._rules = world, world.engine, rules
        self._linked = no_rows(PAIRS)
        self.everything = redo  # any link may have changed
        self.scored = self.new_reviews = 0
        for rule, state in rules if redo or world.have_classes_changed else ():
            for kept, named in ((state.classes, rule.types), (state.known_classes, rule.against_types)):
                found = selecting.with_subclasses(named, (world.own, world.others()), self._engine)
                self.everything |= found != kept
                kept[:] = found
        self.relinked = no_rows(MINTED) if self.everything else world.retyped(rules)  # otherwise, only these may

    def link(self, scorers: Sequence[Mapping[str, Scorer]]) -> None:
        world, has_merged = self._world, False
        for (rule, state), its_scorers in zip(self._rules, scorers, strict=True):
            scoring = Scoring(rule, its_scorers, state, world.rejected, self._engine, world.artifacts)
            paths = Automaton.of([field.path for field in rule.fields])
            has_merged |= not rule.against
            if self.everything or not self._score_touched(rule, paths, state, scoring):
                with self._engine.scope() as staying:
                    staying.append(self._keep(state, self._score_all(rule, paths, state, scoring)))
            self.scored += scoring.scored
            # A group's members follow their first one, wherever a later rule takes that.
            self.everything |= has_merged and self._engine.has_rows(self.relinked)
            linked = ledger.linked_by(state, world.artifacts)
            earlier = ledger.followed(self._linked, linked) if has_merged else self._linked
            self._linked = f"(FROM {earlier} UNION ALL FROM {linked})"

    def already_known(self, entities: str) -> str:
        """Those of the entities whose IRI is that of a known one. They need no link, and no rule may give them one."""
        found = [
            selecting.entities_of(
                state.known_classes, self._world.others(rule.against), f"subject IN (FROM {entities})"
            )
            for rule, state in self._rules
            if rule.against
        ]
        return f"({union_all(f'FROM {each}' for each in [no_rows(MINTED), *found])})"

    def _score_touched(self, rule: pb.Rule, paths: Automaton, state: pb.RuleState, scoring: Scoring) -> bool:
        """False if all entities must be scored instead."""
        world, engine = self._world, self._engine
        decided = engine.strings(each.incoming for each in world.fresh_decisions)
        earlier = selecting.types_as({c for each, its in self._rules if each.number < rule.number for c in its.classes})
        retyped = f"SELECT subject FROM {world.own.change} WHERE {earlier}"
        nodes = f"(FROM {self.relinked} UNION ALL FROM {decided} UNION ALL {retyped})"
        touched, count = selecting.touched(state.classes, paths, world.own, nodes)
        known_changes = 0
        if rule.against and not world.known(rule).is_same:
            against = Automaton.of([field.against_path for field in rule.fields])
            known_changes = selecting.touched(
                state.known_classes, against, world.known(rule), world.retyped([(rule, state)])
            )[1]
        state.entities += engine.row(f"SELECT sum(now::INT - before::INT) FROM {touched}")[0] or 0
        state.drift += count + known_changes
        if known_changes or not count:
            return not known_changes
        # An accepted entity lends its values to a known one, and so bears on all others.
        lenders = f"SELECT entity FROM {world.accepted}"
        if world.fresh_decisions:
            stored = ledger.rows_of(state.links, LINKS, world.artifacts)
            lenders += f" UNION ALL SELECT entity FROM {stored} WHERE score IS NULL"
        by = rule.against and count <= _MANY * state.entities and scoring.kept()
        if not by or engine.has_rows(f"(FROM {touched} WHERE entity IN ({lenders}))"):
            return False
        entities = self._open(f"(SELECT entity FROM {touched} WHERE now)")
        valued = self._valued(entities, paths)
        self._keep(state, self._revised(rule, state, scoring.some(valued, by), valued.values), touched)
        return True

    def _score_all(self, rule: pb.Rule, paths: Automaton, state: pb.RuleState, scoring: Scoring) -> str:
        world, engine = self._world, self._engine
        selected, state.entities = engine.table(f"FROM {selecting.entities_of(state.classes, world.own)}")
        entities = self._open(selected)
        values = self._valued(entities, paths).values
        known = f"(FROM {selected} WHERE {is_iri('entity')})"
        if rule.against:
            found = selecting.entities_of(state.known_classes, world.others(rule.against), is_iri("subject"))
            known, _ = engine.table(f"FROM {found}")
        accepted, _ = engine.table(
            f"FROM {world.accepted} SEMI JOIN {entities} USING (entity) WHERE known IN (FROM {known})"
        )
        if rule.against:
            graph, against = world.known(rule), Automaton.of([field.against_path for field in rule.fields])
            lent = f"SELECT known, field, term FROM {values} JOIN {accepted} USING (entity)"
            found = scoring.all(
                Entities(f"(FROM {entities} ANTI JOIN {accepted} USING (entity))", values),
                Entities(known, f"(FROM {selecting.values_of(known, against, graph)} UNION ALL {lent})"),
            )
            found = self._revised(rule, state, found, values)
        else:
            undecided = f"(FROM {entities} ANTI JOIN {world.accepted} USING (entity))"
            together = f"(FROM {accepted} WHERE known IN (FROM {undecided} UNION SELECT entity FROM {accepted}))"
            found = scoring.within(
                Entities(f"(FROM {undecided} UNION SELECT entity FROM {together})", values), together, known
            )
            accepted = ledger.followed(f"(FROM {accepted} EXCEPT FROM {together})", self._linked)
        return f"{found} UNION ALL BY NAME SELECT *, true AS sure FROM {accepted}"

    def _open(self, entities: str) -> str:
        unlinked = f"(FROM {entities} ANTI JOIN {self._linked} USING (entity))"
        return self._engine.table(f"FROM {unlinked} ANTI JOIN {self.already_known(entities)} USING (entity)")[0]

    def _revised(self, rule: pb.Rule, state: pb.RuleState, found: str, values: str) -> str:
        """What earlier rules and curators have said counts for more than a score."""
        earlier = [
            its
            for each, its in self._rules
            if each.number < rule.number and each.against and set(its.classes).isdisjoint(state.classes)
        ]
        if earlier and not rule.HasField("threshold"):
            found = anchored(rule, earlier, found, values, self._world)
        # An accepted entity is no other known one, even while its own is gone or waits for a later rule.
        undecided = f"entity NOT IN (SELECT entity FROM {self._world.accepted})"
        return f"SELECT * REPLACE (sure AND {undecided} AS sure) FROM ({found})"

    def _valued(self, entities: str, paths: Automaton) -> Entities:
        values = f"""(SELECT v.entity, field, coalesce(known, v.term) AS term, v.term AS written
            FROM {selecting.values_of(entities, paths, self._world.own)} AS v
            LEFT JOIN {self._linked} AS earlier ON earlier.entity = v.term)"""
        return Entities(entities, values)

    def _keep(self, state: pb.RuleState, found: str, touched: str | None = None) -> str:
        moved = links.replace(state, found, touched, self._engine, self._world.artifacts)
        self.relinked = f"(FROM {self.relinked} UNION SELECT entity FROM {moved} WHERE linked)"
        self.new_reviews += self._engine.row(f"SELECT count(*) FROM {moved} WHERE NOT linked AND n > 0")[0]
        return moved
