"""What every service is given: the record, the plugins, and room to work in."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from stook.artifacts.store import Artifacts
from stook.plugin.host import Plugins
from stook.project.environment import artifacts_place, database_url, state_folder
from stook.tables.engine import Engine

if TYPE_CHECKING:
    from stook.catalog.database import Catalog
    from stook.ontologies.library import Shelf

Progress = Callable[[int, int | None], None]
"""Told how much of a piece of work is done, and of how much if that is known."""


@dataclass
class Site:
    """The catalog is opened at first use: a process that only transforms never needs it."""

    project: Path
    plugins: Plugins
    memory: int
    _idle: list[tuple[Engine, ExitStack]] = field(default_factory=list)

    @cached_property
    def state(self) -> Path:
        return state_folder(self.project)

    @cached_property
    def artifacts(self) -> Artifacts:
        place = artifacts_place() or self.state / "artifacts"
        if isinstance(place, Path):
            return Artifacts(place)
        from stook.artifacts.bucket import BucketArtifacts

        return BucketArtifacts(place, self.state / "copies")

    @cached_property
    def catalog(self) -> "Catalog":
        from stook.catalog.backends import Postgres, Sqlite
        from stook.catalog.database import Catalog

        url = database_url()
        return Catalog(Postgres(url) if url else Sqlite(self.state / "catalog.db"))

    @cached_property
    def shelf(self) -> "Shelf":
        """The ontologies' indexes."""
        from stook.ontologies.library import Shelf

        return Shelf(self)

    @contextmanager
    def engine(self) -> Iterator[Engine]:
        """An empty engine and scratch folder. They are used again: connecting costs as much as a small stage."""
        try:
            engine, stack = self._idle.pop()
        except IndexError:
            stack = ExitStack()
            engine = stack.enter_context(Engine(stack.enter_context(self.artifacts.scratch.folder()), self.memory))
        with stack:
            yield engine
            engine.clear()
            self._idle.append((engine, stack.pop_all()))

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[1].close()
        for name in ("artifacts", "catalog"):
            if opened := self.__dict__.pop(name, None):
                opened.close()
