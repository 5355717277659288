"""Runs a stylesheet without a project, on the same path as a sync."""

import json
import tempfile
from pathlib import Path
from typing import Any

from stook import reports
from stook.errors import InputError, UsageError
from stook.plugin.base import Listing
from stook.plugin.context import Context
from stook.plugin.documents import Deleted, Document, Failed
from stook.plugin.host import Plugins
from stook.project.environment import memory_limit
from stook.project.recipe import Toolset
from stook.proto.v1.runs_pb2 import Recipe, Slot
from stook.runs.problems import described
from stook.tables.engine import Engine
from stook_services.app import Destination
from stook_services.app.mapping import check_base, database_files, read_mappings, refuse_to_overwrite, write_quads
from stook_services.fetcher.archives import unpacked
from stook_services.transformer.output import Output


def is_stylesheet(mapping: Path) -> bool:
    return mapping.suffix.lower() in (".xsl", ".xslt", ".xml")


def run_stylesheet(
    stylesheets: list[Path],
    destination: Destination,
    base: str | None,
    location: str,
    database: str,
    options: dict[str, Any],
) -> reports.MapReport:
    """The records that do not fail are written, whatever becomes of the others."""
    check_base(base)
    [main, *others] = stylesheets
    if others or not (location or database):
        raise UsageError("Give one stylesheet, and what it translates: --input FILE, or --database URL.")
    options = {name: value for name, value in options.items() if value is not None}
    recipe = Recipe(format=Slot(use="xslt", options=json.dumps({"stylesheet": main.name, **options})), base=base or "")
    source = {"url": database, "files": location} if database else {"location": location}
    recipe.fetcher.CopyFrom(Slot(use="sql" if database else "files", options=json.dumps(source)))
    tools = Toolset(recipe, Plugins())
    recipe.further_files.extend(tools.format.further_files(main.parent))
    pinned = {name: main.parent / name for name in [main.name, *recipe.further_files]}
    recipe.files.update(zip(pinned, read_mappings(pinned.values()).values(), strict=True))
    with tempfile.TemporaryDirectory() as scratch, Engine(Path(scratch), memory_limit()) as engine:
        with tools.context("", engine, Path.cwd()) as ctx:
            fetched = list(tools.fetcher.fetch(None, ctx))
            files = [each.content for each in fetched if isinstance(each, Document) and isinstance(each.content, Path)]
            refuse_to_overwrite(destination, [*pinned.values(), *files, *database_files(tools, database, ctx)])
            documents, failures = _records(fetched, tools, ctx)
            output = Output(tools.format, documents, ctx)
        is_void = bool(failures or output.failed) and len(output.failed) == len(documents)
        count = 0 if is_void else write_quads(output, destination, engine)
        output.failed |= failures
    return reports.MapReport(quads=count, problems=list(map(described, output.problems())), notes=ctx.notes)


def _records(
    fetched: list[Document | Deleted | Failed], tools: Toolset, ctx: Context
) -> tuple[list[Document], dict[str, Failed]]:
    records: dict[str, Document | Deleted] = {}
    failures = {each.key: each for each in fetched if isinstance(each, Failed)}
    for item in (each for each in fetched if isinstance(each, Document)):
        try:
            for document in unpacked(item, lambda each: each.named or tools.format.wants(each, ctx), ctx.scratch):
                records |= {each.key: each for each in tools.format.split(document, ctx)}
        except InputError as error:
            failures[item.key] = Failed.of(item.key, error)
    if not failures:
        records |= {each.key: each for each in tools.format.merged(Listing(complete=True), ctx)}
    return [each for each in records.values() if isinstance(each, Document)], failures
