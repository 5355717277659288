"""Makes lost artifacts again, by repeating the stages that made them on what their runs stored.

The same bytes need no proof. But Parquet's rows come in no fixed order, so a new file often has another name, and must
take the lost one's place in the catalog. It does so only if the run comes out as it did, twice over: with the same
counts, and with the same rows in each file that is left to compare with.
"""

import re
from typing import Any

import sqlalchemy as sa
from google.protobuf.message import Message

from stook.errors import StookError
from stook.project.recipe import Toolset
from stook.proto.v1 import runs_pb2 as pb
from stook.record.renaming import rename, renamed
from stook.runs import outputs, records
from stook.runs.records import Run
from stook.runs.site import Site
from stook.tables.engine import parquet
from stook_services.app import Watcher
from stook_services.app.stages import perform, stage_name

_OUTPUTS = {pb.STAGE_TRANSFORM: "transformed", pb.STAGE_MATCH: "matched", pb.STAGE_LOAD: "loaded"}
_DERIVED = re.compile(rb"[0-9a-f]{64}\.(?:parquet|arrow|json)")


def rebuild(lost: set[str], site: Site, watcher: Watcher) -> list[str]:
    """Returns those that are back or replaced. Runs are taken oldest first, as each builds on those before it."""
    left, new_names = set(lost), dict[str, str]()
    with site.catalog.read() as db:
        ids = db.scalars(sa.select(records.runs.c.id).order_by(records.runs.c.id)).all() if lost else []
    for run_id in ids:
        with site.catalog.read() as db:
            run = records.get_run(db, run_id)
        made = left & set(_names(run.state)) - set(_names(_without(run.state, "indexing", *_OUTPUTS.values())))
        if made and not run.state.request.into_tables:  # whose load stage writes to a database
            new_names |= _repeat(run, made, new_names, site, watcher)
            left -= {name for name in made if name in new_names or site.artifacts.is_sound(name)}
    if new_names:
        with site.catalog.write() as db:
            if records.open_runs(db):  # its worker would hand in the old names
                raise StookError("Nothing is rebuilt while a run is under way. Try again when 'stook status' has none.")
            rename(db, new_names)
            site.artifacts.remove(list(new_names))
    return sorted(lost - left)


def _repeat(run: Run, lost: set[str], earlier: dict[str, str], site: Site, watcher: Watcher) -> dict[str, str]:
    """What can take the place of a run's lost artifacts. The stages after the one that made them bear it out."""
    found: dict[str, str] = {}
    has_begun = False
    for place, (stage, output) in enumerate(_OUTPUTS.items()):
        state = pb.RunState.FromString(renamed(run.state.SerializeToString(), earlier | found))
        was = getattr(state, output)
        has_begun = has_begun or not lost.isdisjoint(_names(was))
        if not (has_begun and was.ListFields()):
            continue
        if not _can_repeat(stage, state, site):
            return {}
        watcher(f"repeating the {stage_name(stage)} stage of run {run.id}", 0, None)
        given = _without(state, "indexing", "foreseen", *list(_OUTPUTS.values())[place:])
        task = pb.Task(id=pb.TaskId(run=run.id, stage=stage), source=run.source, state=given)
        now = _performed(task, site)
        if not _agree(was, now, site):
            return {}
        pairs = dict(_differing(was, now))
        # An index knows its entities by their positions.
        ordered = {rule.known.artifact for rule in state.matched.matching.rules if rule.index in pairs}
        new = {old: pairs[old] for old in pairs.keys() & lost - ordered if old.endswith(".parquet")}
        if new and not _agree(now, _performed(task, site), site):  # it reads the clock, or draws lots
            return {}
        found |= new
    return {old: new for old, new in found.items() if not site.artifacts.is_sound(old)}


def _can_repeat(stage: pb.Stage.ValueType, state: pb.RunState, site: Site) -> bool:
    """A ``${VARIABLE}`` may have another value by now. A rollback or an adoption only names its layer."""
    if stage != pb.STAGE_TRANSFORM:
        return stage == pb.STAGE_LOAD or state.matched.HasField("matching")
    try:
        recipe = site.artifacts.message(state.request.recipe, pb.Recipe)
        return Toolset(recipe, site.plugins, fetches=False).transform_key == state.fetched.transform_key
    except StookError:
        return False


def _performed(task: pb.Task, site: Site) -> Message:
    """A stage that fails has an empty output."""
    if task.id.stage != pb.STAGE_TRANSFORM:
        output: Message = getattr(perform(task, site), _OUTPUTS[task.id.stage])
        return output
    parts = []
    for part in range(len(task.state.fetched.batches)):
        task.id.part = part
        parts.append(perform(task, site).transformed)
    return outputs.merged(parts, task.state)


def _agree(was: Message, now: Message, site: Site) -> bool:
    shapes = {_DERIVED.sub(b"", _serialized(_without(each, "notes", "problems", "memo"))) for each in (was, now)}
    if len(shapes) > 1:
        return False
    with site.engine() as engine:
        for pair in _differing(was, now):
            if pair[0].endswith(".parquet") and site.artifacts.is_sound(pair[0]):
                old, new = (f"FROM {parquet([site.artifacts.path(name)])}" for name in pair)
                if engine.has_rows(f"(({old} EXCEPT ALL {new}) UNION ALL ({new} EXCEPT ALL {old}))"):
                    return False
    return True


def _differing(was: Message, now: Message) -> set[tuple[str, str]]:
    return {(old, new) for old, new in zip(_names(was), _names(now), strict=True) if old != new}


def _without(message: Message, *fields: str) -> Any:
    copy = type(message)()
    copy.CopyFrom(message)
    for name in set(fields).intersection(message.DESCRIPTOR.fields_by_name):
        copy.ClearField(name)
    return copy


def _names(message: Message) -> list[str]:
    return [name.decode() for name in _DERIVED.findall(_serialized(message))]


def _serialized(message: Message) -> bytes:
    return message.SerializeToString(deterministic=True)
