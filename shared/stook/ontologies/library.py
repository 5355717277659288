"""The indexes that serve now."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stook.errors import StookError, UnknownError, suggest
from stook.ontologies.index import Index
from stook.runs import ontologies
from stook.runs.site import Site

SHARED_CUI = "cui"


@dataclass
class Library:
    indexes: dict[str, Index]  # by acronym
    mapping_sets: list[Index]

    def get(self, acronym: str) -> Index:
        if acronym not in self.indexes:
            raise UnknownError(f"No ontology {acronym!r} is indexed. {suggest(acronym, self.indexes)}")
        return self.indexes[acronym]

    def choose(self, acronyms: Sequence[str]) -> list[Index]:
        """These, or all."""
        if not (acronyms or self.indexes):
            raise StookError("No ontology is indexed. Give a source 'ontology: ACRONYM', and run 'stook sync'.")
        return [self.get(acronym) for acronym in dict.fromkeys(acronyms or self.indexes)]

    def locate(self, name: str, among: Sequence[Index], *, current: bool = True) -> list[tuple[Index, int]]:
        """The ontologies that have a concept. One that only imports it comes after the one that it is named for."""
        found = [(index, concept) for index in among if (concept := index.find(name, current=current)) is not None]
        return sorted(found, key=lambda each: not each[0].curie(each[1]).upper().startswith(f"{each[0].acronym}:"))

    def mappings(
        self, index: Index, concept: int, among: Sequence[Index]
    ) -> list[tuple[str, str, tuple[Index, int] | None]]:
        """From every ontology and set of mappings: the predicate, the other side, and where that is among these."""
        names = {index.curie(concept), index.text("iris", concept)}
        stated = {mapping for name in names for mapping in self._stated(name)}
        cuis = [other for _, other in stated if other.startswith("UMLS:")]
        shared = {(SHARED_CUI, other) for cui in cuis for _, other in self._stated(cui)}
        others = sorted(each for each in stated | shared if each[1] not in names)
        placed = ((predicate, name, next(iter(self.locate(name, among)), None)) for predicate, name in others)
        return [each for each in placed if each[2] != (index, concept)]

    def _stated(self, name: str) -> Iterator[tuple[str, str]]:
        for index in (*self.indexes.values(), *self.mapping_sets):
            yield from index.mappings(name)


class Shelf:
    """Swaps new indexes in while it is used. A caller keeps the library that it was given, whole."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._held: tuple[float, Library] | None = None

    def warm(self) -> None:
        """So that no caller waits for a new index to be fetched."""
        library = self.library()
        for index in (*library.indexes.values(), *library.mapping_sets):
            _ = index.concepts, index.dictionary

    def library(self, max_age: float = 0) -> Library:
        """As the catalog had it at most so many seconds ago."""
        now, held = time.monotonic(), self._held
        if held and now - held[0] < max_age:
            return held[1]
        with self._site.catalog.read() as db:
            serving = [index for _, index in ontologies.serving(db)]
        former = [*held[1].indexes.values(), *held[1].mapping_sets] if held else []
        opened = {index.stored.SerializeToString(): index for index in former}
        indexes = [opened.get(each.SerializeToString()) or Index(each, self._site.artifacts) for each in serving]
        library = Library(
            {index.acronym: index for index in indexes if not index.stored.only_mappings},
            [index for index in indexes if index.stored.only_mappings],
        )
        self._held = now, library
        return library
