"""Runs a format over messages. Each is read whole or fails whole, and none can stop the others."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from stook.errors import InputError, plural
from stook.plugin.base import Format, Listing
from stook.plugin.blame import CrashError, origin_of
from stook.plugin.context import Context
from stook.plugin.documents import Deleted, Document, Failed
from stook.plugin.outcomes import BadValue, Outcome, QuadQuery
from stook.quads.terms import is_blank
from stook_services.transformer.output import Output


class Isolating(Format):
    """Finds the message on which a format crashes, by halving those that it has not answered."""

    def __init__(self, plugin: Format) -> None:
        self._plugin, self._stook_origin = plugin, origin_of(plugin)
        self.together = plugin.together  # type: ignore[misc]

    def transform(self, documents: Sequence[Document], ctx: Context) -> Iterator[Outcome]:
        due = [documents] if documents else []
        while due:
            given = due.pop()
            unanswered = {document.key: document for document in given}
            bad_values = []
            try:
                for outcome in self._plugin.transform(given, ctx):
                    if isinstance(outcome, BadValue):
                        bad_values.append(outcome)
                        continue
                    if isinstance(outcome, QuadQuery):
                        unanswered.clear()
                    else:
                        unanswered.pop(getattr(outcome, "key", ""), None)
                    yield outcome
            except Exception as error:
                rest = list(unanswered.values())
                failed = _blamed(rest[0].key if rest else "", error)
                bad_values = [each for each in bad_values if each.key not in unanswered]
                if not rest:
                    raise
                if len(given) == 1:
                    yield failed
                else:
                    due += filter(None, [rest[len(rest) // 2 :], rest[: len(rest) // 2]])
            yield from bad_values


@dataclass
class Pieces:
    """What one call of a format is given: the documents that some messages were split into."""

    documents: list[Document] = field(default_factory=list)
    owners: dict[str, str] = field(default_factory=dict)  # the key of each document's message
    messages: list[str] = field(default_factory=list)
    failed: dict[str, Failed] = field(default_factory=dict)

    @classmethod
    def whole(cls, documents: list[Document]) -> "Pieces":
        keys = {document.key: document.key for document in documents}
        return cls(documents, keys, list(keys))

    def join(self, output: Output, ctx: Context) -> str:
        """Put the output in terms of the messages, and return its rows."""
        rows, owners = output.rows(), self.owners
        if list(owners) == self.messages:
            return rows
        output.skipped = set(self.messages) - {owner for key, owner in owners.items() if key not in output.skipped}
        output.retracted = {owners[key] for key in output.retracted}
        output.graphs = {owners[key]: graph for key, graph in output.graphs.items()}
        for key, failed in output.failed.items():
            owner = owners.get(key, key)
            self.failed.setdefault(owner, failed if key == owner else Failed(owner, f"In {key}: {failed.message}"))
        output.failed = self.failed
        for bad in output.bad_values:
            bad.key = owners.get(bad.key, bad.key)
        seen: dict[str, Iterator[int]] = defaultdict(count)
        pieces, _ = ctx.engine.table(
            "SELECT unnest(?::VARCHAR[]) AS document, unnest(?::VARCHAR[]) AS owner, unnest(?::VARCHAR[]) AS mark",
            [list(owners), list(owners.values()), [f"_{next(seen[owner])}" for owner in owners.values()]],
        )
        apart = ", ".join(
            f"CASE WHEN {is_blank(term)} AND mark <> '_0' THEN {term} || mark ELSE {term} END AS {term}"
            for term in ("graph", "subject", "object")
        )
        return f"(SELECT owner AS document, {apart}, predicate, n FROM {rows} JOIN {pieces} USING (document))"


def split(plugin: Format, messages: list[Document], ctx: Context) -> list[Pieces]:
    """A format may make use of a piece's key, so messages whose pieces share one take turns."""
    if type(plugin).split is Format.split:
        return [Pieces.whole(messages)]
    turns: dict[int, Pieces] = defaultdict(Pieces)
    next_turn: dict[str, int] = {}
    for message in messages:
        try:
            pieces = _pieces(plugin, message, ctx)
        except Exception as error:
            pieces, failed = {}, _blamed(message.key, error)
            turns[0].failed[message.key] = replace(failed, message=ctx.secrets.redact(failed.message))
        turn = max((next_turn.get(key, 0) for key in pieces), default=0)
        next_turn |= dict.fromkeys(pieces, turn + 1)
        turns[turn].documents += pieces.values()
        turns[turn].owners |= dict.fromkeys(pieces, message.key)
        turns[turn].messages.append(message.key)
    return list(turns.values())


def _pieces(plugin: Format, message: Document, ctx: Context) -> dict[str, Document]:
    pieces = {}
    try:
        for piece in plugin.split(message, ctx):
            if isinstance(piece, Deleted):
                raise InputError(f"It deletes {piece.key!r}. On a stream, a tombstone does that.")
            pieces[piece.key] = piece
    finally:  # what the format has held back must not join the next message
        pieces.update((piece.key, piece) for piece in plugin.merged(Listing(complete=True), ctx))
    if plugin.names_graphs and len(pieces) > 1:
        raise InputError(f"It holds {plural(len(pieces), 'record')}, and may name only one graph. Send each by itself.")
    return pieces


def _blamed(key: str, error: Exception) -> Failed:
    """Raises the error if no message can be its cause."""
    if (isinstance(error, InputError) and not error.file) or (isinstance(error, CrashError) and error.may_be_input):
        return Failed.of(key, error)
    raise error
