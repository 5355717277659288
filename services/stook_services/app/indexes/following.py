"""An index of all that is published, which follows the log by replacing what it has of the changed subjects."""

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
        self.stamp = key_of(commit.files, commit.head, commit.dropped)

    def refresh(self) -> None:
        Following.__init__(self, Commit(self.commit.site))

    def create(self, index: Index) -> None:
        raise NotImplementedError

    def replace(self, index: Index, engine: Engine, changes: list[Triples] | None, entries: list[log.Entry]) -> None:
        """Take in each source's change and the log's new entries; or without ``changes``, everything."""
        raise NotImplementedError

    def build(self, index: Index, engine: Engine) -> None:
        self.create(index)
        self.replace(index, engine, None, self.commit.entries())
        self._note(index)

    def update(self, index: Index, engine: Engine) -> bool:
        if not (sequence := index.noted("sequence")):
            return False
        entries = self.commit.entries(sequence)
        if not entries or key_of(entries[0], self.commit.dropped) != index.noted("head"):
            return False  # another log, as after a restore or gc
        old = {
            name: [Layer(files=[LayerFile(artifact=artifact, rows=rows) for artifact, rows in files])]
            for name, files in json.loads(index.noted("files")).items()
        }
        if not old.keys() <= self.commit.layers.keys():
            return False
        if sum(each.added + each.removed for each in entries[1:]) > max(_SMALL, self.commit.size // 3):
            return False
        artifacts = self.commit.site.artifacts
        changes = [Triples([layer], engine, artifacts, old.get(name, ())) for name, layer in self.commit.layers.items()]
        self.replace(index, engine, [each for each in changes if not each.is_same], entries[1:])
        self._note(index)
        return True

    def _note(self, index: Index) -> None:
        index.note("files", self.commit.files)
        index.note("head", key_of(self.commit.head, self.commit.dropped))
        index.note("sequence", self.commit.head.sequence if self.commit.head else 0)
