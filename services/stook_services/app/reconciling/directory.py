"""The named entities of one commit, with their names and classes."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stook.likeness import forms
from stook.likeness.arrays import Strings, flags, hashed, mix, strings
from stook.likeness.names import Words
from stook.project.prefixes import PREFIXES, terms_of
from stook.proto.v1.runs_pb2 import Layer
from stook.quads.terms import RDF_TYPE, is_iri
from stook.quads.triples import Triples
from stook.ranges import Array
from stook.runs.site import Site
from stook.tables.engine import text
from stook_services.app import entity_names
from stook_services.app.names import Names, World
from stook_services.app.reconciling.shapes import Named
from stook_services.app.reconciling.spelling import Speller
from stook_services.matcher import selecting

THING = f"{PREFIXES['owl']}Thing"
_PEOPLE = terms_of("foaf:Person schema:Person")


class Directory:
    """An entity's *number* is its place among the IRIs, which are in order. ``owners`` and ``_typed`` are in order."""

    def __init__(self, layers: Sequence[Layer], site: Site) -> None:
        self._layers, self._site = layers, site
        with self.reading() as graph:
            engine = graph.engine
            names, _ = entity_names.names(entity_names.candidates(graph), graph)
            people = selecting.entities_of(selecting.with_subclasses(_PEOPLE, [graph], engine), graph)
            numbered, self.count = engine.table(
                f"""SELECT row_number() OVER (ORDER BY entity[2:-2]) - 1 AS number, entity,
                {entity_names.PREFERRED} AS label,
                {entity_names.HAS_PERSONAL_NAME} OR entity IN (FROM {people}) AS is_person
                FROM {names} GROUP BY entity"""
            )
            entities = engine.arrow(f"SELECT entity[2:-2] AS iri, label, is_person FROM {numbered} ORDER BY number")
            named = engine.arrow(
                f"SELECT DISTINCT number, name FROM {names} JOIN {numbered} USING (entity) ORDER BY ALL"
            )
            types = graph.where(f"predicate = {text(RDF_TYPE)} AND {is_iri('object')}")
            typed = engine.arrow(f"SELECT number, object FROM {types} JOIN {numbered} ON subject = entity ORDER BY ALL")
            self.iris, self.labels = strings(entities["iri"]), strings(entities["label"])
            self.is_person: Array = entities["is_person"].to_numpy()
            self.names, self.owners = strings(named["name"]), named["number"].to_numpy()
            self._classes, self._typed = strings(typed["object"]), typed["number"].to_numpy()
            self.class_sizes = {each["values"]: each["counts"] for each in pc.value_counts(self._classes).to_pylist()}
            self.classes = _in_words(selecting.with_superclasses(list(self.class_sizes), graph), graph)
            predicates = engine.rows(
                f"""SELECT predicate FROM {graph.rows} SEMI JOIN {numbered} ON subject = entity
                GROUP BY predicate HAVING sum(n) > 0"""
            )
            self.predicates = _in_words([each for [each] in predicates], graph)

    @contextmanager
    def reading(self) -> Iterator[Triples]:
        with self._site.engine() as engine:
            yield Triples(self._layers, engine, self._site.artifacts)

    def table(self, numbers: Array, graph: Triples) -> str:
        """These entities, as the rows (number, entity, label)."""
        columns = {"number": numbers, "iri": self.iris.take(numbers), "label": self.labels.take(numbers)}
        return f"(SELECT number, '<' || iri || '>' AS entity, label FROM {graph.engine.from_arrow(pa.table(columns))})"

    def members(self, classes: Sequence[str], graph: Triples) -> Array:
        """The entities of any of these classes, or of their subclasses."""
        if f"<{THING}>" in classes:
            return np.arange(self.count)
        wanted = strings(selecting.with_subclasses(classes, [graph], graph.engine))
        return np.unique(self._typed[flags(pc.is_in(self._classes, wanted))])

    def number_of(self, iri: str) -> int | None:
        number = bisect_left(self.iris, iri, key=lambda each: each.as_py())
        return number if number < self.count and self.iris[number].as_py() == iri else None

    def named(self, number: int) -> Named:
        return Named(id=self.iris[number].as_py(), name=self.labels[number].as_py())

    def types_of(self, number: int) -> list[Named]:
        """The rarest first, since OpenRefine offers them in this order."""
        start, end = np.searchsorted(self._typed, [number, number + 1])
        classes = sorted(self._classes[start:end].to_pylist(), key=self.class_sizes.__getitem__)
        return [self.classes[each] for each in classes]

    @cached_property
    def forms(self) -> Strings:
        """Of the names."""
        return forms.words(self.names)

    def bearers(self, asked: Strings) -> list[Array]:
        """For each form, the entities that have a name of just that form. A person's words may be in any order."""
        keys, owners = self._by_form
        wanted = np.stack([hashed(asked), _in_any_order(asked)], 1)
        starts, ends = np.searchsorted(keys, wanted), np.searchsorted(keys, wanted, "right")
        return [np.union1d(owners[a:b], owners[c:d]) for (a, c), (b, d) in zip(starts, ends, strict=True)]

    @cached_property
    def _by_form(self) -> tuple[Array, Array]:
        keys = np.where(self.is_person[self.owners], _in_any_order(self.forms), hashed(self.forms))
        order = np.argsort(keys)[np.count_nonzero(keys == 0) :]
        return keys[order], self.owners[order]

    @cached_property
    def speller(self) -> Speller:
        return Speller(self.forms)


def _in_any_order(names: Strings) -> Array:
    """A hash of each form's words, which is 0 if it has none."""
    words, keys = Words.of(names), np.zeros(len(names), np.uint64)
    np.add.at(keys, words.owners, mix(words.hashes))
    return keys


def _in_words(terms: Sequence[str], graph: Triples) -> dict[str, Named]:
    names = Names(terms, World([graph.rows], graph.engine).naming, PREFIXES)
    return {term: Named(id=term[1:-1], name=names.label(term) or names.word(term)) for term in sorted(terms)}
