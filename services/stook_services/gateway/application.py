"""Puts the routes together behind the token, and turns errors into statuses."""

import logging
from collections.abc import Callable

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

import stook
from stook import reports
from stook.errors import StookError, UnavailableError, UnknownError, UsageError
from stook_services.app import Stook
from stook_services.app.operations import PREFIX
from stook_services.gateway import api, console, ncbo, reconcile, sparql
from stook_services.gateway.door import Door

logger = logging.getLogger("stook.gateway")


def application(
    project: Stook, token: str, is_ready: Callable[[], bool], on_visit: Callable[[], None] = lambda: None
) -> ASGIApp:
    # The usual pages for browsing the API would load scripts from elsewhere.
    # FastAPI's own telemetry would record the address, with any token in it.
    app = FastAPI(
        telemetry={"tracing": False, "metrics": False, "logs": False},
        title="Stook",
        version=stook.__version__,
        openapi_url=f"{PREFIX}/openapi.json",
        docs_url=None,
        redoc_url=None,
    )
    app.include_router(api.routes(project), prefix=PREFIX)
    app.include_router(ncbo.routes(project))
    app.include_router(sparql.routes(project))
    app.include_router(reconcile.routes(project))
    app.include_router(console.routes(project, token, on_visit))
    for kind in (StookError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _failure)

    @app.get("/healthz")
    async def healthz() -> dict[str, bool]:
        """Whether the process answers."""
        return {"live": True}

    @app.get("/readyz")
    async def readyz() -> Response:
        """Whether the catalog, the artifacts and NATS can be used. The log says which cannot."""
        ready = is_ready()
        return JSONResponse({"ready": ready}, 200 if ready else 503)

    return reconcile.across_origins(Door(app, project, token))


async def _failure(request: Request, error: Exception) -> Response:
    headers = None
    match error:
        case StookError():
            status = 503 if isinstance(error, UnavailableError) else 400 if isinstance(error, UsageError) else 422
            report = reports.FailureReport(error=str(error), exit_code=error.exit_code, kind=type(error).__name__)
        case RequestValidationError():
            causes = "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors())
            status, report = 400, reports.FailureReport(error=f"The request is not valid. {causes}", exit_code=2)
        case HTTPException():
            status, headers = error.status_code, error.headers
            report = reports.FailureReport(error=error.detail, exit_code=1)
        case _:
            logger.error("%s %s failed.", request.method, request.url.path, exc_info=error)
            status, report = (
                500,
                reports.FailureReport(error="That failed. The gateway's log has the cause.", exit_code=1),
            )
    if console.is_ours(request.url.path):
        return console.failure(request, 404 if isinstance(error, UnknownError) else status, report.error)
    return JSONResponse(report.model_dump(), status, headers)
