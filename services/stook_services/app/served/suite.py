"""The one runner: starts the named services in this process, keeps their health true, and drains them."""

import logging
import math
import os
import re
import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Protocol

from stook.errors import SettingsError, StookError, UnavailableError, UsageError, suggest
from stook.plugin.host import Plugins
from stook.project.environment import artifacts_place, database_url, memory_limit
from stook.project.project import FILE_NAME, Project
from stook.proto.v1 import runs_pb2 as pb
from stook.runs.site import Site
from stook.runtime import access, rpc, telemetry
from stook.runtime.bus import TRIGGERS, Bus
from stook_services.app import Stook
from stook_services.app.courier import Courier
from stook_services.app.notifying import notify
from stook_services.app.safety.collecting import CopyKeeper
from stook_services.app.served import gauges
from stook_services.app.served.base import BaseDocuments
from stook_services.app.served.handoff import BusHandoff, Handoff
from stook_services.app.served.readying import Readier
from stook_services.app.served.servicers import Servicer
from stook_services.app.served.triggers import Triggers
from stook_services.app.served.wiring import FarLoader, NearLoader, ServedWiring
from stook_services.loader.replica import Replica, want_store

logger = logging.getLogger("stook.serve")
STAGES = {
    "fetcher": pb.STAGE_FETCH,
    "transformer": pb.STAGE_TRANSFORM,
    "matcher": pb.STAGE_MATCH,
    "loader": pb.STAGE_LOAD,
    "annotator": pb.STAGE_INDEX,
}
SERVICES = [*STAGES, "gateway"]
DEFAULT_GRPC_PORT = 50051
DRAIN_SECONDS = 50
_CHECK_SECONDS = 10


class Face(Protocol):
    """A server that a face brings, such as the gateway's."""

    def run(self) -> None: ...

    def stop(self) -> None: ...


