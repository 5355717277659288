"""The index stage's part of the state machine: a survey, then the concepts, then the hierarchies.

An ontology's next step follows from what has been built of it. A source has one run at a time, so no step can run
twice at once. Each function is part of one catalog transaction.
"""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from stook.artifacts.store import Artifacts, key_of
from stook.proto.v1 import ontologies_pb2 as pb
from stook.proto.v1.runs_pb2 import STAGE_INDEX, Indexed, Problem, Recipe, SourceState
from stook.runs import error_queue, ontologies, records, tasks
from stook.runs.records import Run, Source, Status

FORMAT = 1
"""Raise it when an index's content changes, as it does with any rule of language. The next sync then rebuilds all."""


def key(settings: pb.OntologySettings) -> str:
    return key_of(FORMAT, settings.SerializeToString(deterministic=True))


def next_step(ontology: pb.Ontology) -> pb.IndexStep.ValueType | None:
    draft = ontology.draft
    return None if draft.dictionary else pb.INDEX_STEP_HIERARCHY if draft.concepts else pb.INDEX_STEP_CONCEPTS


def begin(db: sa.Connection, run: Run, source: Source, status: Status, artifacts: Artifacts) -> bool:
    """After a commit. Returns whether there is work to do; then the run goes on, and ends later with ``status``."""
    request, state = run.state.request, source.state
    _adopt_settings(db, run, source, artifacts)
    if not (state.HasField("ontology") and state.version):
        return False
    run.state.indexing.source.CopyFrom(state)
    run.state.indexing.status = status
    for ontology in _concerned(db, run):
        if request.from_stage == STAGE_INDEX and not request.HasField("index"):
            take_back(db, run.source, ontology, pb.INDEX_STEP_CONCEPTS)
        elif ontology.failure:  # tried again, as a failed document is
            ontology.failure = ""
            ontologies.save(db, run.source, ontology)
    if state.surveyed != _survey_key(state):
        return _issue(db, run, [pb.IndexJob(step=pb.INDEX_STEP_SURVEY)])
    return _issue(db, run, _due(db, run))


def advance(db: sa.Connection, run: Run, results: Sequence[Indexed]) -> bool:
    """Take a step's results, and return whether another step follows."""
    for job, result in zip(run.state.indexing.jobs, results, strict=True):
        if job.step == pb.INDEX_STEP_SURVEY:
            _take_survey(db, run, result.ontologies)
            continue
        [ontology] = result.ontologies
        if ontology.draft.dictionary:
            ontology.serving.CopyFrom(ontology.draft)
        ontologies.save(db, run.source, ontology)
        checked = [Problem.KIND_ONTOLOGY, *[Problem.KIND_VALUE] * (job.step == pb.INDEX_STEP_CONCEPTS)]
        queue(db, run.source, run.id, ontology.draft.acronym, result.problems, checked)
    return _issue(db, run, _due(db, run))


def take_back(db: sa.Connection, source: str, ontology: pb.Ontology, step: pb.IndexStep.ValueType) -> None:
    """To before a step. The former index serves meanwhile."""
    ontology.failure = ontology.draft.dictionary = ""
    if step == pb.INDEX_STEP_CONCEPTS:
        ontology.draft.concepts = ""
    ontologies.save(db, source, ontology)


def _adopt_settings(db: sa.Connection, run: Run, source: Source, artifacts: Artifacts) -> None:
    request, state = run.state.request, source.state
    if not (request.retire or (request.recipe and not request.rematch)):
        return
    recipe = Recipe() if request.retire else artifacts.message(request.recipe, Recipe)
    if recipe.HasField("ontology"):
        state.ontology.CopyFrom(recipe.ontology)
    elif state.HasField("ontology"):
        state.ClearField("ontology")
        state.surveyed = ""
        _keep_only(db, run, ())
    else:
        return
    records.save_source(db, source)


def _survey_key(state: SourceState) -> str:
    return key_of(state.version, key(state.ontology))


def _take_survey(db: sa.Connection, run: Run, found: Sequence[pb.Ontology]) -> None:
    known = _keep_only(db, run, [each.draft.acronym for each in found])
    for ontology in found:
        former = known.get(ontology.draft.acronym)
        if former is None or former.fingerprint != ontology.fingerprint:
            if former and former.HasField("serving"):
                ontology.serving.CopyFrom(former.serving)
            ontologies.save(db, run.source, ontology)
    source = records.get_source(db, run.source)
    source.state.surveyed = _survey_key(run.state.indexing.source)
    records.save_source(db, source)


def _keep_only(db: sa.Connection, run: Run, acronyms: Iterable[str]) -> dict[str, pb.Ontology]:
    known = ontologies.of_source(db, run.source)
    for acronym in known.keys() - set(acronyms):
        ontologies.remove(db, run.source, acronym)
        queue(db, run.source, run.id, acronym, [], [Problem.KIND_ONTOLOGY, Problem.KIND_VALUE])
    return known


def _concerned(db: sa.Connection, run: Run) -> list[pb.Ontology]:
    wished = run.state.request.index.acronyms
    return [each for acronym, each in ontologies.of_source(db, run.source).items() if acronym in wished or not wished]


def _due(db: sa.Connection, run: Run) -> list[pb.IndexJob]:
    until = run.state.request.index.until or pb.INDEX_STEP_HIERARCHY
    steps = [(next_step(each), each) for each in _concerned(db, run) if not each.failure]
    return [pb.IndexJob(step=step, ontology=each) for step, each in steps if step and step <= until]


def _issue(db: sa.Connection, run: Run, jobs: list[pb.IndexJob]) -> bool:
    state = run.state.indexing
    if not jobs:
        state.ClearField("source")
        state.ClearField("jobs")
        return False
    state.first_part += len(state.jobs)  # so that a late message about the step before names no task
    state.ClearField("jobs")
    state.jobs.extend(jobs)
    tasks.issue(db, run.id, STAGE_INDEX, len(jobs), state.first_part)
    run.enter(STAGE_INDEX)
    records.save_run(db, run)
    return True


def queue(
    db: sa.Connection, source: str, run: int, acronym: str, found: Iterable[Problem], checked: Sequence[int]
) -> None:
    """What was found takes the place of the ontology's errors of the kinds that were checked."""
    place = ontologies.place_of(acronym)
    error_queue.replace(db, source, run, found, lambda each: each.document == place and each.kind in checked)
