"""Keeps the present commit's directory, and the indexes that were used last."""

from collections import OrderedDict
from threading import Lock

from stook.proto.v1.runs_pb2 import Layer
from stook.runs import records
from stook.runs.site import Site
from stook_services.app.reconciling.directory import Directory
from stook_services.app.reconciling.finder import Finder, Scope

MOST_INDEXES = 16
_MOST_ENTITIES = 1_000_000  # in all indexes together; the last one is kept whatever its size


class Shelf:
    """One thing is built at a time, which bounds memory. A caller whose index is there waits for no build."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._present: tuple[list[str], Directory] | None = None
        self._finders: OrderedDict[tuple[Directory, Scope], Finder] = OrderedDict()
        self._building, self._looking = Lock(), Lock()

    def directory(self) -> Directory:
        if (present := self._present) and present[0] == self._commit()[0]:
            return present[1]
        with self._building:
            files, layers = self._commit()
            if not self._present or self._present[0] != files:
                with self._looking:
                    self._finders.clear()
                self._present = files, Directory(layers, self._site)
            return self._present[1]

    def finder(self, directory: Directory, scope: Scope) -> Finder:
        if finder := self._kept((directory, scope)):
            return finder
        with self._building:
            finder = self._kept((directory, scope)) or Finder(scope, directory)
            with self._looking:
                self._finders[directory, scope] = finder
                while len(self._finders) > 1 and self._is_overfull():
                    self._finders.popitem(last=False)
        return finder

    def _commit(self) -> tuple[list[str], list[Layer]]:
        """Artifacts are named by their hashes, so their names stand for all that is published."""
        with self._site.catalog.read() as db:
            layers = [source.state.published for source in records.all_sources(db).values()]
        return sorted(file.artifact for layer in layers for file in layer.files), layers

    def _kept(self, key: tuple[Directory, Scope]) -> Finder | None:
        with self._looking:
            if key in self._finders:
                self._finders.move_to_end(key)
            return self._finders.get(key)

    def _is_overfull(self) -> bool:
        sizes = [len(each.members) for each in self._finders.values()]
        return len(sizes) > MOST_INDEXES or sum(sizes) > _MOST_ENTITIES
