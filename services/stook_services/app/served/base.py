"""Syncs base documents unasked: when a gateway starts, when their definitions change, and until they are there.

They are the included sources, and those that a stream waits for.
"""

import math
import time
from contextlib import suppress
from dataclasses import dataclass

from stook.errors import StookError
from stook.runs import into, records
from stook.runs.site import Site
from stook.runtime import telemetry
from stook_services.app import Stook

FIRST_WAIT = 5
_LONGEST_WAIT = 3600


@dataclass
class _Try:
    definition: str
    wait: float
    next: float  # infinite once it has been synced


class BaseDocuments:
    def __init__(self, stook: Stook, site: Site) -> None:
        self._stook = stook
        self._site = site
        self._tries: dict[str, _Try] = {}

    def look(self) -> None:
        project = self._stook.project
        streams = {name for name in project.order if project.is_stream(name, self._site.plugins)}
        awaited = {other for name in streams for other in project.dependencies.looks_in[name]} - streams
        for name in [name for name in project.order if name in project.included or name in awaited]:
            definition, last = project.settings.sources[name].model_dump_json(), self._tries.get(name)
            if last is None or last.definition != definition:
                self._sync(name, definition, FIRST_WAIT)
            elif time.monotonic() > last.next and self._is_worth_another(name, last):
                self._sync(name, definition, min(2 * last.wait, _LONGEST_WAIT))

    def _is_worth_another(self, name: str, last: _Try) -> bool:
        """Its server may have been down, or a source that it waits for. Another try cannot supply a format."""
        with self._site.catalog.read() as db:
            [run] = records.recent_runs(db, name, 1, dry=False)
            is_missing = not into.has_arrived(records.get_source(db, name).state)
        if run.finished is None:
            return False
        if is_missing or run.status == "skipped" or (run.status == "failed" and run.message):
            last.next = time.monotonic() + last.wait
            with suppress(StookError):
                return bool(self._stook.project.recipe(name, self._site.plugins))
        else:
            last.next = math.inf
        return False

    def _sync(self, name: str, definition: str, wait: float) -> None:
        with telemetry.span("trigger", source=name, cause="base"):
            self._stook.trigger(name)
        self._tries[name] = _Try(definition, wait, time.monotonic() + wait)
