"""The state machine. Every transition is one catalog transaction, which writes the next tasks to the outbox."""

from collections.abc import Sequence
from datetime import timedelta
from typing import cast

import sqlalchemy as sa

from stook.artifacts.store import Artifacts
from stook.catalog.database import Catalog, now
from stook.errors import StookError
from stook.proto.v1 import runs_pb2 as pb
from stook.runs import commit, decisions, indexing, into, lookups, marks, ontologies, outputs, records, tasks
from stook.runs.problems import failed_run
from stook.runs.records import Run, Source, Status
from stook.versions import log

STEPWISE_PATIENCE = timedelta(minutes=5)


class Machine:
    def __init__(self, catalog: Catalog, artifacts: Artifacts) -> None:
        self._catalog = catalog
        self._artifacts = artifacts

    def request(
        self,
        source: str,
        request: pb.RunRequest,
        *,
        refusal: pb.Problem | None = None,
        traceparent: str = "",
        once: marks.Move | None = None,
    ) -> int:
        """Ask for a run, and return its id. A request equal to one that still waits joins it.

        With a ``refusal``, the run fails at once. With ``once``, there is no run (0) if another has moved the mark.
        """
        with self._catalog.write() as db:
            if once:
                kind, seen, new = once
                if marks.get(db, source, kind) != seen:
                    return 0
                marks.put(db, source, kind, new)
            for run in reversed(records.open_runs(db)):
                if run.source != source and run.source in _awaited(
                    source, request
                ):  # an earlier run would not wait for this one
                    break
                if run.status == "queued" and run.source == source and run.state.request == request:
                    return run.id
            run = records.new_run(db, source, request, traceparent)
            if refusal:
                commit.fail(db, run, refusal)
            self._start_ready(db)
            return run.id

    def outbox(self, *, served_only: bool = False) -> list[pb.TaskId]:
        """The tasks to hand out."""
        with self._catalog.read() as db:
            waiting = tasks.announced(db)
            runs = records.open_runs(db) if waiting else []
        awaited = {name for run in runs if run.status == "queued" for name in _awaited(run.source, run.state.request)}
        due = {
            run.id
            for run in runs
            if (run.state.request.served or not served_only)
            and (not run.state.request.stepwise or run.source in awaited or now() - run.started > STEPWISE_PATIENCE)
        }
        return [task for task in waiting if task.run in due]

    def relayed(self, sent: Sequence[pb.TaskId]) -> None:
        if sent:
            with self._catalog.write() as db:
                for task in sent:
                    tasks.strike(db, task)

    def unfinished(self, run: int | None = None) -> list[pb.TaskId]:
        with self._catalog.read() as db:
            return [task for task in tasks.unfinished(db) if run in (None, task.run)]

    def announce_again(self, stage: pb.Stage.ValueType | None = None) -> None:
        """Put unfinished tasks back in the outbox, when whoever had them is known to have lost them."""
        if self.unfinished():
            with self._catalog.write() as db:
                for task in tasks.unfinished(db):
                    if stage in (None, task.stage):
                        tasks.announce(db, task)

    def have_ended(self, runs: Sequence[int]) -> bool:
        with self._catalog.read() as db:
            return {run.id for run in records.open_runs(db)}.isdisjoint(runs)

    def claim(self, task_id: pb.TaskId) -> pb.Task | None:
        """Hand out a task, unless it is done. Whoever had it before can no longer advance it."""
        with self._catalog.write() as db:
            attempt = tasks.claim(db, task_id)
            if attempt is None:
                return None
            run = records.get_run(db, task_id.run)
            return pb.Task(id=task_id, attempt=attempt, source=run.source, state=run.state)

    def advance(self, task: pb.Task, result: pb.Result, *, span: str = "") -> Run | None:
        """Take a result and return its run; None if its attempt is stale. The last part starts the next stage."""
        with self._catalog.write() as db:
            if not tasks.complete(db, task.id, task.attempt, result):
                return None
            run = records.get_run(db, task.id.run)
            results = [result] if result.HasField("failure") else tasks.results(db, run.id)
            if results is not None:
                tasks.withdraw(db, run.id)
                run.state.traceparent = span
                self._after_stage(db, run, results)
                if run.status != "running":
                    self._start_ready(db)
            return run

    def approve(self, name: str, run_id: int | None = None, *, served: bool = False) -> int:
        """Commit the source's held run, and return its id."""
        with self._catalog.write() as db:
            source = self._holding(db, name, run_id)
            assert source.held_run is not None
            run = records.get_run(db, source.held_run)
            commit.settle(db, source, "superseded", f"Approved as run {run.id}.")
            run.message = "Approved."
            run.state.request.served, run.state.request.stepwise = served, False  # for its index stage
            commit.commit(db, run, source, self._artifacts)
            return run.id

    def discard(self, name: str, run_id: int | None = None) -> int:
        with self._catalog.write() as db:
            source = self._holding(db, name, run_id)
            held = source.held_run
            assert held is not None
            commit.settle(db, source, "discarded", "Discarded.")
            return held

    def abandon_open_runs(self, *, served_too: bool = False) -> None:
        """For the process whose turn it is: an open run that services do not work on was left by one that died."""
        with self._catalog.write() as db:
            for run in records.open_runs(db):
                if served_too or not run.state.request.served:
                    tasks.withdraw(db, run.id)
                    left = (
                        "The next sync builds the index." if run.stage == pb.STAGE_INDEX else "Nothing was committed."
                    )
                    run.message = f"Interrupted. {left}"
                    commit.end(db, run, "failed")
            self._start_ready(db)

    def take_over(self) -> None:
        """For a process whose turn has just begun: whoever had it before has left for good."""
        self.abandon_open_runs()
        self.announce_again()

    def notice_interruptions(self) -> None:
        """So that a run whose process died neither shows as running nor keeps others waiting."""
        with self._catalog.read() as db:
            any_open = any(not run.state.request.served for run in records.open_runs(db))
        if any_open:
            with self._catalog.turn(wait=False) as held:
                if held:
                    self.abandon_open_runs()

    def _holding(self, db: sa.Connection, name: str, run_id: int | None) -> Source:
        source = records.get_source(db, name)
        if run_id is not None and run_id not in [run.id for run in records.held_runs(db, name)]:
            run = records.run_of(db, run_id, name)
            fate = f"is a {run.kind} that ended as {run.status}. {run.message}".strip() if run else "does not exist."
            instead = f"See what run {source.held_run} would do with 'stook diff {name}'." if source.held_run else ""
            raise StookError(f"Run {run_id} of {name!r} does not wait for approval: it {fate} {instead}".strip())
        if source.held_run is None:
            raise StookError(f"No run of {name!r} is held. 'stook log {name}' shows what became of each run.")
        if any(run.source == name and run.status == "running" for run in records.open_runs(db)):
            raise StookError(f"A run of {name!r} is under way, and may supersede the held one. Try again after it.")
        return source

    def _start_ready(self, db: sa.Connection) -> None:
        """A run starts when its source, and those that it waits for, have no earlier run that is open."""
        busy: set[str] = set()
        for run in records.open_runs(db):
            if run.status == "queued" and busy.isdisjoint(_awaited(run.source, run.state.request)):
                self._start(db, run)
            if run.finished is None:
                busy.add(run.source)

    def _start(self, db: sa.Connection, run: Run) -> None:
        state, request = run.state, run.state.request
        run.status, run.started = "running", now()
        source = records.get_source(db, run.source)
        state.base.CopyFrom(source.state)
        if request.reads:
            state.pinned.decisions = decisions.last(db)
            for name in state.base.matching.pinned.sources if request.rematch else set(request.reads) - {run.source}:
                other = log.present(db, name, records.get_source(db, name).state)
                state.pinned.sources[name].CopyFrom(other.published)
                if other.matching.edits.base.rows:
                    state.pinned.edits[name].CopyFrom(other.matching.edits)
            pinned = (index for name, index in ontologies.serving(db) if name in state.pinned.sources)
            state.pinned.indexes.extend(index for index in pinned if not index.only_mappings)
        if request.looks_in:
            state.looked_in.CopyFrom(lookups.pin(db, request.looks_in))
        unmet = [name for name in request.after if not into.has_arrived(records.get_source(db, name).state)]
        if source.state.paused and run.kind == "sync" and not request.resumes:
            run.message = f"It was rolled back, and is paused until 'stook sync {run.source}'."
            commit.end(db, run, "skipped")
        elif unmet and run.kind not in ("dry run", "seek"):
            run.message = f"It waits for a first version of {' and '.join(unmet)}. Sync that first."
            commit.end(db, run, "skipped")
        elif request.rematch:
            request.recipe = state.base.recipe
            # It must not supersede a held run, which has newer documents.
            if request.recipe and not source.held_run and lookups.may_differ(state):
                self._enter(db, run, pb.STAGE_FETCH)
            elif source.held_run or not (state.base.matching.key and outputs.links_are_stale(state)):
                commit.end(db, run, "unchanged")
            else:
                self._enter(db, run, pb.STAGE_MATCH)
        elif request.from_stage == pb.STAGE_INDEX:
            if request.dry_run or not indexing.begin(db, run, source, "unchanged", self._artifacts):
                commit.end(db, run, "unchanged")
        elif request.rollback_to:
            restored = log.get(db, run.source, request.rollback_to).state
            unlinked = restored.unlinked if restored.HasField("unlinked") else None
            state.matched.MergeFrom(pb.Matched(layer=restored.published, unlinked=unlinked))
            self._enter(db, run, pb.STAGE_LOAD)
        elif request.HasField("adoption") and state.base.version:
            run.message = "It has a version already, so nothing was adopted."
            commit.end(db, run, "skipped")
        elif request.HasField("adoption"):
            state.matched.layer.CopyFrom(request.adopted)
            self._enter(db, run, pb.STAGE_LOAD)
        elif request.retire:
            state.transformed.replaces = True
            self._enter(db, run, pb.STAGE_MATCH)
        else:
            if request.from_stage > pb.STAGE_FETCH and (last := records.last_fetch(db, run.source)):
                state.fetched.CopyFrom(last.state.fetched)
            self._enter(db, run, pb.STAGE_FETCH)

    def _after_stage(self, db: sa.Connection, run: Run, results: list[pb.Result]) -> None:
        state, result = run.state, results[0]
        match result.WhichOneof("outcome"):
            case "fetched":
                state.fetched.CopyFrom(result.fetched)
                self._after_fetch(db, run)
            case "transformed":
                state.transformed.CopyFrom(outputs.merged([each.transformed for each in results], state))
                self._after_transform(db, run)
            case "matched":
                state.matched.CopyFrom(result.matched)
                self._enter(db, run, pb.STAGE_LOAD)
            case "loaded" if state.request.into_tables:
                into.conclude(db, run, result.loaded, self._artifacts)
            case "loaded":
                state.loaded.CopyFrom(result.loaded)
                commit.conclude(db, run, self._artifacts)
            case "indexed":
                if not indexing.advance(db, run, [each.indexed for each in results]):
                    commit.end(db, run, cast(Status, state.indexing.status))
            case _:
                commit.fail(db, run, result.failure)

    def _after_fetch(self, db: sa.Connection, run: Run) -> None:
        if run.kind == "seek":
            commit.conclude(db, run, self._artifacts)
        elif into.waits_for_verify(db, run):
            commit.fail(db, run, failed_run(StookError(into.UNVERIFIED)))
        elif run.state.request.into_tables and run.state.fetched.batches:
            self._enter(db, run, pb.STAGE_LOAD)
        elif run.state.request.into_tables:
            into.conclude(db, run, pb.Loaded(), self._artifacts)
        elif run.state.fetched.batches:
            self._enter(db, run, pb.STAGE_TRANSFORM, len(run.state.fetched.batches))
        else:
            self._after_transform(db, run)

    def _after_transform(self, db: sa.Connection, run: Run) -> None:
        state = run.state
        # A rollback stands until the input or the recipe changes, even against force.
        asked = state.request.force or state.request.relearn or state.request.from_stage > pb.STAGE_FETCH
        forced = asked and not state.base.rolled_back_to
        due = forced or outputs.links_are_stale(state) or state.fetched.match_key != state.base.matching.key
        if state.transformed.changed or (due if state.base.version else not outputs.failures(state)):
            self._enter(db, run, pb.STAGE_MATCH)
        else:
            commit.conclude(db, run, self._artifacts)

    def _enter(self, db: sa.Connection, run: Run, stage: pb.Stage.ValueType, parts: int = 1) -> None:
        tasks.issue(db, run.id, stage, parts)
        run.enter(stage)
        records.save_run(db, run)


def _awaited(source: str, request: pb.RunRequest) -> set[str]:
    return {source, *request.after, *request.reads, *request.looks_in}
