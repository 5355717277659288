"""Traces what is said of an entity to its sources, documents, runs and links."""

from collections.abc import Mapping

from stook import reports
from stook.errors import StookError
from stook.project.prefixes import bare, term_of
from stook.project.project import Project
from stook_services.app.indexes.cache import Cache
from stook_services.app.indexes.following import Commit
from stook_services.app.indexes.statements import Indexed, Scanned, Statement, StatementsIndex
from stook_services.app.matches import Matches, described, with_matches
from stook_services.app.names import Names


def why(project: Project, cache: Cache, name: str, limit: int | None, offset: int) -> reports.WhyReport:
    commit, term = Commit(cache.site), term_of(name, project.prefixes)

    def report(matches: Matches) -> reports.WhyReport:
        def of(graph: Scanned | Indexed) -> reports.WhyReport:
            return _report(term, commit, graph, matches, project.prefixes, limit, offset)

        # The index does not have all the documents of every statement.
        if limit and (found := cache.read(StatementsIndex(commit), lambda index: of(Indexed(index)))):
            return found
        with matches.ledgers.engine() as engine:
            return of(Scanned(commit, engine))

    return with_matches(commit, cache, report)


def _report(
    term: str,
    commit: Commit,
    graph: Scanned | Indexed,
    matches: Matches,
    prefixes: Mapping[str, str],
    limit: int | None,
    offset: int,
    asked: tuple[str, ...] = (),
) -> reports.WhyReport:
    """``asked`` are the names that led here: two steps may fold nodes into each other."""
    (statements, own), (references, others) = graph.about(term, limit, offset)
    is_mentioned = own or others
    origin = matches.unminted([term]).get(term)
    names_of_it = {term, origin or term}
    folded = matches.folded(names_of_it)
    if not is_mentioned and term not in asked and (new_name := matches.minted_for(term) or folded.get(term)):
        return _report(new_name, commit, graph, matches, prefixes, limit, offset, (*asked, term))
    links = matches.about(names_of_it, limit)
    if not is_mentioned and not links:
        raise StookError(f"Nothing in the graph mentions {term}. {_fate(term, commit, graph)}")
    terms = {each for said in statements + references for each in (said.subject, said.predicate, said.object)}
    names = Names({term, *terms}, graph.naming, prefixes)

    def provenance(said: Statement) -> reports.Provenance:
        run, committed = graph.origin(said.source, abs(said.version))
        return reports.Provenance(
            **said._replace(version=abs(said.version))._asdict(),
            or_earlier=said.version < 0,
            documents_left_out=said.asserters - len(said.documents),
            run=run,
            committed=committed,
            subject_text=names.text(said.subject),
            name=names.word(said.predicate),
            text=names.text(said.object),
        )

    return reports.WhyReport(
        iri=bare(term),
        label=names.label(term),
        minted_for=origin and bare(origin),
        folded=[bare(old) for old, new in folded.items() if new in names_of_it],
        links=links,
        decisions=[described(each) for pair, each in matches.decisions.items() if not names_of_it.isdisjoint(pair)],
        statements=list(map(provenance, statements)),
        statements_left_out=max(0, own - offset - len(statements)),
        references=list(map(provenance, references)),
        references_left_out=max(0, others - offset - len(references)),
    )


def _fate(term: str, commit: Commit, graph: Scanned | Indexed) -> str:
    if not (removal := graph.removal(term)):
        gone = " If a version removed it, 'stook gc' has removed that." * bool(commit.dropped)
        return f"Give its full IRI, or a prefix that the project has.{gone}"
    source, version = removal
    seen = f"stook diff {source} {version - 1} {version}"
    return f"Version {version} of {source!r} removed it, in run {graph.origin(source, version)[0]}: see '{seen}'."
