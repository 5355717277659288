"""How a run ends: committed, held or failed. Each function is part of one catalog transaction."""

from copy import deepcopy

import sqlalchemy as sa

from stook.artifacts.store import Artifacts
from stook.errors import located
from stook.proto.v1.runs_pb2 import Batch, Entry, Problem, SourceState
from stook.runs import error_queue, indexing, lookups, outputs, records
from stook.runs.records import Run, Source, Status
from stook.versions import documents, log, writes


def conclude(db: sa.Connection, run: Run, artifacts: Artifacts) -> None:
    """End a run whose stages have all given their results."""
    state = run.state
    source = records.get_source(db, run.source)
    held = bool(state.loaded.held_because) and not state.request.accept
    if state.HasField("fetched") and not state.request.dry_run:
        _queue_failures(db, run)
    if not held and not state.request.dry_run:
        commit(db, run, source, artifacts)
        return
    if not state.request.dry_run:
        _hold(db, run, source)
    state.foreseen.extend(_foreseen_problems(db, run, artifacts))
    end(db, run, "held" if held else _outcome(run))


def commit(db: sa.Connection, run: Run, source: Source, artifacts: Artifacts) -> None:
    """Move the source's documents, cursor and layers together, and add a version if its quads differ."""
    state, new = run.state, source.state
    status = _outcome(run)
    if source.held_run and (status != "failed" or outputs.is_streamed(state)):
        settle(db, source, "superseded", f"Superseded by run {run.id}.")
    if state.HasField("fetched"):
        # A complete listing is made again after a failure: the cursor would hide what was not deleted.
        new.cursor = "" if state.fetched.complete and outputs.failures(state) else state.fetched.cursor
        new.cursor_key = state.fetched.cursor_key
        new.splits = state.fetched.splits
        new.restored = new.restored and not outputs.has_found_input(state)
        _move_stream(run, new)
    new.paused = new.HasField("offsets") and (new.paused or bool(state.request.rollback_to))
    if state.HasField("loaded"):
        _accept_documents(db, run, new, artifacts)
        new.recipe = state.request.recipe or new.recipe
        new.transformed.CopyFrom(state.loaded.transformed)
        new.published.CopyFrom(state.loaded.published)
        new.memo = state.transformed.memo if state.transformed.batches else new.memo
        new.naming = state.fetched.naming if state.transformed.batches else new.naming
        new.census = state.loaded.census
        new.rolled_back_to = state.request.rollback_to
        new.read_back = state.fetched.read_back if state.HasField("fetched") else new.read_back
        new.ClearField("adoption")
        if state.request.HasField("adoption"):
            new.adoption.CopyFrom(state.request.adoption)
        new.unlinked_census = state.loaded.unlinked_census
        new.ClearField("unlinked")
        if state.matched.HasField("unlinked"):
            new.unlinked.CopyFrom(state.loaded.unlinked)
    if state.matched.HasField("matching"):
        new.matching.CopyFrom(state.matched.matching)
        for phase, compacted in zip(new.matching.phases, state.loaded.layers, strict=True):
            phase.layer.CopyFrom(compacted)
    lookups.remember(state, new, artifacts)
    if status == "changed":
        new.version += 1
        log.append(db, run.source, run.id, _as_version(db, run, new), state.loaded)
    records.save_source(db, source)
    if not indexing.begin(db, run, source, status, artifacts):
        end(db, run, status)


def fail(db: sa.Connection, run: Run, problem: Problem) -> None:
    """End a run that could not go on. The source stays as it was."""
    run.message = located(problem.message, problem.document, problem.line)
    if run.state.request.dry_run:
        run.state.foreseen.append(problem)
    else:
        error_queue.replace(
            db, run.source, run.id, [problem], lambda other: other.kind == Problem.KIND_SOURCE, about=()
        )
    end(db, run, "failed")


def settle(db: sa.Connection, source: Source, status: Status, message: str) -> None:
    """Release the source's held run, and the later ones that repeated it."""
    for held in records.held_runs(db, source.name):
        held.status, held.message = status, message
        records.save_run(db, held)
    source.held_run = None
    records.save_source(db, source)


def end(db: sa.Connection, run: Run, status: Status) -> None:
    run.stop(status)
    run.version = records.get_source(db, run.source).state.version or None
    run.errors = sum(problem.count for problem in problems_of(db, run))
    run.unreported = run.kind in ("sync", "rematch") and _is_news(db, run)
    if not (run.state.HasField("loaded") or (status == "failed" and run.state.HasField("fetched"))):
        run.state.ClearField("base")  # most runs find nothing to do, and should leave little behind
        run.state.ClearField("pinned")
        run.state.ClearField("looked_in")
    records.save_run(db, run)


def problems_of(db: sa.Connection, run: Run) -> list[Problem]:
    """What is wrong with the source as a run has just left it, or would leave it. A rollback reads no input."""
    if run.status == "held" or run.kind == "dry run":
        return list(run.state.foreseen)
    if run.kind == "rollback" and run.status == "changed":
        return []
    # A stream goes on past a bad message, which then counts against no later run.
    if outputs.is_streamed(run.state) or records.get_source(db, run.source).state.HasField("offsets"):
        failed = [each for each in outputs.failures(run.state) if each.kind == Problem.KIND_DOCUMENT]
        return [*failed, *outputs.bad_values(run.state), *error_queue.open_problems(db, run.source, about=())]
    return error_queue.open_problems(db, run.source)


