"""Gathers short texts and cuts long ones, so that the work in hand is of one size."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from stook.ranges import Array

_BATCH = 1 << 17  # characters whose arrays stay in the processor's cache
_PIECE = 1_000_000
_MARGIN = 2000  # around a piece: more than a mention and the words that bear on it


@dataclass
class Batch:
    texts: list[str]
    first: int  # the number of the first among all texts
    begins: int | None = None  # for a piece of a long text: where, not counting its margin

    def placed(self, found: Array) -> Array:
        """Rows of text, start and end, as they count in the whole."""
        found[0] += self.first
        if self.begins is None:
            return found
        found[1:3] += max(0, self.begins - _MARGIN)
        return found[:, (found[1] >= self.begins) & (found[1] < self.begins + _PIECE)]


def in_batches(texts: Iterable[str | None]) -> Iterator[Batch]:
    """At least one."""
    batch, size = Batch([], 0), 0
    for number, text in enumerate(texts):
        if text and len(text) > _PIECE:
            yield batch
            for at in range(0, len(text), _PIECE):
                yield Batch([text[max(0, at - _MARGIN) : at + _PIECE + _MARGIN]], number, at)
            batch, size = Batch([], number + 1), 0
            continue
        if size >= _BATCH:
            yield batch
            batch, size = Batch([], number), 0
        batch.texts.append(text or "")
        size += len(text or "") + 1
    yield batch
