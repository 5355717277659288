"""The console: pages that call ``Stook`` and show its reports."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response
from fastapi.responses import FileResponse

from stook.runtime import access
from stook_services.app import Stook
from stook_services.gateway.console import concepts, entities, operating, querying, reviewing, sessions
from stook_services.gateway.console.pages import PREFIX, STATIC, page, see

SIGN_IN = f"{PREFIX}/sign-in"


def is_ours(path: str) -> bool:
    return path == "/" or path.startswith(f"{PREFIX}/")


def routes(project: Stook, token: str, on_visit: Callable[[], None]) -> APIRouter:
    async def admit(request: Request) -> None:
        await sessions.admit(request, token)
        on_visit()

    router, admitted = APIRouter(include_in_schema=False), APIRouter(dependencies=[Depends(admit)])
    for part in (operating, reviewing, entities, querying, concepts):
        admitted.include_router(part.routes(project))

    @admitted.post(f"{PREFIX}/sign-out")
    def sign_out() -> Response:
        reply = see("/")
        sessions.end(reply, token)
        return reply

    @router.post(SIGN_IN)
    def sign_in(request: Request, key: Annotated[str, Form()] = "", then: Annotated[str, Form()] = "/") -> Response:
        if not access.is_token(key.strip(), token):
            return page(request, "sign_in", 401, then=then, is_refused=True)
        reply = see(then if is_ours(then.partition("?")[0]) else "/")
        sessions.begin(request, token).keep(reply)
        return reply

    @router.get(f"{PREFIX}/static/{{name}}")
    def static(name: str) -> Response:
        files: dict[str, Path] = {each.name: each for each in STATIC.iterdir()}
        if name not in files:
            raise HTTPException(404)
        return FileResponse(files[name], headers={"Cache-Control": "private, max-age=31536000"})

    router.include_router(admitted)
    return router


def sign_in_page(request: Request) -> Response:
    asked = request.url.remove_query_params("apikey")
    then = f"{quote(asked.path)}?{asked.query}".rstrip("?") if request.method == "GET" else "/"
    reply = page(request, "sign_in", 401, then=then, is_refused="apikey" in request.query_params)
    reply.headers["WWW-Authenticate"] = "Bearer"
    return reply


def failure(request: Request, status: int, message: str) -> Response:
    return page(request, "failure", status, message=message, is_missing=status == 404, run=None)
