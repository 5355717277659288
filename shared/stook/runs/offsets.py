"""Sets a stream's position against what its broker holds."""

from collections.abc import Mapping

from stook.artifacts.store import key_of
from stook.errors import InputError, plural
from stook.plugin.streams import Extent
from stook.proto.v1.runs_pb2 import Offsets


def unread(source: str, offsets: Offsets, extent: Extent) -> dict[int, range]:
    """What lies past the position in each partition. Raises if any of it is gone, or the position is another's."""
    if not offsets.name:
        return dict(extent.partitions)
    seek = f"'stook stream seek {source} earliest'"
    if trouble := _other_stream(offsets, extent):
        raise InputError(f"{trouble} Nothing was read. To take it from its start, run {seek}.")
    wanted = {}
    for partition, held in extent.partitions.items():
        start = offsets.next.get(partition, 0)
        if start < held.start and not extent.is_compacted:
            gone = f"{plural(held.start - start, 'offset')} from {place(extent, partition, start)} on"
            raise InputError(
                f"Unread messages have expired on the broker: {gone}. Nothing was skipped. Feed them in from a dump "
                f"with 'stook stream replay' if you have one. Then go on from the oldest that is left, with {seek}."
            )
        wanted[partition] = range(max(start, held.start), held.stop)
    return wanted


def moved(offsets: Offsets, extent: Extent, to: Mapping[int, int]) -> Offsets:
    """The position with these next offsets, which must name every partition."""
    began_again = bool(offsets.name) and not _is_another(offsets, extent) and _has_shrunk(offsets, extent)
    return Offsets(
        name=extent.name,
        identity=extent.identity,
        epoch=0 if _is_another(offsets, extent) else offsets.epoch + began_again,
        next=to,
        waiting=sum(held.stop - to[partition] for partition, held in extent.partitions.items()),
    )


def holds_for(offsets: Offsets, extent: Extent) -> bool:
    return bool(offsets.name) and not _other_stream(offsets, extent)


def lineage(offsets: Offsets) -> str:
    return key_of(offsets.name, offsets.identity, offsets.epoch)[:8]


def place(extent: Extent, partition: int, offset: int) -> str:
    return f"offset {offset}" + (f" of partition {partition}" if len(extent.partitions) > 1 else "")


def _other_stream(offsets: Offsets, extent: Extent) -> str:
    if offsets.name != extent.name:
        return f"The position belongs to {offsets.name!r}, and the settings now name {extent.name!r}."
    if _is_another(offsets, extent):
        return f"{extent.name!r} was made anew, or is on another broker, so the position does not hold for it."
    if _has_shrunk(offsets, extent):
        return f"{extent.name!r} ends before the position: it was made anew, or the broker has lost messages."
    return ""


def _is_another(offsets: Offsets, extent: Extent) -> bool:
    return offsets.name != extent.name or len({offsets.identity, extent.identity} - {""}) > 1


def _has_shrunk(offsets: Offsets, extent: Extent) -> bool:
    return any(start > extent.partitions.get(partition, range(0)).stop for partition, start in offsets.next.items())
