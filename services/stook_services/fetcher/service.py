"""The fetch stage."""

import json
from collections.abc import Generator
from functools import cache, partial
from pathlib import Path

from stook.artifacts.packs import OnStored, PackWriter
from stook.artifacts.store import digest, key_of
from stook.errors import InputError, StookError
from stook.plugin.base import Listing
from stook.plugin.blame import blaming, origin_of
from stook.plugin.context import Context
from stook.plugin.documents import Deleted, Document, Failed
from stook.project import withholding
from stook.project.project import Project
from stook.project.recipe import Toolset
from stook.proto.v1 import runs_pb2 as pb
from stook.runs import choices, error_queue
from stook.runs.site import Progress, Site
from stook.versions import documents
from stook_services.fetcher.archives import is_archive, unpacked
from stook_services.fetcher.inventory import Inventory
from stook_services.fetcher.planning import plan
from stook_services.fetcher.splits import Splits
from stook_services.fetcher.stale import stale_documents, without_fetching


class FetcherService:
    def __init__(self, site: Site, folder: Path) -> None:
        self._site = site
        self._folder = folder

    def fetch(self, task: pb.Task, progress: Progress | None = None, on_stored: OnStored | None = None) -> pb.Fetched:
        site, state = self._site, task.state
        restarts = state.request.from_stage > pb.STAGE_FETCH
        recipe = site.artifacts.message(state.request.recipe, pb.Recipe)
        fetches = not (restarts or state.request.replay or state.request.rematch)
        if fetches and recipe.withheld:
            withholding.restore(recipe, Project(self._folder).fetch_settings(task.source))
        tools = Toolset(recipe, site.plugins, fetches=fetches)
        tools.check_versions()
        if fetches:
            withholding.restore_files(recipe, tools.format, self._folder)
        if recipe.stream:
            from stook_services.fetcher import streaming

            with site.engine() as engine, tools.context(task.source, engine, self._folder, progress) as ctx:
                return streaming.fetch(task, tools, site, ctx)
        with site.catalog.read() as db:
            accepted = documents.at(db, task.source, state.base.revision)
            queued = error_queue.entries(db, task.source)
            chosen = choices.standing(db, task.source)
        with site.engine() as engine, tools.context(task.source, engine, self._folder, progress) as ctx:
            packs = PackWriter(site.artifacts, engine, None if tools.format.together or tools.naming else on_stored)
            inventory = Inventory(accepted, queued, tools, packs, ctx)
            ctx.wants = lambda document: is_archive(document) or inventory.wants(document)
            if state.request.force:
                inventory.is_sound = cache(site.artifacts.is_sound)
            ctx.choices = chosen
            if fetches and tools.fetcher.reads_back:
                from stook_services.fetcher.echoes import foreign

                ctx.foreign = foreign(task.source, self._folder, site, engine)
            ctx.accepted = {} if state.request.force else {key: entry.name or key for key, entry in accepted.items()}
            if restarts:
                fetched = self._replay(state, inventory)
            elif state.request.rematch:
                fetched = without_fetching(state, queued, inventory, tools.format.together)
            else:
                failing = any(each.problem.kind == pb.Problem.KIND_DOCUMENT and not each.dismissed for each in queued)
                reuses = tools.format.splits_purely and not state.request.force
                splits = Splits(state.base.splits, site.artifacts, inventory, tools.transform_key if reuses else "")
                fetched = _fetch(state, failing, inventory, splits, tools, ctx)
                fetched.splits = splits.store() or ("" if fetched.complete else state.base.splits)
            fetched.stale.extend(stale_documents(state, engine, site.artifacts))
        redo = state.request.force or state.request.from_stage == pb.STAGE_TRANSFORM
        renamed = bool(accepted) and state.base.naming != tools.naming
        batches, absent_batch = plan(
            inventory, tools, redo=redo, spread=state.request.served, renamed=renamed, also=fetched.stale
        )
        fetched.naming = tools.naming
        fetched.batches.extend(map(site.artifacts.put_message, batches))
        # A file that fails may be an absent one under a new name. A portal's ontologies stand each by itself.
        if absent_batch and not recipe.ontology.many:
            fetched.absent_batch = site.artifacts.put_message(absent_batch)
        fetched.transform_key, fetched.match_key = tools.transform_key, tools.match_key
        fetched.read_back = tools.fetcher.reads_back if fetches else state.fetched.read_back or state.base.read_back
        fetched.problems.extend(inventory.failures.values())
        fetched.dismissed.extend(inventory.passed_over.values())
        fetched.notes.extend(ctx.notes)
        return fetched

    def _replay(self, state: pb.RunState, inventory: Inventory) -> pb.Fetched:
        """A run that starts at a later stage is given the source's last fetch."""
        if not state.HasField("fetched"):
            raise StookError("Nothing has been fetched yet, so there is no stage to restart. Sync it as usual.")
        last = state.fetched
        inventory.replay((self._site.artifacts.message(name, pb.Batch) for name in last.batches), last.problems)
        inventory.close(complete=False)
        return pb.Fetched(cursor=last.cursor, cursor_key=last.cursor_key, complete=last.complete, splits=last.splits)


