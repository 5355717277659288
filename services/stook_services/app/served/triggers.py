"""What starts runs unasked: NATS messages, schedules and watched folders."""

import logging
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim
from nats.aio.msg import Msg
from opentelemetry.trace import SpanKind

from stook.catalog.database import now
from stook.errors import StookError, UnavailableError, UsageError
from stook.project.project import Project
from stook.project.recipe import Toolset
from stook.runs import marks
from stook.runs.site import Site
from stook.runtime import telemetry
from stook_services.app import Stook

logger = logging.getLogger("stook.trigger")


class Triggers:
    def __init__(self, stook: Stook, site: Site) -> None:
        self._stook = stook
        self._site = site
        self._complaints: dict[tuple[str, str], str] = {}

    def hear(self, message: Msg) -> None:
        source = message.subject.removeprefix("stook.trigger.")
        try:
            with telemetry.span(
                "trigger", (message.headers or {}).get("traceparent", ""), SpanKind.CONSUMER, source=source
            ):
                self._stook.trigger(source)
        except UsageError as error:
            logger.warning("A trigger was dropped: %s", error)

    def look(self) -> None:
        project = self._stook.project
        for name, source in project.settings.sources.items():
            for kind, wanted, look in (
                ("schedule", source.schedule, self._schedule),
                ("watch", source.watch, self._watch),
            ):
                try:
                    if wanted:
                        look(project, name)
                    self._complaints.pop((name, kind), None)
                except UnavailableError:
                    raise
                except StookError as error:
                    if self._complaints.get((name, kind)) != str(error):
                        logger.warning("%s: its %s cannot be followed: %s", name, kind, error)
                    self._complaints[name, kind] = str(error)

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
            last = marks.get(db, name, "watch")
        if seen is not None and (mark := f"{seen} {tools.transform_key}") != last:
            self._fire(name, ("watch", last, mark))

    def _fire(self, name: str, mark: marks.Move) -> None:
        with telemetry.span("trigger", source=name, cause=mark[0].partition(" ")[0]):
            self._stook.trigger(name, once=mark)
