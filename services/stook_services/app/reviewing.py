"""The curator's operations: list the doubtful links, and decide on them."""

from collections.abc import Collection, Sequence
from functools import partial

from stook import reports
from stook.catalog.database import now
from stook.errors import UsageError
from stook.project.prefixes import bare, term_of
from stook.project.project import Project
from stook.quads.triples import Triples
from stook.runs import decisions
from stook.runs.decisions import Decision
from stook.runs.site import Site
from stook.tables.engine import Engine, union_all
from stook_services.app import Destination, history, sheets
from stook_services.app.indexes.cache import Cache
from stook_services.app.indexes.following import Commit
from stook_services.app.indexes.links import LinksIndex, ScannedLedgers
from stook_services.app.matches import Matches, described, with_matches
from stook_services.matcher import ledger, selecting


def reviews(
    project: Project, cache: Cache, source: str | None, links: bool, limit: int | None, offset: int
) -> reports.ReviewReport:
    if source:
        history.require_source(project, cache.site, source)
    return with_matches(Commit(cache.site), cache, lambda matches: matches.page(source or None, links, limit, offset))


def export(project: Project, cache: Cache, output: Destination, source: str | None, links: bool) -> int:
    if source:
        history.require_source(project, cache.site, source)
    commit = Commit(cache.site)
    with cache.site.engine() as engine:
        ledgers = ScannedLedgers(commit, engine)
        matches = Matches(ledgers, LinksIndex(commit).stamp, cache)
        settled = engine.strings([] if links else (str(place) for place, _, _ in matches.settled()))
        wanted = f"{matches.chosen(source, links)} AND place::VARCHAR NOT IN (FROM {settled})"
        return sheets.write(f"(FROM {ledgers.numbered} WHERE {wanted})", output, engine)


def decided(site: Site) -> reports.DecisionsReport:
    with site.catalog.read() as db:
        return reports.DecisionsReport(decisions=list(map(described, decisions.history(db))))


def decide(project: Project, cache: Cache, verdicts: Sequence[reports.Verdict], who: str) -> reports.DecisionsReport:
    """All are recorded, or none. One that stands already is not recorded again."""
    if not (who := " ".join(who.split())).isprintable() or not 0 < len(who) <= 200:
        raise UsageError("Say who decides, in up to 200 characters (--by).")
    commit = Commit(cache.site)
    wanted = with_matches(commit, cache, partial(_checked, verdicts, who, project, commit))
    with cache.site.catalog.write() as db:
        standing, made = decisions.standing(decisions.history(db)), []
        accepted = {each.incoming: each for each in standing.values() if each.verdict == "accept"}
        for (incoming, known), (verdict, decision) in wanted.items():
            before = standing.get((incoming, known))
            if decision.verdict == "withdraw" and not before:
                raise _refusal(verdict, "No decision on this pair stands. 'stook review --decisions' lists them.")
            if before and before.verdict == decision.verdict:
                continue
            # An entity is one known entity, and a pair is the same pair the other way round.
            displaced = [
                accepted.get(incoming) if decision.verdict == "accept" else None,
                standing.get((known, incoming)),
            ]
            made += [
                each._replace(verdict="withdraw", who=who, decided=decision.decided)
                for each in displaced
                if each and (each.incoming, each.known) not in wanted
            ]
            made.append(decision)
        decisions.record(db, made)
    return reports.DecisionsReport(decisions=list(map(described, made)))


def _comparable(pairs: Collection[tuple[str, str]], commit: Commit, engine: Engine) -> dict[tuple[str, str], bool]:
    """Those whose entity a rule selects, and whether one compares the two."""
    table, found = decisions.table(pairs, engine), ["SELECT '' AS entity, '' AS known, false AS compares WHERE false"]
    for state in commit.states.values():
        quads = Triples([state.unlinked], engine, commit.site.artifacts)
        for rule in state.matching.rules:
            selected = selecting.entities_of(rule.classes, quads, f"subject IN (SELECT entity FROM {table})")
            known = ledger.known_of(rule, commit.site.artifacts)
            found.append(
                f"""SELECT entity, known, known IN (SELECT entity FROM {known}) AND known <> entity
                FROM {table} SEMI JOIN {selected} USING (entity)"""
            )
    rows = engine.rows(f"SELECT entity, known, bool_or(compares) FROM ({union_all(found)}) GROUP BY ALL")
    return {(entity, known): does for entity, known, does in rows}


def _checked(
    verdicts: Sequence[reports.Verdict], who: str, project: Project, commit: Commit, matches: Matches
) -> dict[tuple[str, str], tuple[reports.Verdict, Decision]]:
    """An entity may be named by the IRI that it was minted."""
    named = [(term_of(each.incoming, project.prefixes), term_of(each.existing, project.prefixes)) for each in verdicts]
    unminted = matches.unminted(term for pair in named for term in pair)
    readings = [
        [(unminted.get(incoming, incoming), each) for each in (known, unminted.get(known, known))]
        for incoming, known in named
    ]
    evidence = matches.evidence({each[0][0] for each in readings})
    # A pair that is listed was compared, which spares reading the graph.
    compared = dict.fromkeys(evidence, True)
    if unlisted := {pair for each in readings if each[0] not in evidence for pair in each}:
        with matches.ledgers.engine() as engine:
            compared |= _comparable(unlisted, commit, engine)

    wanted: dict[tuple[str, str], tuple[reports.Verdict, Decision]] = {}
    accepted: dict[str, str] = {}
    moment = now()
    for verdict, each in zip(verdicts, readings, strict=True):
        pair = incoming, known = next((p for p in each if compared.get(p) or p in matches.decisions), each[0])
        if verdict.verdict != "withdraw" and not compared.get(pair) and pair not in matches.decisions:
            if pair in compared:
                raise _refusal(
                    verdict, f"{bare(known)} is none of the known entities that {bare(incoming)} is matched with."
                )
            raise _refusal(
                verdict,
                f"No match rule selects {bare(incoming)}. Name the incoming entity first, as 'stook review' does.",
            )
        if verdict.verdict == "withdraw" and pair in matches.decisions:
            pair = incoming, known = incoming, matches.decisions[pair].known  # as it was named at the time
        if pair in wanted and wanted[pair][0].verdict != verdict.verdict:
            raise _refusal(
                verdict, f"Line {wanted[pair][0].line} says otherwise of the same pair. Keep one of the two."
            )
        if verdict.verdict == "accept" and accepted.setdefault(incoming, known) != known:
            raise _refusal(
                verdict, f"{bare(incoming)} is accepted as {bare(accepted[incoming])} too. Accept one of them."
            )
        wanted[pair] = verdict, Decision(*pair, verdict.verdict, evidence.get(pair, "[null, []]"), who, moment)
    return wanted


def _refusal(verdict: reports.Verdict, problem: str) -> UsageError:
    return UsageError(f"{problem} Nothing was recorded.", file=verdict.file, line=verdict.line)
