"""Completes what is being typed into a client's dialogs, and proposes properties."""

from collections.abc import Sequence
from contextlib import closing, suppress

import numpy as np

from stook.errors import UsageError
from stook.project.prefixes import expand, shorten
from stook_services.app.indexes.cache import Cache
from stook_services.app.indexes.entities import Entities, EntitiesIndex
from stook_services.app.indexes.following import Commit
from stook_services.app.indexes.index import Index
from stook_services.app.indexes.words import Words
from stook_services.app.reconciling.directory import Directory
from stook_services.app.reconciling.properties import Vocabulary
from stook_services.app.reconciling.shapes import Named, Proposal, ProposalRequest, Search, Suggestion

_PAGE = 20


def entities(search: Search, directory: Directory, vocabulary: Vocabulary, cache: Cache) -> list[Suggestion]:
    itself = directory.number_of(expand(search.prefix.strip(), vocabulary.prefixes))
    numbers: Sequence[int | None] = [itself][search.cursor :]
    if itself is None:
        named = EntitiesIndex(Commit(cache.site))
        found = cache.insist(named, lambda index: Entities(index).completing(search.prefix, search.cursor, _PAGE))
        numbers = [directory.number_of(term[1:-1]) for term in found]
    return [
        Suggestion(**dict(directory.named(each)), description=", ".join(kind.name for kind in types), notable=types)
        for each in numbers
        if each is not None  # there may just have been a commit
        for types in [directory.types_of(each)]
    ]


def types(search: Search, directory: Directory, vocabulary: Vocabulary) -> list[Suggestion]:
    return _among(search.prefix, list(directory.classes.values()), vocabulary)[search.cursor :][:_PAGE]


def properties(search: Search, directory: Directory, vocabulary: Vocabulary) -> list[Suggestion]:
    fields = [Named(id=name, name=name) for name in vocabulary.fields]
    found = _among(search.prefix, [*fields, *directory.predicates.values()], vocabulary)
    if not found:
        # A dialog takes only what is suggested, so a path has to be suggested back.
        with suppress(UsageError):
            vocabulary.property(search.prefix)
            found = [Suggestion(id=search.prefix, name=search.prefix, description="a property path")]
    return found[search.cursor :][:_PAGE]


def proposal(request: ProposalRequest, directory: Directory, vocabulary: Vocabulary) -> Proposal:
    """The predicates that the type's entities have, the most used first."""
    with directory.reading() as graph:
        members = np.arange(directory.count)
        if request.type not in ("", "null"):  # OpenRefine's word for a column that was reconciled without a type
            term = vocabulary.type(request.type)
            # OpenRefine does not escape the type, so of one with a "#" only the namespace arrives.
            classes = [each for each in directory.classes if each.startswith(f"{term[:-1]}#")]
            members = directory.members([term, *classes], graph)
        used = graph.engine.rows(
            f"""SELECT predicate FROM {graph.rows} SEMI JOIN {directory.table(members, graph)} ON subject = entity
            GROUP BY predicate HAVING sum(n) > 0 ORDER BY sum(n) DESC, predicate LIMIT {request.limit}"""
        )
    return Proposal(**dict(request), properties=[directory.predicates[each] for [each] in used])


def _among(typed: str, choices: Sequence[Named], vocabulary: Vocabulary) -> list[Suggestion]:
    """By name, or else by name and short form together; by IRI if that is what was typed."""
    iri = expand(typed.strip(), vocabulary.prefixes)
    described = [
        Suggestion(
            **dict(each),
            description="a field of a match rule"
            if each.id in vocabulary.fields
            else shorten(each.id, vocabulary.prefixes),
        )
        for each in choices
    ]
    if ":" in iri:
        return [each for each in described if each.id.startswith(iri)]
    names = [each.name for each in choices] + [f"{each.name} {each.id.split('/')[-1]}" for each in choices]
    with closing(Index()) as index:
        index.start()
        words = Words(index)
        words.create()
        words.add(names, [f"{place:09}" for place in range(len(choices))] * 2)
        return [described[int(place)] for place in words.owners(typed)]
