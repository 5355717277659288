"""``/reconcile``: https://reconciliation-api.github.io/specs/0.2/"""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, TypeVar
from urllib.parse import parse_qsl, urlencode

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from stook_services.app import Stook
from stook_services.app.reconciling import shapes
from stook_services.gateway.replies import FAILURES

PATH = "/reconcile"
_SUGGESTED: tuple[Literal["entity", "type", "property"], ...] = ("entity", "type", "property")
_MOST_PARAMETERS = 100

Given = dict[str, str]
Shape = TypeVar("Shape", bound=BaseModel)


def is_ours(path: str) -> bool:
    return path == PATH or path.startswith(f"{PATH}/")


def across_origins(app: ASGIApp) -> ASGIApp:
    """Stands before the door: a preflight has no token, and a page should be able to read why it was refused."""
    opened = CORSMiddleware(app, allow_origins=["*"], allow_methods=["GET", "POST"], allow_headers=["Authorization"])

    async def choose(scope: Scope, receive: Receive, send: Send) -> None:
        await (opened if is_ours(scope["path"]) else app)(scope, receive, send)

    return choose


def routes(project: Stook) -> APIRouter:
    router = APIRouter(responses=FAILURES)
    limiter = CapacityLimiter(16)  # threads of its own, for callers that wait for an index

    def add(path: str, answer: Callable[[Request, Given], object], *verbs: str) -> None:
        async def endpoint(request: Request) -> Response:
            body = await request.body()
            reply = await to_thread.run_sync(
                lambda: to_json(answer(request, _parameters(request, body)), exclude_none=True), limiter=limiter
            )
            return Response(reply, headers={"Cache-Control": "no-store"}, media_type="application/json")

        for verb in verbs:
            router.add_api_route(PATH + path, endpoint, methods=[verb], name="reconcile", description=answer.__doc__)

    def service(request: Request, given: Given) -> object:
        """The Reconciliation API: candidates for 'queries', values for 'extend', and otherwise the manifest."""
        if "queries" in given:
            return project.reconciler.reconcile(_read(shapes.Batch, given["queries"], "'queries'"))
        if "extend" in given:
            return project.reconciler.extend(_read(shapes.Extension, given["extend"], "'extend'"))
        if request.method == "POST" or "query" in given:
            raise HTTPException(400, "Send 'queries' or 'extend', in the address or as a URL-encoded form.")
        return project.reconciler.manifest() | _addresses(request)

    def suggest(what: Literal["entity", "type", "property"], _: Request, given: Given) -> object:
        return project.reconciler.suggest(what, _read(shapes.Search, given))

    def propose(_: Request, given: Given) -> object:
        """The properties that the entities of a 'type' have."""
        return project.reconciler.propose(_read(shapes.ProposalRequest, given))

    add("", service, "GET", "POST")
    add("/properties", propose, "GET")
    for what in _SUGGESTED:
        suggester = partial(suggest, what)
        suggester.__doc__ = f"Each {what} that completes a 'prefix'."
        add(f"/suggest/{what}", suggester, "GET")
    return router


def _addresses(request: Request) -> dict[str, Any]:
    """OpenRefine sends no header of ours, so the key that the caller put in the address is put in these too."""
    url, key = str(request.base_url).rstrip("/") + PATH, request.query_params.get("apikey")
    query = f"?{urlencode({'apikey': key})}" if key else ""
    # To the address of proposals OpenRefine adds "?type=", whether or not it has a query already.
    proposals = {"service_url": url, "service_path": f"/properties{query}{'&' * bool(key)}"}
    return {
        "suggest": {what: {"service_url": url, "service_path": f"/suggest/{what}{query}"} for what in _SUGGESTED},
        "extend": {"propose_properties": proposals, "property_settings": []},
    }


def _parameters(request: Request, body: bytes) -> Given:
    try:
        encoded = (request.scope["query_string"] + b"&" + body).decode()
        pairs = parse_qsl(encoded, keep_blank_values=True, errors="strict", max_num_fields=_MOST_PARAMETERS)
    except UnicodeError:
        raise HTTPException(400, "The request is not UTF-8.") from None
    except ValueError:
        raise HTTPException(400, f"The request is past the limit of {_MOST_PARAMETERS} parameters.") from None
    return {name.removeprefix("?"): value for name, value in pairs}


def _read(shape: type[Shape], given: str | Given, name: str = "The request") -> Shape:
    try:
        return shape.model_validate_json(given) if isinstance(given, str) else shape.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(str(each)[:50] for each in first["loc"])
        cause = first["msg"].removeprefix("Value error, ")
        raise HTTPException(400, f"{name} is not valid{f' at {place}' * bool(place)}: {cause}.") from None
