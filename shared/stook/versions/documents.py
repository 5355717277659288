"""Which documents each source had accepted at each revision. Their bytes are artifacts."""

from collections.abc import Mapping

import sqlalchemy as sa

from stook.catalog.database import among, for_each, metadata
from stook.proto.v1.runs_pb2 import Entry

documents = sa.Table(
    "documents",
    metadata,
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("since", sa.BigInteger, primary_key=True),
    sa.Column("until", sa.BigInteger),
    sa.Column("entry", sa.LargeBinary, nullable=False),
    sa.Index("documents_by_end", "source", "until", "key"),
)


def at(db: sa.Connection, source: str, revision: int) -> dict[str, Entry]:
    ends_later = sa.or_(documents.c.until.is_(None), documents.c.until > revision)
    query = sa.select(documents.c.key, documents.c.entry).where(
        documents.c.source == source, ends_later, documents.c.since <= revision
    )
    return {key: Entry.FromString(entry) for key, entry in db.execute(query)}


def revise(db: sa.Connection, source: str, revision: int, changes: Mapping[str, Entry | None]) -> None:
    """Make a revision, in which each key has this entry, or is gone."""
    current = documents.update().where(documents.c.source == source, documents.c.until.is_(None))
    for some in among(documents.c.key, changes):
        db.execute(current.where(some).values(until=revision))
    rows = (
        {"source": source, "key": key, "since": revision, "entry": entry.SerializeToString()}
        for key, entry in changes.items()
        if entry is not None
    )
    for_each(db, documents.insert(), rows)
