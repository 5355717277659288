"""What operators have chosen to follow of what a source offers. Rows are only added: of one name, the last stands."""

from collections.abc import Iterable

import sqlalchemy as sa

from stook.catalog.database import Id, Moment, metadata, now

choices = sa.Table(
    "choices",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("followed", sa.Boolean, nullable=False),
    sa.Column("decided", Moment, nullable=False),
    sqlite_autoincrement=True,
)


def standing(db: sa.Connection, source: str) -> dict[str, bool]:
    query = sa.select(choices.c.name, choices.c.followed).where(choices.c.source == source).order_by(choices.c.id)
    return dict(db.execute(query).all())


def record(db: sa.Connection, source: str, names: Iterable[str], followed: bool) -> None:
    if rows := [{"source": source, "name": name, "followed": followed, "decided": now()} for name in names]:
        db.execute(choices.insert(), rows)
