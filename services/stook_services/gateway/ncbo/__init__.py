"""The routes of NCBO's services. https://data.bioontology.org/documentation#nav_annotator"""

from collections.abc import Awaitable, Callable
from functools import partial

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, HTTPException, Request, Response

from stook.errors import StookError, UnavailableError, UnknownError, UsageError
from stook_services.app import Stook
from stook_services.gateway.ncbo import admin, annotating, browsing
from stook_services.gateway.ncbo.calls import Call
from stook_services.gateway.ncbo.replies import failure, written


def _unserved(project: Stook, call: Call) -> object:
    raise UnknownError(f"{call.request.url.path} is not among the URLs of NCBO's that Stook serves.")


Handler = Callable[[Stook, Call], object]
_STATUSES = {UnknownError: 404, UsageError: 400, UnavailableError: 503, StookError: 422}
_PUBLIC: dict[str, Handler] = {
    "/annotator": annotating.annotate,
    "/annotator/recognizers": annotating.recognizers,
    "/ontologies": browsing.ontologies,
    "/ontologies/{acronym}": browsing.ontology,
    "/ontologies/{acronym}/classes": _unserved,
    "/ontologies/{acronym}/classes/roots": browsing.roots,
    "/ontologies/{acronym}/classes/{rest:path}": browsing.one_class,
    "/ontologies/{rest:path}": _unserved,
    "/annotator/{rest:path}": _unserved,
}
_ADMIN: dict[str, Handler] = {
    "/obs/admin/ontologies/list/new": partial(admin.listed, states=("new", "outdated")),
    "/obs/admin/ontologies/list/old": partial(admin.listed, states=("gone", "outdated")),
    "/obs/admin/ontologies/add": admin.add,
    "/obs/admin/ontologies/remove": admin.remove,
    "/obs/loaderBigConcepts/{id}": admin.load_concepts,
    "/obs/loaderBigPaths/{id}": admin.load_paths,
    "/obs/createDictionary/0": admin.create_dictionary,
    "/obs/{rest:path}": _unserved,
}


def routes(project: Stook) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    # Threads of their own, so that neither long texts nor waits for a run keep other callers out.
    for handlers, limiter in ((_PUBLIC, CapacityLimiter(8)), (_ADMIN, CapacityLimiter(32))):
        for path, handler in handlers.items():
            for spelling in (path, f"{path}/"):
                router.add_api_route(spelling, _endpoint(project, handler, limiter), methods=["GET", "POST"])
    return router


def _endpoint(project: Stook, handler: Handler, limiter: CapacityLimiter) -> Callable[[Request], Awaitable[Response]]:
    def answer(request: Request, body: bytes) -> Response:
        try:
            call = Call(request, body)
            return written(handler(project, call), call)
        except HTTPException as error:
            status, message = error.status_code, error.detail
        except StookError as error:
            status, message = next(code for kind, code in _STATUSES.items() if isinstance(error, kind)), str(error)
        return written(failure(status, message), None, status)

    async def endpoint(request: Request) -> Response:
        return await to_thread.run_sync(answer, request, await request.body(), limiter=limiter)

    return endpoint
