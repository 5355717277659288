"""What curators have said about links. Rows are only ever added: of those about one pair, the last stands."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from stook.catalog.database import Id, Moment, metadata
from stook.tables.engine import Engine

Verdict = Literal["accept", "reject", "withdraw"]

decisions = sa.Table(
    "decisions",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("incoming", sa.Text, nullable=False),
    sa.Column("known", sa.Text, nullable=False),
    sa.Column("verdict", sa.Text, nullable=False),
    sa.Column("evidence", sa.Text, nullable=False),
    sa.Column("who", sa.Text, nullable=False),
    sa.Column("decided", Moment, nullable=False),
    sqlite_autoincrement=True,
)


class Decision(NamedTuple):
    incoming: str  # as a term, under the name that its source gives it
    known: str
    verdict: Verdict
    evidence: str  # the score and the compared values that the curator saw, as JSON
    who: str
    decided: datetime


def last(db: sa.Connection) -> int:
    return db.scalar(sa.select(sa.func.max(decisions.c.id))) or 0


def history(db: sa.Connection, up_to: int | None = None, *, after: int = 0) -> list[Decision]:
    """Oldest first."""
    within = [decisions.c.id > after, *([] if up_to is None else [decisions.c.id <= up_to])]
    query = sa.select(*(decisions.c[name] for name in Decision._fields)).where(*within).order_by(decisions.c.id)
    return [Decision(*row) for row in db.execute(query)]


def standing(made: Iterable[Decision]) -> dict[tuple[str, str], Decision]:
    latest = {(each.incoming, each.known): each for each in made}
    return {pair: each for pair, each in latest.items() if each.verdict != "withdraw"}


def record(db: sa.Connection, made: Sequence[Decision]) -> None:
    if made:
        db.execute(decisions.insert(), [each._asdict() for each in made])


def table(pairs: Collection[tuple[Any, ...]], engine: Engine) -> str:
    """Decisions, or pairs, as a table (entity, known)."""
    columns = [[pair[side] for pair in pairs] for side in (0, 1)]
    return engine.table("SELECT unnest(?::VARCHAR[]) AS entity, unnest(?::VARCHAR[]) AS known", columns)[0]


def tables(made: Collection[Decision], engine: Engine) -> tuple[str, str]:
    """The accepted pairs, and the rejected ones."""
    return table([each for each in made if each.verdict == "accept"], engine), table(
        [each for each in made if each.verdict == "reject"], engine
    )
