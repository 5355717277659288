"""The links and the doubtful pairs of a project, as the last syncs left them and as curators have decided since."""

import json
from collections.abc import Callable, Collection, Iterable
from itertools import islice
from typing import Any, TypeVar

from stook import reports
from stook.project.prefixes import bare
from stook.quads.terms import among
from stook.runs import decisions
from stook.runs.decisions import Decision
from stook.tables.engine import text
from stook_services.app.indexes.cache import Cache
from stook_services.app.indexes.following import Commit
from stook_services.app.indexes.links import BEST, LIKELIEST_FIRST, IndexedLedgers, LinksIndex, ScannedLedgers

T = TypeVar("T")
_PAIR = "source, entity, known, linked, score, evidence"
_ENDING = 22  # the characters of a minted term that follow from its entity


def with_matches(commit: Commit, cache: Cache, work: Callable[["Matches"], T]) -> T:
    derived = LinksIndex(commit)
    found = cache.read(derived, lambda index: work(Matches(IndexedLedgers(index, cache.site), derived.stamp, cache)))
    if found is not None:
        return found
    with cache.site.engine() as engine:
        return work(Matches(ScannedLedgers(commit, engine), derived.stamp, cache))


class Matches:
    """Its SQL is that which DuckDB and SQLite have in common. ``stamp`` stands for the content of the ledgers."""

    def __init__(self, ledgers: ScannedLedgers | IndexedLedgers, stamp: str, cache: Cache) -> None:
        self.ledgers, self._rows, self._cache = ledgers, ledgers.db.rows, cache
        with cache.site.catalog.read() as db:
            last = decisions.last(db)
            # With the decision itself, since after a restore its number may be another's.
            self._key = stamp, last, decisions.history(db, after=last - 1) if last else []
            self.decisions = cache.remembered("decisions", self._key, lambda: self._standing(decisions.history(db)))

    def page(self, source: str | None, links: bool, limit: int | None, offset: int) -> reports.ReviewReport:
        """Of the links, or of the doubtful pairs on which nobody has decided since."""
        chosen, place = self.chosen(source, links), "own_place" if source else "place"
        [[count]] = self._rows(f"SELECT coalesce(max({place}) + 1, 0) FROM {self.ledgers.listed} WHERE {chosen}")
        gaps = [] if links else [own if source else each for each, of, own in self.settled() if source in (None, of)]
        start, skipped = offset, set(gaps)
        for gap in gaps:
            start += gap <= start
        last = max(islice((each for each in range(start, count) if each not in skipped), limit), default=-1)
        between = self._rows(
            f"""SELECT {place}, {_PAIR} FROM {self.ledgers.listed}
            WHERE {chosen} AND {place} BETWEEN {start} AND {last} ORDER BY {place}"""
        )
        found = [pair for at, *pair in between if at not in skipped]
        left_out = max(0, count - len(gaps) - offset - len(found))
        return reports.ReviewReport(reviews=self._described(found), left_out=left_out)

    @staticmethod
    def chosen(source: str | None, links: bool) -> str:
        return f"list = '{'link' if links else 'review'}'" + (f" AND source = {text(source)}" if source else "")

    def settled(self) -> list[tuple[int, str, int]]:
        """The doubtful pairs that decisions have since settled, in order, as their place, source and own place."""
        return self._cache.remembered("settled", self._key, self._settled)

    def about(self, terms: Collection[str], limit: int | None) -> list[reports.MatchReport]:
        """The links and the doubtful pairs that these are part of."""
        theirs = f"SELECT *, {BEST} AS best FROM {self.ledgers.links} WHERE {among('entity', terms)}"
        ordered = f"SELECT {_PAIR} FROM ({theirs} OR {among('known', terms)}) ORDER BY {LIKELIEST_FIRST}"
        return self._described(self._rows(f"{ordered} LIMIT {limit}" if limit else ordered))

    def evidence(self, entities: Collection[str]) -> dict[tuple[str, str], str]:
        """For each pair of these incoming entities, what a decision on it records."""
        pairs = self._having("entity", entities, "entity, known, score, evidence", self.ledgers.links)
        return {row[:2]: json.dumps([row[2], json.loads(row[3] or "null")]) for row in pairs}

    def unminted(self, terms: Iterable[str]) -> dict[str, str]:
        """For those of the terms that were minted, the entity that they were minted for."""
        endings = {term: term[-_ENDING:] for term in terms}
        found = dict(self._having("ending", endings.values(), "ending, entity", self.ledgers.minted))
        return {term: found[ending] for term, ending in endings.items() if ending in found}

    def minted_for(self, entity: str) -> str | None:
        """The minted IRI under which an entity is published."""
        names = self._having("entity", [entity], "name", self.ledgers.published_as)
        return min((str(name) for [name] in names), default=None)

    def folded(self, terms: Collection[str]) -> dict[str, str]:
        """What steps have folded into these nodes, and these into, as the new name by the old."""
        about = f"{among('node', terms)} OR {among('s', terms)}"
        return dict(self._rows(f"SELECT node, s FROM {self.ledgers.folded} WHERE {about} ORDER BY node, s"))

    def _standing(self, history: list[Decision]) -> dict[tuple[str, str], Decision]:
        """A decision follows its known entity, when that is renamed."""
        made = decisions.standing(history)
        names = dict(sorted(self._having("old", {known for _, known in made}, "old, new", self.ledgers.renames)))
        return {(entity, names[known]): each for (entity, known), each in made.items() if known in names} | made

    def _settled(self) -> list[tuple[int, str, int]]:
        accepted = [pair for pair, each in self.decisions.items() if each.verdict == "accept"]
        rejected = self.decisions.keys() - accepted
        still_known = self._having("known", {known for _, known in accepted}, "known", self.ledgers.known)
        existing = {known for [known] in still_known}
        taken = {entity for entity, known in accepted if known in existing}
        columns = "entity, known, list, place, source, own_place"
        pairs = self._having("entity", {entity for entity, _ in self.decisions}, columns, self.ledgers.listed)
        return sorted(row[3:] for row in pairs if row[2] == "review" and (row[0] in taken or row[:2] in rejected))

    def _having(self, column: str, values: Collection[str], columns: str, table: str) -> list[Any]:
        if not values:
            return []
        listed = self.ledgers.db.strings(values)
        return self._rows(f"SELECT {columns} FROM {table} WHERE {column} IN (SELECT value FROM {listed})")

    def _described(self, pairs: list[Any]) -> list[reports.MatchReport]:
        labels = self.ledgers.labels({term for pair in pairs for term in pair[1:3]}) if pairs else {}
        described_pairs = []
        for source, entity, known, linked, score, written in pairs:
            decision, evidence = self.decisions.get((entity, known)), json.loads(written or "[]")
            if score is None and decision:
                score, evidence = json.loads(decision.evidence)
            fields = [
                reports.FieldReport(
                    field=each["field"],
                    incoming=each["incoming"],
                    existing=each["known"],
                    weight=round(each["weight"], 2),
                )
                for each in evidence or ()
            ]
            described_pairs.append(
                reports.MatchReport(
                    source=source,
                    incoming=bare(entity),
                    existing=bare(known),
                    incoming_label=labels.get(entity),
                    existing_label=labels.get(known),
                    status="link" if linked else "review",
                    score=None if score is None else round(score, 4),
                    fields=fields,
                    decision=decision and described(decision),
                )
            )
        return described_pairs


def described(decision: Decision) -> reports.DecisionReport:
    return reports.DecisionReport(
        incoming=bare(decision.incoming),
        existing=bare(decision.known),
        verdict=decision.verdict,
        who=decision.who,
        when=decision.decided,
    )
