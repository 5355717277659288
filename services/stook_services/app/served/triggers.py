"""What starts runs unasked: NATS messages, schedules and watched folders."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim
from nats.aio.msg import Msg
from opentelemetry.trace import SpanKind

from stook.artifacts.store import digest
from stook.catalog.database import now
from stook.errors import UnavailableError, UsageError
from stook.project.project import Project
from stook.project.recipe import Toolset
from stook.runs import marks, records
from stook.runs.site import Site
from stook.runtime import telemetry
from stook_services.app import Stook

logger = logging.getLogger("stook.trigger")
_RETRY_AFTER = timedelta(minutes=1)


class Triggers:
    def __init__(self, stook: Stook, site: Site) -> None:
        self._stook = stook
        self._site = site
        self._failing: set[tuple[str, str]] = set()

    def hear(self, message: Msg) -> None:
        source = message.subject.removeprefix("stook.trigger.")
        try:
            with telemetry.span(
                "trigger", (message.headers or {}).get("traceparent", ""), SpanKind.CONSUMER, source=source
            ):
                self._stook.trigger(source)
        except UsageError as error:
            logger.warning("A trigger was dropped: %s", error)

    def look_at_schedules(self) -> None:
        self._look("schedule", self._schedule)

    def look_at_watches(self) -> None:
        self._look("watch", self._watch)

    def _look(self, setting: str, look: Callable[[Project, str], None]) -> None:
        project = self._stook.project
        for name, source in project.settings.sources.items():
            try:
                if getattr(source, setting):
                    look(project, name)
                self._failing.discard((name, setting))
            except UnavailableError:
                raise
            except Exception as error:
                if (name, setting) not in self._failing:
                    logger.warning("%s: its %s cannot be followed: %s", name, setting, error)
                self._failing.add((name, setting))

    def _schedule(self, project: Project, name: str) -> None:
        """Times that passed while no gateway ran fire once, together. A new schedule begins from now."""
        expression, zone = project.settings.sources[name].schedule or "", ZoneInfo(project.settings.timezone)
        kind, moment = f"schedule {expression} {zone}", now()
        with self._site.catalog.read() as db:
            last = marks.get(db, name, kind)
        if last is None:
            with self._site.catalog.write() as db:
                marks.put(db, name, kind, marks.get(db, name, kind) or moment.isoformat())
            return
        due = next(CronSim(expression, datetime.fromisoformat(last).astimezone(zone)), None)
        if due and due.astimezone(UTC) <= moment:
            self._fire(name, (kind, last, moment.isoformat()))

    def _watch(self, project: Project, name: str) -> None:
        recipe = project.recipe(name, self._site.plugins)
        tools = Toolset(recipe, self._site.plugins)
        with self._site.engine() as engine, tools.context(name, engine, project.folder) as ctx:
            seen = tools.fetcher.watch(ctx)
        with self._site.catalog.read() as db:
            last, retried = marks.get(db, name, "watch"), marks.get(db, name, "retry")
            runs = records.recent_runs(db, name, 1, dry=False)
        if seen is None:
            return
        if recipe.HasField("into"):  # mended maps or options are a reason to try the failed files again
            seen += digest(recipe.SerializeToString(deterministic=True))
        if (mark := f"{seen} {tools.transform_key}") != last:
            self._fire(name, ("watch", last, mark))
        for run in runs if mark == last else ():
            # A run that could not go on at all has not dealt with the change.
            stopped = run.status == "skipped" or (run.status == "failed" and run.message)
            if stopped and run.finished and now() - run.finished > _RETRY_AFTER and retried != str(run.id):
                self._fire(name, ("retry", retried, str(run.id)))

    def _fire(self, name: str, mark: marks.Move) -> None:
        with telemetry.span("trigger", source=name, cause=mark[0].partition(" ")[0]):
            self._stook.trigger(name, once=mark)
