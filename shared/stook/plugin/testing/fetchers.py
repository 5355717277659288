"""The promises of a fetcher and of a stream."""

import json
from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from stook.plugin.base import Fetcher, Listing
from stook.plugin.context import Context
from stook.plugin.documents import Deleted, Document, Failed
from stook.plugin.streams import Message, Stream
from stook.plugin.testing.bench import Bench, ContractError, Settings, bench


@dataclass
class Fetched:
    """What Stook holds after a fetch."""

    documents: dict[str, bytes] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    cursor: Any = None


def fetch(plugin: Fetcher, ctx: Context, last: Fetched | None = None) -> Fetched:
    """One fetch, on top of the ``last``."""
    last = last or Fetched()
    now, seen, ctx.accepted = Fetched(dict(last.documents), dict(last.names)), set(), last.names
    items, title = plugin.fetch(last.cursor, ctx), f"The fetcher {type(plugin).__name__}"
    if not isinstance(items, Generator):
        raise ContractError(f"{title} must yield its documents one by one, and then return a Listing.")
    while True:
        try:
            item = next(items)
        except StopIteration as end:
            listing = end.value
            break
        match item:
            case Document(key):
                now.documents[key], now.names[key] = item.read(), item.name
            case Deleted(key):
                now.documents.pop(key, None)
            case Failed(key, message):
                now.failed[key] = message
            case _:
                raise ContractError(f"{title} yields a {type(item).__name__}. Yield Document, Deleted or Failed.")
        seen.add(key)
    if not isinstance(listing, Listing):
        raise ContractError(f"{title} must end with 'return Listing(complete=..., cursor=...)'.")
    try:
        now.cursor = json.loads(json.dumps(listing.cursor))
    except (TypeError, ValueError) as error:
        raise ContractError(f"{title} has a cursor that cannot be stored ({error}). Use a JSON value.") from None
    if listing.complete and not now.failed:
        now.documents = {key: each for key, each in now.documents.items() if key in seen or key in listing.kept}
    now.names = {key: now.names[key] for key in now.documents}
    return now


def check_fetcher(
    plugin: type[Fetcher] | str,
    *,
    options: Settings = None,
    ctx: Context | None = None,
    change: Callable[[], object] | None = None,
) -> None:
    """The options must lead to at least one document. ``change`` should alter, add and remove some."""
    with bench(Fetcher, plugin, options, ctx) as b:

        def fetched(last: Fetched | None = None) -> Fetched:
            with b.trying("a fetch from its cursor" if last else "a fetch without a cursor"):
                found = fetch(b.new(), b.ctx, last)
            b.expect(not found.failed, f"cannot fetch the documents of this test: {found.failed}")
            return found

        first = fetched()
        b.expect(first.documents, "brings no document, so nothing is tested. Give it some.")
        b.same(
            first.documents,
            fetched().documents,
            "brings other keys or bytes from the same input, so every sync would redo them. "
            "Leave out times and random values, and do not use up the input.",
        )
        b.same(
            first.documents,
            fetched(first).documents,
            "loses or alters documents when it is given its cursor. What a complete listing lacks is deleted: "
            "return complete=False when you leave out what is unchanged.",
        )
        if change:
            change()
            later, fresh = fetched(first), fetched()
            b.expect(fresh.documents != first.documents, "brings the same after 'change'. Make that alter the input.")
            b.same(
                fresh.documents,
                later.documents,
                "misses a change since its cursor. Yield all that is new or altered, and Deleted for what is gone, "
                "or list everything with complete=True.",
            )
            b.same(
                later.documents,
                fetched(first).documents,
                "gives a change only once. After a failed run, the old cursor comes again: keep no position elsewhere.",
            )


def check_stream(
    plugin: type[Stream] | str,
    *,
    options: Settings = None,
    ctx: Context | None = None,
    change: Callable[[], object] | None = None,
    by_time: bool = True,
) -> None:
    """The stream must hold at least three messages in one partition. ``change`` should send more.

    Turn ``by_time`` off for a stand-in broker that cannot search by time.
    """
    with bench(Fetcher, plugin, options, ctx) as b, b.trying("reading"), closing(b.new()) as stream:
        backlog = stream.backlog(b.ctx)
        messages = _read(b, stream, backlog.partitions)
        partition, held = max(backlog.partitions.items(), key=lambda each: len(each[1]), default=(0, range(0)))
        b.expect(len(held) >= 3 and messages, "has under three messages in a partition. Send more for this test.")
        inner = range(held.start + 1, held.stop - 1)
        b.same(
            [each for each in messages if each.partition == partition and each.offset in inner],
            _read(b, stream, {partition: inner}),
            "gives other messages for a part of the offsets. Seek to the start of each range.",
        )
        firsts = {each.partition: each.offset for each in reversed(messages)}
        b.expect(
            not by_time or firsts == dict(stream.offsets_at(datetime(2000, 1, 1, tzinfo=UTC), b.ctx)),
            "must give each partition's first offset for a time before all messages.",
        )
        stream.close()
        if change:
            change()
        later = stream.backlog(b.ctx)
        b.expect(
            (later.name, later.identity) == (backlog.name, backlog.identity),
            "changes its name or identity, which voids the position. Let them depend only on the stream.",
        )
        b.expect(not change or later.partitions != backlog.partitions, "misses new messages. Ask the broker each time.")
        b.same(
            messages,
            _read(b, stream, backlog.partitions),
            "gives other messages at a second reading. Stook keeps the position: acknowledge and commit nothing.",
        )


def _read(b: Bench[Stream], stream: Stream, wanted: Mapping[int, range]) -> list[Message]:
    wanted = {partition: offsets for partition, offsets in wanted.items() if offsets}
    found = sorted(stream.read(wanted, b.ctx), key=lambda each: each.partition)
    places = [(each.partition, each.offset) for each in found]
    b.expect(
        all(offset in wanted.get(partition, ()) for partition, offset in places),
        "gives messages that were not asked for. Keep to the ranges, which end before their 'stop'.",
    )
    b.expect(places == sorted(set(places)), "must give each message once, in the order of its partition's offsets.")
    return found
