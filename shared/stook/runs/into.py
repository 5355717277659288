"""How a run ends whose files went into SQL tables. Those are the record, so the source has no versions."""

import sqlalchemy as sa

from stook.artifacts.store import Artifacts
from stook.errors import plural
from stook.proto.v1.runs_pb2 import Loaded, Problem, SourceState
from stook.runs import commit, error_queue, outputs, records
from stook.runs.records import Run, Status
from stook.versions import documents

UNVERIFIED = (
    "The project was restored from a backup, and its database may be ahead of that. "
    "Nothing is loaded until 'stook verify' has been run."
)


def waits_for_verify(db: sa.Connection, run: Run) -> bool:
    request = run.state.request
    would_load = request.into_tables and bool(run.state.fetched.batches) and not request.dry_run
    return would_load and records.get_source(db, run.source).state.unverified


def has_arrived(state: SourceState) -> bool:
    """Whether the sources that come after this one may run."""
    return bool(state.version or state.in_tables)


def conclude(db: sa.Connection, run: Run, loaded: Loaded, artifacts: Artifacts) -> None:
    """A file that failed is not accepted, and so is loaded again. Skipped rows stay queued until their file changes."""
    state = run.state
    state.transformed.CopyFrom(loaded.tables)
    failures, changes = outputs.failures(state), outputs.document_changes(state, artifacts)
    status: Status = "failed" if failures else "unchanged"
    if loaded.added or loaded.updated:
        state.loaded.added, state.loaded.updated, status = loaded.added, loaded.updated, "changed"
        run.message = f"{plural(loaded.added, 'row')} loaded, {loaded.updated:,} updated."
    if state.request.dry_run:
        queued = error_queue.open_problems(db, run.source)
        staying = [each for each in queued if each.kind == Problem.KIND_VALUE and each.document not in changes]
        state.foreseen.extend([*failures, *staying, *outputs.bad_values(state)])
    else:
        error_queue.replace(
            db,
            run.source,
            run.id,
            [*failures, *outputs.bad_values(state)],
            lambda problem: (
                problem.document in changes
                if problem.kind == Problem.KIND_VALUE
                else problem.identity not in state.fetched.dismissed
            ),
        )
        source = records.get_source(db, run.source)
        new = source.state
        new.cursor = "" if state.fetched.complete and failures else state.fetched.cursor
        new.cursor_key, new.recipe = state.fetched.cursor_key, state.request.recipe
        new.restored = new.restored and not outputs.has_found_input(state)
        new.in_tables = new.in_tables or status != "failed"
        if changes:
            new.revision += 1
            documents.revise(db, run.source, new.revision, changes)
        records.save_source(db, source)
    commit.end(db, run, status)
