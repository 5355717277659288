"""Stands before every route, so that a new one is closed unless it is opened here."""

import hmac
import logging
import re

from opentelemetry.trace import SpanKind
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stook.errors import StookError
from stook.project.secrets import Secrets
from stook.reports import FailureReport
from stook.runtime import access, telemetry
from stook_services.app import Stook
from stook_services.app.operations import PREFIX
from stook_services.gateway import console, reconcile
from stook_services.gateway.console import sessions
from stook_services.gateway.ncbo.calls import key_in
from stook_services.gateway.ncbo.replies import failure

MAX_BODY_BYTES = 2 << 20
MAX_TEXT_BODY_BYTES = 64 << 20
_ANNOTATOR = re.compile(r"/annotator(/.*)?|/ontologies(/.*)?", re.DOTALL)
_TAKES_TEXT = re.compile(f"/annotator/?|{PREFIX}/(annotate|sources/[^/]+/(replay|adopt))")
_HEALTH = ("/healthz", "/readyz")
_WEBHOOK = re.compile(f"{PREFIX}/sources/([^/]+)/sync")
_SAFE_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'none'",
    "Referrer-Policy": "no-referrer",
}


class Door:
    def __init__(self, app: ASGIApp, project: Stook, token: str) -> None:
        self._app = app
        self._project = project
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] in _HEALTH:
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        secret = None
        admitted = request.state.has_token = self._has_token(request)
        if not admitted and console.is_ours(scope["path"]):
            if not (admitted := scope["path"] == console.SIGN_IN or bool(sessions.of(request, self._token))):
                return await console.sign_in_page(request)(scope, receive, send)
        elif not admitted:
            admitted, secret = await run_in_threadpool(self._exception_for, request)
        body = bytearray()
        limit = MAX_TEXT_BODY_BYTES if _TAKES_TEXT.fullmatch(scope["path"]) else MAX_BODY_BYTES
        may_hold_key = not admitted and request.method == "POST" and scope["path"].rstrip("/") == "/annotator"
        try:
            if admitted or secret or may_hold_key:
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > limit:
                        refusal = _refusal(scope["path"], 413, f"The body is past the limit of {limit >> 20} MB.")
                        return await refusal(scope, receive, send)
        except ClientDisconnect:
            return None
        if secret:
            signature = hmac.new(secret.encode(), body, "sha256").hexdigest()
            admitted = access.is_token(request.headers.get("X-Hub-Signature-256"), f"sha256={signature}")
        if may_hold_key:
            admitted = access.is_token(await run_in_threadpool(key_in, request, bytes(body)), self._token)
        if not admitted:
            return await _refusal(scope["path"], 401, "Send the token as 'Authorization: Bearer TOKEN'.")(
                scope, receive, send
            )

        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update({name: value for name, value in _SAFE_HEADERS.items() if name not in headers})
            await send(message)

        with telemetry.span(
            request.method, request.headers.get("traceparent", ""), SpanKind.SERVER, path=scope["path"]
        ):
            return await self._app(scope, replay, send_safely)

    def _has_token(self, request: Request) -> bool:
        """As a bearer token, or in the two ways of NCBO's services."""
        header = request.headers.get("Authorization", "")
        as_api_key = header.removeprefix("apikey token=").strip('"') if header.startswith("apikey token=") else None
        offers = [access.bearer(header), as_api_key, request.query_params.get("apikey")]
        if request.scope["path"].startswith("/obs/"):
            offers += [request.headers.get("ObsApiKey"), request.query_params.get("ObsApiKey")]
        return any(access.is_token(offer, self._token) for offer in offers)

    def _exception_for(self, request: Request) -> tuple[bool, str | None]:
        """Whether the path is public, or else the secret that a signature for it may be made with."""
        settings, path = self._project.project.settings, request.scope["path"]
        if path == "/sparql":
            return "sparql" in settings.public, None
        if _ANNOTATOR.fullmatch(path):
            return "annotator" in settings.public, None
        if reconcile.is_ours(path):
            return "reconcile" in settings.public, None
        webhook = _WEBHOOK.fullmatch(path) if request.method == "POST" else None
        if webhook and (source := settings.sources.get(webhook[1])) and source.webhook_secret:
            try:
                return False, Secrets().resolve(source.webhook_secret)
            except StookError as error:
                logging.getLogger("stook.gateway").warning("The webhook of %s is closed. %s", webhook[1], error)
        return False, None


def _refusal(path: str, status: int, message: str) -> JSONResponse:
    challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    if _ANNOTATOR.fullmatch(path) or path.startswith("/obs/"):
        return JSONResponse(failure(status, message), status, challenge)
    return JSONResponse(FailureReport(error=message, exit_code=1).model_dump(), status, challenge)
