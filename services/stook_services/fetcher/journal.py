"""Every message that a stream has taken, as a chain of batches. Under another recipe, any of them may win a graph."""

from collections.abc import Iterator

from stook.artifacts.store import Artifacts
from stook.proto.v1.runs_pb2 import Batch, Entry, Journal

MOST_MESSAGES = 1_000_000  # one run must hold them all


def is_whole(journal: Journal) -> bool:
    return journal.messages <= MOST_MESSAGES


def links(journal: Journal, artifacts: Artifacts) -> Iterator[Batch]:
    """Newest first."""
    name = journal.last
    while name:
        yield (batch := artifacts.message(name, Batch))
        name = batch.earlier


def messages(journal: Journal, artifacts: Artifacts) -> dict[str, Entry]:
    """By key, each as it was last taken."""
    found: dict[str, Entry] = {}
    for batch in links(journal, artifacts):
        for entry in reversed(batch.documents):
            found.setdefault(entry.key, entry)
    return found


def append(journal: Journal, batch: Batch, artifacts: Artifacts) -> str:
    """Store the batch as the last link, and return its name."""
    if batch.anew:
        journal.Clear()
    batch.earlier = journal.last
    name = artifacts.put_message(batch)
    journal.messages += len(batch.documents)
    journal.last = name if is_whole(journal) else ""
    return name
