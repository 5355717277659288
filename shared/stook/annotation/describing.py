"""Mentions as callers see them, with whatever else was asked for."""

from collections.abc import Sequence
from functools import cache

from stook.annotation.finder import find_mentions
from stook.annotation.options import AnnotateOptions, Mention, Related
from stook.annotation.scores import add_scores
from stook.ontologies.index import Index
from stook.ontologies.library import Library


def annotate(texts: Sequence[str], library: Library, options: AnnotateOptions) -> list[list[Mention]]:
    indexes = library.choose(options.ontologies)
    columns = [column.tolist() for column in find_mentions(texts, indexes, options)]
    documents: list[list[Mention]] = [[] for _ in texts]
    for text, start, end, ontology, concept in zip(*columns[:5], strict=True):
        documents[text].append({"start": start, "end": end, "concept": indexes[ontology].curie(concept)})
    if options.details or options.negation or options.ancestors or options.mappings or options.score:
        _elaborate(documents, texts, columns, indexes, library, options)
    return documents


def _elaborate(
    documents: list[list[Mention]],
    texts: Sequence[str],
    columns: list[list[int]],
    indexes: list[Index],
    library: Library,
    options: AnnotateOptions,
) -> None:
    @cache
    def described(index: Index, concept: int) -> Related:
        about: Related = {"concept": index.curie(concept)}
        if options.details:
            about |= {
                "ontology": index.acronym,
                "iri": index.text("iris", concept),
                "label": index.text("labels", concept),
            }
        return about

    @cache
    def ancestors(index: Index, concept: int) -> list[Related]:
        found = index.ancestors(concept, options.ancestors)
        return [{**described(index, each), "distance": distance} for each, distance in found]

    @cache
    def mappings(index: Index, concept: int) -> list[Related]:
        found: list[Related] = []
        among = indexes if options.mappings_within else list(library.indexes.values())
        for predicate, name, place in library.mappings(index, concept, among):
            if place:
                found.append({**described(*place), "predicate": predicate})
            elif not options.mappings_within:
                found.append({"concept": name, "predicate": predicate})
        return found

    rows = zip(*columns[3:], strict=True)
    for text, mentions in zip(texts, documents, strict=True):
        labels = []
        for mention, (ontology, concept, preferred, negated) in zip(mentions, rows, strict=False):
            index = indexes[ontology]
            labels.append(bool(preferred))
            if options.details:
                mention.update(described(index, concept))  # type: ignore[typeddict-item]
                mention.update({"text": text[mention["start"] : mention["end"]], "preferred": bool(preferred)})
            if options.negation:
                mention["negated"] = bool(negated)
            if options.ancestors:
                mention["ancestors"] = ancestors(index, concept)
            if options.mappings:
                mention["mappings"] = mappings(index, concept)
        if options.score:
            add_scores(mentions, labels, text, options.score)
            ancestors.cache_clear()  # they now hold this text's scores
            mappings.cache_clear()
