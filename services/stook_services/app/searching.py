"""Finds entities by name."""

import logging
from collections.abc import Callable, Collection, Iterable
from contextlib import closing

from stook import reports
from stook.project.prefixes import bare, is_iri, term_of
from stook.project.project import Project
from stook_services.app import Watcher
from stook_services.app.indexes.cache import Cache, CacheError
from stook_services.app.indexes.entities import Entities, EntitiesIndex
from stook_services.app.indexes.following import Commit
from stook_services.app.indexes.index import Index
from stook_services.app.indexes.statements import Indexed, Scanned, StatementsIndex
from stook_services.app.names import Named, Names


def search(
    project: Project, cache: Cache, watcher: Watcher, text: str, limit: int | None, offset: int
) -> reports.SearchReport:
    commit, term = Commit(cache.site), term_of(text, project.prefixes)

    def report(terms: list[str], naming: Callable[[Collection[str]], Iterable[Named]]) -> reports.SearchReport:
        names = Names(terms[:limit], naming, project.prefixes)
        hits = [
            reports.Hit(iri=bare(each), label=names.text(each), kind=names.kind(each), short=names.short(each))
            for each in terms[:limit]
        ]
        return reports.SearchReport(hits=hits, more=len(terms) > len(hits))

    def itself(graph: Scanned | Indexed) -> list[reports.SearchReport]:
        """It need have no name, nor any statement of its own."""
        is_mentioned = any(count for _, count in graph.about(term, 1, 0))
        return [report([term][offset:], graph.naming)] if is_mentioned else []

    def by_name(index: Index) -> reports.SearchReport:
        entities = Entities(index)
        return report(entities.completing(text, offset, limit and limit + 1), entities.naming)

    if term.startswith("_:") or is_iri(bare(term)):
        found = cache.read(StatementsIndex(commit), lambda index: itself(Indexed(index)))
        if found is None:
            with cache.site.engine() as engine:
                found = itself(Scanned(commit, engine))
        if found:
            return found[0]
    derived = EntitiesIndex(commit)
    if hits := cache.read(derived, by_name):
        return hits
    watcher("indexing names", 0, None)
    try:
        return cache.insist(derived, by_name)
    except CacheError as error:
        logging.getLogger("stook").warning("%s Until then, each search reads all names.", error)
    with closing(Index()) as index, cache.site.engine() as engine:
        index.start()
        derived.build(index, engine)
        return by_name(index)
