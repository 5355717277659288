"""What the annotator's links lead to: ontologies, classes, and the classes around them."""

from typing import Any

from stook.errors import UnknownError, UsageError, suggest
from stook.ontology_reports import OntologyReport
from stook_services.app import Stook
from stook_services.gateway.ncbo.calls import Call
from stook_services.gateway.ncbo.replies import METADATA, Classes

_DEFAULT_FIELDS = ("prefLabel", "synonym", "definition", "cui", "semanticType", "obsolete")
_LEVELS = {"parents": 1, "children": 1, "ancestors": None, "descendants": None}
_PAGE, _LARGEST_PAGE = 50, 5000


def ontologies(project: Stook, call: Call) -> object:
    return [_described(each, call) for each in _serving(project).values()]


def ontology(project: Stook, call: Call) -> object:
    acronym, serving = call.text("acronym") or "", _serving(project)
    if acronym not in serving:
        raise UnknownError(f"No ontology {acronym!r} is indexed. {suggest(acronym, serving)}")
    return _described(serving[acronym], call)


def one_class(project: Stook, call: Call) -> object:
    """The server has decoded the slashes within the IRI, so a view is known by its name."""
    acronym, name = call.text("acronym") or "", (call.text("rest") or "").removesuffix("/")
    before, _, view = name.rpartition("/")
    is_view = view in (*_LEVELS, "paths_to_root", "mappings")
    [concept] = project.concepts([before if is_view else name], acronym, current=False)
    classes = Classes(project, call, _DEFAULT_FIELDS, ("obsolete", "hasChildren"))
    content: object = classes.of(acronym, concept.iri)
    if view in ("parents", "ancestors"):
        above = project.ancestors(concept.iri, acronym, levels=_LEVELS[view]).relatives
        content = [classes.of(acronym, each.iri) for each in above]
    elif view in ("children", "descendants"):
        below = project.descendants(concept.iri, acronym, levels=_LEVELS[view]).relatives
        content = page = _page(below, call)
        page["collection"] = [classes.of(acronym, each.iri) for each in page["collection"]]
    elif view == "paths_to_root":
        found = project.paths(concept.iri, acronym)
        iris = {each.concept: each.iri for each in project.concepts(list(found.labels), acronym, current=False)}
        content = [[classes.of(acronym, iris[step]) for step in reversed(path)] for path in found.paths]
    elif view == "mappings":
        content = [
            {
                "source": "CUI" if each.predicate == "cui" else "REST",
                "classes": [content, classes.of(each.ontology, each.iri)],
            }
            for each in concept.mappings
        ]
    classes.fill()
    return content


def _serving(project: Stook) -> dict[str, OntologyReport]:
    return {each.acronym: each for each in project.ontologies().ontologies if each.serving and each.kind == "ontology"}


def _described(report: OntologyReport, call: Call) -> dict[str, object]:
    own = f"{call.base}/ontologies/{report.acronym}"
    return {
        "acronym": report.acronym,
        "name": report.acronym,
        "@id": own,
        "@type": f"{METADATA}Ontology",
        "links": {"self": own},
    }


def _page(items: list[Any], call: Call) -> dict[str, Any]:
    page, size = int(call.number("page")) or 1, int(call.number("pagesize")) or _PAGE
    if size > _LARGEST_PAGE:
        raise UsageError(f"The largest pagesize is {_LARGEST_PAGE}.")
    count = -(-len(items) // size)
    around = {"prevPage": page - 1 or None, "nextPage": page + 1 if page < count else None}
    links = {
        name: number and str(call.request.url.include_query_params(page=number)) for name, number in around.items()
    }
    collection = items[(page - 1) * size : page * size]
    return {
        "page": page,
        "pageCount": count,
        "totalCount": len(items),
        **around,
        "links": links,
        "collection": collection,
    }
