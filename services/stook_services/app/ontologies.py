"""How far each ontology has come, what is due of it, and taking it back."""

from collections.abc import Sequence

import sqlalchemy as sa

from stook import ontology_reports as reports
from stook.errors import StookError, UnknownError, UsageError, suggest
from stook.project.project import Project
from stook.proto.v1 import ontologies_pb2 as pb
from stook.proto.v1.runs_pb2 import STAGE_INDEX, Problem
from stook.runs import error_queue, indexing, ontologies, records
from stook.runs.site import Site

READY_TO_LOAD, LOADING_CONCEPTS, HAS_CONCEPTS, LOADING_HIERARCHY, INDEXED, ERROR = 3, 11, 14, 21, 28, 99
_STAGES = {
    READY_TO_LOAD: "ready to load",
    LOADING_CONCEPTS: "loading concepts",
    HAS_CONCEPTS: "concepts loaded",
    LOADING_HIERARCHY: "loading hierarchy",
    INDEXED: "indexed",
    ERROR: "error",
}
_STATUSES = {
    None: (INDEXED, INDEXED),
    pb.INDEX_STEP_CONCEPTS: (READY_TO_LOAD, LOADING_CONCEPTS),
    pb.INDEX_STEP_HIERARCHY: (HAS_CONCEPTS, LOADING_HIERARCHY),
}


def listed(project: Project, site: Site, acronyms: Sequence[str] = ()) -> reports.OntologiesReport:
    """A status is read off what has been built, the open tasks and the error queue. None is stored."""
    portals = {name for name in project.settings.sources if project.holds_many(name, site.plugins)}
    with site.catalog.read() as db:
        known = ontologies.every(db)
        expected = {(name, each.ontology.acronym) for name, each in project.settings.sources.items() if each.ontology}
        expected |= {
            (source, _acronym_of(each))
            for source in portals
            for each in error_queue.open_problems(db, source)
            if each.kind == Problem.KIND_DOCUMENT
        }
        for source, acronym in sorted(expected - {(source, each.draft.acronym) for source, each in known}):
            known.append((source, pb.Ontology(draft=pb.Index(acronym=acronym))))
        runs = [run for run in records.open_runs(db) if run.stage == STAGE_INDEX]
        busy = {(run.source, job.ontology.draft.acronym) for run in runs for job in run.state.indexing.jobs}
        serving, problems = (
            ontologies.serving(db),
            {source: error_queue.open_problems(db, source) for source, _ in known},
        )
    _check_names(acronyms, [each.draft.acronym for _, each in known], "There is no ontology {!r}.")
    found = []
    for source, each in known:
        acronym, own = each.draft.acronym, problems[source]
        if each.graph or source in portals:
            own = [one for one in own if one.document == ontologies.place_of(acronym) or _acronym_of(one) == acronym]
        if acronym in acronyms or not acronyms:
            found.append(_report(source, each, (source, acronym) in busy, (source, each.serving) in serving, own))
    return reports.OntologiesReport(ontologies=sorted(found, key=lambda each: each.acronym))


def _acronym_of(problem: Problem) -> str:
    """A portal's documents are named after their ontologies."""
    return problem.document.rpartition("/")[2]


def _check_names(acronyms: Sequence[str], valid: list[str], complaint: str) -> None:
    for acronym in acronyms:
        if acronym not in valid:
            raise UnknownError(f"{complaint.format(acronym)} {suggest(acronym, valid)}")


def _report(
    source: str, ontology: pb.Ontology, is_busy: bool, serves: bool, problems: list[Problem]
) -> reports.OntologyReport:
    draft = ontology.draft
    unread = [each.message for each in problems if each.kind in (Problem.KIND_SOURCE, Problem.KIND_DOCUMENT)]
    failure = ontology.failure or next(iter(unread), "")
    status = ERROR if failure and not is_busy else _STATUSES[indexing.next_step(ontology)][is_busy]
    counted = draft if draft.concepts else ontology.serving
    warnings = {
        failure: status == ERROR,
        "It has no concepts. Check the file, and its format.": status == INDEXED
        and not (counted.concept_count or draft.only_mappings),
        "It has no terms: none of its concepts has a label.": status == INDEXED
        and counted.concept_count
        and not counted.term_count,
        "Another source has the same acronym, and serves in its place.": ontology.HasField("serving") and not serves,
    }
    return reports.OntologyReport(
        acronym=draft.acronym,
        source=source,
        kind="mappings" if draft.only_mappings else "ontology",
        status=status,
        stage=_STAGES[status],
        version=draft.version or None,
        release=draft.release or None,
        submission=draft.submission or None,
        serving=ontology.serving.version if serves else None,
        concepts=counted.concept_count,
        terms=counted.term_count,
        relations=counted.relation_count,
        ancestors=counted.ancestor_count,
        mappings=counted.mapping_count,
        errors=sum(each.count for each in problems),
        warning=next((words for words, holds in warnings.items() if holds), None),
    )


def _named_ontologies(db: sa.Connection, acronyms: Sequence[str]) -> list[tuple[str, pb.Ontology]]:
    """These, or all, each with its source."""
    known = ontologies.every(db)
    _check_names(acronyms, [each.draft.acronym for _, each in known], "No ontology {!r} has been synced.")
    return [(source, each) for source, each in known if each.draft.acronym in acronyms or not acronyms]


def _refuse_unread(project: Project, site: Site, acronyms: Sequence[str]) -> None:
    """An ontology that failed before its first version has no step to do or to take back."""
    found = listed(project, site).ontologies if acronyms else []
    unread = set(acronyms) - {each.acronym for each in found if each.version}
    for each in found:
        if each.acronym in unread and each.status == ERROR:
            raise StookError(
                f"{each.acronym} has status {ERROR}, and has never loaded. Each sync tries again. {each.warning}"
            )


def due(
    project: Project, site: Site, acronyms: Sequence[str], only_concepts: bool
) -> tuple[list[str], pb.IndexWish] | None:
    """The sources that have a step to do, and what to ask of them."""
    _refuse_unread(project, site, acronyms)
    until = pb.INDEX_STEP_CONCEPTS if only_concepts else pb.INDEX_STEP_HIERARCHY
    with site.catalog.read() as db:
        sources = {
            source
            for source, each in _named_ontologies(db, acronyms)
            if (indexing.next_step(each) or until + 1) <= until
        }
    return (sorted(sources), pb.IndexWish(acronyms=acronyms, until=until)) if sources else None


def reset(project: Project, site: Site, acronym: str, to: int) -> None:
    if to not in (READY_TO_LOAD, HAS_CONCEPTS):
        raise UsageError(
            f"An ontology goes back to status {READY_TO_LOAD} (before its concepts) or {HAS_CONCEPTS} (after)."
        )
    _refuse_unread(project, site, [acronym])
    with site.catalog.write() as db:
        for source, ontology in _named_ontologies(db, [acronym]):
            if any(run.source == source and run.status == "running" for run in records.open_runs(db)):
                raise StookError(f"A run of {source!r} is under way. Try again after it.")
            if to == HAS_CONCEPTS and not ontology.draft.concepts:
                raise StookError(
                    f"The concepts of {acronym} are not loaded, so it can go back only to {READY_TO_LOAD}."
                )
            indexing.take_back(
                db, source, ontology, pb.INDEX_STEP_CONCEPTS if to == READY_TO_LOAD else pb.INDEX_STEP_HIERARCHY
            )
            indexing.queue(db, source, 0, acronym, [], [Problem.KIND_ONTOLOGY])
