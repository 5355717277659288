"""Brings the links of a source's rules up to date, scoring only the entities that a change has touched."""

from collections.abc import Mapping

from stook.plugin.base import Scorer
from stook.project.paths import Automaton
from stook.proto.v1 import runs_pb2 as pb
from stook.quads.terms import is_iri
from stook_services.matcher import ledger, selecting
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
        if self.everything or is_other:
            self._score_all(rule, paths, state, scoring)
        else:
            self._score_touched(rule, paths, state, scoring)
        linked = f"(SELECT entity, known FROM {self._links(state)} WHERE linked)"
        if self._has_merged:
            self._linked = f"""(SELECT a.entity, coalesce(b.known, a.known) AS known
                FROM {self._linked} AS a LEFT JOIN {linked} AS b ON b.entity = a.known)"""
        self._linked = f"(FROM {self._linked} UNION ALL FROM {linked})"
        # A group's members follow their first one, wherever a later rule takes that.
        self.everything |= (self._has_merged or not rule.against) and state != old
        self._has_merged |= not rule.against
        return state

    def _score_touched(self, rule: pb.Rule, paths: Automaton, state: pb.RuleState, scoring: Scoring) -> None:
        world, engine = self._world, self._engine
        decided = engine.strings(each.incoming for each in world.fresh_decisions)
        nodes = f"(FROM {self.relinked} UNION ALL FROM {decided})"
        touched, count = selecting.touched(state.classes, paths, world.own, nodes)
        known_changes = 0
        if rule.against and not world.known(rule).is_same:
            against = Automaton.of([field.against_path for field in rule.fields])
            known_changes = selecting.touched(state.known_classes, against, world.known(rule), no_rows(MINTED))[1]
        if not count and not known_changes:
            return
        # Accepted entities lend their values to the known ones.
        growth, has_accepted = engine.row(
            f"""SELECT sum(now::INT - before::INT), bool_or(entity IN (SELECT entity FROM {world.accepted}))
            FROM {touched}"""
        )
        was_accepted = f"FROM {self._links(state)} SEMI JOIN {decided} ON entity = value WHERE score IS NULL LIMIT 1"
        state.entities += growth or 0
        state.drift += count + known_changes
        by = scoring.kept()
        is_local = rule.against and not (
            known_changes or has_accepted or (world.fresh_decisions and engine.rows(was_accepted))
        )
        if by and is_local and count <= _MANY * state.entities:
            entities = f"(SELECT entity FROM {touched} WHERE now)"
            entities, _ = engine.table(
                f"FROM {self._open(entities)} ANTI JOIN {ledger.known_of(state, world.artifacts)} USING (entity)"
            )
            self._keep(state, scoring, scoring.some(self._valued(entities, paths), by), touched)
        else:
            self._score_all(rule, paths, state, scoring)

    def _score_all(self, rule: pb.Rule, paths: Automaton, state: pb.RuleState, scoring: Scoring) -> None:
        world, engine = self._world, self._engine
        selected, state.entities = engine.table(f"FROM {selecting.entities_of(state.classes, world.own)}")
        entities, _ = engine.table(f"FROM {self._open(selected)}")
        if not rule.against:
            self._keep(state, scoring, scoring.within(self._valued(entities, paths), world.accepted))
            return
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
        self._keep(state, scoring, f"{found} UNION ALL BY NAME SELECT *, true AS linked, true AS sure FROM {accepted}")

    def _open(self, entities: str) -> str:
        return f"(FROM {entities} ANTI JOIN {self._linked} USING (entity))"

    def _valued(self, entities: str, paths: Automaton) -> Entities:
        values = f"""(SELECT v.entity, field, coalesce(known, term) AS term
            FROM {selecting.values_of(entities, paths, self._world.own)} AS v
            LEFT JOIN {self._linked} AS earlier ON earlier.entity = term)"""
        return Entities(entities, values)

    def _links(self, state: pb.RuleState) -> str:
        return ledger.rows_of(state.links, LINKS, self._world.artifacts)

    def _keep(self, state: pb.RuleState, scoring: Scoring, found: str, touched: str | None = None) -> None:
        """Put what was found in place of the rows of the touched entities, or of all."""
        engine, stored = self._engine, self._links(state)
        new, _ = engine.table(
            f"""SELECT * REPLACE (sure AND len(identifiers) > 0 IS TRUE AS claims)
            FROM (FROM {no_rows(LINKS)} UNION ALL BY NAME FROM ({found}))"""
        )
        old = stored
        if touched:
            brief = f"(SELECT entity, known, linked, claims FROM {stored})"
            old, _ = engine.table(f"FROM {brief} SEMI JOIN {touched} USING (entity)")
            claimed = f"SELECT known FROM {old} WHERE claims UNION ALL SELECT known FROM {new} WHERE claims"
            touched = f"(SELECT entity FROM {touched})"
            rivals, count = engine.table(
                f"FROM {brief} ANTI JOIN {touched} USING (entity) WHERE claims AND known IN ({claimed})"
            )
            if count:
                old = f"(FROM {old} UNION ALL FROM {rivals})"
                new = engine.table(f"FROM {new} UNION ALL FROM {stored} SEMI JOIN {rivals} USING (entity)")[0]
                touched = f"(FROM {touched} UNION ALL SELECT entity FROM {rivals})"
        new = _without_contested(new)
        state.links.CopyFrom(ledger.replaced(state.links, LINKS, touched, new, engine, self._world.artifacts))
        moved, _ = engine.table(
            f"""SELECT entity, linked, sum(n) AS n FROM (
                SELECT DISTINCT entity, linked, if(linked, known, '') AS target, 1 AS n FROM {new}
                UNION ALL SELECT DISTINCT entity, linked, if(linked, known, ''), -1 FROM {old})
            GROUP BY entity, linked, target HAVING sum(n) <> 0"""
        )
        linked, reviews, new_reviews = engine.row(
            f"""SELECT sum(n) FILTER (linked), sum(n) FILTER (NOT linked), count(*) FILTER (NOT linked AND n > 0)
            FROM {moved}"""
        )
        state.linked += linked or 0
        state.reviews += reviews or 0
        self.relinked = f"(FROM {self.relinked} UNION SELECT entity FROM {moved} WHERE linked)"
        self.scored += scoring.scored
        self.new_reviews += new_reviews


def _without_contested(links: str) -> str:
    """Entities with different identifiers cannot both be one known entity, even if that has none. All go to review."""
    claims = f"SELECT known, unnest(identifiers, recursive := true) FROM {links} WHERE claims"
    contested = f"SELECT known FROM ({claims}) GROUP BY known, field HAVING min(form) <> max(form)"
    return f"(SELECT * REPLACE (sure AND NOT (claims AND known IN ({contested})) AS linked) FROM {links})"
