"""Finds the documents whose look-ups would now be answered otherwise."""

from stook.artifacts.store import Artifacts
from stook.proto.v1 import runs_pb2 as pb
from stook.quads import answers, layer
from stook.quads.triples import Triples
from stook.runs.error_queue import QueuedError
from stook.tables.engine import Engine
from stook_services.fetcher.inventory import Inventory


def stale_documents(state: pb.RunState, engine: Engine, artifacts: Artifacts) -> list[str]:
    lookups = state.base.lookups
    stale = set(lookups.due)
    if lookups.asked.files and lookups.pinned != state.looked_in:
        triples = Triples(state.looked_in.sources.values(), engine, artifacts, lookups.pinned.sources.values())
        touched = answers.touched(layer.rows_of(lookups.asked.files, artifacts), triples)
        remembered, count = engine.table(f"FROM {layer.summed(touched)}")
        if count:
            query = f"""SELECT DISTINCT document FROM {remembered}
                ANTI JOIN {answers.answered(remembered, triples)} USING ({answers.QUESTION}, object)"""
            stale.update(key for [key] in engine.rows(query))
    return sorted(stale)


def without_fetching(state: pb.RunState, queued: list[QueuedError], inventory: Inventory, together: bool) -> pb.Fetched:
    """For a run that only follows look-ups. It tries again what failed after one, and leaves other errors alone."""
    fetched = pb.Fetched(cursor=state.base.cursor, cursor_key=state.base.cursor_key, splits=state.base.splits)
    for each in queued:
        problem = each.problem
        is_accepted = problem.entry.hash == inventory.accepted.get(problem.document, pb.Entry()).hash
        # New files that go together may have come with others, which only a fetch can bring again.
        if problem.has_asked and not each.dismissed and (is_accepted or not together):
            inventory.replay([pb.Batch(documents=[problem.entry])], [])
        elif problem.kind == pb.Problem.KIND_DOCUMENT:
            inventory.passed_over[problem.document] = problem.identity
        elif problem.kind == pb.Problem.KIND_SOURCE:
            fetched.dismissed.append(problem.identity)
    return fetched
