"""The version log. ``sequence`` orders the commits of the whole project. Only gc and a repair touch a row again."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from stook.catalog.database import Moment, metadata, now
from stook.errors import StookError, UsageError
from stook.proto.v1.runs_pb2 import Loaded, SourceState
from stook.proto.v1.targets_pb2 import Adoption

versions = sa.Table(
    "versions",
    metadata,
    sa.Column("sequence", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("run", sa.BigInteger, nullable=False),
    sa.Column("state", sa.LargeBinary, nullable=False),
    sa.Column("change_set", sa.Text, nullable=False),
    sa.Column("added", sa.BigInteger, nullable=False),
    sa.Column("removed", sa.BigInteger, nullable=False),
    sa.Column("quads", sa.BigInteger, nullable=False),
    sa.Column("committed", Moment, nullable=False),
    sa.Index("versions_by_source", "source", "number", unique=True),
)


class DroppedError(StookError):
    """A version is no longer kept."""


@dataclass(frozen=True)
class Version:
    sequence: int
    source: str
    number: int
    run: int
    state: SourceState
    change_set: str
    added: int
    removed: int
    quads: int
    committed: datetime


class Entry(NamedTuple):
    """A version without its state, which is most of what it costs to read one."""

    sequence: int
    source: str
    number: int
    run: int
    change_set: str
    added: int
    removed: int
    committed: datetime


_ENTRIES = sa.select(*(versions.c[name] for name in Entry._fields))
_LENGTH = sa.select(sa.func.count()).select_from(versions)
_LAST_ENTRY = _ENTRIES.order_by(versions.c.sequence.desc()).limit(1)


def _one_of_each_source() -> "tuple[sa.Select[int], sa.Select[int]]":
    """From one source to the next by the index, and through each from its end, so that a long log costs no more."""
    one, other, bound = versions.alias(), versions.alias(), sa.bindparam("bound", type_=sa.BigInteger)
    first = sa.select(sa.func.min(one.c.source).label("name")).cte(recursive=True)
    following = sa.select(sa.func.min(one.c.source)).where(one.c.source > first.c.name).scalar_subquery()
    names = first.union_all(sa.select(following).where(first.c.name.is_not(None)))
    own = sa.select(one.c.sequence).where(one.c.source == names.c.name).limit(1)
    earlier = sa.select(other.c.number).where(other.c.source == names.c.name, other.c.run < bound).correlate(names)
    before = sa.func.coalesce(earlier.order_by(other.c.number.desc()).limit(1).scalar_subquery(), 0)
    return (
        sa.select(own.where(one.c.sequence <= bound).order_by(one.c.number.desc()).scalar_subquery()).select_from(
            names
        ),
        sa.select(own.where(one.c.number > before).order_by(one.c.number).scalar_subquery()).select_from(names),
    )


_AS_OF, _FIRST_FROM = _one_of_each_source()


def append(db: sa.Connection, source: str, run: int, state: SourceState, loaded: Loaded) -> None:
    """Record ``state`` as the source's version ``state.version``."""
    before = get(db, source, state.version - 1).quads if state.version > 1 else 0
    last = head(db)
    db.execute(
        versions.insert(),
        {
            "sequence": last.sequence + 1 if last else 1,
            "source": source,
            "number": state.version,
            "run": run,
            "state": state.SerializeToString(),
            "change_set": loaded.change_set,
            "added": loaded.added,
            "removed": loaded.removed,
            "quads": before + loaded.added - loaded.removed,
            "committed": now(),
        },
    )


def get(db: sa.Connection, source: str, number: int) -> Version:
    found = _select(db, versions.c.source == source, versions.c.number == number) if 0 < number < 2**31 else []
    if not found:
        numbers = db.scalars(sa.select(versions.c.number).where(versions.c.source == source)).all()
        first, last = unbroken_from(numbers), max(numbers, default=0)
        if 0 < number < last:
            kept = f"Versions {first} to {last} are" if first < last else f"Version {last} is"
            raise DroppedError(
                f"Version {number} of {source!r} was removed by 'stook gc'. {kept} kept; an older backup may have it."
            )
        choice = f"Its versions are {first} to {last}: see 'stook log {source}'." if last else "Run 'stook sync' first."
        raise UsageError(f"The source {source!r} has no version {number}. {choice}")
    return found[0]


def unbroken_from(numbers: Collection[int]) -> int:
    """The version of a source from which on all are kept."""
    kept = set(numbers)
    return max((number for number in kept if number - 1 not in kept), default=0)


def adoption(db: sa.Connection, source: str) -> Adoption:
    """A first version that was adopted is always kept."""
    first = _select(db, versions.c.source == source, versions.c.number == 1)
    return first[0].state.adoption if first else Adoption()


def present(db: sa.Connection, source: str, state: SourceState) -> SourceState:
    """What stands behind a source's published quads: after a rollback, the restored version's links and documents."""
    return get(db, source, state.version).state if state.rolled_back_to else state


def head(db: sa.Connection) -> Version | None:
    """The project's last commit."""
    last = sa.select(sa.func.max(versions.c.sequence)).scalar_subquery()
    return next(iter(_select(db, versions.c.sequence == last)), None)


def between(db: sa.Connection, first: int, last: int) -> list[Version]:
    """The commits with these sequence numbers, and those between, in order."""
    return _select(db, versions.c.sequence.between(first, last))


def entries(db: sa.Connection, first: int, last: int) -> list[Entry]:
    """As ``between``."""
    query = _ENTRIES.where(versions.c.sequence.between(first, last)).order_by(versions.c.sequence)
    return [Entry(*row) for row in db.execute(query)]


def length(db: sa.Connection) -> int:
    return db.scalar(_LENGTH) or 0


def last_entry(db: sa.Connection) -> Entry | None:
    return next((Entry(*row) for row in db.execute(_LAST_ENTRY).all()), None)


def as_of(db: sa.Connection, sequence: int) -> dict[str, Version]:
    """Each source's version once the commit with this number had been made."""
    return _each_source(db, _AS_OF, sequence)


def first_from(db: sa.Connection, run: int) -> dict[str, Version]:
    """Each source's first version that this run or a later one made."""
    return _each_source(db, _FIRST_FROM, run)


def history(db: sa.Connection, source: str | None) -> list[Version]:
    return _select(db, versions.c.source == source) if source else _select(db)


def newest(db: sa.Connection, source: str | None, limit: int | None, offset: int) -> list[Version]:
    """A page of the log, newest first."""
    of_source, order = ([versions.c.source == source], versions.c.number) if source else ([], versions.c.sequence)
    page = sa.select(versions.c.sequence).where(*of_source).order_by(order.desc()).limit(limit).offset(offset)
    return _select(db, versions.c.sequence.in_(page))[::-1]


def counts_after(db: sa.Connection, sequence: int) -> dict[str, int]:
    """How many versions each source has made since the commit with this number."""
    later = sa.select(versions.c.source, sa.func.count()).where(versions.c.sequence > sequence)
    return dict(db.execute(later.group_by(versions.c.source)).all())


def _each_source(db: sa.Connection, query: "sa.Select[int]", bound: int) -> dict[str, Version]:
    found = [each for each in db.scalars(query, {"bound": bound}) if each]
    return {version.source: version for version in _select(db, versions.c.sequence.in_(found))}


def _select(db: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Version]:
    rows = db.execute(sa.select(versions).where(*conditions).order_by(versions.c.sequence)).mappings()
    return [Version(**{**row, "state": SourceState.FromString(row["state"])}) for row in rows]
