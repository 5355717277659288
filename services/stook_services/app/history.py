"""Reports from the catalog: how runs ended, the state of each source, the log and the error queue."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from itertools import zip_longest
from typing import Any

import sqlalchemy as sa

from stook import reports
from stook.errors import StookError, UnknownError, UsageError, suggest
from stook.project.project import Project
from stook.runs import commit, error_queue, outputs, records, tasks
from stook.runs.problems import described
from stook.runs.records import Run, Source
from stook.runs.site import Site
from stook.versions import log
from stook_services.app.stages import stage_name


def require_source(project: Project, site: Site, name: str) -> None:
    """A source that is no longer listed keeps its history."""
    if name not in project.order:
        with site.catalog.read() as db:
            if not records.recent_runs(db, name, 1):
                raise UsageError(f"There is no source {name!r}. {suggest(name, project.order)}")


def require_graph(project: Project, name: str) -> None:
    if name in project.order and project.settings.sources[name].into:
        raise UsageError(f"The source {name!r} fills SQL tables, and has no versions. 'stook log {name}' has its runs.")


def unlisted(project: Project, site: Site) -> list[str]:
    """The sources that have left the settings, but still have quads or errors."""
    with site.catalog.read() as db:
        sources = records.all_sources(db).values()
        names = {each.name for each in sources if each.state.published.files or each.state.transformed.files}
        return sorted((names | error_queue.sources(db)) - set(project.order))


def forget_skipped(project: Project, site: Site) -> None:
    """Skipping an included entry that never synced mends its errors. One that has quads waits to be pruned."""
    for name in project.skipped.intersection(unlisted(project, site)) if project.skipped else ():
        with site.catalog.write() as db:
            if not records.get_source(db, name).state.version:
                error_queue.replace(db, name, 0, [], lambda _: True)


def source_reports(site: Site, runs: list[int]) -> list[reports.SourceReport]:
    with site.catalog.read() as db:
        found = (records.run_of(db, run) for run in runs)  # gc may have taken the first batches of a long stream
        return [_source_report(db, run) for run in found if run]


def run_report(run: Run) -> reports.RunReport:
    state, loaded = run.state, run.state.loaded
    message = run.message or "; ".join(loaded.held_because if run.status == "held" else [])
    if run.kind == "rollback":
        message = message or f"To version {state.request.rollback_to}."
    fields = {
        name: value for name, value in vars(run).items() if name not in ("state", "message", "stage", "unreported")
    }
    moments = [datetime.fromtimestamp(each.time, UTC) for each in state.timeline]
    return reports.RunReport(
        **fields,
        added=loaded.added,
        removed=loaded.removed,
        message=message,
        stages=[
            reports.StageReport(name=stage_name(each.stage), started=started, finished=finished)
            for each, started, finished in zip_longest(state.timeline, moments, moments[1:])
            if each.stage
        ],
        has_change=bool(loaded.added or loaded.removed) and not state.request.into_tables,
        held_because=list(loaded.held_because),
        notes=_notes(run),
    )


def run_by_id(site: Site, run_id: int) -> reports.RunReport:
    with site.catalog.read() as db:
        if not (found := records.run_of(db, run_id)):
            raise UnknownError(f"There is no run {run_id}. 'stook log' lists them.")
        return _with_progress(db, found)


def status(project: Project, site: Site, position_of_store: Callable[[], tuple[int, int]]) -> reports.StatusReport:
    names = [*project.order, *unlisted(project, site)]
    with site.catalog.read() as db:
        sources = [_status(db, records.get_source(db, name), project) for name in names]
        running = [_with_progress(db, run) for run in records.open_runs(db)]
    targets = []
    if project.settings.store:
        try:
            position, head = position_of_store()
            with site.catalog.read() as db:
                behind = {each.name: 0 for each in sources if each.version} | log.counts_after(db, position)
            targets.append(reports.TargetStatus(name="store", position=position, lag=head - position, sources=behind))
        except StookError as error:
            targets.append(reports.TargetStatus(name="store", position=None, lag=None, error=str(error)))
    return reports.StatusReport(sources=sources, targets=targets, running=running)


def log_of(
    project: Project, site: Site, source: str | None, runs: int | None, most_versions: int | None, offset: int
) -> reports.LogReport:
    if source:
        require_source(project, site, source)
    with site.catalog.read() as db:
        versions = [
            reports.VersionReport(
                source=each.source,
                version=each.number,
                sequence=each.sequence,
                run=each.run,
                added=each.added,
                removed=each.removed,
                quads=each.quads,
                rollback_to=each.state.rolled_back_to or None,
                committed=each.committed,
            )
            for each in log.newest(db, source, most_versions, offset)
        ]
        recent = records.recent_runs(db, source, runs, offset=offset)
        return reports.LogReport(versions=versions, runs=list(map(run_report, recent)))


def errors(project: Project, site: Site, which: Sequence[str], *, dismissed: bool) -> reports.ErrorsReport:
    with site.catalog.read() as db:
        entries = error_queue.entries(db)
    known = {*project.order, *(entry.source for entry in entries), *(str(entry.id) for entry in entries)}
    for word in which:
        if word not in known:
            raise UsageError(f"{word!r} is neither a source nor an error's id. 'stook errors --all' lists them.")
    return reports.ErrorsReport(
        errors=[
            reports.ErrorReport(
                **vars(described(each.problem)),
                id=each.id,
                source=each.source,
                run=each.run,
                since=each.since,
                dismissed=each.dismissed,
            )
            for each in entries
            if (dismissed or not each.dismissed) and (not which or each.source in which or str(each.id) in which)
        ]
    )


def dismiss(project: Project, site: Site, which: Sequence[str]) -> reports.ErrorsReport:
    chosen = errors(project, site, which, dismissed=False)
    with site.catalog.write() as db:
        error_queue.set_dismissed(db, [each.id for each in chosen.errors], True)
    return chosen


def reopen(project: Project, site: Site, which: Sequence[str]) -> list[str]:
    """Returns the sources to sync."""
    chosen = errors(project, site, which, dismissed=bool(which)).errors
    with site.catalog.write() as db:
        error_queue.set_dismissed(db, [each.id for each in chosen], False)
    return [name for name in project.order if any(each.source == name for each in chosen)]


def _source_report(db: sa.Connection, run: Run) -> reports.SourceReport:
    state, source = run.state, records.get_source(db, run.source)
    problems = commit.problems_of(db, run)
    matching = state.matched.matching if state.matched.HasField("matching") else source.state.matching
    notes = [*_notes(run), *matching.notes]
    counts = reports.MatchingReport(
        linked=sum(rule.linked for rule in matching.rules),
        reviews=matching.reviews,
        scored=state.matched.scored,
    )
    if run.status == "skipped" or run.message.startswith("Interrupted"):
        notes.append(run.message)
    if source.state.rolled_back_to and run.kind != "rollback" and run.status == "unchanged":
        notes.append(
            f"The rollback to version {source.state.rolled_back_to} stands until the input or the recipe changes. "
            f"To undo it, roll back to a later version."
        )
    if outputs.is_streamed(state) and not problems and error_queue.has_failed_documents(db, run.source):
        notes.append(f"Earlier messages are in the error queue: see 'stook errors {run.source}'.")
    if source.state.paused and run.kind == "rollback":
        notes.append(f"The stream is paused until 'stook sync {run.source}'.")
    if run.message == "Approved.":
        notes.append(f"This is the input as run {run.id} read it. Any edit since then needs another sync.")
    waits = run.status == "held" and run.kind != "dry run"
    status: Any = run.status
    return reports.SourceReport(
        name=run.source,
        status=status,
        version=run.version,
        added=state.loaded.added,
        removed=state.loaded.removed,
        errors=run.errors,
        run=source.held_run if waits and source.held_run else run.id,
        held_because=list(state.loaded.held_because) if run.status == "held" else [],
        problems=list(map(described, problems)),
        notes=notes,
        matching=counts if matching.rules else None,
        updated=state.loaded.updated if state.request.into_tables else None,
    )


def _with_progress(db: sa.Connection, run: Run) -> reports.RunReport:
    report = run_report(run)
    report.parts = tasks.progress(db, run.id) if run.status == "running" else None
    return report


def _notes(run: Run) -> list[str]:
    return [*run.state.fetched.notes, *run.state.transformed.notes, *run.state.matched.notes]


def _status(db: sa.Connection, source: Source, project: Project) -> reports.SourceStatus:
    state, settings = source.state, project.settings.sources.get(source.name)
    last = next(iter(records.recent_runs(db, source.name, 1, dry=False)), None)
    version = log.get(db, source.name, state.version) if state.version else None
    held = records.get_run(db, source.held_run) if source.held_run else None
    errors = sum(problem.count for problem in error_queue.open_problems(db, source.name))
    conditions: dict[Any, object] = {
        "unlisted": not settings,
        "running": last and last.finished is None,
        "held": held,
        "failed": last and last.status == "failed",
        "skipped": last and last.status == "skipped",
        "errors": errors,
        "rolled back": state.rolled_back_to,
        "ok": version or state.in_tables,
        "new": True,
    }
    stream = reports.StreamStatus(offsets=dict(state.offsets.next), waiting=state.offsets.waiting, paused=state.paused)
    return reports.SourceStatus(
        name=source.name,
        status=next(word for word, holds in conditions.items() if holds),
        version=state.version or None,
        quads=version.quads if version else 0,
        errors=errors,
        held_run=source.held_run,
        held_because=list(held.state.loaded.held_because) if held else [],
        rolled_back_to=state.rolled_back_to or None,
        reviews=state.matching.reviews,
        last_changed=version.committed if version else None,
        last_synced=records.last_success(db, source.name),
        last_run=run_report(last) if last else None,
        after=project.dependencies.upstream(source.name) if settings else [],
        schedule=settings.schedule if settings else None,
        stream=stream if state.HasField("offsets") else None,
    )
