"""The rows that the state machine keeps for sources and runs."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa

from stook.catalog.database import Id, Moment, metadata, now
from stook.errors import StookError
from stook.proto.v1.runs_pb2 import RunRequest, RunState, SourceState, Stage

Kind = Literal["sync", "dry run", "rollback", "prune", "rematch", "adopt", "seek", "replay"]
Status = Literal["queued", "running", "changed", "unchanged", "held", "failed", "skipped", "discarded", "superseded"]

sources = sa.Table(
    "sources",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("state", sa.LargeBinary, nullable=False),
    sa.Column("held_run", sa.BigInteger),
)

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("state", sa.LargeBinary, nullable=False),
    sa.Column("message", sa.Text, nullable=False),
    sa.Column("version", sa.Integer),
    sa.Column("errors", sa.BigInteger, nullable=False),
    sa.Column("started", Moment, nullable=False),
    sa.Column("finished", Moment),
    sa.Column("stage", sa.Integer, nullable=False),
    sa.Column("unreported", sa.Boolean, nullable=False),
    sa.Index("runs_to_report", "unreported", "finished"),
    sa.Index("runs_by_source", "source", "id"),
    sa.Index("runs_by_status", "status"),
    sqlite_autoincrement=True,
)


@dataclass
class Source:
    name: str
    state: SourceState = field(default_factory=SourceState)
    held_run: int | None = None


@dataclass
class Run:
    id: int
    source: str
    kind: Kind
    status: Status
    state: RunState
    message: str
    version: int | None  # the source's, when the run ended
    errors: int
    started: datetime
    finished: datetime | None
    stage: Stage.ValueType  # the last that it entered
    unreported: bool  # it went wrong in a new way, and the "notify" address has yet to hear

    def enter(self, stage: Stage.ValueType) -> None:
        if stage != self.stage or self.finished:
            self.state.timeline.add(stage=stage, time=now().timestamp())
        self.status, self.stage, self.finished = "running", stage, None

    def stop(self, status: Status) -> None:
        self.status, self.finished = status, now()
        self.state.timeline.add(time=self.finished.timestamp())


def all_sources(db: sa.Connection, *conditions: sa.ColumnElement[bool]) -> dict[str, Source]:
    rows = db.execute(sa.select(sources).where(*conditions).order_by(sources.c.name))
    return {name: Source(name, SourceState.FromString(state), held_run) for name, state, held_run in rows}


def get_source(db: sa.Connection, name: str) -> Source:
    return all_sources(db, sources.c.name == name).get(name, Source(name))


def save_source(db: sa.Connection, source: Source) -> None:
    values = {"state": source.state.SerializeToString(), "held_run": source.held_run}
    if not db.execute(sources.update().where(sources.c.name == source.name), values).rowcount:
        db.execute(sources.insert(), {"name": source.name, **values})


def new_run(db: sa.Connection, source: str, request: RunRequest, traceparent: str) -> Run:
    kinds = {"dry run": request.dry_run, "rollback": request.rollback_to, "prune": request.retire}
    kinds |= {"adopt": request.HasField("adoption"), "seek": request.HasField("seek"), "replay": bool(request.replay)}
    kind = next((name for name, is_so in kinds.items() if is_so), "rematch" if request.rematch else "sync")
    state = RunState(request=request, traceparent=traceparent)
    values: dict[str, Any] = {
        "source": source,
        "kind": kind,
        "status": "queued",
        "message": "",
        "version": None,
        "errors": 0,
        "started": now(),
        "finished": None,
        "stage": 0,
        "unreported": False,
    }
    inserted = db.execute(runs.insert(), {**values, "state": state.SerializeToString()}).inserted_primary_key
    assert inserted is not None
    return Run(id=inserted[0], state=state, **values)


def save_run(db: sa.Connection, run: Run) -> None:
    values = {**vars(run), "state": run.state.SerializeToString()}
    values["message"] = run.message.replace("\0", "\\0")  # PostgreSQL's text cannot hold NUL
    db.execute(runs.update().where(runs.c.id == values.pop("id")), values)


def find_runs(
    db: sa.Connection, *conditions: sa.ColumnElement[bool], limit: int | None = None, offset: int = 0
) -> list[Run]:
    """Newest first."""
    query = sa.select(runs).where(*conditions).order_by(runs.c.id.desc()).limit(limit).offset(offset or None)
    return list(map(run_from, db.execute(query).mappings()))


def run_from(row: sa.RowMapping) -> Run:
    return Run(**{**row, "state": RunState.FromString(row["state"])})


def run_of(db: sa.Connection, run_id: int, source: str | None = None) -> Run | None:
    """For an id that a user gave."""
    found = find_runs(db, runs.c.id == run_id) if 0 < run_id < 2**63 else []
    return found[0] if found and source in (None, found[0].source) else None


def get_run(db: sa.Connection, run_id: int) -> Run:
    return find_runs(db, runs.c.id == run_id)[0]


def drop_output(db: sa.Connection, run: Run) -> None:
    run.state.dropped = True
    save_run(db, run)


def require_whole(run: Run) -> None:
    if run.state.dropped:
        raise StookError(
            f"What run {run.id} of {run.source!r} stored was removed by 'stook gc'. "
            f"'stook log {run.source}' lists the versions that are kept."
        )


def open_runs(db: sa.Connection) -> list[Run]:
    """The queued and the running ones, oldest first."""
    return find_runs(db, sa.or_(runs.c.status == "queued", runs.c.status == "running"))[::-1]


def held_runs(db: sa.Connection, source: str) -> list[Run]:
    """The held run, and the later ones that repeated it."""
    return find_runs(db, runs.c.source == source, runs.c.status == "held", runs.c.kind != "dry run")


def last_fetch(db: sa.Connection, source: str) -> Run | None:
    """The last sync that got past its fetch, since the source was last pruned."""
    run = last_input(db, source)
    return run if run and run.kind == "sync" else None


def last_input(db: sa.Connection, source: str) -> Run | None:
    """The last run that fetched or pruned."""
    finished = [runs.c.source == source, runs.c.kind.not_in(["dry run", "rematch"]), runs.c.finished.is_not(None)]
    earlier: list[sa.ColumnElement[bool]] = []
    while found := find_runs(db, *finished, *earlier, limit=1):
        if found[0].kind == "prune" or found[0].state.HasField("fetched"):
            return found[0]
        earlier = [runs.c.id < found[0].id]
    return None


def unreported_runs(db: sa.Connection) -> list[Run]:
    """Those of the last day, oldest first."""
    return find_runs(db, runs.c.unreported == sa.true(), runs.c.finished > now() - timedelta(days=1))[::-1]


def set_reported(db: sa.Connection, run_id: int) -> None:
    db.execute(runs.update().where(runs.c.id == run_id).values(unreported=False))


def last_success(db: sa.Connection, source: str) -> datetime | None:
    """When a sync last ended without an error."""
    good = (runs.c.kind == "sync", runs.c.status.in_(["changed", "unchanged"]), runs.c.errors == 0)
    query = sa.select(runs.c.finished).where(runs.c.source == source, *good).order_by(runs.c.id.desc()).limit(1)
    finished: datetime | None = db.scalar(query)
    return finished


def recent_runs(
    db: sa.Connection, source: str | None, limit: int | None, *, dry: bool = True, offset: int = 0
) -> list[Run]:
    """Rematches that came to nothing are left out."""
    conditions = [sa.or_(runs.c.kind != "rematch", runs.c.status != "unchanged")]
    conditions += [runs.c.source == source] if source else []
    return find_runs(db, *conditions, *([] if dry else [runs.c.kind != "dry run"]), limit=limit, offset=offset)
