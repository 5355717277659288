"""The wiring of a gateway: services do the tasks, and a loader has the store."""

import logging
import shutil
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import IO, TypeVar

from stook.errors import SettingsError, StookError, UnavailableError
from stook.project.project import Project
from stook.proto.v1 import runs_pb2 as pb
from stook.proto.v1.loader_pb2 import (
    PositionRequest,
    PublishRequest,
    PublishResponse,
    QueryRequest,
    VerifyRequest,
    VerifyResponse,
)
from stook.proto.v1.loader_pb2_grpc import LoaderServiceStub
from stook.proto.v1.targets_pb2 import TargetPlan
from stook.runs import records
from stook.runs.site import Site
from stook.runtime import rpc, telemetry
from stook_services.app import publishing
from stook_services.app.served.handoff import Handoff
from stook_services.app.wiring import Wiring
from stook_services.loader.replica import Replica
from stook_services.loader.store.sparql import Written

logger = logging.getLogger("stook.project")
T = TypeVar("T")


class NearLoader:
    """In this process."""

    def __init__(self, replica: Replica) -> None:
        self.position = replica.position
        self.publish = replica.publish
        self.verify = replica.follower.verify
        self._replica = replica

    def query(self, request: QueryRequest, output: IO[bytes]) -> Written:
        with self._replica.answer(request) as (written, file), file.open("rb") as content:
            shutil.copyfileobj(content, output)
        return written


class FarLoader:
    """Any replica, over gRPC."""

    def __init__(self, address: str, token: str) -> None:
        self._client = rpc.Client("loader", address, token)
        self._stub = LoaderServiceStub(self._client.channel)

    def check(self) -> None:
        self.position()

    def position(self, *, catch_up: bool = False) -> tuple[int, int]:
        with self._client.calling() as metadata:
            request = PositionRequest(catch_up=catch_up)
            reply = self._stub.Position(request, metadata=metadata, timeout=None if catch_up else 5)
        return reply.position, reply.head

    def verify(self, *, repair: bool) -> VerifyResponse:
        with self._client.calling() as metadata:
            return self._stub.Verify(VerifyRequest(repair=repair), metadata=metadata)

    def publish(self, request: PublishRequest) -> PublishResponse:
        with self._client.calling() as metadata:
            return self._stub.Publish(request, metadata=metadata)

    def query(self, request: QueryRequest, output: IO[bytes]) -> Written:
        with self._client.calling() as metadata:
            for piece in self._stub.Query(request, metadata=metadata, timeout=600):
                output.write(piece.content)
        return Written(piece.format, piece.media_type)


class ServedWiring(Wiring):
    is_served = True
    _PATIENCE = 60  # tries, a second apart, to reach a loader that is restarting

    def __init__(
        self, site: Site, handoff: Handoff, loader: NearLoader | FarLoader | None, stopping: threading.Event
    ) -> None:
        super().__init__(site, lambda *_: None)
        self._handoff = handoff
        self._loader = loader
        self._stopping = stopping

    def reloaded(self, project: Project) -> Project:
        """A broken edit leaves the last good project in force."""
        try:
            current = project.current()
            for name in current.order if current is not project else ():
                try:
                    current.recipe(name, self.site.plugins)
                except SettingsError:
                    raise
                except StookError:
                    continue  # such as a missing mapping, which fails that source alone
            if current is not project:
                list(publishing.plans(current, self.site))
        except (StookError, OSError) as error:
            if self.project_problem != (problem := f"The last good settings stay in force. {error}"):
                logger.error("%s", problem)
            self.project_problem = problem
            return project
        self.project_problem = ""
        return current

    def turn(self) -> AbstractContextManager[None]:  # type: ignore[override]
        return nullcontext()

    def traceparent(self) -> str:
        return telemetry.traceparent()

    def set_going(self, run: int) -> None:
        self._handoff.pass_on()

    def wait_for(self, runs: Sequence[int]) -> None:
        while not self._stopping.is_set():
            with suppress(UnavailableError):
                if self.machine.have_ended(runs):
                    return
            with self._handoff.progress:
                self._handoff.progress.wait(0.2)
        raise UnavailableError("The gateway is stopping. The runs go on; 'stook log' shows how they end.")

    def settled(self, run: int) -> None:
        with self.site.catalog.read() as db:
            approved = records.get_run(db, run)
        self._handoff.worker.announce(approved, pb.STAGE_LOAD)

    def catch_up(self) -> None:
        loader = self._the_loader()
        self._patiently(lambda: loader.position(catch_up=True))

    def publish(self, plan: TargetPlan, *, wait: bool = True) -> PublishResponse:
        loader, request = self._the_loader(), PublishRequest(plan=plan, if_free=not wait)
        return self._patiently(lambda: loader.publish(request)) if wait else loader.publish(request)

    def _patiently(self, call: Callable[[], T]) -> T:
        for _ in range(self._PATIENCE - 1):
            try:
                return call()
            except UnavailableError:
                if self._stopping.wait(1):
                    raise
        return call()

    def position(self) -> tuple[int, int]:
        return self._the_loader().position()

    def query(self, request: QueryRequest, output: IO[bytes]) -> Written:
        return self._the_loader().query(request, output)

    def verify_store(self, repair: bool) -> VerifyResponse:
        return self._the_loader().verify(repair=repair)

    def _the_loader(self) -> NearLoader | FarLoader:
        if self._loader is None:
            raise UnavailableError(
                "The gateway does not know where the loader is. Set STOOK_LOADER_ADDRESS to HOST:PORT."
            )
        return self._loader
