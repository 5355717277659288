"""One version of one ontology, opened from its two artifacts. Concepts are numbered in the order of their IRIs."""

from bisect import bisect_left, bisect_right
from functools import cached_property
from typing import Any

import numpy as np

from stook import arrays
from stook.arrays import Arrays
from stook.artifacts.store import Artifacts
from stook.proto.v1 import ontologies_pb2 as pb
from stook.ranges import Array, spread

SCOPES = ("label", "exact", "narrow", "related", "broad")
LABEL, EXACT, NARROW, RELATED, BROAD = range(len(SCOPES))


class Index:
    """Nothing is read until it is needed, and then only the pages that are."""

    def __init__(self, stored: pb.Index, artifacts: Artifacts) -> None:
        self.stored = stored
        self.acronym = stored.acronym
        self._artifacts = artifacts
        self._curies: dict[int, str] = {}

    @cached_property
    def concepts(self) -> Arrays:
        return arrays.load(self._artifacts.path(self.stored.concepts))

    @cached_property
    def dictionary(self) -> Arrays:
        """The closure too."""
        return arrays.load(self._artifacts.path(self.stored.dictionary))

    @property
    def iris(self) -> Any:
        """An Arrow array."""
        return self.concepts["iris"]

    @property
    def curies(self) -> Any:
        """An Arrow array."""
        return self.concepts["curies"]

    @property
    def term_concepts(self) -> Any:
        return self.concepts["term_concepts"]

    @property
    def term_scopes(self) -> Any:
        return self.concepts["term_scopes"]

    def curie(self, concept: int) -> str:
        if concept not in self._curies:
            self._curies[concept] = self.text("curies", concept)
        return self._curies[concept]

    def text(self, column: str, row: int) -> str:
        return str(self.concepts[column][row].as_py() or "")

    def find(self, name: str, *, current: bool = True) -> int | None:
        """By IRI or CURIE. With ``current``, an id that was merged or replaced leads to its successor."""
        for column in ("former", "known") if current else ("known", "former"):
            if rows := self._rows_with(f"{column}_names", name):
                return int(self.concepts[f"{column}_concepts"][rows[0]])
        return None

    def parents(self, concept: int) -> list[int]:
        return _row(self.concepts, "parents", concept)

    def children(self, concept: int) -> list[int]:
        return _row(self.concepts, "children", concept)

    def roots(self) -> list[int]:
        is_root = (np.diff(self.concepts["parents_at"]) == 0) & np.logical_not(self.concepts["obsolete"])
        return list(is_root.nonzero()[0].tolist())

    def types(self, concept: int) -> list[int]:
        return _row(self.concepts, "types", concept)

    def synonyms(self, concept: int) -> list[tuple[str, str]]:
        """Each with its scope."""
        terms = range(*self.concepts["terms_at"][concept : concept + 2])
        return [(self.text("terms", row), SCOPES[scope]) for row in terms if (scope := self.term_scopes[row]) != LABEL]

    def ancestors(self, concept: int, levels: int | None = None) -> list[tuple[int, int]]:
        """Each once, with its least distance, nearest first."""
        first, end = self.dictionary["ancestors_at"][concept : concept + 2]
        return _within(
            self.dictionary["ancestors"][first:end], self.dictionary["distances"][first:end], concept, levels
        )

    def descendants(self, concept: int, levels: int | None = None) -> list[tuple[int, int]]:
        rows = (self.dictionary["ancestors"] == concept).nonzero()[0]
        rows = rows[self.dictionary["distances"][rows].argsort(kind="stable")]
        below = self.dictionary["ancestors_at"].searchsorted(rows, "right") - 1
        return _within(below, self.dictionary["distances"][rows], concept, levels)

    def is_on_cycle(self, concept: int) -> bool:
        return concept in _row(self.dictionary, "ancestors", concept)

    def have_types(self, concepts: Array, types: list[int]) -> Array:
        """Whether each concept has one of these semantic types."""
        bounds = self.concepts["types_at"]
        owners, rows = spread(bounds[concepts], bounds[concepts + 1] - bounds[concepts])
        return np.bincount(owners[np.isin(self.concepts["types"][rows], types)], minlength=len(concepts)) > 0

    def mappings(self, name: str) -> list[tuple[str, str]]:
        """The predicate and the other side of each mapping that has this name on either side."""
        rows = self._rows_with("mapped_from", name)
        return [(self.text("mapped_by", row), self.text("mapped_to", row)) for row in rows]

    def _rows_with(self, column: str, value: str) -> range:
        """In a sorted column. Python orders strings as DuckDB does, by code point."""
        values = self.concepts[column]
        first = bisect_left(values, value, key=_as_text)
        return range(first, bisect_right(values, value, first, key=_as_text))


def _as_text(scalar: Any) -> str:
    return str(scalar.as_py())


def _row(source: Arrays, name: str, concept: int) -> list[int]:
    first, end = source[f"{name}_at"][concept : concept + 2]
    return list(source[name][first:end].tolist())


def _within(relatives: Array, distances: Array, concept: int, levels: int | None) -> list[tuple[int, int]]:
    kept = (relatives != concept) & (distances <= (levels or distances))
    return list(zip(relatives[kept].tolist(), distances[kept].tolist(), strict=True))
