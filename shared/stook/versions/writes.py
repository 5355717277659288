"""The last message for each graph of a stream, and with each key. It outlives a removal, so that none is undone."""

from collections.abc import Iterable, Mapping
from hashlib import blake2b

import sqlalchemy as sa

from stook.catalog.database import among, for_each, metadata
from stook.proto.v1.runs_pb2 import Write

writes = sa.Table(
    "writes",
    metadata,
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("write", sa.LargeBinary, nullable=False),
)


def of_graph(iri: str) -> str:
    """A name of bounded length."""
    return blake2b(iri.encode(), digest_size=16, person=b"graph").hexdigest()


def of_key(key: str) -> str:
    return blake2b(key.encode(), digest_size=16, person=b"key").hexdigest()


def find(db: sa.Connection, source: str, names: Iterable[str]) -> dict[str, Write]:
    query = sa.select(writes.c.name, writes.c.write).where(writes.c.source == source)
    rows = (row for some in among(writes.c.name, names) for row in db.execute(query.where(some)))
    return {name: Write.FromString(write) for name, write in rows}


def save(db: sa.Connection, source: str, changes: Mapping[str, Write]) -> None:
    for some in among(writes.c.name, changes):
        db.execute(writes.delete().where(writes.c.source == source, some))
    rows = ({"source": source, "name": name, "write": changes[name].SerializeToString()} for name in sorted(changes))
    for_each(db, writes.insert(), rows)


def clear(db: sa.Connection, source: str) -> None:
    db.execute(writes.delete().where(writes.c.source == source))
