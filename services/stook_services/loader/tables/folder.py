"""Loads files in the order that their foreign keys and maps require. A failure stops only those that depend on it."""

import graphlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path

import duckdb
import sqlalchemy as sa

from stook.errors import InputError, StookError, UsageError
from stook.load_reports import FileLoadReport, LoadReport
from stook.plugin.documents import Document
from stook.project.environment import memory_limit, threads
from stook.project.into import IntoSettings
from stook.project.secrets import Secrets
from stook.tables import database_url
from stook.tables.engine import Engine
from stook_services.loader.tables.database import Database, cause_of
from stook_services.loader.tables.loading import Job, load_file
from stook_services.loader.tables.maps import Maps
from stook_services.loader.tables.outputs import Outputs
from stook_services.loader.tables.plan import Target, extension_of
from stook_services.loader.tables.reading import Rows
from stook_services.loader.tables.stored import Stored

_ENGINE_MEMORY = 200 << 20  # with the libraries and what DuckDB does not count, the process stays under 500 MB
_MEMORY_PER_THREAD = 100 << 20
_Needs = dict[str, dict[str, list[int]]]  # for each file, the files that it refers to, and by which cells


def bounded_engine(scratch: Path) -> Engine:
    memory = max(_ENGINE_MEMORY, memory_limit() // 2 - (64 << 20) if os.environ.get("STOOK_MEMORY") else 0)
    engine = Engine(scratch, memory)
    engine.rows(f"SET threads = {min(threads(), memory // _MEMORY_PER_THREAD)}")
    return engine


@contextmanager
def connected(written: str, folder: Path, secrets: Secrets) -> Iterator[Database]:
    """A SQLite file is looked for in ``folder``."""
    try:
        url = database_url.parsed(written, secrets)
    except InputError as error:
        raise UsageError(error.message) from None
    # Databases without a lock for loads to take turns by must tell when two have met.
    has_locks = url.get_backend_name() in ("postgresql", "sqlite", "mysql", "mariadb")
    engine = database_url.engine_for(url, folder, **({} if has_locks else {"isolation_level": "SERIALIZABLE"}))
    try:
        with engine.connect() as connection:
            if engine.dialect.driver == "psycopg":
                from stook_services.loader.tables.postgres import Postgres

                yield Postgres(connection)
            else:
                yield Database(connection)
    except (sa.exc.DBAPIError, engine.dialect.loaded_dbapi.Error) as error:
        raise StookError(f"The database cannot be used: {secrets.redact(cause_of(error))}.") from None


def load_files(
    documents: Sequence[Document],
    db: Database,
    maps: Mapping[str, bytes],
    settings: IntoSettings,
    engine: Engine,
    *,
    output: Path | None = None,
    dry_run: bool = False,
    on_file: Callable[[FileLoadReport], None] = lambda _: None,
) -> LoadReport:
    """``on_file`` hears of each file once its fate is settled."""
    reports, jobs, needs = planned(documents, db, Maps(maps), settings, engine, output)
    stored = Stored(db, engine)
    order = _ordered(needs, lambda name, other: _references(jobs[name], needs[name][other], engine))
    for name in order:
        report = reports[name]
        if failed := [other for other in needs[name] if reports[other].status != "loaded"]:
            report.status, report.error = "skipped", f"It depends on {failed[0]}, which was not loaded."
        elif name in jobs:
            with engine.scope() as kept, _reported(report, db):
                kept += load_file(jobs[name], stored, settings, dry_run=dry_run, is_last=name == order[-1])
        on_file(report)
    return LoadReport(files=[reports[name] for name in order], dry_run=dry_run)


def planned(
    documents: Sequence[Document], db: Database, maps: Maps, settings: IntoSettings, engine: Engine, output: Path | None
) -> tuple[dict[str, FileLoadReport], dict[str, Job], _Needs]:
    """By their headers alone: each file's report, its job unless it has failed, and the files that it needs."""
    jobs: dict[str, Job] = {}
    reports = {each.key: FileLoadReport(file=each.key) for each in sorted(documents, key=lambda each: each.key)}
    fills: dict[tuple[str | None, str], list[str]] = {}  # the files of each table
    for document in documents:
        with _reported(report := reports[document.key], db):
            outputs = Outputs(output, document.name, engine) if output else None
            target = Target(extension_of(document.name), db, maps)
            report.table = target.stored.name
            fills.setdefault(target.table.place, []).append(document.key)
            rows = Rows(engine, document.file(engine.scratch), target.headers)
            report.line = rows.header_line
            # Among files for several tables, a key is meant for those that have its columns.
            key = settings.key if document.named or target.can_have(settings.key) else []
            plan = target.plan(rows.columns, key)
            notes = [f"Its key is {', '.join(plan.key)}: it lacks the given one."] if key != settings.key else []
            jobs[document.key] = Job(report, target, plan, rows, outputs, notes)
            report.line = None
    needs: _Needs = {name: {} for name in reports}
    for name, job in jobs.items():
        for file, cell in sorted((file, cell) for table, cell in job.plan.needs for file in fills.get(table.place, [])):
            needs[name].setdefault(file, []).append(cell)
    return reports, jobs, needs


def _references(job: Job, cells: list[int], engine: Engine) -> int:
    with engine.scope(), suppress(StookError):  # loading the file reports it
        raw, _ = job.rows.numbered()
        return int(engine.row(f"SELECT count(coalesce({', '.join(f'c{i}' for i in cells)})) FROM {raw}")[0])
    return 0


def _ordered(needs: _Needs, references: Callable[[str, str], int]) -> list[str]:
    """By name, where the needs leave a choice. A circle is cut where the fewest rows refer to the other file."""
    waiting = {name: set(others) for name, others in needs.items()}
    while True:
        try:
            depth: dict[str, int] = {}
            for name in graphlib.TopologicalSorter(waiting).static_order():
                depth[name] = 1 + max((depth[other] for other in waiting[name]), default=0)
            return sorted(needs, key=depth.__getitem__)
        except graphlib.CycleError as error:
            _, name, other = min((references(name, other), name, other) for other, name in pairwise(error.args[1]))
            waiting[name].remove(other)


@contextmanager
def _reported(report: FileLoadReport, db: Database) -> Iterator[None]:
    try:
        yield
        return
    except StookError as error:
        report.error, report.line = error.message, error.line or report.line
    except (OSError, duckdb.IOException, duckdb.OutOfMemoryException) as error:
        report.error = f"{cause_of(error)}. Nothing was loaded."
    except (sa.exc.DBAPIError, db.db.dialect.loaded_dbapi.Error) as error:
        report.error = f"The database answers: {cause_of(error)}. Nothing was loaded."
        db.db.rollback()
    report.status, report.loaded, report.updated = "failed", 0, 0
    report.withheld = report.rows - report.present - report.repeated - report.conflicting - report.rejected
