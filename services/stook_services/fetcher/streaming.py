"""The fetch stage of a stream: one batch of messages, with the stored ones that are due again."""

from contextlib import closing
from datetime import datetime
from urllib.parse import quote

from stook.artifacts.messages import stored
from stook.artifacts.packs import PackWriter
from stook.errors import InputError, plural
from stook.plugin.context import Context
from stook.plugin.streams import Backlog, Stream
from stook.project.recipe import Toolset
from stook.proto.v1 import runs_pb2 as pb
from stook.runs import offsets
from stook.runs.problems import failed_run
from stook.runs.site import Site
from stook_services.fetcher import journal
from stook_services.fetcher.redoing import due_again

# A batch is what a crash makes Stook read again, and must fit in memory.
BATCH_MESSAGES = 10_000
BATCH_BYTES = 64 << 20
_ONLY = -1


def fetch(task: pb.Task, tools: Toolset, site: Site, ctx: Context) -> pb.Fetched:
    request, base = task.state.request, task.state.base
    fetched = pb.Fetched(offsets=base.offsets, journal=base.journal, naming=tools.naming)
    fetched.transform_key, fetched.match_key = tools.transform_key, tools.match_key
    batch = site.artifacts.message(request.replay, pb.Batch) if request.replay else pb.Batch()
    if not request.HasField("seek"):
        batch.MergeFrom(due_again(task, {entry.key for entry in batch.documents}, tools, site, fetched, ctx))
    if request.from_stage <= pb.STAGE_FETCH and not (request.rematch or request.replay):
        assert isinstance(tools.fetcher, Stream)
        with closing(tools.fetcher) as stream:
            if request.HasField("seek"):
                fetched.offsets.CopyFrom(_sought(request.seek, base.offsets, stream, ctx))
            else:
                try:
                    batch.documents.extend(_read(stream, fetched, PackWriter(site.artifacts, ctx.engine), ctx))
                except InputError as error:
                    if not batch.documents:  # the stored ones need no broker
                        raise
                    fetched.problems.append(failed_run(InputError(ctx.secrets.redact(error.message))))
    if batch.documents and (batch.anew or request.replay or fetched.advanced):
        fetched.batches.append(journal.append(fetched.journal, batch, site.artifacts))
        if fetched.journal.messages > 1:
            doubt_naming(tools, ctx)
    elif batch.documents or batch.whole:
        fetched.batches.append(site.artifacts.put_message(batch))
    if request.dry_run and fetched.offsets.waiting:
        ctx.warn(f"A dry run reads one batch. {plural(fetched.offsets.waiting, 'more offset')} would follow.")
    fetched.notes.extend(ctx.notes)
    return fetched


def doubt_naming(tools: Toolset, ctx: Context) -> None:
    is_default = ctx.graph == f"{ctx.base}graph/{quote(ctx.source)}"
    if is_default and not (tools.recipe.root_type or tools.format.names_graphs):
        ctx.warn(
            "Each message replaces all those before it. To give each a graph of its own, set 'root_type', "
            "which brings them back. If this is meant, set 'graph'."
        )


def _read(stream: Stream, fetched: pb.Fetched, packs: PackWriter, ctx: Context) -> list[pb.Entry]:
    backlog, before = stream.backlog(ctx), fetched.offsets
    offsets.check(ctx.source, before, backlog, stream, ctx)
    wanted = offsets.unread(ctx.source, before, backlog)
    reached = {partition: each.start for partition, each in wanted.items()}
    lineage = offsets.lineage(offsets.moved(before, backlog, reached))
    entries, size, gaps = [], 0, dict[int, int]()
    with closing(offsets.read(stream, wanted, ctx)) as messages:
        for message in messages:
            if message.offset > reached[message.partition]:
                gaps.setdefault(message.partition, reached[message.partition])
            reached[message.partition] = message.offset + 1
            entries.append(stored(message, lineage, packs))
            size += entries[-1].size
            if len(entries) >= BATCH_MESSAGES or size >= BATCH_BYTES:
                break
        else:
            gaps = {partition: at for partition, at in reached.items() if at < wanted[partition].stop} | gaps
            reached = {partition: each.stop for partition, each in wanted.items()}
    if gaps and before.next:  # offsets without a message are usual, unless they expired during the reading
        offsets.unread(ctx.source, offsets.moved(before, backlog, reached | gaps), stream.backlog(ctx))
    packs.flush()
    _tell_of_gaps(before, backlog, ctx)
    fetched.advanced = sum(reached[partition] - each.start for partition, each in wanted.items())
    fetched.offsets.CopyFrom(offsets.moved(before, backlog, reached))
    for partition, at in {entry.position.partition: entry.position for entry in entries}.items():
        fetched.offsets.last[partition].CopyFrom(pb.Position(offset=at.offset, timestamp=at.timestamp))
    return entries


def _tell_of_gaps(before: pb.Offsets, backlog: Backlog, ctx: Context) -> None:
    for partition, held in backlog.partitions.items():
        if held.start > max(before.next.get(partition, 0), 1):
            why = "later messages with their keys replaced" if before.next else "the broker no longer has"
            ctx.warn(f"Reading began at {offsets.place(backlog, partition, held.start)}, as {why} those before it.")


def _sought(seek: pb.Seek, before: pb.Offsets, stream: Stream, ctx: Context) -> pb.Offsets:
    backlog = stream.backlog(ctx)
    first = {partition: held.start for partition, held in backlog.partitions.items()}
    last = {partition: held.stop for partition, held in backlog.partitions.items()}
    if before.name and offsets.mismatch(before, backlog, stream, ctx):
        before = pb.Offsets(epoch=before.epoch + 1)
    present = dict.fromkeys(first, 0) | dict(before.next) if before.next else first
    if seek.to in ("earliest", "latest"):
        to = first if seek.to == "earliest" else last
    elif seek.to:
        to = last | dict(stream.offsets_at(datetime.fromisoformat(seek.to), ctx))
    else:
        to = present | _checked(seek, backlog)
    if skipped := sum(max(0, to[partition] - present[partition]) for partition in to):
        ctx.warn(f"{plural(skipped, 'offset')} will not be read.")
    ctx.warn(f"It goes on at {', '.join(offsets.place(backlog, *each) for each in sorted(to.items()))}.")
    sought = offsets.moved(before, backlog, to)
    if seek.to == "earliest":  # which may have moved on by the next sync
        sought.ClearField("next")
    return sought


def _checked(seek: pb.Seek, backlog: Backlog) -> dict[int, int]:
    offsets_given = dict(seek.offsets)
    if _ONLY in offsets_given:
        if len(backlog.partitions) > 1:
            raise InputError(f"{backlog.name!r} has several partitions. Write PARTITION:OFFSET, with commas between.")
        offsets_given[min(backlog.partitions)] = offsets_given.pop(_ONLY)
    for partition, offset in offsets_given.items():
        held = backlog.partitions.get(partition)
        if held is None:
            raise InputError(
                f"{backlog.name!r} has no partition {partition}. Name one of 0 to {max(backlog.partitions)}."
            )
        if not held.start <= offset <= held.stop:
            raise InputError(
                f"The broker has no {offsets.place(backlog, partition, offset)}. "
                f"Name one of {held.start} to {held.stop}, or 'earliest'."
            )
    return offsets_given
