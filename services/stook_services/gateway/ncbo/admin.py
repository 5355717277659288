"""The Annotator's old administration URLs. Each answers with the state that it leaves."""

from collections.abc import Sequence

from fastapi import HTTPException

from stook.errors import UnknownError, located
from stook.ontology_reports import OntologiesReport
from stook_services.app import Stook
from stook_services.app.ontologies import ERROR, HAS_CONCEPTS, INDEXED, LOADING_CONCEPTS, READY_TO_LOAD
from stook_services.gateway.ncbo.calls import Call


def listed(project: Stook, call: Call, states: Sequence[str]) -> object:
    return {"ontologies": [each.model_dump() for each in project.offers().offers if each.state in states]}


def add(project: Stook, call: Call) -> object:
    """Those named, or all that ``list/new`` has."""
    return _follow(project, call, ("new", "outdated"), stop=False)


def remove(project: Stook, call: Call) -> object:
    """Those named, or all that have left the portal. An outdated one is replaced by ``add``, without a gap."""
    return _follow(project, call, ("gone",), stop=True)


def load_concepts(project: Stook, call: Call) -> object:
    acronyms = _named(project, call)
    return _outcome(project.index(*acronyms, only_concepts=True), acronyms)


def load_paths(project: Stook, call: Call) -> object:
    acronyms = _named(project, call)
    for each in project.ontologies().ontologies:
        if each.acronym in acronyms and each.status in (READY_TO_LOAD, LOADING_CONCEPTS):
            raise HTTPException(409, f"{each.acronym} has status {each.status}. Call loaderBigConcepts first.")
    return _finish(project, acronyms)


def create_dictionary(project: Stook, call: Call) -> object:
    """A dictionary is built with its hierarchy, so this finishes whatever has its concepts."""
    return _finish(project, [])


def _finish(project: Stook, acronyms: list[str]) -> object:
    report = project.ontologies()
    due = acronyms or [each.acronym for each in report.ontologies if HAS_CONCEPTS <= each.status < INDEXED]
    return _outcome(project.index(*due) if due else report, acronyms)


def _follow(project: Stook, call: Call, states: Sequence[str], *, stop: bool) -> object:
    offers = project.offers().offers
    given = call.items("id", "ids", "ontologies", "acronym")
    known = [(each.acronym, n) for each in offers for n in (each.submission, each.loaded_submission)]
    known += [(each.acronym, None) for each in project.ontologies().ontologies]  # to be refused for the true reason
    acronyms = [_one(name, known) for name in given]
    acronyms = acronyms or [each.acronym for each in offers if each.state in states]
    for source in project.follow(*acronyms, stop=stop).sources if acronyms else ():
        if source.status == "failed":
            raise HTTPException(502, "; ".join(located(each.message, each.file, each.line) for each in source.problems))
    return _outcome(project.ontologies(), [])


def _named(project: Stook, call: Call) -> list[str]:
    """None for all."""
    name = call.text("id") or "all"
    known = [(each.acronym, each.submission or each.version) for each in project.ontologies().ontologies]
    return [] if name == "all" else [_one(name, known)]


def _one(name: str, known: list[tuple[str, int | None]]) -> str:
    """By acronym or by version id: a portal's submission, or else the source's version."""
    fitting = sorted({acronym for acronym, number in known if name in (acronym, str(number or acronym))})
    if not fitting:
        raise UnknownError(f"No ontology has the acronym or version id {name!r}.")
    if len(fitting) > 1:
        raise HTTPException(409, f"The version id {name} is that of {' and '.join(fitting)}. Give an acronym.")
    return fitting[0]


def _outcome(report: OntologiesReport, acronyms: list[str]) -> object:
    chosen = [each for each in report.ontologies if each.acronym in acronyms or not acronyms]
    if acronyms and chosen[0].status == ERROR:
        raise HTTPException(422, f"{chosen[0].acronym} has status {ERROR}. {chosen[0].warning}")
    return {"ontologies": [each.model_dump() for each in chosen]}
