"""Lets any number of gateways act once on what they all see: a time that is due, or a folder that has changed."""

import sqlalchemy as sa

from stook.catalog.database import metadata

PROJECT = ""  # stands for the source in a mark about the whole project
Move = tuple[str, str | None, str]
"""A kind of mark, what it was seen to be, and what it is to become."""

marks = sa.Table(
    "marks",
    metadata,
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("mark", sa.Text, nullable=False),
)


def get(db: sa.Connection, source: str, kind: str) -> str | None:
    mark: str | None = db.scalar(sa.select(marks.c.mark).where(marks.c.source == source, marks.c.kind == kind))
    return mark


def put(db: sa.Connection, source: str, kind: str, mark: str) -> None:
    remove(db, source, kind)
    db.execute(marks.insert(), {"source": source, "kind": kind, "mark": mark})


def remove(db: sa.Connection, source: str, kind: str) -> None:
    db.execute(marks.delete().where(marks.c.source == source, marks.c.kind == kind))
