"""Which artifacts the catalog leads to. ``verify``, ``backup`` and ``gc`` all go by this.

Every column of every table is read, and every field of every message. What merely looks like an artifact's name is
kept too, so a field or table that is not listed here loses nothing. Listing it only lets its absence be noticed.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa
from google.protobuf.message import Message

from stook.artifacts.store import Artifacts, is_name
from stook.catalog import copying
from stook.errors import DamageError
from stook.proto.v1 import runs_pb2 as pb
from stook.proto.v1.ontologies_pb2 import Ontology
from stook.proto.v1.targets_pb2 import TargetState
from stook.runs import records

# In this order, so that an artifact is put down to the present before the past.
_TABLES: dict[str, tuple[str, type[Message], str]] = {
    "sources": ("state", pb.SourceState, "the present state of {name!r}"),
    "ontologies": ("state", Ontology, "the ontology {acronym}"),
    "targets": ("state", TargetState, "the target {name!r}"),
    "documents": ("entry", pb.Entry, "documents of {source!r}"),
    "errors": ("problem", pb.Problem, "error {id}"),
    "versions": ("state", pb.SourceState, "version {number} of {source!r}"),
    "runs": ("state", pb.RunState, "run {id} of {source!r}"),
    "tasks": ("result", pb.Result, "run {run}"),
}
# The columns and fields that name an artifact, with the message that it holds.
_NAMING: dict[str, type[Message] | None] = {
    **dict.fromkeys(["SourceState.recipe", "RunRequest.recipe"], pb.Recipe),
    **dict.fromkeys(["SourceState.splits", "Fetched.splits"], pb.Splits),
    **dict.fromkeys(["Journal.last", "Batch.earlier", "Splits.Keys.pieces", "RunRequest.replay"], pb.Batch),
    **dict.fromkeys(["Fetched.batches", "Fetched.absent_batch", "Transformed.batches"], pb.Batch),
    **dict.fromkeys(["Entry.artifact", "LayerFile.artifact", "TargetState.withdrawn"]),
    **dict.fromkeys(["SourceState.census", "SourceState.unlinked_census", "Loaded.census", "Loaded.unlinked_census"]),
    **dict.fromkeys(["versions.change_set", "Loaded.change_set"]),
    **dict.fromkeys(["RuleState.model", "RuleState.index", "Index.concepts", "Index.dictionary"]),
}
# Only a run that is open reads these, and they are then the accepted documents.
_PASSED_OVER = "Batch.previous"
_PACKAGE = "stook.proto.v1."
_HASH = re.compile(rb"[0-9a-f]{64}")

Without = Mapping[str, Collection[tuple[Any, ...]]]
"""For some tables, the primary keys of rows to leave out."""


@dataclass
class Needs:
    stored: dict[str, int]  # all that there are, with their sizes
    users: dict[str, str] = field(default_factory=dict)  # those that are needed, and by what
    runs: dict[str, int] = field(default_factory=dict)  # those that only runs need, with the latest of these
    unreadable: dict[str, DamageError] = field(default_factory=dict)  # what these lead to is not known

    @property
    def missing(self) -> list[str]:
        return sorted(self.users.keys() - self.stored.keys())

    @property
    def unused(self) -> list[str]:
        return sorted(self.stored.keys() - self.users.keys())


def needs(db: sa.Connection, artifacts: Artifacts, without: Without | None = None) -> Needs:
    """Call it while ``keeping`` or ``sweeping``."""
    names = sorted(db.scalars(sa.select(records.runs.c.source).distinct()))  # the snapshot is older than the listing
    walk = _Walk(artifacts)
    order = {name: place for place, name in enumerate(_TABLES)}
    for table in sorted(copying.tables(), key=lambda each: order.get(each.name, len(order))):
        left_out, key = (without or {}).get(table.name, ()), table.primary_key.columns.keys()
        column, kind, user = _TABLES.get(table.name, ("", Message, f"the table {table.name}"))
        for row in copying.rows(db, table, newest_first=table.name in ("versions", "runs")):
            if left_out and tuple(row[name] for name in key) in left_out:
                continue
            walk.user, walk.run = user.format_map(row), row["id"] if table.name == "runs" else 0
            for name, value in row.items():
                if name != column:
                    walk.value(f"{table.name}.{name}", value)
                elif value and not getattr(message := kind.FromString(value), "dropped", False):
                    walk.message(message)
            walk.descend()
    for name in names:
        if run := records.last_fetch(db, name):  # a later stage can be restarted on it
            walk.user, walk.run = f"the last fetch of {name!r}", 0
            walk.message(run.state.fetched)
            walk.descend()
    return walk.needs


class _Walk:
    def __init__(self, artifacts: Artifacts) -> None:
        self.needs = Needs(artifacts.sizes())
        self.user, self.run = "", 0
        self._artifacts = artifacts
        self._by_hash: dict[bytes, list[str]] = {}
        for name in self.needs.stored:
            self._by_hash.setdefault(name[:64].encode(), []).append(name)
        self._seen: set[tuple[str, type[Message] | None]] = set()
        self._unread: list[tuple[str, type[Message] | None]] = []  # a journal is too long a chain for recursion

    def message(self, message: Message) -> None:
        for about, value in message.ListFields():
            if (place := about.full_name.removeprefix(_PACKAGE)) != _PASSED_OVER:
                self.value(place, value)

    def value(self, place: str, value: Any) -> None:
        if isinstance(value, str):
            if value and place in _NAMING:
                self._need(value, _NAMING[place])
            elif len(value) >= 64:
                self._scan(value.encode())
        elif isinstance(value, bytes):
            self._scan(value)
        elif isinstance(value, Message):
            self.message(value)
        elif isinstance(value, Collection):
            for each in _parts(value):
                self.value(place, each)

    def descend(self) -> None:
        while self._unread:
            name, kind = self._unread.pop()
            try:
                content = self._artifacts.content(name)
            except DamageError as error:
                self.needs.unreadable[name] = error
                continue
            self.value("", kind.FromString(content) if kind else content)

    def _scan(self, content: bytes) -> None:
        for found in _HASH.findall(content):
            for name in self._by_hash.get(found, ()):
                self._need(name, None)

    def _need(self, name: str, kind: type[Message] | None) -> None:
        if (name, kind) not in self._seen and is_name(name):
            self._seen.add((name, kind))
            if self.run and name not in self.needs.users:
                self.needs.runs[name] = self.run
            self.needs.users.setdefault(name, self.user)
            if name.endswith(".pb"):
                self._unread.append((name, kind))


def _parts(values: Collection[Any]) -> Iterator[Any]:
    yield from values
    if isinstance(values, Mapping):
        yield from values.values()