def _queue_failures(db: sa.Connection, run: Run) -> None:
    fetched, found = run.state.fetched, outputs.failures(run.state)
    kinds = {Problem.KIND_SOURCE}
    if fetched.retried or not outputs.is_streamed(run.state):
        kinds.add(Problem.KIND_DOCUMENT)
    still_dismissed = set(fetched.dismissed)
    error_queue.replace(
        db,
        run.source,
        run.id,
        found,
        lambda problem: problem.kind in kinds and problem.identity not in still_dismissed,
        about=None if Problem.KIND_DOCUMENT in kinds else [each.document for each in found],
    )


def _move_stream(run: Run, new: SourceState) -> None:
    request, fetched = run.state.request, run.state.fetched
    new.ClearField("offsets")
    new.ClearField("journal")
    if fetched.HasField("offsets"):
        new.offsets.CopyFrom(fetched.offsets)
        new.journal.CopyFrom(fetched.journal)
    new.transformed_by = new.transformed_by if request.HasField("seek") else fetched.transform_key
    new.paused = new.paused and not request.resumes


def _is_news(db: sa.Connection, run: Run) -> bool:
    """Whether a run is newly held, or has reviews or errors that the source did not have before."""
    if run.status == "held":
        return records.get_source(db, run.source).held_run == run.id
    has_new_errors = bool(run.errors) and error_queue.has_new(db, run.id)
    return has_new_errors or bool(run.state.matched.new_reviews and run.state.HasField("loaded"))


def _outcome(run: Run) -> Status:
    state = run.state
    if state.loaded.added or state.loaded.removed or state.request.rollback_to:
        return "changed"
    if outputs.failures(state) and not state.transformed.changed:
        return "failed"
    is_first = state.HasField("loaded") and not state.base.version and not state.request.retire
    return "changed" if is_first else "unchanged"


def _hold(db: sa.Connection, run: Run, source: Source) -> None:
    """A run with the held run's result renews it, so that an approval by its id stays good."""
    held = records.get_run(db, source.held_run) if source.held_run else None
    if held and held.state.loaded.fingerprint == run.state.loaded.fingerprint:
        renewed = deepcopy(run.state)
        del renewed.timeline[:]
        renewed.timeline.extend(held.state.timeline)
        held.state = renewed
        records.save_run(db, held)
        run.message = f"The same change as run {held.id}."
        return
    if held:
        settle(db, source, "superseded", f"Superseded by run {run.id}.")
    source.held_run = run.id
    records.save_source(db, source)


def _foreseen_problems(db: sa.Connection, run: Run, artifacts: Artifacts) -> list[Problem]:
    """The open errors that the source would have if the run were committed."""
    changes = _document_changes(db, run, artifacts)
    queued = [each for each in error_queue.entries(db, run.source) if each.problem.kind == Problem.KIND_VALUE]
    dismissed = {each.problem.identity for each in queued if each.dismissed}
    staying = [each.problem for each in queued if each.problem.document not in changes]
    values = [each for each in staying + outputs.bad_values(run.state) if each.identity not in dismissed]
    return outputs.failures(run.state) + values


def _document_changes(db: sa.Connection, run: Run, artifacts: Artifacts) -> dict[str, Entry | None]:
    if run.state.request.retire:
        return dict.fromkeys(documents.at(db, run.source, run.state.base.revision))
    return outputs.document_changes(run.state, artifacts)


def _accept_documents(db: sa.Connection, run: Run, new: SourceState, artifacts: Artifacts) -> None:
    """Bad values belong to the accepted documents, so they enter and leave the queue with them."""
    changes, retired = _document_changes(db, run, artifacts), run.state.request.retire
    if retired:
        new.cursor = ""
        new.ClearField("offsets")
        new.ClearField("journal")
        writes.clear(db, run.source)
    for name in run.state.transformed.batches if outputs.is_streamed(run.state) else ():
        batch = artifacts.message(name, Batch)
        if batch.anew:
            writes.clear(db, run.source)
        writes.save(db, run.source, batch.writes)
    if changes:
        new.revision += 1
        documents.revise(db, run.source, new.revision, changes)
    found = outputs.bad_values(run.state)
    error_queue.replace(
        db,
        run.source,
        run.id,
        found,
        lambda problem: retired or (problem.kind == Problem.KIND_VALUE and problem.document in changes),
        about=None if retired else [*changes, *(each.document for each in found)],
    )


def _as_version(db: sa.Connection, run: Run, new: SourceState) -> SourceState:
    """A version names the documents, recipe and links behind its quads: after a rollback, the restored ones."""
    version = SourceState()
    version.CopyFrom(new)
    if new.rolled_back_to:
        restored = log.get(db, run.source, new.rolled_back_to).state
        version.revision, version.recipe = restored.revision, restored.recipe
        version.matching.CopyFrom(restored.matching)
    return version
