"""Sends batches. One that is refused is halved, until the statements at fault are found and set aside."""

from collections.abc import Iterator

from stook.errors import RefusedError, StookError
from stook.plugin.base import Target
from stook.plugin.context import Context
from stook.proto.v1.targets_pb2 import Refusal
from stook_services.loader.targets.batches import LARGEST_STRUCTURE, Batch

# Past these, the fault is taken to be the target's own.
_MOST_IN_A_ROW = 10
_MOST_REFUSALS = 200


class Sender:
    def __init__(self, target: Target, ctx: Context) -> None:
        self._target = target
        self._ctx = ctx
        self.added = self.removed = 0
        self._in_a_row = self._refusals = 0

    def send(self, batch: Batch, change: str) -> Iterator[tuple[int, Refusal | None]]:
        """Yields how many more statements have been dealt with, and the one that was refused."""
        count = len(batch.lines)
        if batch.is_whole and count > LARGEST_STRUCTURE:
            self._ctx.warn(f"Remove by hand the {count} adopted statements with blank nodes around {batch.lines[0]}")
            yield count, None
        elif not (error := self._try(batch)):
            yield count, None
        elif batch.is_whole:
            raise error
        elif count > 1:
            for half in batch.halves():
                yield from self.send(half, change)
        elif not (error.is_certain or (error := self._try(batch))):
            yield count, None
        else:
            cause = self._ctx.secrets.redact(error.message)
            refusal = self._refusal(batch, cause, error.is_certain, change)
            # A server that can neither add nor remove a statement does not have it.
            yield count, None if batch.removes and refusal.is_absent else refusal
            self._in_a_row, self._refusals = self._in_a_row + 1, self._refusals + 1
            if self._in_a_row >= _MOST_IN_A_ROW or self._refusals >= _MOST_REFUSALS:
                raise StookError(cause)

    def _try(self, batch: Batch) -> RefusedError | None:
        try:
            self._target.publish(batch, self._ctx)
        except RefusedError as error:
            return error
        self._in_a_row = 0
        self.removed += len(batch.lines) * batch.removes
        self.added += len(batch.lines) * (not batch.removes)
        return None

    def _refusal(self, batch: Batch, cause: str, is_certain: bool, change: str) -> Refusal:
        terms = batch.first_terms()
        query = f"SELECT is_new FROM {change} WHERE graph = ? AND subject = ? AND predicate = ? AND object = ?"
        return Refusal(terms=terms, is_absent=is_certain and self._ctx.engine.row(query, terms)[0], cause=cause)
