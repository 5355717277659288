"""The links and the doubtful pairs of a project, as the last syncs left them and as curators have decided since."""

import json
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from stook import reports
from stook.proto.v1 import runs_pb2 as pb
from stook.quads.triples import Triples
from stook.runs import decisions, records
from stook.runs.decisions import Decision
from stook.runs.site import Site
from stook.tables.engine import Engine, text, union_all
from stook.versions import log
from stook_services.matcher import ledger, selecting
from stook_services.matcher.ledger import EDITS, LINKS, MINTED, minted_name, no_rows

LIKELIEST_FIRST = "max(score) OVER (PARTITION BY source, entity) DESC, source, entity, score DESC, known"


class Matches:
    def __init__(self, site: Site, engine: Engine) -> None:
        self._artifacts = site.artifacts
        self._engine = engine
        with site.catalog.read() as db:
            history = decisions.history(db)
            self._states = {name: log.present(db, name, each.state) for name, each in records.all_sources(db).items()}
        self.decisions = decisions.standing(history)
        edits = [state.matching.edits for state in self._states.values()]
        names = ledger.present_names(edits, {known for _, known in self.decisions}, engine, site.artifacts)
        # A decision follows its known entity, when that is renamed.
        renamed = {(entity, names[known]): each for (entity, known), each in self.decisions.items() if known in names}
        self.decisions = renamed | self.decisions

    @cached_property
    def rows(self) -> str:
        """The rows of every ledger of links, with their ``source``."""
        found = [
            f"SELECT {text(name)} AS source, * FROM {ledger.rows_of(rule.links, LINKS, self._artifacts)}"
            for name, state in self._states.items()
            for rule in state.matching.rules
        ]
        return f"({union_all(found or [f'SELECT NULL::VARCHAR AS source, * FROM {no_rows(LINKS)}'])})"

    def undecided(self) -> str:
        """The doubtful pairs on which nobody has decided since."""
        made = [each._replace(known=known) for (_, known), each in self.decisions.items()]
        accepted, rejected = decisions.tables(made, self._engine)
        return f"""(FROM {self.rows} ANTI JOIN (FROM {self.rows} WHERE linked) USING (source, entity)
            ANTI JOIN {rejected} USING (entity, known)
            WHERE entity NOT IN (SELECT entity FROM {accepted} SEMI JOIN ({self._known()}) USING (known)))"""

    def described(self, rows: str, limit: int | None) -> list[reports.MatchReport]:
        """The entities with the best candidates come first, each with all of its own."""
        found = self._engine.rows(
            f"""SELECT source, entity, known, linked, score, evidence FROM {rows}
            ORDER BY {LIKELIEST_FIRST}
            {f"LIMIT {limit}" if limit else ""}"""
        )
        return [self._described(*row) for row in found]

    def unminted(self, terms: Iterable[str]) -> dict[str, str]:
        """For those of the terms that were minted, the entity that they were minted for."""
        ledgers = [ledger.rows_of(each.matching.minted, MINTED, self._artifacts) for each in self._states.values()]
        minted = union_all(f"FROM {each}" for each in [no_rows(MINTED), *ledgers])
        name = minted_name("entity")
        return dict(
            self._engine.rows(
                f"""SELECT value, entity FROM {self._engine.strings(terms)}
                JOIN ({minted}) ON right(value, 22) = {name} || '>'"""
            )
        )

    def minted_for(self, entity: str) -> str | None:
        """The minted IRI under which an entity is published."""
        for state in self._states.values():
            edits = ledger.rows_of(state.matching.edits, EDITS, self._artifacts)
            is_minted = f"edit = 'rename' AND {ledger.is_minted('s')}"
            for [name] in self._engine.rows(f"SELECT s FROM {edits} WHERE entity = {text(entity)} AND {is_minted}"):
                return str(name)
        return None

    def comparable(self, pairs: str) -> str:
        """For the rows (entity, known): those whose entity a rule selects, and whether one ``compares`` the two."""
        found = ["SELECT '' AS entity, '' AS known, false AS compares WHERE false"]
        for state in self._states.values():
            quads = Triples([state.unlinked], self._engine, self._artifacts)
            for rule in state.matching.rules:
                selected = selecting.entities_of(rule.classes, quads, f"subject IN (SELECT entity FROM {pairs})")
                found.append(
                    f"""SELECT entity, known, known IN ({self._known([rule])}) AND known <> entity
                    FROM {pairs} SEMI JOIN {selected} USING (entity)"""
                )
        return f"(SELECT entity, known, bool_or(compares) AS compares FROM ({union_all(found)}) GROUP BY ALL)"

    def _known(self, rules: Iterable[pb.RuleState] | None = None) -> str:
        rules = rules or [rule for state in self._states.values() for rule in state.matching.rules]
        known = [no_rows(MINTED), *(ledger.known_of(rule, self._artifacts) for rule in rules)]
        return union_all(f"SELECT entity AS known FROM {each}" for each in known)

    def _described(
        self, source: str, entity: str, known: str, linked: bool, score: float | None, evidence: Any
    ) -> reports.MatchReport:
        decision = self.decisions.get((entity, known))
        if score is None and decision:
            score, evidence = json.loads(decision.evidence)
        return reports.MatchReport(
            source=source,
            incoming=bare(entity),
            existing=bare(known),
            status="link" if linked else "review",
            score=None if score is None else round(score, 4),
            fields=[
                reports.FieldReport(
                    field=each["field"],
                    incoming=each["incoming"],
                    existing=each["known"],
                    weight=round(each["weight"], 2),
                )
                for each in evidence or ()
            ],
            decision=decision and described(decision),
        )


def described(decision: Decision) -> reports.DecisionReport:
    return reports.DecisionReport(
        incoming=bare(decision.incoming),
        existing=bare(decision.known),
        verdict=decision.verdict,
        who=decision.who,
        when=decision.decided,
    )


def bare(term: str) -> str:
    return term[1:-1] if term[0] == "<" else term
