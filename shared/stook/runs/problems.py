"""Makes the error queue's entries, each with an identity that a dismissal can hold on to."""

from typing import Any

from stook.artifacts.store import key_of
from stook.errors import StookError
from stook.plugin.documents import Failed
from stook.plugin.outcomes import BadValue
from stook.proto.v1.runs_pb2 import Entry, Problem
from stook.reports import ProblemReport


def failure_identity(key: str, content_hash: str, transform_key: str) -> str:
    """Other bytes or another recipe make it a new failure. A document that never arrived has no hash."""
    return key_of(key, content_hash, transform_key)


def failed_document(failed: Failed, entry: Entry | None, transform_key: str) -> Problem:
    return Problem(
        kind=Problem.KIND_DOCUMENT,
        document=failed.key,
        line=failed.line or 0,
        message=f"In {entry.origin}: {failed.message}" if entry and entry.origin not in failed.key else failed.message,
        count=1,
        entry=entry,
        identity=failure_identity(failed.key, entry.hash if entry else "", transform_key),
    )


def bad_value(bad: BadValue, occurrence: int) -> Problem:
    """The identity leaves out the line, which moves when rows are added above."""
    return Problem(
        kind=Problem.KIND_VALUE,
        document=bad.key,
        line=bad.line or 0,
        message=bad.message,
        count=bad.count,
        identity=key_of(bad.key, bad.message, occurrence),
    )


def failed_run(error: StookError) -> Problem:
    return Problem(
        kind=Problem.KIND_SOURCE,
        document=error.file,
        line=error.line or 0,
        message=error.message,
        count=1,
        identity=key_of(error.file, error.message),
    )


def described(problem: Problem) -> ProblemReport:
    kind: Any = Problem.Kind.Name(problem.kind).removeprefix("KIND_").lower()
    return ProblemReport(
        kind=kind,
        file=problem.document,
        line=problem.line or None,
        message=problem.message,
        count=problem.count,
    )
