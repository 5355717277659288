"""Compares two states of a source: versions, or what a held or dry run would make of one."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from stook import reports
from stook.artifacts.packs import read_documents
from stook.errors import StookError, UsageError
from stook.project.project import Project
from stook.project.recipe import Toolset
from stook.proto.v1 import runs_pb2 as pb
from stook.quads import comparison
from stook.runs import outputs, records
from stook.runs.site import Site
from stook.tables.engine import Engine
from stook.tables.reader import Table
from stook.versions import documents, log
from stook_services.app import Destination, history
from stook_services.app.diffs import rows
from stook_services.app.diffs.entities import PAGE
from stook_services.app.diffs.kept import Change
from stook_services.app.diffs.patch import write_patch
from stook_services.app.indexes.cache import Cache, CacheError
from stook_services.app.indexes.following import Commit


@dataclass
class _Side:
    title: str
    published: pb.Layer
    recipe: str
    revision: int
    run: int = 0
    uncommitted: pb.RunState | None = None


def diff(
    project: Project,
    cache: Cache,
    source: str,
    old: int | None,
    new: int | None,
    run: int | None,
    by_rows: bool,
    limit: int | None,
    offset: int,
) -> reports.DiffReport:
    site = cache.site
    before, after = _asked(project, site, source, old, new, run)
    if not by_rows:
        change, listing = _change(Commit(site), source, before, after), None
        if limit and limit <= PAGE:
            read = partial(change.read, cache=cache, prefixes=project.prefixes, limit=limit, offset=offset)
            with suppress(CacheError):
                listing = (cache.insist if cache.keeps else cache.read)(change, read)
        if not listing:
            with site.engine() as engine:
                listing = change.worked_out(engine, project.prefixes, limit, offset)
        fields = dict(zip(("added", "removed", "entities", "entities_left_out"), listing, strict=True))
        return reports.DiffReport.model_validate({"source": source, "old": before.title, "new": after.title, **fields})
    if (old, new, run) == (None, None, None):
        with site.catalog.read() as db:
            head = records.get_source(db, source)
        # The last ingest may have changed rows but no quads, and so made no version.
        if not (head.held_run or head.state.rolled_back_to) and head.state.revision != after.revision:
            before, after = after, _Side("its latest input", after.published, head.state.recipe, head.state.revision)
    with site.engine() as engine:
        compared = comparison.compare(before.published, after.published, engine, site.artifacts)
        added, removed = comparison.counts(compared, engine)
        files = _files(site, source, before, after, engine, limit, offset)
    return reports.DiffReport(
        source=source, old=before.title, new=after.title, added=added, removed=removed, files=files
    )


def change_of(commit: Commit, source: str, old: int | None, new: int | None, run: int | None) -> Change:
    return _change(commit, source, *_sides(commit.site, source, old, new, run))


def patch(
    project: Project,
    site: Site,
    source: str,
    old: int | None,
    new: int | None,
    run: int | None,
    output: Destination,
) -> None:
    before, after = _asked(project, site, source, old, new, run)
    with site.engine() as engine:
        write_patch(comparison.compare(before.published, after.published, engine, site.artifacts), output, engine)


def _change(commit: Commit, source: str, before: _Side, after: _Side) -> Change:
    """Each other source counts as it was after its next commit, which may have been part of the same sync.

    So the entities keep their order however often the others commit.
    """
    with commit.site.catalog.read() as db:
        following = log.first_from(db, max(before.run, after.run))
    states = commit.states | {name: each.state for name, each in following.items()}
    others = [file for name, state in states.items() if name != source for file in state.published.files]
    is_held = bool(after.uncommitted and after.uncommitted.loaded.held_because)
    return Change(source, before.published, after.published, others, commit, losses_first=is_held)


def _asked(
    project: Project, site: Site, name: str, old: int | None, new: int | None, run_id: int | None
) -> tuple[_Side, _Side]:
    history.require_source(project, site, name)
    history.require_graph(project, name)
    return _sides(site, name, old, new, run_id)


def _sides(site: Site, name: str, old: int | None, new: int | None, run_id: int | None) -> tuple[_Side, _Side]:
    with site.catalog.read() as db:
        source = records.get_source(db, name)

        def version(number: int) -> _Side:
            if not number:
                return _Side("nothing", pb.Layer(), "", 0)
            made = log.get(db, name, number)
            return _Side(f"version {number}", made.state.published, made.state.recipe, made.state.revision, made.run)

        if old is None and new is None and (run_id := run_id or source.held_run):
            run = records.run_of(db, run_id, name)
            if not run or not run.state.HasField("loaded"):
                raise UsageError(f"{name!r} has no run {run_id} that worked out a change. See 'stook log {name}'.")
            state = run.state
            if run.status == "changed" and run.kind != "dry run" and run.version:
                return version(run.version - 1), version(run.version)
            records.require_whole(run)
            title = f"dry run {run.id}" if run.kind == "dry run" else f"{run.status} run {run.id}"
            return version(state.base.version), _Side(
                title, state.loaded.published, state.request.recipe, state.base.revision, run.id, state
            )
        if not source.state.version:
            raise StookError(f"The source {name!r} has no version yet. Run 'stook sync {name}'.")
        new = source.state.version if new is None else new
        return version(new - 1 if old is None else old), version(new)


def _files(
    site: Site, source: str, before: _Side, after: _Side, engine: Engine, limit: int | None, offset: int
) -> list[reports.FileChange]:
    with site.catalog.read() as db:
        old, new = (dict[str, pb.Entry | None](documents.at(db, source, side.revision)) for side in (before, after))
    if after.uncommitted:
        new |= outputs.document_changes(after.uncommitted, site.artifacts)
    tools = [
        Toolset(site.artifacts.message(side.recipe, pb.Recipe), site.plugins, fetches=False) if side.recipe else None
        for side in (before, after)
    ]

    def table(entry: pb.Entry | None, toolset: Toolset | None) -> Table | None:
        if entry is None or toolset is None or not toolset.format.has_tables:
            return None
        with toolset.context(source, engine) as ctx:
            return toolset.format.table(read_documents([entry], site.artifacts, engine)[0], ctx)

    changes = []
    for key in sorted(old.keys() | new.keys()):
        was, now = old.get(key), new.get(key)
        if (was and was.hash) != (now and now.hash):
            changes.append(rows.file_change(key, was is not None, now is not None))
            rows.add_rows(changes[-1], table(was, tools[0]), table(now, tools[1]), engine, limit, offset)
    return changes
