"""The parts of the stage that each run is in, and the outbox that announces them."""

import sqlalchemy as sa

from stook.catalog.database import metadata
from stook.proto.v1.runs_pb2 import Result, Stage, TaskId

tasks = sa.Table(
    "tasks",
    metadata,
    sa.Column("run", sa.BigInteger, primary_key=True),
    sa.Column("stage", sa.Integer, primary_key=True),
    sa.Column("part", sa.Integer, primary_key=True),
    sa.Column("attempt", sa.Integer, nullable=False),
    sa.Column("result", sa.LargeBinary),
)

outbox = sa.Table(
    "outbox",
    metadata,
    sa.Column("run", sa.BigInteger, primary_key=True),
    sa.Column("stage", sa.Integer, primary_key=True),
    sa.Column("part", sa.Integer, primary_key=True),
)


def issue(db: sa.Connection, run: int, stage: Stage.ValueType, parts: int, first: int = 0) -> None:
    rows = [{"run": run, "stage": stage, "part": part} for part in range(first, first + parts)]
    db.execute(tasks.insert(), [{**row, "attempt": 0} for row in rows])
    db.execute(outbox.insert(), rows)


def announced(db: sa.Connection) -> list[TaskId]:
    """The outbox, oldest run first."""
    return _ids(db, sa.select(outbox).order_by(outbox.c.run, outbox.c.part))


def unfinished(db: sa.Connection) -> list[TaskId]:
    return _ids(db, sa.select(tasks.c.run, tasks.c.stage, tasks.c.part).where(tasks.c.result.is_(None)))


def announce(db: sa.Connection, task: TaskId) -> None:
    strike(db, task)
    db.execute(outbox.insert(), {"run": task.run, "stage": task.stage, "part": task.part})


def strike(db: sa.Connection, task: TaskId) -> None:
    db.execute(outbox.delete().where(*_is(outbox, task)))


def claim(db: sa.Connection, task: TaskId) -> int | None:
    """Begin a new attempt, which makes the earlier ones stale. None if the work is done or withdrawn."""
    strike(db, task)
    waiting = tasks.update().where(*_is(tasks, task), tasks.c.result.is_(None))
    attempt: int | None = db.scalar(waiting.values(attempt=sa.func.abs(tasks.c.attempt) + 1).returning(tasks.c.attempt))
    return attempt


def recall(db: sa.Connection) -> None:
    """Make the attempts in hand stale, and hand their tasks out again. The sign does it without counting one."""
    in_hand = tasks.c.result.is_(None), tasks.c.attempt > 0
    for task in _ids(db, sa.select(tasks.c.run, tasks.c.stage, tasks.c.part).where(*in_hand)):
        announce(db, task)
    db.execute(tasks.update().where(*in_hand).values(attempt=-tasks.c.attempt))


def complete(db: sa.Connection, task: TaskId, attempt: int, result: Result) -> bool:
    """Keep a result, unless its attempt is stale or has one already."""
    current = tasks.update().where(*_is(tasks, task), tasks.c.attempt == attempt, tasks.c.result.is_(None))
    return bool(db.execute(current, {"result": result.SerializeToString()}).rowcount)


def results(db: sa.Connection, run: int) -> list[Result] | None:
    """The results of the run's stage in the order of its parts, once all are in."""
    if db.scalar(sa.select(tasks.c.part).where(tasks.c.run == run, tasks.c.result.is_(None)).limit(1)) is not None:
        return None
    return list(
        map(
            Result.FromString,
            db.scalars(sa.select(tasks.c.result).where(tasks.c.run == run).order_by(tasks.c.part)),
        )
    )


def progress(db: sa.Connection, run: int) -> tuple[int, int]:
    """How many parts of the run's stage are done, and how many it has."""
    done, parts = db.execute(sa.select(sa.func.count(tasks.c.result), sa.func.count()).where(tasks.c.run == run)).one()
    return done, parts


def withdraw(db: sa.Connection, run: int) -> None:
    for table in (tasks, outbox):
        db.execute(table.delete().where(table.c.run == run))


def _ids(db: sa.Connection, query: sa.Executable) -> list[TaskId]:
    return [TaskId(run=run, stage=stage, part=part) for run, stage, part in db.execute(query)]


def _is(table: sa.Table, task: TaskId) -> list[sa.ColumnElement[bool]]:
    return [table.c.run == task.run, table.c.stage == task.stage, table.c.part == task.part]
