"""Chooses when a gateway brings the console's indexes up to date, so that this does not slow the runs."""

import math
import threading
import time

from stook.runs import records
from stook.runs.site import Site
from stook.versions import log
from stook_services.app import Stook

_QUIET_SECONDS = 60
_VISIT_SECONDS = 3600


class Readier:
    def __init__(self, stook: Stook, site: Site, stopping: threading.Event) -> None:
        self._stook, self._site, self._stopping = stook, site, stopping
        self._visited = -math.inf
        self._head, self._committed = 0, time.monotonic()

    def note_visit(self) -> None:
        self._visited = time.monotonic()

    def look(self) -> None:
        now = time.monotonic()
        with self._site.catalog.read() as db:
            is_busy, head = bool(records.open_runs(db)), log.head(db)
        if head and head.sequence != self._head:
            self._head, self._committed = head.sequence, now
        if head and not is_busy and (now - self._visited < _VISIT_SECONDS or now - self._committed > _QUIET_SECONDS):
            self._stook.warm(until=self._stopping)
