"""Chooses the stored messages that a run of a stream transforms again."""

from collections.abc import Iterable

from stook.plugin.context import Context
from stook.project.recipe import Toolset
from stook.proto.v1 import runs_pb2 as pb
from stook.runs import error_queue, lookups
from stook.runs.site import Site
from stook.versions import documents, writes
from stook_services.fetcher import journal
from stook_services.fetcher.stale import stale_documents


def due_again(
    task: pb.Task, replayed: set[str], tools: Toolset, site: Site, fetched: pb.Fetched, ctx: Context
) -> pb.Batch:
    """Only a new recipe, new answers to look-ups, or a wish make a run look at all that the stream has stored."""
    request, base = task.state.request, task.state.base
    redo = request.force or request.from_stage == pb.STAGE_TRANSFORM
    is_new, answers_differ = base.transformed_by != tools.transform_key, lookups.may_differ(task.state)
    fetched.retried = redo or is_new or request.retry or answers_differ or bool(replayed)
    if not fetched.retried:
        return pb.Batch()
    fetched.stale.extend(stale_documents(task.state, ctx.engine, site.artifacts) if answers_differ else ())
    with site.catalog.read() as db:
        accepted = documents.at(db, task.source, base.revision)
        queued = error_queue.entries(db, task.source)
    if accepted and base.naming != tools.naming:  # it was no stream before
        fetched.redone = True
        return pb.Batch(absent=sorted(accepted), whole=True, anew=True)
    failed, left = {}, set(replayed)
    for each in queued:
        problem = each.problem
        is_wanted = not each.dismissed and (redo or request.retry or (answers_differ and problem.has_asked))
        if problem.entry.HasField("position") and (is_new or is_wanted or problem.document in replayed):
            failed[problem.document] = problem.entry
        elif problem.entry.HasField("position") or (request.rematch and problem.kind == pb.Problem.KIND_SOURCE):
            fetched.dismissed.append(problem.identity)  # it stays as it is
            left.add(problem.document)
    is_whole = journal.is_whole(base.journal)
    anew = is_whole and (redo or is_new or _precede_tombstones(failed.values(), task.source, site))
    if (redo or is_new) and not is_whole:
        ctx.warn(
            f"The stream has had over {journal.MOST_MESSAGES:,} messages, so only the last for each graph runs again. "
            f"To have the others read too, run 'stook stream seek {task.source} earliest'."
        )
    keys = accepted if anew or redo or is_new else [*fetched.stale, *failed]
    stored = {key: accepted[key] for key in keys if key in accepted}
    others = (journal.messages(base.journal, site.artifacts) if anew else {}) | failed
    due = {key: entry for key, entry in others.items() if key not in left} | stored
    fetched.redone = bool(stored)
    return pb.Batch(documents=[due[key] for key in due if key not in replayed], previous=stored.values(), anew=anew)


def _precede_tombstones(failed: Iterable[pb.Entry], source: str, site: Site) -> bool:
    """Which graph such a tombstone removes depends on whether the message passes."""
    places = [entry.position for entry in failed if entry.position.key]
    with site.catalog.read() as db:
        found = writes.find(db, source, {writes.of_key(at.key) for at in places})
    last = ((at, found.get(writes.of_key(at.key), pb.Write())) for at in places)
    return any(write.HasField("tombstone") and write.tombstone.offset > at.offset for at, write in last)
