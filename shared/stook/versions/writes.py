"""The last message for each graph of a stream, and with each key. It outlives a removal, so that none is undone."""

from collections.abc import Iterable, Mapping
from hashlib import blake2b

import sqlalchemy as sa

from stook.catalog.database import for_each, metadata
from stook.proto.v1.runs_pb2 import Write

_AT_ONCE = 5000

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
    return {name: Write.FromString(write) for some in _among(names) for name, write in db.execute(query.where(some))}


def save(db: sa.Connection, source: str, changes: Mapping[str, Write]) -> None:
    for some in _among(changes):
        db.execute(writes.delete().where(writes.c.source == source, some))
    rows = ({"source": source, "name": name, "write": changes[name].SerializeToString()} for name in sorted(changes))
    for_each(db, writes.insert(), rows)


def clear(db: sa.Connection, source: str) -> None:
    db.execute(writes.delete().where(writes.c.source == source))


def _among(names: Iterable[str]) -> list[sa.ColumnElement[bool]]:
    listed = sorted(names)
    return [writes.c.name.in_(listed[start : start + _AT_ONCE]) for start in range(0, len(listed), _AT_ONCE)]
