"""The one thing that differs between the ways to run: who does the tasks, and where the store is."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import IO, TYPE_CHECKING

from stook.project.project import Project
from stook.runs.machine import Machine
from stook.runs.site import Site
from stook_services.app import Watcher, draining
from stook_services.loader.store.follower import Follower

if TYPE_CHECKING:
    from stook.proto.v1.loader_pb2 import PublishResponse, QueryRequest, VerifyResponse
    from stook.proto.v1.targets_pb2 import TargetPlan
    from stook_services.loader.store.sparql import Written


class Wiring:
    """Embedded: the caller's own process does everything, one command at a time."""

    is_served = False
    project_problem = ""  # why the project in force is not the one on disk

    def __init__(self, site: Site, watcher: Watcher) -> None:
        self.site = site
        self.watcher = watcher
        self.machine = Machine(site.catalog, site.artifacts)

    def reloaded(self, project: Project) -> Project:
        return project.current()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Around whatever changes the project."""
        catalog = self.site.catalog
        with catalog.turn(on_wait=partial(self.watcher, "waiting for another sync", 0, None)), catalog.keeping():
            self.machine.take_over()
            yield

    def traceparent(self) -> str:
        return ""

    def set_going(self, run: int) -> None:
        """Called when a run has been asked for."""
        draining.drain(self.machine, self.site, self.watcher)
        while not self.machine.have_ended([run]):  # it waits for a run that services are working on
            time.sleep(0.2)
            draining.drain(self.machine, self.site, self.watcher)

    def wait_for(self, runs: Sequence[int]) -> None:
        """Return once they have ended."""

    def settled(self, run: int) -> None:
        """Called when a held run has been approved."""

    def catch_up(self) -> None:
        """Return once the store has every commit."""
        self.watcher("updating the store", 0, None)
        self._follower.catch_up(partial(self.watcher, "updating the store"))
        if self._follower.needs_compaction():
            self.watcher("compacting the store (the change is queryable already)", 0, None)
            self._follower.compact()

    def publish(self, plan: "TargetPlan", *, wait: bool = True) -> "PublishResponse":
        """Return once the target is up to date, or has failed; without ``wait``, at once if another is at it."""
        from stook_services.loader.targets.publisher import Publisher

        progress = partial(self.watcher, f"publishing to {plan.name}")
        progress(0, None)
        return Publisher(self.site, progress).publish(plan, wait=wait)

    def position(self) -> tuple[int, int]:
        return self._follower.position()

    def verify_store(self, repair: bool) -> "VerifyResponse":
        return self._follower.verify(repair=repair)

    def query(self, request: "QueryRequest", output: IO[bytes]) -> "Written":
        from stook_services.loader.store import sparql

        follower = self._follower
        follower.catch_up(partial(self.watcher, "updating the store"), wait=False)
        with follower.generations.reading() as generation:
            try:
                store = sparql.open_store(follower.generations.path(generation.name) if generation else None)
            except (OSError, RuntimeError) as error:
                raise follower.trouble(error) from error
            return sparql.answer(store, generation.apart if generation else None, request, output)

    @cached_property
    def _follower(self) -> Follower:
        return Follower(self.site, self.site.state / "store")
