"""Loads one file, in one transaction."""

from dataclasses import dataclass

import duckdb

from stook.errors import InputError, StookError, plural
from stook.load_reports import FileLoadReport
from stook.project.environment import memory_limit
from stook.project.into import IntoSettings
from stook_services.loader.tables import constraints, duplicates
from stook_services.loader.tables.lineage import Lineage
from stook_services.loader.tables.outputs import Outputs
from stook_services.loader.tables.plan import Plan, Target
from stook_services.loader.tables.reading import Rows, unfolded
from stook_services.loader.tables.resolving import check_unnamed, resolve
from stook_services.loader.tables.stored import Stored
from stook_services.loader.tables.verdicts import Verdicts
from stook_services.loader.tables.writing import Writer


@dataclass
class Job:
    report: FileLoadReport
    target: Target
    plan: Plan
    rows: Rows
    outputs: Outputs | None
    notes: list[str]


def load_file(job: Job, stored: Stored, settings: IntoSettings, *, dry_run: bool, is_last: bool) -> list[str]:
    """Fills in the job's report, and returns the engine's tables to keep. Raises StookError if the file is refused.

    The engine works on thousands of rows at a time, so very wide or long ones make it take more memory.
    """
    engine = stored.engine
    memory = engine.memory
    while True:
        engine.rows(f"SET memory_limit = '{memory}B'")
        with engine.scope() as kept:
            try:
                kept += _load(job, stored, settings, dry_run, is_last)
                return kept
            except (StookError, duckdb.OutOfMemoryException) as error:
                is_short = duckdb.OutOfMemoryException in (type(error), type(error.__context__))
                if not is_short or 2 * memory > memory_limit():
                    raise
        memory *= 2


def _load(job: Job, stored: Stored, settings: IntoSettings, dry_run: bool, is_last: bool) -> list[str]:
    report, target, plan, engine, db = job.report, job.target, job.plan, stored.engine, stored.db
    raw, report.rows = job.rows.numbered()
    report.notes = job.notes + job.rows.notes
    check_unnamed(job.rows.columns, raw, stored)
    if plan.properties is not None:
        raw, report.rows = unfolded(raw, plan.properties, engine)
    with db.transaction(target.stored, writes=not dry_run, bulk=settings.bulk):
        verdicts = Verdicts(resolve(plan, raw, stored), engine)
        if not job.outputs:
            engine.drop(raw)
        held = _judge(job, verdicts, stored, updates=settings.on_conflict == "update")
        lineage = Lineage(plan, verdicts, stored)
        lineage.settle()
        if is_sound := not _refusal(verdicts.counts(), settings):
            lineage.give_ids(dry_run=dry_run)
        if is_sound and not dry_run:
            obstacle = settings.bulk and db.bulk_obstacle(target.stored)
            report.notes += [f"--bulk was not used, as {obstacle}."] if obstacle else []
            writer = Writer(target, plan, verdicts, lineage, stored, goes_on=settings.skip_rejects)
            writer.write(held, bulk=settings.bulk and not obstacle)
        refusal = _account(report, verdicts, stored, settings)
        if not (dry_run or refusal):
            lineage.check_written()
            duplicates.check_findable(plan, verdicts, stored)
        if job.outputs:
            job.outputs.write(plan, raw, verdicts)
        if refusal:
            raise InputError(refusal)
        if dry_run and not is_last:
            return [stored.pretend(plan.table, lineage.names, verdicts.open)]
        if report.loaded and not dry_run and not target.json:
            db.advance_sequences(plan.table, list(plan.sources))
    return []


def _judge(job: Job, verdicts: Verdicts, stored: Stored, *, updates: bool) -> str:
    plan = job.plan
    constraints.check_references(plan, verdicts, stored)
    constraints.check_conditions(plan, verdicts, stored)
    if job.target.json:
        met, known = duplicates.stored_pairs(job.target, plan, verdicts, stored)
    else:
        met, known = duplicates.stored_rows(plan, verdicts, stored)
    held = duplicates.sift(plan, verdicts, met, known, stored, updates=updates)
    constraints.check_other_keys(plan, verdicts, stored)
    return held


def _account(report: FileLoadReport, verdicts: Verdicts, stored: Stored, settings: IntoSettings) -> str:
    counts = verdicts.counts()
    [report.loaded] = stored.engine.row(f"SELECT count(*) FROM {verdicts.open}")
    if (total := report.loaded + sum(counts.values())) != report.rows:
        raise StookError(f"The file has {report.rows:,} rows, and {total:,} are accounted for. Nothing was loaded.")
    report.present, report.repeated, report.rejected = counts["present"], counts["repeated"], counts["rejected"]
    report.conflicting, report.updated = counts["conflicting"] + counts["updated"], counts["updated"]
    report.problems = verdicts.first_problems()
    return _refusal(counts, settings)


def _refusal(counts: dict[str, int], settings: IntoSettings) -> str:
    causes = []
    if counts["rejected"] and not settings.skip_rejects:
        causes.append(
            f"{plural(counts['rejected'], 'rejected row')}. Mend the file, or load the rest with --skip-rejects."
        )
    if counts["conflicting"] and settings.on_conflict == "refuse":
        causes.append(
            f"{plural(counts['conflicting'], 'conflicting row')} (same key, other values). With --on-conflict keep, "
            "the stored or first row wins; with --on-conflict update, the last."
        )
    return f"Nothing was loaded, because of {' Also, '.join(causes)}" if causes else ""
