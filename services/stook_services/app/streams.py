"""Saves a stream's messages, feeds them back, and reports on a stream that took several batches."""

import base64
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from stook import reports
from stook.artifacts.messages import stored
from stook.artifacts.packs import PackWriter
from stook.errors import UsageError
from stook.plugin.context import Context
from stook.plugin.streams import Message, Stream
from stook.project.project import Project
from stook.project.recipe import Toolset
from stook.proto.v1 import runs_pb2 as pb
from stook.quads import comparison
from stook.runs import offsets, records
from stook.runs.site import Site
from stook.versions import log
from stook_services.app import Destination
from stook_services.app.delivery import delivering


def tools_of(project: Project, site: Site, source: str) -> Toolset:
    project.choose([source])
    recipe = project.recipe(source, site.plugins)
    if not recipe.stream:
        raise UsageError(f"{source!r} is no stream. Name a source whose fetcher is nats or kafka.")
    return Toolset(recipe, site.plugins)


@contextmanager
def connected(tools: Toolset, project: Project, site: Site, source: str) -> Iterator[tuple[Stream, Context]]:
    assert isinstance(tools.fetcher, Stream)
    with site.engine() as engine, tools.context(source, engine, project.folder) as ctx, closing(tools.fetcher):
        yield tools.fetcher, ctx


def dump(project: Project, site: Site, source: str, output: Destination) -> int:
    with site.catalog.read() as db:
        position = records.get_source(db, source).state.offsets
    count = 0
    with (
        connected(tools_of(project, site, source), project, site, source) as (stream, ctx),
        delivering(output, ctx.scratch) as path,
        path.open("w", encoding="utf-8") as file,
    ):
        backlog = stream.backlog(ctx)
        epoch = position.epoch + bool(position.name and offsets.mismatch(position, backlog, stream, ctx))
        lineage = offsets.lineage(pb.Offsets(name=backlog.name, identity=backlog.identity, epoch=epoch))
        for count, message in enumerate(offsets.read(stream, backlog.partitions, ctx), 1):  # noqa: B007
            file.write(_line(message, lineage).model_dump_json(exclude_defaults=True) + "\n")
    return count


def replay(project: Project, site: Site, source: str, lines: list[reports.StreamMessage]) -> pb.RunRequest:
    tools_of(project, site, source)
    with site.engine() as engine:
        packs = PackWriter(site.artifacts, engine)
        entries = [stored(_message(line), line.lineage, packs) for line in lines]
        packs.flush()
    if len({entry.key for entry in entries}) < len(entries):
        raise UsageError("Two messages have the same partition and offset. Give each its own offset.")
    return pb.RunRequest(replay=site.artifacts.put_message(pb.Batch(documents=entries)))


def joined(found: list[reports.SourceReport], site: Site) -> list[reports.SourceReport]:
    """One report for each source. A quad that came in one batch and went in another does not count."""
    whole: dict[str, reports.SourceReport] = {}
    for report in found:
        whole[report.name] = report.after(whole[report.name]) if report.name in whole else report
    for name, report in whole.items():
        versions = [each.version or 0 for each in found if each.name == name and each.status == "changed"]
        if len(versions) > 1 and report.status == "changed" and report.removed:
            with suppress(log.DroppedError), site.catalog.keeping():
                report.added, report.removed = _net_change(name, versions[0] - 1, versions[-1], site)
    return list(whole.values())


def _net_change(source: str, old: int, new: int, site: Site) -> tuple[int, int]:
    with site.catalog.read() as db:
        before, after = log.get(db, source, old) if old else None, log.get(db, source, new)
    if before is None:
        return after.quads, 0
    with site.engine() as engine:
        compared = comparison.compare(before.state.published, after.state.published, engine, site.artifacts, by="graph")
        return comparison.counts(compared, engine)


def _line(message: Message, lineage: str) -> reports.StreamMessage:
    line = reports.StreamMessage(
        lineage=lineage,
        partition=message.partition,
        offset=message.offset,
        timestamp=message.moment,
        key=message.key,
        media_type=message.media_type,
    )
    if message.content is not None:
        try:
            line.value = message.content.decode()
        except UnicodeDecodeError:
            line.base64 = base64.b64encode(message.content).decode()
    return line


def _message(line: reports.StreamMessage) -> Message:
    content = None if line.value is None else line.value.encode()
    try:
        content = content if line.base64 is None else base64.b64decode(line.base64, validate=True)
    except ValueError:
        raise UsageError(f"The message at offset {line.offset} has a 'base64' that is not valid. Mend it.") from None
    timestamp = Message.timestamp_of(line.timestamp)
    return Message(line.partition, line.offset, timestamp, line.key, content, line.media_type)
