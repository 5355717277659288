"""Which versions, runs and documents ``keep`` gives up. The artifacts follow from what is left."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import sqlalchemy as sa

from stook.catalog.database import for_each
from stook.record.needs import Without
from stook.runs import positions, records
from stook.runs.error_queue import errors
from stook.runs.records import Run, runs
from stook.versions import log
from stook.versions.documents import documents
from stook.versions.log import Version, versions

RECENT_RUNS = 50  # of each source, whose lines stay in the log


@dataclass
class Dropping:
    versions: list[Version] = field(default_factory=list)
    spared: dict[tuple[str, int], str] = field(default_factory=dict)  # older versions that stay, and why
    runs: list[int] = field(default_factory=list)
    emptied: list[int] = field(default_factory=list)  # runs that keep their line, and not their artifacts
    documents: list[tuple[str, str, int]] = field(default_factory=list)

    @property
    def rows(self) -> Without:
        return {
            "versions": {(each.sequence,) for each in self.versions},
            "runs": {(run,) for run in [*self.runs, *self.emptied]},
            "documents": set(self.documents),
        }

    def apply(self, db: sa.Connection) -> None:
        for table in (versions, runs, documents):
            key = table.primary_key.columns
            gone = [(run,) for run in self.runs] if table is runs else self.rows[table.name]
            statement = table.delete().where(*(column == sa.bindparam(column.name) for column in key))
            for_each(db, statement, (dict(zip(key.keys(), row, strict=True)) for row in gone))
        for run in self.emptied:
            records.drop_output(db, records.get_run(db, run))


def plan(db: sa.Connection, keep: int | None, store_position: int) -> Dropping:
    """With no number to ``keep``, only runs that committed nothing lose their artifacts."""
    dropping, wanted = Dropping(), _wanted_versions(db, store_position)
    noted = {*db.scalars(sa.select(errors.c.run).distinct()), *(run.id for run in records.unreported_runs(db))}
    for name in db.scalars(sa.select(runs.c.source).distinct().order_by(runs.c.source)).all():
        source = records.get_source(db, name)
        kept = _kept_versions(log.history(db, name), keep, wanted[name], dropping)
        first, success = log.unbroken_from(kept), records.last_success(db, name)
        shown = [*records.recent_runs(db, name, RECENT_RUNS), *records.recent_runs(db, name, 1, dry=False)]
        listed = {run.id for run in [*shown, records.last_input(db, name)] if run}
        listed |= noted | {each.run for each in kept.values()}
        revisions = {source.state.revision, *(each.state.revision for each in kept.values())}
        with db.execute(sa.select(runs).where(runs.c.source == name).order_by(runs.c.id.desc())) as rows:
            for later, run in enumerate(map(records.run_from, rows.mappings())):
                if run.finished is None or run.id == source.held_run or _stays_whole(run, later, keep, first):
                    revisions.add(run.state.base.revision)
                elif keep and later >= RECENT_RUNS and run.id not in listed and run.finished != success:
                    dropping.runs.append(run.id)
                elif not run.state.dropped:
                    dropping.emptied.append(run.id)
        dropping.documents += _replaced_documents(db, name, revisions) if keep else []
    return dropping


def _wanted_versions(db: sa.Connection, store_position: int) -> dict[str, dict[int, str]]:
    """For each source, the versions that something stands on."""
    wanted: dict[str, dict[int, str]] = defaultdict(dict)
    for name, version in log.as_of(db, store_position).items():
        wanted[name][version.number] = "the store is at it"
    for name, state in positions.stored(db).items():
        for share in [*positions.claimed(state), *(each for left in state.former.values() for each in left.shares)]:
            wanted[share.source][share.version] = f"the target {name!r} has it"
    held = (records.get_run(db, each.held_run) for each in records.all_sources(db).values() if each.held_run)
    for run in [*records.open_runs(db), *held]:
        for number in (run.state.base.version, run.state.request.rollback_to):
            wanted[run.source][number] = f"run {run.id} is {run.status}"
    return wanted


def _kept_versions(
    history: list[Version], keep: int | None, wanted: dict[int, str], dropping: Dropping
) -> dict[int, Version]:
    kept = {}
    for version in reversed(history):
        if version.number == 1 and version.state.HasField("adoption"):
            wanted[1] = "it was adopted"
        is_old = keep and version.number <= history[-1].number - keep
        if is_old and version.number not in wanted:
            dropping.versions.append(version)
            continue
        if is_old:
            dropping.spared[version.source, version.number] = wanted[version.number]
        kept[version.number] = version
        wanted.setdefault(version.state.rolled_back_to, f"version {version.number} is a rollback to it")
    return kept


def _stays_whole(run: Run, later: int, keep: int | None, first: int) -> bool:
    """Whether a run that has ended can still be inspected. Its source has had ``later`` runs since."""
    began_at = run.state.base.version if run.state.HasField("base") else run.version or 0
    if run.state.dropped or max(began_at, 1) < first:
        return False
    if run.kind == "dry run" or run.status not in ("changed", "unchanged", "held"):
        return later == 0
    return not keep or later < keep or (run.version or 0) > began_at


def _replaced_documents(db: sa.Connection, source: str, revisions: Iterable[int]) -> list[tuple[str, str, int]]:
    """Those that none of these revisions has. The present one is among them, and is later than all."""
    ordered, columns = sorted(revisions), documents.c
    ended = sa.select(columns.key, columns.since, columns.until).where(
        columns.source == source, columns.until.is_not(None)
    )
    return [
        (source, key, since) for key, since, until in db.execute(ended) if ordered[bisect_left(ordered, since)] >= until
    ]
