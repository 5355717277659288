"""The RPCs. Each stage's call does that stage of a real run here, in place of waiting for the bus."""

import time
from collections.abc import Iterator
from typing import Any

import grpc

from stook.errors import StookError, UsageError
from stook.proto.v1 import annotator_pb2, fetcher_pb2, loader_pb2, matcher_pb2, transformer_pb2
from stook.proto.v1 import runs_pb2 as pb
from stook.proto.v1.events_pb2 import Event
from stook.runs import records
from stook.runs.machine import Machine
from stook.runs.site import Site
from stook.runtime.rpc import answering
from stook_services.app import Stook
from stook_services.app.served.work import Worker, event_of
from stook_services.app.stages import stage_name
from stook_services.loader.replica import Replica

_PIECE_BYTES = 1 << 20


class Servicer:
    """Only the methods of the services that a process runs are registered."""

    def __init__(self, site: Site, worker: Worker, project: Stook | None, replica: Replica | None) -> None:
        self._site = site
        self._machine = Machine(site.catalog, site.artifacts)
        self._worker = worker
        self._project = project
        self._replica = replica

    def Fetch(self, request: fetcher_pb2.FetchRequest, context: grpc.ServicerContext) -> Any:
        assert self._project
        with answering("Fetch", context):
            run = self._project.trigger(request.source, stepwise=True).run
            while self._run(run).status == "queued" and context.is_active():
                time.sleep(0.1)
            return fetcher_pb2.FetchResponse(event=self._step(run, pb.STAGE_FETCH))

    def Transform(self, request: transformer_pb2.TransformRequest, context: grpc.ServicerContext) -> Any:
        with answering("Transform", context):
            return transformer_pb2.TransformResponse(event=self._step(request.run, pb.STAGE_TRANSFORM))

    def Match(self, request: matcher_pb2.MatchRequest, context: grpc.ServicerContext) -> Any:
        with answering("Match", context):
            return matcher_pb2.MatchResponse(event=self._step(request.run, pb.STAGE_MATCH))

    def Load(self, request: loader_pb2.LoadRequest, context: grpc.ServicerContext) -> Any:
        with answering("Load", context):
            if self._run(request.run).stage == pb.STAGE_MATCH:
                self._step(request.run, pb.STAGE_MATCH)
            return loader_pb2.LoadResponse(event=self._step(request.run, pb.STAGE_LOAD))

    def Index(self, request: annotator_pb2.IndexRequest, context: grpc.ServicerContext) -> Any:
        with answering("Index", context):
            while (event := self._step(request.run, pb.STAGE_INDEX)).status == "running":
                pass  # each step hands out the next
            return annotator_pb2.IndexResponse(event=event)

    def Annotate(self, request: annotator_pb2.AnnotateRequest, context: grpc.ServicerContext) -> Any:
        from stook_services.annotator.answering import mentions

        with answering("Annotate", context):
            return annotator_pb2.AnnotateResponse(mentions=mentions(request, self._site.shelf))

    def AnnotateStream(
        self, requests: Iterator[annotator_pb2.AnnotateStreamRequest], context: grpc.ServicerContext
    ) -> Iterator[Any]:
        from stook_services.annotator.answering import mentions

        with answering("AnnotateStream", context):
            for each in requests:
                yield annotator_pb2.AnnotateStreamResponse(
                    id=each.id, mentions=mentions(each.request, self._site.shelf)
                )

    def Query(self, request: loader_pb2.QueryRequest, context: grpc.ServicerContext) -> Iterator[Any]:
        assert self._replica
        with answering("Query", context), self._replica.answer(request) as (written, file), file.open("rb") as answer:
            while True:
                content = answer.read(_PIECE_BYTES)
                yield loader_pb2.QueryResponse(format=written.format, media_type=written.media_type, content=content)
                if len(content) < _PIECE_BYTES:
                    return

    def Position(self, request: loader_pb2.PositionRequest, context: grpc.ServicerContext) -> Any:
        assert self._replica
        with answering("Position", context):
            position, head = self._replica.position(catch_up=request.catch_up)
            return loader_pb2.PositionResponse(position=position, head=head)

    def Verify(self, request: loader_pb2.VerifyRequest, context: grpc.ServicerContext) -> Any:
        assert self._replica
        with answering("Verify", context):
            return self._replica.follower.verify(repair=request.repair)

    def Publish(self, request: loader_pb2.PublishRequest, context: grpc.ServicerContext) -> Any:
        assert self._replica
        with answering("Publish", context):
            return self._replica.publish(request)

    def _step(self, run_id: int, stage: pb.Stage.ValueType) -> Event:
        """A run that is past the stage, or has ended, is only reported."""
        run = self._run(run_id)
        if not run.finished and run.stage < stage:
            due = stage_name(run.stage or pb.STAGE_FETCH)
            raise StookError(f"Run {run_id} has yet to {due}. Call for that stage first.")
        for task in self._machine.unfinished(run_id):
            if task.stage == stage:
                self._worker.work(task)
        return event_of(self._run(run_id), stage)

    def _run(self, run_id: int) -> records.Run:
        with self._site.catalog.read() as db:
            found = records.run_of(db, run_id)
        if not found:
            raise UsageError(f"There is no run {run_id}. Fetch begins one.")
        return found