def _fetch(
    state: pb.RunState, failing: bool, inventory: Inventory, splits: Splits, tools: Toolset, ctx: Context
) -> pb.Fetched:
    # The cursor of a complete listing vouches only for what that recipe wanted of it, and could read.
    base, for_recipe = state.base, key_of(tools.cursor_key, tools.transform_key)
    usable = base.cursor_key == tools.cursor_key or (base.cursor_key == for_recipe and not failing)
    cursor = json.loads(base.cursor) if base.cursor and usable and not state.request.force else None
    listing = _take_all(tools.fetcher.fetch(cursor, ctx), inventory, splits, tools, ctx)
    splits.close()
    if not inventory.failures:
        for document in tools.format.merged(Listing(False) if inventory.passed_over else listing, ctx):
            inventory.take(document)
    inventory.close(listing.complete, listing.kept, trusted=tools.fetcher.holds_ontologies)
    # A restore brings back the folder that a mapping is in, which then looks like an input that was emptied.
    is_bare = base.restored and inventory.absent and inventory.has_only({Path(f).name for f in tools.recipe.files})
    if is_bare and not state.request.accept:
        raise InputError(
            "The project was restored from a backup, which has no input files, and they are not back yet. "
            "Put them back. If they are meant to be gone, sync with --accept."
        )
    key = for_recipe if listing.complete else tools.cursor_key if cursor is None else base.cursor_key
    with blaming(origin_of(tools.fetcher)):
        written = json.dumps(listing.cursor)
    return pb.Fetched(cursor=written, cursor_key=key, complete=listing.complete)


def _take_all(
    items: Generator[Document | Deleted | Failed, None, Listing],
    inventory: Inventory,
    splits: Splits,
    tools: Toolset,
    ctx: Context,
) -> Listing:
    while True:
        try:
            item = next(items)
        except StopIteration as end:
            if not isinstance(end.value, Listing):
                problem = "must end by returning a Listing. Yield each document, then return Listing(complete=True)."
                raise origin_of(tools.fetcher).breach(problem) from None
            return end.value
        if not isinstance(item, Document):
            if not isinstance(item, Deleted | Failed):
                raise origin_of(tools.fetcher).breach(f"yielded a {type(item).__name__}, which is no Document.")
            inventory.take(item)
            if isinstance(item, Failed):
                splits.keep(item.key)
            continue
        try:
            for document in unpacked(item, inventory.wants, ctx.scratch):
                splits.take(document, partial(tools.format.split, document, ctx))
        except InputError as error:
            inventory.take(Failed.of(item.key, error), digest(item.content))
            splits.keep(item.key)
