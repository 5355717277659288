"""Catches the automatic targets up in the background, so that no source waits for a server."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from stook import reports
from stook.errors import StookError
from stook.project.project import Project
from stook.proto.v1.targets_pb2 import TargetPlan
from stook_services.app import publishing
from stook_services.app.wiring import Wiring

logger = logging.getLogger("stook.publish")
logger.addHandler(logging.NullHandler())
_LONGEST_WAIT = 60


@dataclass
class _Errand:
    plan: TargetPlan
    thread: threading.Thread | None = None
    wait: float = 0
    not_before: float = 0


class Courier:
    """Each target has a thread of its own, so that a slow one keeps no other waiting."""

    def __init__(
        self,
        project: Callable[[], Project],
        wiring: Wiring,
        told: Callable[[reports.SyncReport], None] = lambda _: None,
    ) -> None:
        self._project = project
        self._wiring = wiring
        self._told = told
        self._errands: dict[str, _Errand] = {}
        self._looking = threading.Lock()

    def look(self) -> None:
        site, project = self._wiring.site, self._project()
        with self._looking:
            for name, plan in publishing.plans(project, site):
                if isinstance(plan, StookError) or plan.manual:
                    continue
                errand = self._errands.setdefault(name, _Errand(plan))
                if errand.thread and errand.thread.is_alive():
                    continue
                if errand.plan != plan or not publishing.is_due(publishing.position_of(plan, site)):
                    self._errands[name] = _Errand(plan)
                elif time.monotonic() >= errand.not_before:
                    errand.thread = threading.Thread(target=self._run, args=(project, errand), daemon=True)
                    errand.thread.start()

    def wait(self) -> None:
        """Returns once the publishes in hand have ended."""
        for errand in self._errands.values():
            if errand.thread:
                errand.thread.join()

    def _run(self, project: Project, errand: _Errand) -> None:
        try:
            sent = publishing.publish(project, self._wiring, errand.plan.name, wait=False)
            if sent.added or sent.removed:
                self._told(reports.SyncReport(sources=[], targets=[sent]))
            error = sent.error
        except Exception as trouble:
            error = str(trouble)
        errand.wait = min(2 * errand.wait or 1, _LONGEST_WAIT) if error else 0
        errand.not_before = time.monotonic() + errand.wait
        if error:
            logger.warning("The target %s is tried again in %d s. %s", errand.plan.name, errand.wait, error)
