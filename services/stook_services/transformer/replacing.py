"""The transform stage where each document replaces a graph. One part sees all, as any two may name the same one."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import partial

from stook.plugin.context import Context
from stook.project.recipe import Toolset
from stook.proto.v1 import runs_pb2 as pb
from stook.quads import layer
from stook.quads.terms import COLUMNS
from stook.runs import outputs
from stook.runs.site import Site
from stook.versions import documents, writes
from stook_services.transformer.asking import Asking
from stook_services.transformer.naming import Namer
from stook_services.transformer.ordering import Ordering


@dataclass
class _Outcome:
    accepted: pb.Batch
    winners: Mapping[str, pb.Entry | None]  # for each graph that is replaced; None removes it
    excused: Iterable[str]  # the graphs that change on the source's explicit word
    is_changed: bool
    kept: set[str]  # the keys of the documents whose look-ups now count


def transform(
    task: pb.Task, batch: pb.Batch, recipe: pb.Recipe, tools: Toolset, site: Site, ctx: Context
) -> pb.Transformed:
    state, asking = task.state, Asking(task.state, ctx, site.artifacts)
    namer = Namer(tools, asking, site.artifacts, ctx)
    outcome = _by_position(task, batch, namer, site) if recipe.stream else _by_key(task, batch, namer, site, ctx)
    result = pb.Transformed(problems=namer.problems, notes=ctx.notes)
    if outcome is None:
        asking.note(result, [], asking.askers, relative=False)
        return result
    accepted, kept = outcome.accepted, outcome.kept
    asking.note(result, [*kept, *accepted.deleted, *accepted.absent], namer.keys - kept, relative=False)
    rows = namer.rows(filter(None, outcome.winners.values()))
    files = [] if batch.whole else state.base.transformed.files
    replaced = layer.rows_with(files, "document", outcome.winners, ctx.engine, site.artifacts)
    old, count = ctx.engine.table(f"FROM {replaced}")
    if count:
        rows = layer.summed(f"(FROM {rows} UNION ALL SELECT {COLUMNS}, -n FROM {old})")
    result.files.extend(layer.write_sorted(rows, ctx.engine, site.artifacts))
    result.replaces, result.changed = batch.whole, outcome.is_changed or batch.whole
    result.changed |= outputs.has_new_answers(state, kept)
    result.batches.append(site.artifacts.put_message(accepted))
    result.excused.extend(outcome.excused)
    return result


def _by_position(task: pb.Task, batch: pb.Batch, namer: Namer, site: Site) -> _Outcome:
    entries = {entry.key: entry for entry in batch.documents}
    stored = {entry.key: entry for entry in batch.previous}
    namer.read([entry for entry in entries.values() if entry.artifact])
    read = [entry for entry in entries.values() if entry.key not in namer.failed]
    again = [(entry, stored[entry.key].graph) for entry in read if entry.key in stored]
    if batch.anew:  # a stored message that fails now competes as it was, and keeps its quads if it wins
        ordering = Ordering([*read, *(stored[key] for key in namer.failed & stored.keys())], [], lambda _: {})
        winners = dict.fromkeys(entry.graph for entry in stored.values()) | ordering.winners
        displaced = set(stored)
    else:
        with site.catalog.read() as db:
            ordering = Ordering(read, again, partial(writes.find, db, task.source))
        winners, displaced = ordering.winners, ordering.displaced
    deleted = sorted(displaced - {entry.key for entry in winners.values() if entry})
    winners = {graph: entry for graph, entry in winners.items() if not (entry and entry.key in namer.failed)}
    kept = {entry.key: entry for entry in winners.values() if entry}
    namer.problems[:] = [each for each in namer.problems if each.document in kept or each.document in namer.failed]
    accepted = pb.Batch(documents=kept.values(), deleted=deleted, absent=batch.absent, writes=ordering.changed)
    accepted.anew = batch.anew
    excused = winners.keys() - {graph for _, graph in again} if task.state.fetched.redone else ()
    return _Outcome(accepted, winners, excused, bool(read) and not _rollback_stands(task.state), set(kept))


def _rollback_stands(state: pb.RunState) -> bool:
    """Even against force."""
    is_same = state.base.transformed_by == state.fetched.transform_key
    has_news = state.fetched.advanced or state.request.replay or state.request.retry
    return bool(state.base.rolled_back_to) and is_same and not has_news


def _by_key(task: pb.Task, batch: pb.Batch, namer: Namer, site: Site, ctx: Context) -> _Outcome | None:
    """A document that has lost stays accepted: it fills the graph again once the winner has gone.

    None if the documents stand or fall together, and one has failed.
    """
    state = task.state
    with site.catalog.read() as db:
        before = documents.at(db, task.source, state.base.revision)
    namer.read(batch.documents)
    read = {entry.key: entry for entry in batch.documents if entry.key not in namer.failed}
    accepted = pb.Batch(documents=read.values(), deleted=batch.deleted, absent=batch.absent)
    if batch.absent and (namer.failed or state.fetched.problems):
        accepted.ClearField("absent")
        ctx.warn(outputs.ABSENCE_WAITS)
    gone = {*accepted.deleted, *accepted.absent}
    after = {key: entry for key, entry in before.items() if key not in gone} | read
    old, new = outputs.last_for_each_graph(before.values()), outputs.last_for_each_graph(after.values())
    changed = [
        graph
        for graph in old | new
        if graph not in old or graph not in new or new[graph].key != old[graph].key or new[graph].key in read
    ]
    winners = {graph: new[graph] if graph in new and not new[graph].retracts else None for graph in changed}
    namer.read([deepcopy(entry) for entry in winners.values() if entry and entry.key not in read])
    if batch.whole and namer.failed:
        return None
    deleted = [before[key].graph for key in batch.deleted if key in before]
    retracted = [graph for graph in changed if graph in new and new[graph].retracts]
    is_changed = bool(gone) or not all(outputs.is_current(before.get(k), e, state) for k, e in read.items())
    return _Outcome(accepted, winners, [*deleted, *retracted], is_changed, namer.keys - namer.failed)
