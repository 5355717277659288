"""Divides what must be transformed into batches, one for each part of the stage."""

from collections.abc import Iterable

from stook.project.recipe import Toolset
from stook.proto.v1.runs_pb2 import Batch, Entry
from stook_services.fetcher.evening import even_parts
from stook_services.fetcher.inventory import Inventory


def plan(
    inventory: Inventory, tools: Toolset, *, redo: bool, spread: bool, renamed: bool, also: Iterable[str]
) -> tuple[list[Batch], Batch | None]:
    """The batches and, if there is one, which of them holds nothing but absent keys.

    ``renamed`` says that the layer has its documents under other names than this recipe gives them.
    """
    accepted = inventory.accepted
    gone = inventory.deleted | inventory.absent
    staying = {key: entry for key, entry in accepted.items() if key not in gone}
    stale = {key: entry for key, entry in staying.items() if redo or entry.transformed_by != tools.transform_key}
    stale |= {key: staying[key] for key in also if key in staying}
    if renamed or (tools.format.together and not tools.naming):
        # With no documents at all, the format still gets to say which it lacks.
        if inventory.failures or not (inventory.changed or stale or gone or not accepted):
            return [], None
        whole = _batch(list((staying | inventory.changed).values()), accepted)
        whole.MergeFrom(Batch(deleted=sorted(inventory.deleted), absent=sorted(inventory.absent), whole=True))
        return [whole], None

    for key in [*inventory.failures, *inventory.passed_over]:
        stale.pop(key, None)
    due = stale | inventory.changed
    if tools.naming:  # any two may name one graph
        only = _batch(list(due.values()), accepted)
        only.MergeFrom(Batch(deleted=sorted(inventory.deleted), absent=sorted(inventory.absent)))
        waits = inventory.failures and not (only.documents or only.deleted)
        return [only] if only.ListFields() and not waits else [], None
    parts = even_parts(due, is_costly=tools.format.is_costly, spread=spread)
    batches = [_batch(part, accepted) for part in parts]
    if inventory.deleted:
        batches.append(Batch(deleted=sorted(inventory.deleted)))
    if not inventory.absent:
        return batches, None
    absent = Batch(absent=sorted(inventory.absent))
    return [*batches, absent], absent


def _batch(entries: list[Entry], accepted: dict[str, Entry]) -> Batch:
    entries.sort(key=lambda entry: entry.key)
    return Batch(documents=entries, previous=[accepted[entry.key] for entry in entries if entry.key in accepted])
