"""The curator's operations: list the doubtful links, and decide on them."""

import json
from collections.abc import Sequence

from stook import reports
from stook.catalog.database import now
from stook.errors import UsageError
from stook.project.prefixes import term_of
from stook.project.project import Project
from stook.runs import decisions
from stook.runs.decisions import Decision
from stook.runs.site import Site
from stook.tables.engine import Engine, text
from stook_services.app import Destination, history, sheets
from stook_services.app.matches import Matches, bare, described


def reviews(
    project: Project, site: Site, source: str | None, links: bool, limit: int | None, offset: int
) -> reports.ReviewReport:
    with site.engine() as engine:
        matches = Matches(site, engine)
        rows, count = engine.table(_chosen(project, site, matches, source, links))
        found = matches.described(rows, limit and limit + offset)[offset:]
    return reports.ReviewReport(reviews=found, left_out=max(0, count - offset - len(found)))


def export(project: Project, site: Site, output: Destination, source: str | None, links: bool) -> int:
    with site.engine() as engine:
        rows, _ = engine.table(_chosen(project, site, Matches(site, engine), source, links))
        return sheets.write(rows, output, engine)


def decided(site: Site) -> reports.DecisionsReport:
    with site.catalog.read() as db:
        return reports.DecisionsReport(decisions=list(map(described, decisions.history(db))))


def decide(project: Project, site: Site, verdicts: Sequence[reports.Verdict], who: str) -> reports.DecisionsReport:
    """All are recorded, or none. One that stands already is not recorded again."""
    if not (who := " ".join(who.split())).isprintable() or not 0 < len(who) <= 200:
        raise UsageError("Say who decides, in up to 200 characters (--by).")
    with site.engine() as engine:
        wanted = _checked(verdicts, who, project, engine, Matches(site, engine))
    with site.catalog.write() as db:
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


def _chosen(project: Project, site: Site, matches: Matches, source: str | None, links: bool) -> str:
    if source:
        history.require_source(project, site, source)
    rows = f"(FROM {matches.rows} WHERE linked)" if links else matches.undecided()
    return f"FROM {rows} WHERE {f'source = {text(source)}' if source else 'true'}"


def _checked(
    verdicts: Sequence[reports.Verdict], who: str, project: Project, engine: Engine, matches: Matches
) -> dict[tuple[str, str], tuple[reports.Verdict, Decision]]:
    """An entity may be named by the IRI that it was minted."""
    named = [(term_of(each.incoming, project.prefixes), term_of(each.existing, project.prefixes)) for each in verdicts]
    unminted = matches.unminted(term for pair in named for term in pair)
    readings = [
        [(unminted.get(incoming, incoming), each) for each in (known, unminted.get(known, known))]
        for incoming, known in named
    ]
    pairs = decisions.table({pair for each in readings for pair in each}, engine)
    compared = {(entity, known): does for entity, known, does in engine.rows(f"FROM {matches.comparable(pairs)}")}
    seen = engine.rows(
        f"SELECT entity, known, score, evidence FROM {matches.rows} SEMI JOIN {pairs} USING (entity, known)"
    )
    evidence = {(entity, known): json.dumps([score, fields]) for entity, known, score, fields in seen}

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
