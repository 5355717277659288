"""``/sparql``: https://www.w3.org/TR/sparql11-protocol/#query-operation"""

import re
from urllib.parse import parse_qs

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, HTTPException, Request, Response

from stook.errors import StookError, UnavailableError
from stook_services.app import Stook
from stook_services.gateway.replies import FAILURES, sent, spool

_FORMATS = {
    "application/sparql-results+json": "json",
    "application/ld+json": "json",
    "application/json": "json",
    "application/sparql-results+xml": "xml",
    "application/rdf+xml": "xml",
    "application/xml": "xml",
    "text/csv": "csv",
    "text/tab-separated-values": "tsv",
    "text/turtle": "turtle",
    "application/n-triples": "ntriples",
}


def routes(project: Stook) -> APIRouter:
    router, limiter = APIRouter(), CapacityLimiter(128)  # threads of its own, so that slow queries keep no webhook out

    async def query(request: Request) -> Response:
        """The SPARQL 1.1 Protocol, for queries only."""
        kind = request.headers.get("Content-Type", "").partition(";")[0].strip().lower()
        try:
            body = (await request.body()).decode()
            given = parse_qs(
                request.url.query + ("&" + body if kind == "application/x-www-form-urlencoded" else ""), errors="strict"
            )
        except UnicodeError:
            raise HTTPException(400, "The request is not UTF-8.") from None
        if "update" in given or kind == "application/sparql-update":
            raise HTTPException(403, "Updates are not allowed: the graph follows its sources.")
        texts = given.get("query", []) + [body] * (kind == "application/sparql-query")
        if len(texts) != 1:
            raise HTTPException(400, "Send one query: as the parameter 'query', or as application/sparql-query.")
        formats = [_FORMATS.get(each, each) for each in given.get("format", [])] or _accepted(
            request.headers.get("Accept", "")
        )
        dataset = given.get("default-graph-uri", []), given.get("named-graph-uri", [])
        try:
            written = await to_thread.run_sync(
                project.answer, texts[0], answer := spool(), formats, *dataset, limiter=limiter
            )
        except StookError as error:
            if isinstance(error, UnavailableError) or error.exit_code == 2:
                raise
            raise HTTPException(400, str(error)) from None
        return sent(answer, written.media_type, {"Stook-Format": written.format, "Vary": "Accept"})

    answers: dict[str, object] = {media_type: {} for media_type in _FORMATS}
    for verb in ("GET", "POST"):
        router.add_api_route("/sparql", query, methods=[verb], responses=FAILURES | {200: {"content": answers}})
    return router


def _accepted(header: str) -> list[str]:
    """The formats that the caller names, best first, and then the usual two."""
    weighted = []
    for offer in header.lower().split(","):
        weight = re.search(r";\s*q=(\d(\.\d*)?)", offer)
        if form := _FORMATS.get(offer.partition(";")[0].strip()):
            weighted.append((float(weight[1]) if weight else 1, form))
    return [form for weight, form in sorted(weighted, key=lambda each: -each[0]) if weight] + ["turtle", "json"]
