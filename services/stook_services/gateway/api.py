"""``/api/v1``: a route for each operation of ``Stook``, with its parameters, and the webhook."""

import inspect
import pathlib
import tempfile
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Body, Path, Query, Request
from fastapi.responses import StreamingResponse

from stook import reports
from stook_services.app import Stook, frames
from stook_services.app.operations import OPERATIONS, Operation
from stook_services.gateway.replies import FAILURES, sent, spool

_WAITING_CALLERS = 200
_Number = Annotated[int | None, Query(ge=0, lt=2**62)]


def routes(project: Stook) -> APIRouter:
    router = APIRouter(responses=FAILURES)
    # Callers that wait for runs have threads of their own, so that they cannot keep the others out.
    waiting = CapacityLimiter(_WAITING_CALLERS)
    for operation in OPERATIONS:
        shape: dict[str, Any] = {"response_model": operation.signature.return_annotation}
        if "output" in operation.signature.parameters:
            shape = {"response_class": StreamingResponse}
        endpoint = _endpoint(project, operation, waiting if operation.verb == "POST" else None)
        about = inspect.getdoc(getattr(Stook, operation.method))
        router.add_api_route(
            operation.path, endpoint, methods=[operation.verb], name=operation.method, description=about, **shape
        )

    @router.post("/sources/{source}/sync", status_code=202)
    def trigger(source: str) -> reports.TriggerReport:
        """Ask for a sync, without waiting. In place of the token, X-Hub-Signature-256 may sign the body."""
        return project.trigger(source)

    @router.get("/sources/{source}/documents", response_class=StreamingResponse)
    def documents(source: str, version: _Number = None, run: _Number = None) -> StreamingResponse:
        """The stored documents, as MessagePack arrays of key and bytes, each after its length in eight bytes."""
        found = project.documents(source, version, run=run)
        return StreamingResponse(frames.written(found), media_type="application/octet-stream")

    @router.post("/sources/{source}/adopt")
    async def adopt(
        request: Request,
        source: str,
        graph: str,
        name: Annotated[str, Query(pattern=r"^[^/\x00]*[^/.\x00]$", max_length=200)] = "previous-harvest.rdf",
        targets: Annotated[Sequence[str], Query()] = (),
    ) -> reports.SyncReport:
        """Make the body, an RDF file of this name, the source's first version."""
        content = await request.body()

        def work() -> reports.SyncReport:
            with tempfile.TemporaryDirectory() as folder:
                (file := pathlib.Path(folder, name)).write_bytes(content)
                return project.adopt(source, file, graph=graph, targets=targets)

        return await to_thread.run_sync(work, limiter=waiting)

    return router


def _endpoint(project: Stook, operation: Operation, limiter: CapacityLimiter | None) -> Callable[..., Any]:
    def answer(values: dict[str, Any]) -> Any:
        if "output" not in operation.signature.parameters:
            return operation.call(project, values)
        count = operation.call(project, {**values, "output": (body := spool())})
        return sent(body, "text/plain", {"Stook-Count": str(count or 0)})

    async def endpoint(**values: Any) -> Any:
        return await to_thread.run_sync(answer, values, limiter=limiter)

    parameters = []
    for name, each in operation.signature.parameters.items():
        bounds: dict[str, Any] = {"ge": 0, "lt": 2**62} if each.annotation in (int, int | None) else {}
        place = (Path if f"{{{name}}}" in operation.path else Body if name in operation.body else Query)(**bounds)
        kind, default = (list[str], []) if each.kind == each.VAR_POSITIONAL else (each.annotation, each.default)
        if name != "output":
            parameters.append(
                inspect.Parameter(name, each.KEYWORD_ONLY, default=default, annotation=Annotated[kind, place])
            )
    endpoint.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return endpoint
