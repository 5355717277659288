"""Ontologies with their status, the hierarchy, and finding concepts in a text."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response

from stook.annotation.options import AnnotateOptions, Mention
from stook.errors import StookError, plural
from stook_services.app import Stook
from stook_services.gateway.console.pages import PREFIX, Offset, page

BRANCHES = 25
LONGEST_TEXT = 100_000


def routes(project: Stook) -> APIRouter:
    router = APIRouter(prefix=PREFIX)

    def below(ontology: str, concept: str, offset: int) -> dict[str, Any]:
        """A page of a concept's children, or of the roots."""
        if concept:
            found = project.descendants(concept, ontology, levels=1, offset=offset, limit=BRANCHES + 1, current=False)
            names = [each.iri for each in found.relatives]
        else:
            names = [each.iri for each in project.roots(ontology, offset=offset, limit=BRANCHES + 1)]
        return {
            "ontology": ontology,
            "parent": concept,
            "branches": project.concepts(names[:BRANCHES], ontology, current=False),
            "further": offset + BRANCHES if len(names) > BRANCHES else None,
        }

    @router.get("/ontologies")
    def ontologies(request: Request) -> Response:
        return page(request, "ontologies", ontologies=project.ontologies().ontologies)

    @router.get("/concept")
    def concept(request: Request, ontology: str, concept: str = "", offset: Offset = 0) -> Response:
        found = project.concepts([concept.strip()], ontology, current=False)[0] if concept.strip() else None
        paths = project.paths(found.iri, ontology, limit=5, current=False) if found else None
        return page(
            request, "concept", concept=found, paths=paths, **below(ontology, found.iri if found else "", offset)
        )

    @router.get("/branches")
    def branches(request: Request, ontology: str, concept: str = "", offset: Offset = 0) -> Response:
        return page(request, "branches", continues=offset > 0, **below(ontology, concept, offset))

    @router.api_route("/annotate", methods=["GET", "POST"])
    def annotate(
        request: Request,
        text: Annotated[str, Form()] = "",
        ontology: Annotated[str, Form()] = "",
        nested: Annotated[bool, Form()] = False,
    ) -> Response:
        serving = [each.acronym for each in project.ontologies().ontologies if each.serving and each.kind == "ontology"]
        options = AnnotateOptions(list(filter(None, [ontology])), nested=nested, negation=True, details=True)
        mentions, problem = [], ""
        try:
            if len(text) > LONGEST_TEXT:
                raise StookError(f"This page takes {plural(LONGEST_TEXT, 'character')}. Use 'stook annotate FILE'.")
            mentions = project.annotate([text], options)[0] if text.strip() else []
        except StookError as error:
            problem = str(error)
        values = {"text": text, "ontology": ontology, "nested": nested, "serving": serving, "problem": problem}
        return page(request, "annotate", mentions=mentions, stretches=_stretches(text, mentions), **values)

    return router


def _stretches(text: str, mentions: Sequence[Mention]) -> Iterator[tuple[str, list[Mention]]]:
    """The text, cut wherever a mention starts or ends; each piece with the mentions that cover it."""
    waiting = sorted(mentions, key=lambda each: each["start"], reverse=True)
    covering: list[Mention] = []
    for start, end in pairwise(sorted({0, len(text), *(at for m in mentions for at in (m["start"], m["end"]))})):
        covering = [each for each in covering if each["end"] > start]
        while waiting and waiting[-1]["start"] == start:
            covering.append(waiting.pop())
        yield text[start:end], covering