class Suite:
    def __init__(self, folder: Path, names: Sequence[str]) -> None:
        """With no names: every service, without NATS."""
        for name in names:
            if name not in SERVICES:
                raise UsageError(f"There is no service {name!r}. {suggest(name, SERVICES)}")
        self.names = list(dict.fromkeys(names)) or SERVICES
        self.title = "+".join(names) or "all"
        self.stopping = threading.Event()
        self._failing: list[str] | None = None  # the kinds of dependency that fail
        self._checked = -math.inf
        self._site = site = Site(folder.absolute(), Plugins(), memory_limit())
        needs_project = not {"fetcher", "gateway"}.isdisjoint(self.names)
        project = Project(folder) if needs_project else None
        self._bus = _bus(folder) if names else None
        self.token = access.own_token(site.state)
        self._handoff = BusHandoff(site, self._bus) if self._bus else Handoff(site)
        self._replica = Replica(site, self.stopping) if "loader" in self.names else None
        address = os.environ.get("STOOK_LOADER_ADDRESS")
        loader = NearLoader(self._replica) if self._replica else FarLoader(address, self.token) if address else None
        self._loader = loader
        wiring = self._wiring = ServedWiring(site, self._handoff, loader, self.stopping)
        self.stook = Stook(project, wiring=wiring) if project else None
        self.readier = Readier(self.stook, site, self.stopping) if self.stook and "gateway" in self.names else None
        self._threads: list[threading.Thread] = []
        self._server: rpc.Server | None = None
        if "gateway" in self.names and not loader:
            logger.warning("Without STOOK_LOADER_ADDRESS, the gateway cannot answer queries.")

    def is_ready(self) -> bool:
        """A dependency that is frozen, rather than down, shows as a check that does not come back."""
        return self._failing == [] and time.monotonic() - self._checked < _CHECK_SECONDS and not self.stopping.is_set()

    def run(self, host: str, grpc_port: int | None, face: Face | None) -> None:
        """Returns after SIGTERM or SIGINT, once the work in hand is done."""
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self.stopping.set())
        if grpc_port is None and "gateway" not in self.names:
            grpc_port = DEFAULT_GRPC_PORT
        with telemetry.exporting(self.title), ExitStack() as stack:
            server = self._server = None if grpc_port is None else self._grpc_server(host, grpc_port)
            self._start_work()
            if face:
                self._start(face.run)
            self._every(2, self._check)
            while not self.stopping.wait(0.25):
                if self._server:
                    self._server.set_ready(self.is_ready())
            logger.info("Stopping: finishing the work in hand.")
            deadline = time.monotonic() + DRAIN_SECONDS
            if face:
                face.stop()
            if server:
                server.set_ready(False)
                stack.callback(lambda: server.stop(max(0, deadline - time.monotonic())))
            for thread in self._threads:
                thread.join(max(0, deadline - time.monotonic()))
        if self._bus:
            self._bus.close()
        self._site.close()

    def _grpc_server(self, host: str, port: int) -> rpc.Server:
        server = rpc.Server(host, port, self.token)
        servicer = Servicer(self._site, self._handoff.worker, self.stook, self._replica)
        for name in STAGES.keys() & self.names:
            module, service = import_module(f"stook.proto.v1.{name}_pb2_grpc"), f"{name.title()}Service"
            server.add(service, getattr(module, f"add_{service}Servicer_to_server"), servicer)
        server.start()
        logger.info("gRPC listens on %s:%d", host, server.port)
        return server

    def _start_work(self) -> None:
        bus, handoff, stopping = self._bus, self._handoff, self.stopping
        stages = [stage for name, stage in STAGES.items() if name in self.names]
        for share in [[stage] for stage in stages] if bus else [stages]:
            self._start(handoff.work, share, stopping)
        if self._replica:
            self._start(self._replica.follow, stopping)
            if bus:
                self._start(bus.listen, "stook.event.load.>", self._replica.nudge, stopping)
        if self.stook and "fetcher" in self.names:
            self._start(partial(self.stook.consume, until=stopping, told=lambda _: None))
        self._every(5, CopyKeeper(self._site).look, after_failure=30)
        if "annotator" in self.names and bus:
            self._every(2, self._site.shelf.warm, after_failure=30)
        if isinstance(handoff, BusHandoff):
            self._every(2, handoff.look_after)
        if self.readier:
            self._every(1, self.readier.look, after_failure=60)
        if (owner := self.stook) and (self._loader or "gateway" in self.names):
            # A fetcher too, since its streams go on committing while no gateway runs.
            self._every(1, Courier(lambda: owner.project, self._wiring).look, after_failure=30)
            self._every(1, lambda: want_store(self._site, owner.project.settings.store), after_failure=30)
        if stook := self.stook if "gateway" in self.names else None:
            triggers = Triggers(stook, self._site)
            gauges.observe(self._site)
            self._every(1, BaseDocuments(stook, self._site).look, after_failure=30)
            self._every(1, triggers.look_at_schedules)
            self._every(1, triggers.look_at_watches)
            self._every(1, lambda: notify(stook.project, self._site), after_failure=30)
            if bus:
                self._start(
                    bus.consume,
                    TRIGGERS,
                    "gateway",
                    "stook.trigger.>",
                    bus.coalescing(TRIGGERS, triggers.hear),
                    stopping,
                )
                self._start(bus.listen, "stook.event.>", handoff.notify, stopping)

    def _check(self) -> None:
        failing = []
        far = self._loader if isinstance(self._loader, FarLoader) and "gateway" in self.names else None
        for dependency in (self._site.catalog, self._site.artifacts, self._bus, self._replica or far):
            try:
                if dependency:
                    dependency.check()
            except (StookError, OSError) as error:
                # Its message may hold a time, which must not make it news again.
                failing.append(re.sub(r"[\d.]+.?s\b", "", str(error)))
                if failing[-1] not in (self._failing or ()):
                    logger.warning("Not ready: %s", error)
        was_ready = self.is_ready()
        self._failing, self._checked = failing, time.monotonic()
        if self._server:
            self._server.set_ready(self.is_ready())
        if self.is_ready() and not was_ready:
            logger.info("Ready.")

    def _every(self, seconds: float, action: Callable[[], None], after_failure: float = 1) -> None:
        def repeat() -> None:
            while not self.stopping.is_set():
                try:
                    action()
                except UnavailableError:
                    pass  # the health check reports it
                except Exception as error:
                    logger.error("%s", error, exc_info=not isinstance(error, StookError))
                    self.stopping.wait(after_failure)
                self.stopping.wait(seconds if self._failing == [] else min(seconds, 0.5))

        self._start(repeat)

    def _start(self, loop: Callable[..., None], *arguments: object) -> None:
        def guarded() -> None:
            try:
                loop(*arguments)
            except BaseException:  # a service with a dead loop must not look alive
                logger.exception("A part of the service died.")
                os._exit(1)

        self._threads.append(threading.Thread(target=guarded, daemon=True))
        self._threads[-1].start()


def _bus(folder: Path) -> Bus:
    url = os.environ.get("STOOK_NATS_URL")
    if not url:
        raise SettingsError("A service of its own needs STOOK_NATS_URL. 'stook serve' alone runs all without NATS.")
    is_placed = (folder / FILE_NAME).exists() or os.environ.get("STOOK_STATE_DIR")
    if not (is_placed or (database_url() and artifacts_place())):
        raise SettingsError(
            "This service would have a state of its own. Set STOOK_DATABASE_URL and STOOK_ARTIFACTS_URL, "
            "or name the project's folder with -p."
        )
    return Bus(url)
