"""Compares two states of a source: versions, or what a held or dry run would make of one."""

from dataclasses import dataclass, field

from stook import reports
from stook.artifacts.packs import read_documents
from stook.errors import StookError, UsageError
from stook.project.project import Project
from stook.project.recipe import Toolset
from stook.proto.v1 import runs_pb2 as pb
from stook.quads import comparison, layer
from stook.runs import outputs, records
from stook.runs.site import Site
from stook.tables.engine import Engine
from stook.tables.reader import Table
from stook.versions import documents, log
from stook_services.app import Destination, history
from stook_services.app.diffs import rows
from stook_services.app.diffs.entities import by_entity
from stook_services.app.diffs.patch import write_patch
from stook_services.app.names import World


@dataclass
class _Side:
    title: str
    published: pb.Layer
    recipe: str
    revision: int
    uncommitted: dict[str, pb.Entry | None] = field(default_factory=dict)


def diff(
    project: Project,
    site: Site,
    source: str,
    old: int | None,
    new: int | None,
    run: int | None,
    by_rows: bool,
    limit: int | None,
) -> reports.DiffReport:
    before, after = _sides(project, site, source, old, new, run)
    if by_rows and (old, new, run) == (None, None, None):
        with site.catalog.read() as db:
            head = records.get_source(db, source)
        # The last ingest may have changed rows but no quads, and so made no version.
        if not (head.held_run or head.state.rolled_back_to) and head.state.revision != after.revision:
            before, after = after, _Side("its latest input", after.published, head.state.recipe, head.state.revision)
    with site.engine() as engine:
        compared = comparison.compare(before.published, after.published, engine, site.artifacts)
        added, removed = comparison.counts(compared, engine)
        report = reports.DiffReport(source=source, old=before.title, new=after.title, added=added, removed=removed)
        if by_rows:
            report.files = _files(site, source, before, after, engine, limit)
            return report
        with site.catalog.read() as db:
            others = [
                file
                for each in records.all_sources(db).values()
                if each.name != source
                for file in each.state.published.files
            ]
        layers = [
            layer.rows_of(files, site.artifacts) for files in (after.published.files, before.published.files, others)
        ]
        report.entities, report.entities_left_out = by_entity(compared, World(layers, engine), project.prefixes, limit)
    return report


def patch(
    project: Project,
    site: Site,
    source: str,
    old: int | None,
    new: int | None,
    run: int | None,
    output: Destination,
) -> None:
    before, after = _sides(project, site, source, old, new, run)
    with site.engine() as engine:
        write_patch(comparison.compare(before.published, after.published, engine, site.artifacts), output, engine)


def _sides(
    project: Project, site: Site, name: str, old: int | None, new: int | None, run_id: int | None
) -> tuple[_Side, _Side]:
    history.require_source(project, site, name)
    history.require_graph(project, name)
    with site.catalog.read() as db:
        source = records.get_source(db, name)

        def version(number: int) -> _Side:
            state = log.get(db, name, number).state if number else pb.SourceState()
            return _Side(f"version {number}" if number else "nothing", state.published, state.recipe, state.revision)

        if old is None and new is None and (run_id := run_id or source.held_run):
            run = records.run_of(db, run_id, name)
            if not run or not run.state.HasField("loaded"):
                raise UsageError(f"{name!r} has no run {run_id} that worked out a change. See 'stook log {name}'.")
            state = run.state
            if run.status == "changed" and run.kind != "dry run" and run.version:
                return version(run.version - 1), version(run.version)
            records.require_whole(run)
            title = f"dry run {run.id}" if run.kind == "dry run" else f"{run.status} run {run.id}"
            changes = outputs.document_changes(state, site.artifacts)
            return version(state.base.version), _Side(
                title, state.loaded.published, state.request.recipe, state.base.revision, changes
            )
        if not source.state.version:
            raise StookError(f"The source {name!r} has no version yet. Run 'stook sync {name}'.")
        new = source.state.version if new is None else new
        return version(new - 1 if old is None else old), version(new)


def _files(
    site: Site, source: str, before: _Side, after: _Side, engine: Engine, limit: int | None
) -> list[reports.FileChange]:
    with site.catalog.read() as db:
        old, new = ({**documents.at(db, source, side.revision), **side.uncommitted} for side in (before, after))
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
            rows.add_rows(changes[-1], table(was, tools[0]), table(now, tools[1]), engine, limit)
    return changes
