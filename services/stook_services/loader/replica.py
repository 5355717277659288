"""A served loader's own copy of the store: it follows the version log in the background, and answers queries."""

import logging
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from stook.artifacts.disk import new_file
from stook.errors import StookError, UnavailableError
from stook.project.environment import number
from stook.proto.v1.loader_pb2 import PublishRequest, PublishResponse, QueryRequest
from stook.quads.sparql import LEAST_MEMORY, SECONDS
from stook.runs import marks
from stook.runs.site import Site
from stook_services.loader.store.follower import Follower
from stook_services.loader.store.pool import QueryPool
from stook_services.loader.store.sparql import Written

logger = logging.getLogger("stook.store")
_PATIENCE_SECONDS = 5  # how long a query waits for the last commit, before it is answered from the one before
_NO_STORE = "", "no store"  # a mark of the whole project


def want_store(site: Site, is_wanted: bool) -> None:
    """Tells the loaders, which do not see the project, its setting ``store``."""
    if is_wanted != _is_wanted(site):
        with site.catalog.write() as db:
            marks.put(db, *_NO_STORE, "" if is_wanted else "true")


def _is_wanted(site: Site) -> bool:
    with site.catalog.read() as db:
        return not marks.get(db, *_NO_STORE)


class Replica:
    def __init__(self, site: Site, stopping: threading.Event | None = None) -> None:
        self._site = site
        self._stopping = stopping
        self.follower = Follower(site, site.state / "store")
        self._pool = QueryPool(number("STOOK_QUERY_SECONDS", SECONDS), max(site.memory, LEAST_MEMORY))
        self._askers = ThreadPoolExecutor(4)
        self._nudged = threading.Event()
        self._moved = threading.Condition()
        self._trouble: StookError | None = None
        self._attempts = 0

    def nudge(self) -> None:
        self._nudged.set()

    def follow(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            self._nudged.clear()
            self._trouble = None
            self._attempts += 1
            try:
                if _is_wanted(self._site):
                    self.follower.catch_up()
                    with self._moved:
                        self._moved.notify_all()
                    if self.follower.needs_compaction():
                        self.follower.compact()
            except Exception as error:
                self._trouble = error if isinstance(error, StookError) else self.follower.trouble(error)
                if not isinstance(error, UnavailableError):
                    logger.error("%s", self._trouble)
                stopping.wait(2)
            self._nudged.wait(1)
        self._pool.close()

    def check(self) -> None:
        """Ready once there is a store to answer from."""
        position, head = self.follower.position()
        if head and not position and _is_wanted(self._site):
            raise self._trouble or UnavailableError("The store is being built. Try again soon.")

    def position(self, *, catch_up: bool = False) -> tuple[int, int]:
        if catch_up and not self._reach_head(None):
            raise self._trouble or UnavailableError("The store has fallen behind.")
        return self.follower.position()

    def publish(self, request: PublishRequest) -> PublishResponse:
        from stook_services.loader.targets.publisher import Publisher

        return Publisher(self._site, stopping=self._stopping).publish(request.plan, wait=not request.if_free)

    @contextmanager
    def answer(self, request: QueryRequest) -> Iterator[tuple[Written, Path]]:
        generations = self.follower.generations
        asked = self._askers.submit(self._reach_head, _PATIENCE_SECONDS)  # a frozen catalog would never answer
        try:
            if not asked.result(_PATIENCE_SECONDS + 1):
                self.check()
        except (UnavailableError, TimeoutError) as error:
            asked.cancel()
            if not generations.current():  # otherwise that still answers, while the catalog is away
                raise UnavailableError(str(error) or "The catalog does not answer. Try again later.") from None
        with self._site.artifacts.scratch.folder() as scratch:
            with generations.reading() as generation:
                path, apart = (generations.path(generation.name), generation.apart) if generation else (None, None)
                written = self._pool.answer(path, apart, request, file := new_file(scratch))
            yield written, file

    def _reach_head(self, seconds: float | None) -> bool:
        """With no limit, only an attempt that begins from now on can fail it: an earlier one's cause may be mended."""
        position, head = self.follower.position()
        tries, past = 0, self._attempts if seconds is None else 0
        while position < head and (seconds is None or tries < 4 * seconds):
            if self._attempts > past and self._trouble:
                break
            with self._moved:
                self.nudge()
                self._moved.wait(0.25)
            position, tries = self.follower.position()[0], tries + 1
        return position >= head
