"""Turns a template and its values into a reply."""

import base64
import hashlib
from functools import cache
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

import jinja2
from fastapi import Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from markupsafe import Markup

from stook.errors import plural
from stook.project.prefixes import shorten
from stook_services.app.diffs.telling import changes_of, contrast
from stook_services.gateway.console import words

PREFIX = "/console"
STATIC = Path(__file__).with_name("static")
Offset = Annotated[int, Query(ge=0, lt=2**31)]


def page(request: Request, name: str, status: int = 200, /, **values: Any) -> Response:
    def here(**changed: object) -> str:
        given = {**request.query_params, "apikey": None, "undone": None, "retried": None, **changed}
        return _address(request.url.path, given)

    session = getattr(request.state, "session", None)
    values |= {"here": here, "proof": session.proof if session else "", "page": name}
    reply = HTMLResponse(_templates().get_template(f"{name}.html").render(values), status, _headers())
    if session and "apikey" in request.query_params and request.state.has_token:
        session.keep(reply)
    return reply


def link(path: str, **parameters: object) -> str:
    return _address(f"{PREFIX}/{path}", parameters)


def see(address: str) -> Response:
    return RedirectResponse(address, 303)


def _address(path: str, parameters: dict[str, object]) -> str:
    given = urlencode({name: value for name, value in parameters.items() if value is not None})
    return f"{path}?{given}" if given else path


@cache
def _style() -> str:
    return (STATIC / "console.css").read_text(encoding="utf-8")


@cache
def _headers() -> dict[str, str]:
    """The page for signing in may not fetch the stylesheet, so it holds a copy, which is allowed by its hash."""
    style = base64.b64encode(hashlib.sha256(_style().encode()).digest()).decode()
    policy = (
        f"default-src 'none'; script-src 'self'; style-src 'self' 'sha256-{style}'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    )
    return {
        "Content-Security-Policy": policy,
        "Cross-Origin-Resource-Policy": "same-origin",
        "X-Frame-Options": "DENY",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "same-origin",  # under no-referrer, a form's Origin is "null"
        "Cache-Control": "no-store",
    }


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
        auto_reload=False,
    )
    edition = hashlib.sha256(b"".join(each.read_bytes() for each in sorted(STATIC.iterdir()))).hexdigest()[:12]
    environment.globals |= {
        "link": link,
        "static": lambda name: link(f"static/{name}", v=edition),
        "style": Markup(_style()),
        "plural": plural,
        "short": lambda iri, prefixes: words.bare(shorten(iri, prefixes)),
        "changes_of": changes_of,
        "contrast": contrast,
    }
    environment.filters |= {name: getattr(words, name) for name in words.__all__}
    return environment
