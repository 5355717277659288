"""The ontologies that each source holds, with what has been built of them."""

import sqlalchemy as sa

from stook.artifacts.store import key_of
from stook.catalog.database import Moment, metadata, now
from stook.proto.v1.ontologies_pb2 import Index, Ontology
from stook.proto.v1.runs_pb2 import Problem

LEASE_SECONDS = 0.025
"""For how long a replica may go by what it read here. A served sync waits that out before it reports."""

ontologies = sa.Table(
    "ontologies",
    metadata,
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("acronym", sa.Text, primary_key=True),
    sa.Column("state", sa.LargeBinary, nullable=False),
    sa.Column("since", Moment, nullable=False),
)


def of_source(db: sa.Connection, source: str) -> dict[str, Ontology]:
    return {each.draft.acronym: each for _, each in every(db, ontologies.c.source == source)}


def every(db: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[tuple[str, Ontology]]:
    """With their sources, by acronym. Of two with one acronym, the newcomer is last."""
    query = sa.select(ontologies.c.source, ontologies.c.state).where(*conditions).order_by(ontologies.c.since)
    found = [(source, Ontology.FromString(state)) for source, state in db.execute(query)]
    return sorted(found, key=lambda each: each[1].draft.acronym)


def serving(db: sa.Connection) -> list[tuple[str, Index]]:
    """The finished indexes, with their sources. A renamed source takes over at once from its former self."""
    finished = ((source, each.serving) for source, each in every(db) if each.HasField("serving"))
    return list({(index.acronym, index.only_mappings): (source, index) for source, index in finished}.values())


def save(db: sa.Connection, source: str, ontology: Ontology) -> None:
    acronym, state = ontology.draft.acronym, ontology.SerializeToString()
    if not db.execute(ontologies.update().where(*_is(source, acronym)), {"state": state}).rowcount:
        db.execute(ontologies.insert(), {"source": source, "acronym": acronym, "state": state, "since": now()})


def remove(db: sa.Connection, source: str, acronym: str) -> None:
    db.execute(ontologies.delete().where(*_is(source, acronym)))


def place_of(acronym: str) -> str:
    """Stands for the file in an ontology's errors."""
    return f"ontology {acronym}"


def problem(kind: Problem.Kind.ValueType, acronym: str, message: str, count: int = 1) -> Problem:
    place = place_of(acronym)
    return Problem(kind=kind, document=place, message=message, count=count, identity=key_of(place, message))


def _is(source: str, acronym: str) -> list[sa.ColumnElement[bool]]:
    return [ontologies.c.source == source, ontologies.c.acronym == acronym]
