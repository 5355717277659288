"""The state machine's part in look-ups.

What a source remembers holds for the layers in ``Lookups.pinned``, but for the documents that are ``due``.
"""

from collections.abc import Sequence

import sqlalchemy as sa

from stook.artifacts.store import Artifacts
from stook.proto.v1.runs_pb2 import Layer, Pinned, RunState, SourceState
from stook.runs import outputs, records


def pin(db: sa.Connection, names: Sequence[str]) -> Pinned:
    sources = records.all_sources(db, records.sources.c.name.in_(names)) if names else {}
    return Pinned(sources={name: each.state.published for name, each in sources.items() if each.state.version})


def may_differ(state: RunState) -> bool:
    """Whether a source that was looked in has changed since. A rollback stands even so."""
    base = state.base
    return base.HasField("lookups") and base.lookups.pinned != state.looked_in and not base.rolled_back_to


def must_follow(db: sa.Connection, source: str, names: Sequence[str]) -> bool:
    """Whether answers may be out of date once the runs that are now open have ended."""
    state, runs = records.get_source(db, source).state, records.open_runs(db)
    own = [run for run in runs if run.source == source]
    seen = [run.state.looked_in for run in own if run.status == "running"]
    seen += [state.lookups.pinned] if state.HasField("lookups") else []
    # With nothing remembered, only an open run can go out of date, and it waits for the runs before it.
    after = 0 if state.HasField("lookups") else own[0].id if own else None
    if after is None:
        return False
    present = pin(db, names)
    return any(run.source in names and run.id > after for run in runs) or any(each != present for each in seen)


def asked_layer(state: RunState) -> Layer:
    return Layer(files=[*state.base.lookups.asked.files, *state.transformed.asked])


def remember(state: RunState, new: SourceState, artifacts: Artifacts) -> None:
    """Part of a commit."""
    if state.request.retire:
        new.ClearField("lookups")
    elif state.request.HasField("seek"):
        return
    elif state.HasField("fetched") and (state.transformed.has_asked or state.base.HasField("lookups")):
        accepted = state.HasField("loaded")
        redone = outputs.document_changes(state, artifacts) if accepted and state.fetched.stale else {}
        new.lookups.asked.CopyFrom(state.loaded.asked if accepted else state.base.lookups.asked)
        new.lookups.pinned.CopyFrom(state.looked_in)
        new.lookups.due[:] = [key for key in state.fetched.stale if key not in redone]
