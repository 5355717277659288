"""What follows from a run's results so far."""

from collections.abc import Iterable, Sequence

from stook.artifacts.packs import are_alike
from stook.artifacts.store import Artifacts
from stook.proto.v1.runs_pb2 import NAMING_BY_POSITION, STAGE_FETCH, Batch, Entry, Layer, Problem, RunState, Transformed

ABSENCE_WAITS = "Some files are gone. Their triples go too, once the failed files are mended or dismissed."


def merged(parts: Sequence[Transformed], state: RunState) -> Transformed:
    """The transform stage's result. After any failure, nothing is deleted by absence."""
    failed = state.fetched.problems or any(_of_kind(part.problems, Problem.KIND_DOCUMENT) for part in parts)
    whole = Transformed()
    for batch, part in zip(state.fetched.batches, parts, strict=True):
        if failed and batch == state.fetched.absent_batch:
            whole.notes.append(ABSENCE_WAITS)
        else:
            whole.MergeFrom(part)
    return whole


def has_new_answers(state: RunState, keys: Iterable[str]) -> bool:
    """Whether look-ups made any of these documents run again. A rollback stands against that."""
    return not (state.base.rolled_back_to or set(state.fetched.stale).isdisjoint(keys))


def is_current(accepted: Entry | None, entry: Entry, state: RunState) -> bool:
    """Whether the layer holds just what this run's recipe makes of the entry."""
    return bool(accepted and accepted.transformed_by == state.fetched.transform_key and are_alike(entry, accepted))


def is_streamed(state: RunState) -> bool:
    return state.fetched.naming == NAMING_BY_POSITION


def has_found_input(state: RunState) -> bool:
    """Whether the run has listed all of a source's input since that was restored."""
    return state.base.restored and state.fetched.complete and state.request.from_stage <= STAGE_FETCH


def failures(state: RunState) -> list[Problem]:
    """The documents that could not be fetched or read."""
    return [*state.fetched.problems, *_of_kind(state.transformed.problems, Problem.KIND_DOCUMENT)]


def bad_values(state: RunState) -> list[Problem]:
    return _of_kind(state.transformed.problems, Problem.KIND_VALUE)


def _of_kind(problems: Iterable[Problem], kind: Problem.Kind.ValueType) -> list[Problem]:
    return [problem for problem in problems if problem.kind == kind]


def transformed_layer(state: RunState) -> Layer:
    kept = [] if state.transformed.replaces else list(state.base.transformed.files)
    return Layer(files=kept + list(state.transformed.files))


def links_are_stale(state: RunState) -> bool:
    """Whether a known source or a decision has changed since the last matching. A rollback stands even so."""
    return state.pinned != state.base.matching.pinned and not state.base.rolled_back_to


def document_changes(state: RunState, artifacts: Artifacts) -> dict[str, Entry | None]:
    """The documents that the run accepts, and as None those that it drops."""
    failed = {problem.document for problem in failures(state)}
    changes: dict[str, Entry | None] = {}
    for name in state.transformed.batches:
        batch = artifacts.message(name, Batch)
        changes |= dict.fromkeys([*batch.deleted, *batch.absent])
        for entry in batch.documents:
            if entry.key not in failed:
                entry.transformed_by = state.fetched.transform_key
                changes[entry.key] = entry
    return changes


def last_for_each_graph(entries: Iterable[Entry]) -> dict[str, Entry]:
    """Of the documents that name a graph, the last by key."""

    def place(entry: Entry) -> tuple[str, int]:  # "FILE#10" is a piece that comes after "FILE#9"
        file, mark, number = entry.key.rpartition("#")
        return (file, int(number)) if mark and number.isdecimal() else (entry.key, 0)

    return {entry.graph: entry for entry in sorted(entries, key=place) if entry.graph}
