"""The error queue: what is wrong now. An entry goes when its cause is mended, and keeps its id until then."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from stook.artifacts.store import key_of
from stook.catalog.database import Id, Moment, metadata, now
from stook.proto.v1.runs_pb2 import Problem

_FEW = 500

errors = sa.Table(
    "errors",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("run", sa.BigInteger, nullable=False),
    sa.Column("kind", sa.Integer, nullable=False),
    sa.Column("place", sa.Text, nullable=False),
    sa.Column("problem", sa.LargeBinary, nullable=False),
    sa.Column("since", Moment, nullable=False),
    sa.Column("dismissed", Moment),
    sa.Index("errors_by_source", "source", "kind", "dismissed"),
    sa.Index("errors_by_place", "place", "source"),
    sa.Index("errors_by_run", "run"),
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


def entries(db: sa.Connection, source: str | None = None, *, about: Collection[str] | None = None) -> list[QueuedError]:
    """With ``about``, those of other documents may be left out: a stream may have gathered very many."""
    query = sa.select(errors).where(*([errors.c.source == source] if source else []))
    if about is not None and len(about) <= _FEW:
        query = query.where(errors.c.place.in_(["", *map(key_of, about)]))
    return [
        QueuedError(row.id, row.source, row.run, Problem.FromString(row.problem), row.since, row.dismissed)
        for row in db.execute(query.order_by(errors.c.id))
    ]


def open_problems(db: sa.Connection, source: str, *, about: Collection[str] | None = None) -> list[Problem]:
    return [entry.problem for entry in entries(db, source, about=about) if not entry.dismissed]


def has_failed_documents(db: sa.Connection, source: str) -> bool:
    are_open = errors.c.source == source, errors.c.kind == Problem.KIND_DOCUMENT, errors.c.dismissed.is_(None)
    return bool(db.scalar(sa.select(sa.exists().where(*are_open))))


def has_new(db: sa.Connection, run: int) -> bool:
    return bool(db.scalar(sa.select(sa.exists().where(errors.c.run == run))))


def sources(db: sa.Connection) -> set[str]:
    return set(db.scalars(sa.select(errors.c.source).distinct()))


def replace(
    db: sa.Connection,
    source: str,
    run: int,
    found: Iterable[Problem],
    rechecked: Callable[[Problem], bool],
    *,
    about: Collection[str] | None = None,
) -> None:
    """Queue what a run found, and drop what it rechecked and did not find again. ``about`` has all their documents."""
    new = {problem.identity: problem for problem in found}
    mended, moved = [], []
    for entry in entries(db, source, about=about):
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
        | {"place": key_of(problem.document) if problem.kind in (Problem.KIND_DOCUMENT, Problem.KIND_VALUE) else ""}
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
