"""An index of all that is published, which follows commits by replacing what it has of the changed subjects."""

import json
from functools import cached_property

from stook.artifacts.store import key_of
from stook.proto.v1.runs_pb2 import Layer, LayerFile
from stook.quads.triples import Triples
from stook.runs import records
from stook.runs.site import Site
from stook.tables.engine import Engine
from stook.versions import log
from stook_services.app.indexes.cache import Derived
from stook_services.app.indexes.index import Index

_SMALL = 10_000  # rows, up to which a change is applied whatever its share


class Commit:
    """The record at one moment."""

    def __init__(self, site: Site) -> None:
        self.site = site
        with site.catalog.read() as db:
            sources = sorted(records.all_sources(db).items())
            self.states = {name: log.present(db, name, each.state) for name, each in sources}
            self.head = log.last_entry(db)
            self.dropped = self.head.sequence - log.length(db) if self.head else 0  # versions that are no longer kept
        self.held = [(each.held_run, name) for name, each in sources if each.held_run and not each.state.in_tables]
        self.layers = {name: each.state.published for name, each in sources}

    @cached_property
    def files(self) -> str:
        """Artifacts are named by their hashes, so their names stand for all that is published."""
        return json.dumps({name: [(f.artifact, f.rows) for f in each.files] for name, each in self.layers.items()})

    @property
    def size(self) -> int:
        return sum(file.rows for layer in self.layers.values() for file in layer.files)

    def entries(self, first: int = 1) -> list[log.Entry]:
        """The commits from this sequence number up to this moment."""
        with self.site.catalog.read() as db:
            return log.entries(db, first, self.head.sequence) if self.head else []


class Following(Derived):
    def __init__(self, commit: Commit) -> None:
        self.commit = commit
        self.stamp = key_of(commit.files)

    def refresh(self) -> None:
        type(self).__init__(self, Commit(self.commit.site))

    def create(self, index: Index) -> None:
        raise NotImplementedError

    def replace(self, index: Index, engine: Engine, changes: list[Triples] | None) -> None:
        """Take in each source's change; or without ``changes``, everything."""
        raise NotImplementedError

    def build(self, index: Index, engine: Engine) -> None:
        self.create(index)
        self.replace(index, engine, None)
        index.note("files", self.commit.files)

    def update(self, index: Index, engine: Engine) -> bool:
        old = {
            name: [Layer(files=[LayerFile(artifact=artifact, rows=rows) for artifact, rows in files])]
            for name, files in json.loads(index.noted("files")).items()
        }
        if not old.keys() <= self.commit.layers.keys():
            return False
        artifacts = self.commit.site.artifacts
        layers = [Triples([layer], engine, artifacts, old.get(name, ())) for name, layer in self.commit.layers.items()]
        changes = [each for each in layers if not each.is_same]
        size = sum(engine.row(f"SELECT count(*) FROM {each.change}")[0] for each in changes)
        if size > max(_SMALL, self.commit.size // 3):
            return False
        self.replace(index, engine, changes)
        index.note("files", self.commit.files)
        return True
