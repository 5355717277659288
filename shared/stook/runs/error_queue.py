"""The error queue: what is wrong now. An entry goes when its cause is mended, and keeps its id until then."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from stook.catalog.database import Id, Moment, metadata, now
from stook.proto.v1.runs_pb2 import Problem

errors = sa.Table(
    "errors",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("run", sa.BigInteger, nullable=False),
    sa.Column("kind", sa.Integer, nullable=False),
    sa.Column("problem", sa.LargeBinary, nullable=False),
    sa.Column("since", Moment, nullable=False),
    sa.Column("dismissed", Moment),
    sa.Index("errors_by_source", "source", "kind", "dismissed"),
    sqlite_autoincrement=True,
)


@dataclass(frozen=True)
class QueuedError:
    id: int
    source: str
    run: int  # the first that met it
    problem: Problem
    since: datetime
    dismissed: datetime | None


def entries(db: sa.Connection, source: str | None = None, *, documents: bool = True) -> list[QueuedError]:
    """A stream's runs do without the failed ``documents``, of which it may have gathered very many."""
    query = sa.select(errors).where(*([errors.c.source == source] if source else []))
    if not documents:
        query = query.where(errors.c.kind.in_(set(Problem.Kind.values()) - {Problem.KIND_DOCUMENT}))
    return [
        QueuedError(row.id, row.source, row.run, Problem.FromString(row.problem), row.since, row.dismissed)
        for row in db.execute(query.order_by(errors.c.id))
    ]


def open_problems(db: sa.Connection, source: str, *, documents: bool = True) -> list[Problem]:
    return [entry.problem for entry in entries(db, source, documents=documents) if not entry.dismissed]


def failed_documents(db: sa.Connection, source: str) -> int:
    """The number of open ones."""
    are_open = errors.c.source == source, errors.c.kind == Problem.KIND_DOCUMENT, errors.c.dismissed.is_(None)
    return db.execute(sa.select(sa.func.count()).where(*are_open)).scalar_one()


def sources(db: sa.Connection) -> set[str]:
    return set(db.scalars(sa.select(errors.c.source).distinct()))


def replace(
    db: sa.Connection,
    source: str,
    run: int,
    found: Iterable[Problem],
    rechecked: Callable[[Problem], bool],
    *,
    documents: bool = True,
) -> None:
    """Queue what a run found, and drop what it rechecked and did not find again."""
    new = {problem.identity: problem for problem in found}
    mended, moved = [], []
    for entry in entries(db, source, documents=documents):
        problem = new.pop(entry.problem.identity, None)
        if problem is None:
            if rechecked(entry.problem):
                mended.append({"which": entry.id})
        elif problem != entry.problem or (entry.dismissed and problem.kind != Problem.KIND_VALUE):
            # A failure that comes up despite its dismissal is one that cannot be passed over.
            dismissed = entry.dismissed if problem.kind == Problem.KIND_VALUE else None
            moved.append({"which": entry.id, "problem": problem.SerializeToString(), "dismissed": dismissed})
    added = [
        {"source": source, "run": run, "kind": problem.kind, "problem": problem.SerializeToString(), "since": now()}
        for problem in new.values()
    ]
    if mended:
        db.execute(errors.delete().where(errors.c.id == sa.bindparam("which")), mended)
    if moved:
        db.execute(errors.update().where(errors.c.id == sa.bindparam("which")), moved)
    if added:
        db.execute(errors.insert(), added)


def set_dismissed(db: sa.Connection, ids: Iterable[int], dismissed: bool) -> None:
    if rows := [{"which": each, "dismissed": now() if dismissed else None} for each in ids]:
        db.execute(errors.update().where(errors.c.id == sa.bindparam("which")), rows)
