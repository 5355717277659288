"""Puts the entities of some types, with some of their properties, before the linking engine."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from stook.likeness import forms
from stook.likeness.arrays import strings
from stook.quads.terms import plain_text
from stook.quads.triples import Triples
from stook.ranges import Array
from stook.tables.engine import text
from stook_services.app.reconciling.directory import Directory
from stook_services.app.reconciling.properties import Property
from stook_services.app.reconciling.shapes import MOST_CANDIDATES, Value
from stook_services.matcher import linking
from stook_services.matcher.linking import Field, Outcome, Side, Values

_PERSON, _TITLE = Field("name", "name"), Field("title", "text")
# No entity has this field, so it adds no weight. It finds candidates all the same, since keys do not name their field.
_GUESS = Field("guess", "text")


@dataclass(frozen=True)
class Scope:
    """What a query compares. It alone decides the index, so that the rest of a batch has no say in the answer."""

    types: frozenset[frozenset[str]]  # an entity has a class of each set
    properties: tuple[Property, ...]


@dataclass(frozen=True)
class Question:
    name: str
    values: Sequence[Sequence[Value]]  # for each property of the scope


@dataclass(frozen=True)
class Found:
    """One question's candidates, with the best first."""

    numbers: Array
    start: float  # the log odds of each before any weight
    weights: Array  # a row for the name, and one for each property
    bearers: Array  # all that have exactly the name asked for, candidates or not
    is_link: bool  # whether a sync would link the first

    @property
    def is_exact(self) -> Array:
        return np.isin(self.numbers, self.bearers)


class Finder:
    def __init__(self, scope: Scope, directory: Directory) -> None:
        self._directory = directory
        self._properties: list[tuple[Field, Field]] = []
        with directory.reading() as graph:
            chosen = [directory.members(sorted(each), graph) for each in scope.types]
            self.members: Array = reduce(np.intersect1d, chosen) if chosen else np.arange(directory.count)
            values = self._names()
            if scope.properties:
                members = directory.table(self.members, graph)
                everyone = directory.table(np.arange(directory.count), graph)
                for each in scope.properties:
                    values |= self._values(each, members, everyone, graph)
        self._fields = [field for field, each in values.items() if len(each.values)]
        if self._fields:
            side = Side(len(self.members), {field.name: values[field] for field in self._fields})
            self._fields.append(_GUESS)
            self._known = linking.prepare(side, self._fields)
            # Learned from no query, the model is the engine's assumptions and the rarity of the graph's own values.
            self._model = linking.learn(self._known, Side(0, {}), self._fields)

    def find(self, questions: Sequence[Question]) -> list[Found]:
        groups = [(_PERSON, _TITLE), *self._properties]
        if not self._fields:
            nobody = np.zeros(0, np.int64)
            return [Found(nobody, 0, np.zeros((len(groups), 0)), nobody, False)] * len(questions)
        asked = forms.words(strings([question.name for question in questions]))
        side = self._side(questions, asked.to_pylist())
        matches = linking.candidates(self._model, self._known, side, most=MOST_CANDIDATES)
        weights = np.zeros((len(groups), len(matches.known)))
        for row, fields in zip(weights, groups, strict=True):
            row += sum(matches.evidence(field.name).weight for field in fields if field in self._fields)
        found, start = [], self._model.start(self._known)
        for place, bearers in enumerate(self._directory.bearers(asked)):
            own, bearers = matches.incoming == place, bearers[np.isin(bearers, self.members)]
            numbers, known_weights = self.members[matches.known[own]], weights[:, own]
            if not self._properties:
                # The engine passes over a name that hundreds have, which would look as if none had it.
                numbers = np.append(numbers, np.setdiff1d(bearers, numbers)[:MOST_CANDIDATES])
                known_weights = np.pad(known_weights, [(0, 0), (0, len(numbers) - own.sum())])
            found.append(Found(numbers, start, known_weights, bearers, matches.outcomes[place] == Outcome.LINK))
        return found

    def _names(self) -> dict[Field, Values]:
        """All names are compared as text, which sees past errors in several words; a person's by initials too."""
        directory = self._directory
        is_member, is_person = np.isin(directory.owners, self.members), directory.is_person[directory.owners]
        return {
            field: Values(directory.names.filter(own), np.searchsorted(self.members, directory.owners[own]))
            for field, own in ((_PERSON, is_member & is_person), (_TITLE, is_member))
        }

    def _values(self, wanted: Property, members: str, everyone: str, graph: Triples) -> dict[Field, Values]:
        """A value that is a named entity can be asked for by its label or by its IRI, so there are two fields."""
        place = len(self._properties)
        by_text, by_iri = Field(f"{wanted.word} {place}", wanted.kind), Field(str(place), "tokens")
        self._properties.append((by_text, by_iri))
        is_identifier = f"regexp_matches(value, {text(f'{forms.ORCID}|{forms.DOI}')}) OR {wanted.kind == 'identifier'}"
        rows, _ = graph.engine.table(
            f"""SELECT members.number, {plain_text("term")} AS value, if({is_identifier}, NULL, others.label) AS shown
            FROM {wanted.values(members, graph)} JOIN {members} AS members USING (entity)
            LEFT JOIN {everyone} AS others ON others.entity = term WHERE value <> ''"""
        )
        queries = {
            by_text: f"SELECT number, coalesce(shown, value) FROM {rows}",
            by_iri: f"SELECT number, value FROM {rows} WHERE shown IS NOT NULL",
        }
        tables = {field: graph.engine.arrow(f"{query} ORDER BY ALL") for field, query in queries.items()}
        return {
            field: Values(each[1], np.searchsorted(self.members, each[0].to_numpy())) for field, each in tables.items()
        }

    def _side(self, questions: Sequence[Question], asked: Sequence[str]) -> Side:
        given: Mapping[Field, list[tuple[str, int]]] = defaultdict(list)
        for place, question in enumerate(questions):
            for field in (_PERSON, _TITLE):
                given[field].append((question.name, place))
            given[_GUESS].extend((guess, place) for guess in self._directory.speller.guesses(asked[place]))
            for (by_text, by_iri), values in zip(self._properties, question.values, strict=True):
                for value in values:
                    iri = value.id or value.name
                    if by_iri in self._fields and self._directory.number_of(iri) is not None:
                        given[by_iri].append((iri, place))
                    else:
                        given[by_text].extend([(value.id, place), (value.name, place)])
        fields = {
            field.name: Values([value for value, _ in pairs], np.array([place for _, place in pairs]))
            for field, pairs in given.items()
        }
        return Side(len(questions), fields)
