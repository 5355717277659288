"""The metrics that are read from the catalog when they are collected."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

import sqlalchemy as sa
from opentelemetry.metrics import CallbackOptions, Observation

from stook.errors import UnavailableError
from stook.proto.v1 import runs_pb2 as pb
from stook.runs import records, tasks
from stook.runs.site import Site
from stook.runtime.telemetry import meter
from stook_services.app.stages import stage_name


def observe(site: Site) -> None:
    def gauge(
        name: str, unit: str, about: str, label: str, read: Callable[[sa.Connection], Mapping[str, float]]
    ) -> None:
        def collect(_: CallbackOptions) -> Iterable[Observation]:
            with suppress(UnavailableError), site.catalog.read() as db:
                return [Observation(value, {f"stook.{label}": key}) for key, value in read(db).items()]
            return []

        meter.create_observable_gauge(name, [collect], unit, about)

    gauge("stook.queue.lag", "{task}", "Tasks that wait or are being done", "stage", _lag)
    gauge("stook.runs.held", "{run}", "Runs that wait for approval", "source", _held)
    gauge("stook.source.last_success", "s", "When a sync last ended without errors, in Unix time", "source", _successes)


def _lag(db: sa.Connection) -> dict[str, float]:
    counts = Counter(task.stage for task in tasks.unfinished(db))
    return {stage_name(stage): counts[stage] for stage in pb.Stage.values()[1:]}


def _held(db: sa.Connection) -> dict[str, float]:
    return {name: int(bool(source.held_run)) for name, source in records.all_sources(db).items()}


def _successes(db: sa.Connection) -> dict[str, float]:
    return {name: moment.timestamp() for name in records.all_sources(db) if (moment := records.last_success(db, name))}
