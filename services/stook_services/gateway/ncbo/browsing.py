"""What the annotator's links lead to: ontologies, classes, and the classes around them."""

from contextlib import suppress

from stook.errors import UnknownError, UsageError, suggest
from stook.ontology_reports import ConceptReport, OntologyReport
from stook_services.app import Stook
from stook_services.gateway.ncbo.calls import Call
from stook_services.gateway.ncbo.replies import METADATA, VIEWS, Classes

_DEFAULT_FIELDS = ("prefLabel", "synonym", "definition", "cui", "semanticType", "obsolete")
_LEVELS = {"parents": 1, "children": 1, "ancestors": None, "descendants": None}
_UNSERVED = ("tree", "instances", "notes")
_PAGE, _LARGEST_PAGE = 50, 5000


def ontologies(project: Stook, call: Call) -> object:
    return [_described(each, call) for each in _serving(project).values()]


def ontology(project: Stook, call: Call) -> object:
    acronym, serving = call.text("acronym") or "", _serving(project)
    if acronym not in serving:
        raise UnknownError(f"No ontology {acronym!r} is indexed. {suggest(acronym, serving)}")
    return _described(serving[acronym], call)


def roots(project: Stook, call: Call) -> object:
    acronym, classes = call.text("acronym") or "", _classes(project, call)
    content = [classes.of(acronym, each.iri) for each in project.roots(acronym)]
    classes.fill()
    return content


def one_class(project: Stook, call: Call) -> object:
    acronym, classes = call.text("acronym") or "", _classes(project, call)
    concept, view = _addressed(project, acronym, (call.text("rest") or "").removesuffix("/"))
    content: object = classes.of(acronym, concept.iri)
    if view in ("parents", "ancestors"):
        above = project.ancestors(concept.iri, acronym, levels=_LEVELS[view], current=False).relatives
        content = [classes.of(acronym, each.iri) for each in above]
    elif view in ("children", "descendants"):
        content = _page_below(project, call, concept, _LEVELS[view], classes)
    elif view == "paths_to_root":
        found = project.paths(concept.iri, acronym, current=False)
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
    elif view:
        raise UnknownError(f"The view {view!r} of a class is not served. {suggest(view, VIEWS)}")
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


def _classes(project: Stook, call: Call) -> Classes:
    return Classes(project, call, _DEFAULT_FIELDS, ("obsolete", "hasChildren"))


def _addressed(project: Stook, acronym: str, name: str) -> tuple[ConceptReport, str]:
    """A class, and the view of it. The server has decoded the slashes within the IRI, so both readings are tried."""
    before, _, view = name.rpartition("/")
    readings = [(before, view), (name, "")]
    for iri, asked in readings if view in VIEWS else reversed(readings):
        with suppress(UnknownError):
            [concept] = project.concepts([iri], acronym, current=False)
            return concept, asked
    return project.concepts([before if view in (*VIEWS, *_UNSERVED) else name], acronym, current=False)[0], view


def _page_below(project: Stook, call: Call, concept: ConceptReport, levels: int | None, classes: Classes) -> object:
    page, size = int(call.number("page")) or 1, int(call.number("pagesize")) or _PAGE
    if size > _LARGEST_PAGE:
        raise UsageError(f"The largest pagesize is {_LARGEST_PAGE}.")
    below = project.descendants(
        concept.iri, concept.ontology, levels=levels, offset=(page - 1) * size, limit=size, current=False
    )
    count = -(-below.total // size)
    around = {"prevPage": page - 1 or None, "nextPage": page + 1 if page < count else None}
    links = {
        name: number and str(call.request.url.include_query_params(page=number)) for name, number in around.items()
    }
    return {
        "page": page,
        "pageCount": count,
        "totalCount": below.total,
        **around,
        "links": links,
        "collection": [classes.of(concept.ontology, each.iri) for each in below.relatives],
    }
