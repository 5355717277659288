"""Where each target stands: the versions that it holds, each in the form in which it was sent.

Versions never change, so that stays true whatever becomes of the settings or of a source.
"""

from collections.abc import Iterable, Sequence
from copy import copy

import sqlalchemy as sa

from stook.catalog.database import metadata
from stook.errors import StookError
from stook.proto.v1.runs_pb2 import LayerFile
from stook.proto.v1.targets_pb2 import Holding, Share, TargetPlan, TargetState
from stook.runs import records
from stook.versions import log

targets = sa.Table(
    "targets",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("state", sa.LargeBinary, nullable=False),
)


def stored(db: sa.Connection) -> dict[str, TargetState]:
    return {name: TargetState.FromString(state) for name, state in db.execute(sa.select(targets).order_by("name"))}


def store(db: sa.Connection, name: str, state: TargetState) -> None:
    db.execute(targets.delete().where(targets.c.name == name))
    db.execute(targets.insert(), {"name": name, "state": state.SerializeToString()})


def claimed(state: TargetState) -> list[Share]:
    """All that may be in a target by Stook's doing."""
    return distinct([*state.held, *state.doubtful, *state.intent.shares])


def heading_for(state: TargetState) -> Sequence[Share]:
    return state.intent.shares if state.HasField("intent") else state.held


def withdrawn(state: TargetState) -> list[LayerFile]:
    """The largest first, as in a layer."""
    files = [LayerFile(artifact=name, rows=rows) for name, rows in state.withdrawn.items()]
    return sorted(files, key=lambda each: (-each.rows, each.artifact))


def distinct(shares: Iterable[Share]) -> list[Share]:
    return list({share.SerializeToString(): share for share in shares}.values())


class Position:
    """A target's state as the present settings see it, and what it is to hold. Only ``save`` writes."""

    def __init__(self, db: sa.Connection, plan: TargetPlan) -> None:
        self.plan = plan
        others = stored(db)
        self.row = next((name for name, state in others.items() if self._was(name, state, others)), plan.name)
        self._read = others.pop(self.row, None)
        self.neighbours = [state for state in others.values() if state.address == plan.address]
        self.state = state = TargetState()
        state.CopyFrom(self._read or TargetState(address=plan.address))
        if state.address != plan.address:
            self._move()
        self.head = last.sequence if (last := log.head(db)) else 0
        self.wanted: list[Share] = []
        # What it has of a source that has left the settings stays until that is pruned.
        taken = {*plan.sources, *(share.source for share in claimed(state) if plan.takes_all)}
        sources = records.all_sources(db)
        for name, source in sources.items():
            if name in taken and source.state.version and not (plan.takes_all and source.state.read_back):
                self._take(db, source)
        # The deletion guard: a source that it no longer takes stays as it is, unless that has lost its quads anyway.
        free = {*plan.unguarded, *(share.source for share in self.wanted)}
        left = [copy(share) for share in heading_for(state) if not (plan.accepts or share.source in free)]
        self.kept = [each for each in left if log.get(db, each.source, sources[each.source].state.version).quads]
        self.wanted = sorted([*self.wanted, *self.kept], key=lambda each: each.source)  # a database has its own order

    @property
    def is_current(self) -> bool:
        state = self.state
        return list(state.held) == self.wanted and not (state.doubtful or state.refused or state.HasField("intent"))

    @property
    def is_saved(self) -> bool:
        return self.row == self.plan.name and self.state == (self._read or TargetState(address=self.plan.address))

    @property
    def behind(self) -> dict[str, int]:
        """For each source that it takes, the versions that it has yet to confirm."""
        confirmed = {share.source: share.version for share in self.state.confirmed}
        return {
            each.source: 0 if self.is_current else each.version - confirmed.get(each.source, 0) for each in self.wanted
        }

    @property
    def lag(self) -> int:
        """The commits that it has yet to confirm; at least one, if anything is to be sent."""
        return 0 if self.is_current else max(sum(self.behind.values()), 1)

    def save(self, db: sa.Connection) -> None:
        """Refused if another has written meanwhile, as when this process has lost its lock with its connection."""
        if stored(db).get(self.row) != self._read:
            raise StookError("Another process has moved it meanwhile. Publish again.")
        db.execute(targets.delete().where(targets.c.name == self.row))
        store(db, self.plan.name, self.state)
        self.row, self._read = self.plan.name, copy(self.state)

    def _was(self, name: str, state: TargetState, rows: dict[str, TargetState]) -> bool:
        """Whether a row is this target's, under a name that has left the settings."""
        plan = self.plan
        is_alike = state.address == plan.address and not set(state.seen).isdisjoint(plan.sources)
        return plan.name not in rows and name not in plan.listed and is_alike

    def _move(self) -> None:
        """The new address may be an empty server, the same one under another name, or one that was used before."""
        state, address = self.state, self.plan.address
        left = Holding(shares=claimed(state))
        moved = TargetState(address=address, former=state.former, seen=state.seen, withdrawn=state.withdrawn)
        moved.unverified = state.unverified
        moved.refused.extend([*state.refused, *state.intent.refused])
        moved.former[state.address].CopyFrom(left)
        moved.doubtful.extend(distinct([*left.shares, *moved.former[address].shares]))
        del moved.former[address]
        state.CopyFrom(moved)

    def _take(self, db: sa.Connection, source: records.Source) -> None:
        plan, state, name = self.plan, self.state, source.name
        if name not in state.seen:
            state.seen.append(name)
            adoption = log.adoption(db, name)
            if plan.name not in adoption.others and (share := adopted(db, name)):
                is_there = plan.name in adoption.targets
                for shares in (state.held, state.confirmed) if is_there else (state.doubtful,):
                    shares.append(share)
                    shares.sort(key=lambda each: each.source)
                if is_there and state.HasField("intent"):
                    state.intent.shares.append(share)
        as_found = [each for each in state.held if each.source == name and not each.skolem]
        share = Share(source=name, version=source.state.version, graph=plan.graph, skolem=plan.skolem)
        self.wanted.append(copy(as_found[0]) if as_found and source.state.HasField("adoption") else share)


def adopted(db: sa.Connection, source: str) -> Share | None:
    """What an earlier tool published for a source that has a version."""
    graph = log.adoption(db, source).graph
    return Share(source=source, version=1, graph=graph) if graph else None
