"""An entity's page, and finding one by its label."""

from contextlib import suppress

from fastapi import APIRouter, HTTPException, Request, Response

from stook.errors import StookError, UnavailableError
from stook_services.app import Stook
from stook_services.gateway.console.pages import PREFIX, Offset, page

FACTS = 25
HITS = 20


def routes(project: Stook) -> APIRouter:
    router = APIRouter(prefix=PREFIX)

    @router.get("/entity")
    def entity(request: Request, iri: str, offset: Offset = 0) -> Response:
        try:
            report, concept = project.why(iri, FACTS, offset=offset), None
        except UnavailableError:
            raise
        except StookError as error:
            raise HTTPException(404, str(error)) from None
        with suppress(StookError):  # most entities are no concepts
            [concept] = project.concepts([report.iri], current=False)
        values = {"offset": offset, "size": FACTS, "prefixes": project.prefixes()}
        return page(request, "entity", report=report, concept=concept, **values)

    @router.get("/search")
    def search(request: Request, q: str = "", offset: Offset = 0) -> Response:
        report = project.search(q, limit=HITS, offset=offset) if q.strip() else None
        return page(request, "search", q=q, report=report, offset=offset, size=HITS)

    return router
