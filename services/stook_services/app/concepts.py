"""Browsing the indexes: concepts, their relatives and their paths."""

from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from stook import ontology_reports as reports
from stook.errors import UnknownError, UsageError

if TYPE_CHECKING:
    from stook.ontologies.index import Index
    from stook.ontologies.library import Library

MOST_PATHS = 1_000_000


def concept(library: "Library", name: str, acronym: str | None, current: bool) -> reports.ConceptReport:
    from stook.ontologies.semantic_types import code_of

    index, number = locate(library, name, [acronym] if acronym else [], current)
    mapped = library.mappings(index, number, list(library.indexes.values()))
    return reports.ConceptReport(
        **_named(index, number),
        ontology=index.acronym,
        definition=index.text("definitions", number) or None,
        synonyms=dict(index.synonyms(number)),
        obsolete=bool(index.concepts["obsolete"][number]),
        semantic_types=list(map(code_of, index.types(number))),
        cuis=sorted({other.removeprefix("UMLS:") for _, other, _ in mapped if other.startswith("UMLS:")}),
        parents=[index.text("iris", each) for each in index.parents(number)],
        has_children=bool(index.children(number)),
        mappings=[
            reports.Mapped(**_named(*place), ontology=place[0].acronym, predicate=by)
            for by, _, place in mapped
            if place
        ],
    )


def roots(index: "Index", offset: int, limit: int | None) -> list[reports.Named]:
    return [reports.Named(**_named(index, each)) for each in index.roots()[offset:][: limit or None]]


def relatives(
    index: "Index", number: int, found: list[tuple[int, int]], offset: int = 0, limit: int | None = None
) -> reports.RelativesReport:
    page = found[offset : offset + limit if limit else None]
    return reports.RelativesReport(
        **_named(index, number),
        ontology=index.acronym,
        relatives=[reports.Relative(**_named(index, each), distance=distance) for each, distance in page],
        total=len(found),
    )


def paths(index: "Index", number: int, to: str, offset: int, limit: int | None) -> reports.PathsReport:
    from stook.ontologies.paths import paths as every_path

    if to not in ("root", "leaf"):
        raise UsageError(f"Paths go to a root or to a leaf, not to {to!r}.")
    if offset + (limit or 0) > MOST_PATHS:
        raise UsageError(f"Only the first {MOST_PATHS:,} paths can be listed. Start from a concept nearer the {to}.")
    end = offset + limit if limit else MOST_PATHS
    found = list(islice(every_path(index, number, upwards=to == "root"), offset, end + 1))
    page = found[: end - offset]
    return reports.PathsReport(
        **_named(index, number),
        ontology=index.acronym,
        paths=[list(map(index.curie, path)) for path in page],
        labels={index.curie(each): index.text("labels", each) for each in {each for path in page for each in path}},
        next_offset=end if len(found) > len(page) else None,
    )


def locate(library: "Library", name: str, acronyms: Sequence[str], current: bool) -> tuple["Index", int]:
    among = library.choose(acronyms)
    found = library.locate(name.strip("<>"), among, current=current)
    if not found:
        where = ", ".join(index.acronym for index in among[:25])
        raise UnknownError(f"There is no concept {name!r} in {where}. Give a CURIE, such as HP:0001250, or an IRI.")
    return found[0]


def _named(index: "Index", number: int) -> dict[str, Any]:
    return {"concept": index.curie(number), "iri": index.text("iris", number), "label": index.text("labels", number)}
