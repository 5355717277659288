"""A change between two layers, which is arranged once and then read page by page."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence

from stook import reports
from stook.artifacts.store import key_of
from stook.proto.v1.runs_pb2 import Layer, LayerFile
from stook.quads import comparison, layer
from stook.quads.terms import RDF_TYPE, among
from stook.tables.engine import Engine, text
from stook_services.app.diffs import entities
from stook_services.app.diffs.arranging import Arrangement
from stook_services.app.indexes.cache import Cache, Derived
from stook_services.app.indexes.following import Commit
from stook_services.app.indexes.index import Index, slices
from stook_services.app.indexes.statements import Indexed, Scanned, StatementsIndex
from stook_services.app.names import NAMING, Named, World

Listing = tuple[int, int, list[reports.EntityChange], int]
"""The quads added and removed, a page of entities, and the number after it."""


class Change(Derived):
    """``others`` are the quads of other sources that decide what belongs to whom. Their labels are the present ones."""

    is_spare = True

    def __init__(
        self, source: str, old: Layer, new: Layer, others: Sequence[LayerFile], commit: Commit, *, losses_first: bool
    ) -> None:
        self._source, self._old, self._new, self._others, self._commit = source, old, new, others, commit
        self._losses_first = losses_first
        files = ([file.artifact for file in each] for each in (old.files, new.files, others))
        self.stamp = key_of(*files, losses_first)
        self.name = f"change-{self.stamp}"

    def worked_out(self, engine: Engine, prefixes: Mapping[str, str], limit: int | None, offset: int) -> Listing:
        compared, arranged = self._arranged(engine)
        others = [file for name, each in self._commit.layers.items() if name != self._source for file in each.files]
        page = entities.page(arranged, self._world(others, engine), prefixes, limit, offset)
        return *comparison.counts(compared, engine), *page

    def read(self, index: Index, cache: Cache, prefixes: Mapping[str, str], limit: int, offset: int) -> Listing:
        def naming(terms: Collection[str]) -> Iterable[Named]:
            own = index.rows(f"SELECT * FROM names WHERE subject IN (SELECT value FROM {index.strings(terms)})")
            for subject, content in own:
                yield from ((subject, p, o, int(rank)) for p, o, rank in json.loads(index.unpacked(content)))
            yield from ((s, p, o, 2) for s, p, o, _ in self._named_by_others(terms, cache))

        wanted, left_out = entities.places(index.noted("entities"), limit, offset)
        rows = index.rows(f"SELECT content FROM nodes WHERE {wanted} ORDER BY place, number")
        page = entities.described((index.unpacked(content) for [content] in rows), naming, prefixes, limit)
        return index.noted("added"), index.noted("removed"), page, left_out

    def build(self, index: Index, engine: Engine) -> None:
        compared, arranged = self._arranged(engine)
        added, removed = comparison.counts(compared, engine)
        for key, count in {"added": added, "removed": removed, "entities": arranged.count}.items():
            index.note(key, count)
        index.create(
            "nodes (place INT, number INT, content BLOB, PRIMARY KEY (place, number))",
            "names (subject TEXT PRIMARY KEY, content BLOB)",
        )
        for share in slices(added + removed, "place", engine):
            index.fill_packed("nodes", arranged.listed(share, entities.PAGE), engine)
        mentioned, _ = engine.table(
            f"""SELECT DISTINCT term FROM (SELECT unnest([term, link]) AS term FROM {arranged.nodes}
                UNION ALL SELECT unnest([predicate, object]) FROM {compared} WHERE before <> after)
            WHERE NOT starts_with(term, '"')"""
        )
        world, is_naming = self._world([], engine), among("predicate", NAMING)
        named, count = engine.table(f"FROM {world.triples(f'{is_naming} AND subject IN (FROM {mentioned})')}")
        classes = f"SELECT object FROM {named} WHERE predicate = {text(RDF_TYPE)} EXCEPT FROM {mentioned}"
        everything = f"(FROM {named} UNION ALL FROM {world.triples(f'{is_naming} AND subject IN ({classes})')})"
        for share in slices(count, "subject", engine):
            listed = "to_json(list([predicate, object, rank::VARCHAR]))::VARCHAR AS content"
            index.fill_packed("names", f"SELECT subject, {listed} FROM {everything} WHERE {share} GROUP BY 1", engine)

    def _arranged(self, engine: Engine) -> tuple[str, Arrangement]:
        compared = comparison.compare(self._old, self._new, engine, self._commit.site.artifacts)
        return compared, Arrangement(compared, self._world(self._others, engine), losses_first=self._losses_first)

    def _world(self, others: Sequence[LayerFile], engine: Engine) -> World:
        files = layer.layer_files(self._old.files, self._new.files)
        gone, come, shared, rest = (layer.rows_of(each, self._commit.site.artifacts) for each in (*files, others))
        return World([come, gone, rest], engine, shared)

    def _named_by_others(self, terms: Collection[str], cache: Cache) -> Iterable[Named]:
        commit, source = self._commit, self._source
        if not any(each.files for name, each in commit.layers.items() if name != source):
            return []
        found = cache.read(StatementsIndex(commit), lambda index: list(Indexed(index).naming(terms, source)))
        if found is not None:
            return found
        with cache.site.engine() as engine:
            return Scanned(commit, engine).naming(terms, source)
