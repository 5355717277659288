"""Sets a stream's position against what its broker holds."""

from collections import defaultdict
from collections.abc import Generator, Mapping

from stook.artifacts.store import key_of
from stook.errors import InputError, plural
from stook.plugin.context import Context
from stook.plugin.streams import Backlog, Message, Stream
from stook.proto.v1.runs_pb2 import Offsets


def check(source: str, offsets: Offsets, backlog: Backlog, stream: Stream, ctx: Context) -> None:
    """Raises unless the position holds for this stream."""
    if offsets.next and (trouble := mismatch(offsets, backlog, stream, ctx)):
        raise InputError(f"{trouble} Nothing was read. To take it from its start, run {_seek(source)}.")


def mismatch(offsets: Offsets, backlog: Backlog, stream: Stream, ctx: Context) -> str:
    """Why the position does not hold for this stream, if it does not."""
    name = backlog.name
    if offsets.name != name:
        return f"The position belongs to {offsets.name!r}, and the settings now name {name!r}."
    if len({offsets.identity, backlog.identity} - {""}) > 1:
        return f"{name!r} was made anew, or is on another broker, so the position does not hold for it."
    held = defaultdict(lambda: range(0), backlog.partitions)
    if any(start > held[partition].stop for partition, start in offsets.next.items()):
        return f"{name!r} ends before the position: it was made anew, or the broker has lost messages."
    last = {part: range(at.offset, at.offset + 1) for part, at in offsets.last.items() if at.offset in held[part]}
    if [each for each in read(stream, last, ctx) if each.timestamp != offsets.last[each.partition].timestamp]:
        return f"{name!r} has other messages than were read: it was made anew, or the broker has lost some."
    return ""


def unread(source: str, offsets: Offsets, backlog: Backlog) -> dict[int, range]:
    """What lies past the position in each partition. Raises if any of it is gone."""
    wanted = {}
    for partition, held in backlog.partitions.items():
        start = offsets.next.get(partition, 0) if offsets.next else held.start
        if start < held.start and not backlog.is_compacted:
            gone = f"{plural(held.start - start, 'offset')} from {place(backlog, partition, start)} on"
            raise InputError(
                f"Unread messages have expired on the broker: {gone}. Nothing was skipped. Go on from the oldest "
                f"that is left with {_seek(source)}. If you have a dump of the others, 'stook stream replay' adds them."
            )
        wanted[partition] = range(max(start, held.start), held.stop)
    return wanted


def read(stream: Stream, wanted: Mapping[int, range], ctx: Context) -> Generator[Message, None, None]:
    if some := {partition: offsets for partition, offsets in wanted.items() if offsets}:
        yield from stream.read(some, ctx)


def moved(offsets: Offsets, backlog: Backlog, to: Mapping[int, int]) -> Offsets:
    """The position with these next offsets, which must name every partition."""
    waiting = sum(held.stop - to[partition] for partition, held in backlog.partitions.items())
    return Offsets(
        name=backlog.name, identity=backlog.identity, epoch=offsets.epoch, next=to, waiting=waiting, last=offsets.last
    )


def lineage(offsets: Offsets) -> str:
    return key_of(offsets.name, offsets.identity, offsets.epoch)[:8]


def place(backlog: Backlog, partition: int, offset: int) -> str:
    return f"offset {offset}" + (f" of partition {partition}" if len(backlog.partitions) > 1 else "")


def _seek(source: str) -> str:
    return f"'stook stream seek {source} earliest'"
