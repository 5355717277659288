"""Asks for a run whenever a stream has news. Each has a thread, so that one broker's outage delays no other."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import Event, Thread

from stook import reports
from stook.errors import StookError, UnavailableError, UsageError
from stook.plugin.streams import Backlog
from stook.project.project import Project
from stook.proto.v1 import runs_pb2 as pb
from stook.runs import into, records
from stook_services.app import streams
from stook_services.app.courier import Courier
from stook_services.app.syncing import Syncer
from stook_services.app.wiring import Wiring

logger = logging.getLogger("stook.stream")
logger.addHandler(logging.NullHandler())  # or Python would print its warnings where a program has no logging
_POLL_SECONDS = 0.05
_QUIET_POLL_SECONDS = 0.5  # it slows to this over a minute without news
_RECIPE_SECONDS = 2  # how soon an edited mapping is noticed
_LONGEST_BACKOFF = 60


class Following:
    def __init__(
        self, project: Callable[[], Project], wiring: Wiring, told: Callable[[reports.SyncReport], None]
    ) -> None:
        self._project = project
        self._wiring = wiring
        self._site = wiring.site
        self._told = told
        self._courier = Courier(project, wiring, told)

    def run(self, sources: Sequence[str], stopping: Event) -> None:
        """Returns once it is told to stop, and the batches in hand are done."""
        threads: dict[str, Thread] = {}
        if not (self._wiring.is_served or self._streams(sources)):
            raise UsageError("There is no stream to follow. For files, 'stook serve' has 'watch' and 'schedule'.")
        while not stopping.is_set():
            for name in self._streams(sources):
                if not (name in threads and threads[name].is_alive()):
                    threads[name] = Thread(target=self._follow, args=(name, stopping), daemon=True)
                    threads[name].start()
            self._publish()
            stopping.wait(1)
        for thread in threads.values():
            thread.join()
        self._courier.wait()
        self._publish()  # the last batch may have come while an earlier one was being sent
        self._courier.wait()

    def _publish(self) -> None:
        if not self._wiring.is_served:  # there the suite does it
            with suppress(StookError):  # wrong settings, of which a stream's run tells
                self._courier.look()

    def _streams(self, sources: Sequence[str]) -> list[str]:
        try:
            project = self._project()
        except StookError:  # half-way through an edit; each thread says so
            return []
        return [
            name
            for name in project.order
            if name in (sources or [name]) and project.is_stream(name, self._site.plugins)
        ]

    def _follow(self, name: str, stopping: Event) -> None:
        delay, complaint = 0.5, ""
        while not stopping.is_set():
            began = time.monotonic()
            try:
                project = self._project()
                if name not in project.order or not project.is_stream(name, self._site.plugins):
                    return
                self._tail(project, name, stopping)
                continue
            except Exception as error:
                if complaint != str(error):
                    logger.warning("%s: %s", name, error, exc_info=not isinstance(error, StookError))
                complaint = str(error)
            delay = 0.5 if time.monotonic() - began > _LONGEST_BACKOFF else min(2 * delay, _LONGEST_BACKOFF / 4)
            stopping.wait(delay)

    def _tail(self, project: Project, name: str, stopping: Event) -> None:
        """Returns when the settings have changed. The first run takes up what a new recipe or an outage has left."""
        site = self._site
        recipe, checked = project.recipe(name, site.plugins), time.monotonic()
        is_first, heard = True, checked
        try:
            with streams.connected(streams.tools_of(project, site, name), project, site, name) as (stream, ctx):
                while not stopping.wait(min(max(_POLL_SECONDS, (checked - heard) / 120), _QUIET_POLL_SECONDS)):
                    if time.monotonic() - checked > _RECIPE_SECONDS:
                        project = self._project()  # its targets and other sources count too
                        if name not in project.order or project.recipe(name, site.plugins) != recipe:
                            return
                        checked = time.monotonic()
                    backlog, source = stream.backlog(ctx), self._idle(project, name)
                    if source and (is_first or (not source.held_run and _is_behind(source.state.offsets, backlog))):
                        self._run(project, name, stopping)
                        is_first, heard = False, time.monotonic()
        except StookError:
            self._record_outage(project, name)
            raise

    def _idle(self, project: Project, name: str) -> records.Source | None:
        """The source, if a run of it could start now."""
        with self._site.catalog.read() as db:
            source = records.get_source(db, name)
            needed = (records.get_source(db, other).state for other in project.dependencies.needs[name])
            waits = not all(map(into.has_arrived, needed))
            busy = self._wiring.is_served and any(run.source == name for run in records.open_runs(db))
        return None if waits or busy or source.state.paused else source

    def _run(self, project: Project, name: str, stopping: Event) -> None:
        """A run that could not go on at all, as when messages have expired, is repeated ever more seldom."""
        self._sync(project, name)
        with self._site.catalog.read() as db:
            runs = records.recent_runs(db, name, 7, dry=False)
        stuck = next((i for i, run in enumerate(runs) if not (run.status == "failed" and run.message)), len(runs))
        if stuck:
            stopping.wait(min(2 ** (stuck - 1), _LONGEST_BACKOFF))

    def _record_outage(self, project: Project, name: str) -> None:
        """One failed run puts it in the error queue, and tells the operator."""
        try:
            with self._site.catalog.read() as db:
                is_known = any(run.status == "failed" and run.message for run in records.recent_runs(db, name, 1))
            if not is_known and self._idle(project, name):
                self._sync(project, name)
        except UnavailableError:
            return

    def _sync(self, project: Project, name: str) -> None:
        syncer = Syncer(project, self._wiring)
        if self._wiring.is_served:  # only the gateway can ask the loader how far it has come
            self._wiring.wait_for([syncer.trigger(name, False, None)])
            return
        report = syncer.on_stream(name, pb.RunRequest(from_stage=pb.STAGE_FETCH), publishes=False)
        if report.exit_code or any(each.status != "unchanged" for each in report.sources):
            self._told(report)
        self._publish()


def _is_behind(offsets: pb.Offsets, backlog: Backlog) -> bool:
    ends = {partition: held.stop for partition, held in backlog.partitions.items()}
    return dict(offsets.next) != ends or (offsets.name, offsets.identity) != (backlog.name, backlog.identity)
