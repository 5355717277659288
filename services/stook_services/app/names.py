"""What people call things: the labels and kinds of terms, looked up in the record."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import pyoxigraph as ox

from stook.project.prefixes import shorten, terms_of
from stook.quads import layer
from stook.quads.labels import FAMILY, GIVEN, LABELS, PERSONAL_NAMES
from stook.quads.terms import NO_ROWS, RDF_TYPE, among
from stook.quads.triples import TRIPLE
from stook.tables.engine import Engine, union_all

NAMING = frozenset([RDF_TYPE, *LABELS, *PERSONAL_NAMES])
_ENGLISH = re.compile('"(@en[a-z-]*)?$')
NOT_ENGLISH = f"NOT regexp_matches(object, '{_ENGLISH.pattern}')"
_VAGUE = terms_of("owl:Thing owl:NamedIndividual rdfs:Resource")

Named = tuple[str, str, str, Any]
"""A triple with one of the predicates that name things, and a rank: where two disagree, the lower wins."""
Naming = Callable[[Collection[str]], Iterable[Named]]


class World:
    """Layers to look things up in. Where they disagree on a label, the earlier one wins.

    ``shared`` are further rows of both the first two, as of two versions of a source. They are read once.
    """

    def __init__(self, layers: Sequence[str], engine: Engine, shared: str = NO_ROWS) -> None:
        self._layers, self._shared = layers, shared
        self.engine = engine

    def triples(self, condition: str) -> str:
        """The rows (subject, predicate, object, rank) that meet a condition."""
        shared, *own = (f"SELECT {TRIPLE}, n FROM {rows} WHERE {condition}" for rows in (self._shared, *self._layers))
        layers = [f"({rows} UNION ALL FROM shared)" if rank < 2 else f"({rows})" for rank, rows in enumerate(own)]
        found = (
            f"SELECT {TRIPLE}, {rank} AS rank FROM {layer.summed(rows, TRIPLE)}" for rank, rows in enumerate(layers)
        )
        return f"(WITH shared AS MATERIALIZED ({shared}) FROM ({union_all(found)}))"

    def naming(self, terms: Collection[str]) -> Iterable[Named]:
        wanted = f"subject IN (FROM {self.engine.strings(terms)}) AND {among('predicate', NAMING)}"
        return self.engine.rows(f"FROM {self.triples(wanted)}")


class Names:
    def __init__(self, terms: Iterable[str], naming: Naming, prefixes: Mapping[str, str]) -> None:
        self._prefixes = prefixes
        self._facts: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        self._learn({term for term in terms if term[0] != '"'}, naming)
        classes = {each for facts in self._facts.values() for each in facts[RDF_TYPE]}
        self._learn({each for each in classes - self._facts.keys() if _is_opaque(each)}, naming)

    def label(self, term: str) -> str | None:
        return (
            self._first(term, LABELS)
            or " ".join(filter(None, (self._first(term, GIVEN), self._first(term, FAMILY))))
            or None
        )

    def kind(self, term: str) -> str | None:
        """The most telling of its classes, such as "faculty position"."""
        classes = [each for each in self._facts[term][RDF_TYPE] if each not in _VAGUE and each[0] == "<"]
        return self.word(max(classes, key=lambda each: (not _is_opaque(each), len(_local(each))))) if classes else None

    def word(self, term: str) -> str:
        """A predicate or a class in plain words."""
        if _is_opaque(term):
            return self.label(term) or self.short(term)
        return _in_words(term)

    def text(self, term: str) -> str:
        return lexical_form(term) if term[0] == '"' else self.label(term) or self.short(term)

    def short(self, term: str) -> str:
        return shorten(term[1:-1], self._prefixes) if term[0] == "<" and term[1] != "<" else term

    def _first(self, term: str, predicates: list[str]) -> str | None:
        values = (value for predicate in predicates for value in self._facts[term].get(predicate, ()))
        return next(filter(str.strip, (lexical_form(value) for value in values if value[0] == '"')), None)

    def _learn(self, terms: set[str], naming: Naming) -> None:
        found = naming(terms) if terms else ()
        for subject, predicate, value, _ in sorted(
            found, key=lambda row: (row[3], not _ENGLISH.search(row[2]), row[2])
        ):
            self._facts[subject][predicate].append(value)


def lexical_form(literal: str) -> str:
    if "\\" not in literal:
        return literal[1 : literal.rindex('"')]
    value = next(ox.parse(f"<a:s> <a:p> {literal} .", ox.RdfFormat.N_TRIPLES, lenient=True)).object
    assert isinstance(value, ox.Literal)
    return value.value


@lru_cache(10_000)
def _local(term: str) -> str:
    return re.split(r"[/#:]", term[1:-1].rstrip("/#"))[-1]


@lru_cache(10_000)
def _in_words(term: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", _local(term)).lower()


@lru_cache(10_000)
def _is_opaque(term: str) -> bool:
    """Such as obo:RO_0000053, which only its label explains."""
    return bool(re.search(r"\d\d|%", _local(term)))
