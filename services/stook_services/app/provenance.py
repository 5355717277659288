"""Traces what is said of an entity to its sources, documents, runs and links."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from stook import reports
from stook.errors import StookError
from stook.project.prefixes import term_of
from stook.project.project import Project
from stook.quads import layer
from stook.quads.terms import NO_ROWS, QUAD
from stook.quads.triples import among
from stook.runs import records
from stook.runs.site import Site
from stook.tables.engine import Engine, parquet, text, union_all
from stook.versions import log
from stook_services.app.matches import Matches, bare, described
from stook_services.app.names import Names, World
from stook_services.matcher import ledger


def why(project: Project, site: Site, name: str, limit: int | None, asked: tuple[str, ...] = ()) -> reports.WhyReport:
    """``asked`` are the names that led here: two steps may fold nodes into each other."""
    term = term_of(name, project.prefixes)
    with site.catalog.read() as db:
        sources, versions = records.all_sources(db), log.history(db, None)
    layers = {name: layer.rows_of(each.state.published.files, site.artifacts) for name, each in sources.items()}
    with site.engine() as engine:
        found, total = [], 0
        for source, rows in layers.items():
            own = [version for version in versions if version.source == source]
            count, listed = _traced(term, rows, own, limit, engine, site)
            total += count
            found += listed
        matches = Matches(site, engine)
        origin = matches.unminted([term]).get(term)
        names_of_it = {term, origin or term}
        is_about = f"{among('entity', names_of_it)} OR {among('known', names_of_it)}"
        links = matches.described(f"(FROM {matches.rows} WHERE {is_about})", limit)
        decided = [described(each) for pair, each in matches.decisions.items() if not names_of_it.isdisjoint(pair)]
        if not found and (new_name := matches.minted_for(term)):
            return why(project, site, new_name, limit, asked)
        folded = _folded(sources.values(), names_of_it, engine, site)
        if not found and term in folded and term not in asked:
            return why(project, site, folded[term], limit, (*asked, term))
        if not found and not links:
            raise StookError(f"Nothing in the graph mentions {term}. {_fate(term, versions, engine, site)}")
        names = Names(
            [row[key] for row in found for key in ("predicate", "object")],
            World(list(layers.values()), engine),
            project.prefixes,
        )
    facts = [
        reports.Provenance(**row, name=names.word(row["predicate"]), text=names.text(row["object"])) for row in found
    ]
    statements = [fact for fact in facts if fact.subject == term]
    references = [fact for fact in facts if fact.subject != term][:limit]
    left_out = total - len(statements) - len(references)
    return reports.WhyReport(
        iri=bare(term),
        minted_for=origin and bare(origin),
        folded=[bare(old) for old, new in folded.items() if new in names_of_it],
        links=links,
        decisions=decided,
        statements=statements,
        references=references,
        references_left_out=left_out,
    )


def _folded(sources: Iterable[records.Source], terms: set[str], engine: Engine, site: Site) -> dict[str, str]:
    """What steps have folded into these nodes, and these into, as the new name by the old."""
    edits = [phase.edits for each in sources for phase in each.state.matching.phases if phase.HasField("edits")]
    about = f"{among('node', terms)} OR {among('s', terms)}"
    found = (
        f"SELECT node, s FROM {ledger.rows_of(each, ledger.EDITS, site.artifacts)} WHERE {about}" for each in edits
    )
    return dict(engine.rows(f"FROM ({union_all(found)}) ORDER BY ALL")) if edits else {}


def _fate(term: str, versions: list[log.Version], engine: Engine, site: Site) -> str:
    by_file = {str(site.artifacts.path(version.change_set)): version for version in versions if version.removed}
    query = f"SELECT DISTINCT filename FROM {parquet(map(Path, by_file))} WHERE n < 0 AND subject = {text(term)}"
    removals = [by_file[file] for [file] in engine.rows(query)] if by_file else []
    if not removals:
        gone = " If a version removed it, 'stook gc' has removed that." * any(
            version.sequence != place for place, version in enumerate(versions, 1)
        )
        return f"Give its full IRI, or a prefix that the project has.{gone}"
    last = max(removals, key=lambda version: version.sequence)
    seen = f"stook diff {last.source} {last.number - 1} {last.number}"
    return f"Version {last.number} of {last.source!r} removed it, in run {last.run}: see '{seen}'."


def _traced(
    term: str, rows: str, versions: list[log.Version], limit: int | None, engine: Engine, site: Site
) -> tuple[int, list[dict[str, Any]]]:
    """One source's quads about the term, each with the last version that added it."""
    about = f"(subject = {text(term)} OR object = {text(term)})"
    asserted = layer.summed(f"(FROM {rows} WHERE {about})")
    present, count = engine.table(
        f"SELECT {QUAD}, list(document ORDER BY document) AS documents FROM {asserted} GROUP BY ALL"
    )
    if not count:
        return 0, []
    first = log.unbroken_from([version.number for version in versions])
    versions = [version for version in versions if version.number >= first]
    by_file = {str(site.artifacts.path(version.change_set)): version for version in versions if version.number > 1}
    additions = f"(FROM {NO_ROWS}, (SELECT '' AS filename))"
    if by_file:
        additions = f"(SELECT *, filename FROM {parquet(map(Path, by_file))} WHERE n > 0 AND {about})"
    own = f"subject = {text(term)}"
    listed = engine.rows(
        f"""SELECT {QUAD}, documents, list(filename) FROM {present} LEFT JOIN {additions} USING ({QUAD})
        GROUP BY {QUAD}, documents
        QUALIFY {own} OR row_number() OVER (PARTITION BY {own} ORDER BY {QUAD}) <= {limit or count}
        ORDER BY {QUAD}"""
    )
    traced = []
    for *quad, documents, files in listed:
        since = max((by_file.get(file, versions[0]) for file in files), key=lambda version: version.number)
        origin = {
            "source": since.source,
            "version": since.number,
            "or_earlier": first > 1 and not any(files),
            "run": since.run,
            "committed": since.committed,
        }
        traced.append(dict(zip(QUAD.split(", "), quad, strict=True), documents=documents, **origin))
    return count, traced
