"""Does one task for a service, with its span, metrics, log line and event."""

import logging
import time
from collections.abc import Callable
from functools import partial

from opentelemetry.trace import SpanKind, StatusCode

from stook.errors import StookError
from stook.project.environment import number
from stook.proto.v1 import runs_pb2 as pb
from stook.proto.v1.events_pb2 import Event
from stook.runs import records
from stook.runs.machine import Machine
from stook.runs.problems import failed_run
from stook.runs.site import Site
from stook.runtime import telemetry
from stook_services.app.history import run_report
from stook_services.app.served.patience import unless_it_hangs
from stook_services.app.stages import perform, stage_name

logger = logging.getLogger("stook.run")
MOST_ATTEMPTS = 10
_TASK_SECONDS = 4 * 3600


class Worker:
    def __init__(self, site: Site, moved: Callable[[Event | None], None]) -> None:
        """``moved`` is called after each result, with an event if that ended a stage."""
        self._site = site
        self._machine = Machine(site.catalog, site.artifacts)
        self._moved = moved
        self._patience = number("STOOK_TASK_SECONDS", _TASK_SECONDS)
        meter = telemetry.meter
        self._seconds = meter.create_histogram("stook.stage.duration", "s", "The time of one task")
        self._quads = meter.create_counter("stook.quads", "{quad}", "Quads added and removed by commits")
        self._errors = meter.create_counter("stook.errors", "{error}", "Errors that runs ended with")

    def work(self, task_id: pb.TaskId) -> None:
        """Raises UnavailableError if it should be tried again. Work that is done already is passed over."""
        with self._site.catalog.keeping():
            self._work(task_id)

    def _work(self, task_id: pb.TaskId) -> None:
        task = self._machine.claim(task_id)
        if task is None:
            return
        stage, started = stage_name(task_id.stage), time.monotonic()
        about = {"source": task.source, "run": task_id.run, "part": task_id.part, "attempt": task.attempt}
        with telemetry.span(stage, task.state.traceparent, SpanKind.CONSUMER, **about) as span:
            logger.info("%s: %s began", task.source, stage, extra={"fields": {**about, "stage": stage}})
            result = self._result(task, stage)
            if result.HasField("failure"):
                span.set_status(StatusCode.ERROR, result.failure.message)
            run = self._machine.advance(task, result, span=telemetry.traceparent())
            seconds = time.monotonic() - started
            self._seconds.record(seconds, {"stook.source": task.source, "stook.stage": stage})
            fate = "ended" if run else "was handed to another worker meanwhile"
            fields = {**about, "stage": stage, "seconds": round(seconds, 3), "status": run.status if run else "stale"}
            logger.info("%s: %s %s", task.source, stage, fate, extra={"fields": fields})
        if run:
            self.announce(run, task_id.stage if run.stage != task_id.stage or run.finished else None)

    def announce(self, run: records.Run, ended: pb.Stage.ValueType | None) -> None:
        event = None if ended is None else event_of(run, ended)
        if event and run.finished and not event.dry_run:
            self._errors.add(run.errors, {"stook.source": run.source})
            for change in ("added", "removed") if run.status == "changed" else ():
                self._quads.add(getattr(event, change), {"stook.source": run.source, "stook.change": change})
        self._moved(event)

    def _result(self, task: pb.Task, stage: str) -> pb.Result:
        if task.attempt > MOST_ATTEMPTS:
            cause = f"The {stage} stage was begun {MOST_ATTEMPTS} times and never ended. See why its service stops."
        else:
            work = partial(perform, task, self._site, may_retry=task.attempt < MOST_ATTEMPTS)
            if (result := unless_it_hangs(work, self._patience)) is not None:
                return result
            cause = (
                f"The {stage} stage showed no progress for {self._patience:g} s, and was given up. "
                "See what it waits for, or raise STOOK_TASK_SECONDS."
            )
        return pb.Result(failure=failed_run(StookError(cause)))


def event_of(run: records.Run, stage: pb.Stage.ValueType) -> Event:
    report = run_report(run)
    figures = report.model_dump(include={"source", "status", "added", "removed", "errors", "message"})
    return Event(run=run.id, stage=stage, version=run.version or 0, dry_run=run.kind == "dry run", **figures)
