"""The fetch stage."""

import json
from collections.abc import Generator, Iterator
from pathlib import Path

from stook.artifacts.packs import PackWriter
from stook.errors import InputError, PluginError
from stook.plugin.base import Listing
from stook.plugin.context import Context
from stook.plugin.documents import Deleted, Document, Failed
from stook.project.recipe import Toolset
from stook.proto.v1 import runs_pb2 as pb
from stook.runs import error_queue
from stook.runs.site import Progress, Site
from stook.versions import documents
from stook_services.fetcher.archives import unpacked
from stook_services.fetcher.inventory import Inventory
from stook_services.fetcher.planning import plan

Item = Document | Deleted | Failed


class FetcherService:
    def __init__(self, site: Site, folder: Path) -> None:
        self._site = site
        self._folder = folder

    def fetch(self, task: pb.Task, progress: Progress | None = None) -> pb.Fetched:
        site, request, base = self._site, task.state.request, task.state.base
        stored_only = request.from_stage == pb.STAGE_TRANSFORM
        tools = Toolset(site.artifacts.message(request.recipe, pb.Recipe), site.plugins)
        with site.catalog.read() as db:
            accepted = documents.at(db, task.source, base.revision)
            queued = error_queue.entries(db, task.source)
        cursor = json.loads(base.cursor) if base.cursor and base.cursor_key == tools.cursor_key else None
        with site.engine() as engine, tools.context(task.source, engine, self._folder, progress) as ctx:
            inventory = Inventory(accepted, queued, tools, PackWriter(site.artifacts, engine), ctx)
            if stored_only:
                listing = Listing(complete=False, cursor=cursor)
            else:
                listing = _take_all(tools.fetcher.fetch(None if request.force else cursor, ctx), inventory, tools, ctx)
            inventory.close(listing.complete)
        batches, absent_batch = plan(inventory, tools, redo=request.force or stored_only)
        return pb.Fetched(
            batches=map(site.artifacts.put_message, batches),
            absent_batch=site.artifacts.put_message(absent_batch) if absent_batch else "",
            cursor=json.dumps(listing.cursor),
            cursor_key=tools.cursor_key,
            complete=listing.complete,
            transform_key=tools.transform_key,
            problems=inventory.failures.values(),
            dismissed=inventory.still_dismissed,
            notes=ctx.notes,
        )


def _take_all(items: Generator[Item, None, Listing], inventory: Inventory, tools: Toolset, ctx: Context) -> Listing:
    while True:
        try:
            item = next(items)
        except StopIteration as end:
            if not isinstance(end.value, Listing):
                raise PluginError("A fetcher must end by returning a Listing. This one did not.") from None
            return end.value
        for piece in _pieces(item, inventory, tools, ctx):
            inventory.take(piece)


def _pieces(item: Item, inventory: Inventory, tools: Toolset, ctx: Context) -> Iterator[Item]:
    if not isinstance(item, Document):
        yield item
        return
    try:
        for document in unpacked(item, inventory.wants, ctx.scratch):
            yield from tools.format.split(document, ctx)
    except InputError as error:
        yield Failed.of(item.key, error)
