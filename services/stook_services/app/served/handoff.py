"""Carries tasks from the outbox to workers: within this process, or over NATS."""

import logging
import threading
from collections.abc import Iterable
from contextlib import suppress

from google.protobuf.message import DecodeError
from nats.aio.msg import Msg

from stook.errors import UnavailableError
from stook.proto.v1 import runs_pb2 as pb
from stook.proto.v1.events_pb2 import Event
from stook.runs.machine import Machine
from stook.runs.site import Site
from stook.runtime import bus as streams
from stook.runtime.bus import Bus
from stook_services.app.served.work import Worker
from stook_services.app.stages import stage_name

logger = logging.getLogger("stook.run")


class Handoff:
    """Within one process. It works only in its turn, so commands can still be run on the same project."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._machine = Machine(site.catalog, site.artifacts)
        self._due = threading.Event()
        self.worker = Worker(site, self._moved)
        self.progress = threading.Condition()  # notified when a run may have moved

    def pass_on(self) -> None:
        """Called when the outbox may have something new."""
        self._due.set()

    def work(self, stages: Iterable[pb.Stage.ValueType], stopping: threading.Event) -> None:
        delay = 1
        while not stopping.is_set():
            self._due.clear()
            try:
                if self._machine.unfinished():
                    self._take_turn(stopping)
                delay = 1
            except Exception as error:
                logger.warning("Work is tried again: %s", error, exc_info=not isinstance(error, UnavailableError))
                stopping.wait(delay)
                delay = min(2 * delay, streams.LONGEST_BACKOFF)
            self._due.wait(0.5)

    def notify(self) -> None:
        with self.progress:
            self.progress.notify_all()

    def _take_turn(self, stopping: threading.Event) -> None:
        with self._site.catalog.turn(wait=False) as held:
            if held:
                self._machine.take_over()
            while held and not stopping.is_set() and (waiting := self._machine.outbox()):
                self.worker.work(waiting[0])

    def _moved(self, event: Event | None) -> None:
        self.notify()
        self.pass_on()


class BusHandoff(Handoff):
    """Messages hold only a task's id, so a repeated or a late one does no harm."""

    def __init__(self, site: Site, bus: Bus) -> None:
        super().__init__(site)
        self._bus = bus

    def pass_on(self) -> None:
        """What cannot be sent now stays in the outbox, for ``look_after``."""
        with suppress(UnavailableError):
            waiting = self._machine.outbox(served_only=True)
            for task in waiting:
                name = f"{task.run}.{task.stage}.{task.part}"
                self._bus.publish(f"stook.task.{stage_name(task.stage)}", task.SerializeToString(), once_as=name)
            self._machine.relayed(waiting)

    def work(self, stages: Iterable[pb.Stage.ValueType], stopping: threading.Event) -> None:
        [stage] = stages
        name = stage_name(stage)

        def handle(message: Msg) -> None:
            try:
                task = pb.TaskId.FromString(message.data)
            except DecodeError:
                task = pb.TaskId()
            if task.stage == stage:
                self.worker.work(task)
            else:
                logger.warning("A message on %s is no task, and was dropped.", message.subject)

        self._bus.consume(streams.TASKS, name, f"stook.task.{name}", handle, stopping)

    def look_after(self) -> None:
        """Send what a dying process left in the outbox, and again what NATS has lost."""
        self._machine.notice_interruptions()
        for stage in {task.stage for task in self._machine.unfinished()}:
            with suppress(UnavailableError):
                if not self._bus.backlog(streams.TASKS, stage_name(stage)):
                    self._machine.announce_again(stage)
        self.pass_on()

    def _moved(self, event: Event | None) -> None:
        super()._moved(event)
        if event:
            with suppress(UnavailableError):
                self._bus.publish(f"stook.event.{stage_name(event.stage)}.{event.source}", event.SerializeToString())
