"""The index of named entities, which searching and the Reconciliation API's suggestions share."""

import json
from collections.abc import Collection, Iterable
from itertools import islice

from stook.quads.labels import LABELS
from stook.quads.terms import NO_ROWS, RDF_TYPE, quoted
from stook.quads.triples import Triples
from stook.tables.engine import Engine, text, union_all
from stook_services.app import entity_names
from stook_services.app.indexes.following import Following
from stook_services.app.indexes.index import BATCH, Index, slices
from stook_services.app.indexes.words import Words
from stook_services.app.names import Named


class Entities:
    def __init__(self, index: Index) -> None:
        self._index = index

    def completing(self, typed: str, start: int, count: int | None) -> list[str]:
        """A page of the entities' terms, the closest first."""
        return list(islice(islice(Words(self._index).owners(typed), start, None), count))

    def naming(self, terms: Collection[str]) -> Iterable[Named]:
        """Their classes, and as their label the name that is preferred."""
        wanted = f"SELECT * FROM entities WHERE entity IN (SELECT value FROM {self._index.strings(terms)})"
        for term, content in self._index.rows(wanted):
            label, classes = json.loads(self._index.unpacked(content))
            yield term, LABELS[0], label, 0
            yield from ((term, RDF_TYPE, each, 0) for each in classes or ())


class EntitiesIndex(Following):
    name = "entities"

    def create(self, index: Index) -> None:
        index.create("entities (entity TEXT PRIMARY KEY, content BLOB)")
        Words(index).create()

    def replace(self, index: Index, engine: Engine, changes: list[Triples] | None) -> None:
        graph, words = Triples(self.commit.layers.values(), engine, self.commit.site.artifacts), Words(index)
        wanted = "true"
        if changes is not None:
            changed = union_all(f"FROM {each}" for each in [NO_ROWS, *(each.change for each in changes)])
            touched, count = engine.table(entity_names.touched(f"({changed})", graph))
            if not count:
                return
            index.apply("DELETE FROM entities WHERE entity = ?", f"FROM {touched}", engine)
            for batch in engine.batches(f"FROM {touched} ORDER BY ALL", BATCH):
                words.remove([each for [each] in batch])
            wanted = f"subject IN (FROM {touched})"
        names, count = entity_names.names(entity_names.candidates(graph, wanted), graph)
        for batch in engine.batches(f"SELECT DISTINCT name, entity FROM {names} ORDER BY ALL", 5 * BATCH):
            words.add(*zip(*batch, strict=True))
        shares = (slices(count, key, engine) for key in ("entity", "subject"))
        for of_entities, of_subjects in zip(*shares, strict=True):
            types = graph.where(f"predicate = {text(RDF_TYPE)} AND {wanted} AND {of_subjects}")
            described = f"""SELECT entity, json_array({quoted("label")}, classes)::VARCHAR AS content
                FROM (SELECT entity, {entity_names.PREFERRED} AS label FROM {names} WHERE {of_entities} GROUP BY entity)
                LEFT JOIN (SELECT subject AS entity, list(object) AS classes FROM {types} GROUP BY 1) USING (entity)"""
            index.fill_packed("entities", described, engine)
