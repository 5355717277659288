"""Runs a mapping without a project, on the same compiled path as a sync."""

import json
import os
import posixpath
import tempfile
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from stook import reports
from stook.errors import UsageError
from stook.plugin.context import Context
from stook.plugin.documents import Document, Selection
from stook.plugin.host import Plugins
from stook.project.environment import memory_limit
from stook.project.prefixes import is_iri
from stook.project.recipe import Toolset
from stook.proto.v1.runs_pb2 import Recipe, Slot
from stook.quads import layer
from stook.quads.terms import QUAD, statement
from stook.runs.problems import described
from stook.tables.engine import Engine
from stook_services.app import Destination
from stook_services.app.delivery import delivering
from stook_services.fetcher.archives import is_archive, unpacked
from stook_services.transformer.output import Output


def run_mapping(
    mappings: list[Path],
    destination: Destination,
    base: str | None,
    folder: Path,
    database: str,
    options: dict[str, Any],
) -> reports.MapReport:
    check_base(base)
    files = read_mappings(mappings)
    options = {name: value for name, value in options.items() if value is not None}
    slot = Slot(use="rml", options=json.dumps({"mapping": list(files), **options}))
    fetcher = Slot(use="sql", options=json.dumps({"url": database}))
    tools = Toolset(Recipe(fetcher=fetcher, format=slot, base=base or "", files=files), Plugins())
    with tempfile.TemporaryDirectory() as scratch, Engine(Path(scratch), memory_limit()) as engine:
        with tools.context("", engine) as ctx:
            files_read = _files(folder, tools, ctx)
            refuse_to_overwrite(destination, [*mappings, *files_read, *database_files(tools, database, ctx)])
            documents = _rows(tools, database, ctx) + [each for found in files_read.values() for each in found]
            output = Output(tools.format, documents, ctx)
        count = 0 if output.failed else write_quads(output, destination, engine)
    return reports.MapReport(quads=count, problems=list(map(described, output.problems())), notes=ctx.notes)


def write_quads(output: Output, destination: Destination, engine: Engine) -> int:
    repeated = layer.summed(output.rows(distinct=False), QUAD)
    lines = " UNION ALL ".join(f"SELECT {statement()} FROM {rows}" for rows in (output.rows(distinct=True), repeated))
    with delivering(destination, engine.scratch) as path:
        return engine.write_lines(lines, path)


def check_base(base: str | None) -> None:
    if base is not None and not is_iri(base):
        raise UsageError(f"The base {base!r} is not an absolute IRI. Write one such as https://example.edu/")


def read_mappings(mappings: Iterable[Path]) -> dict[str, bytes]:
    try:
        return {str(mapping): mapping.read_bytes() for mapping in mappings}
    except OSError as error:
        raise UsageError(f"The mapping cannot be read ({error.strerror}).", file=error.filename) from None


def _rows(tools: Toolset, database: str, ctx: Context) -> list[Document]:
    if database or any(isinstance(each, Selection) for each in tools.format.inputs(ctx)):
        return [each for each in tools.fetcher.fetch(None, ctx) if isinstance(each, Document)]
    return []


def _files(place: Path, tools: Toolset, ctx: Context) -> dict[Path, list[Document]]:
    """Each file that the mapping reads, with its documents: an archive may have several."""

    def opened(document: Document) -> list[Document]:
        return list(unpacked(document, lambda each: each.named or tools.format.wants(each, ctx), ctx.scratch))

    if place.is_file():
        return {place: opened(Document(place.name, place, named=True))}
    names = [name for name in tools.format.inputs(ctx) if isinstance(name, str)]
    stems = tuple(name.casefold().rpartition(".")[0] for name in names)
    found: dict[Path, list[Document]] = {}
    for subfolder in sorted(set(map(posixpath.dirname, names))):
        is_there = os.path.isdir(place / subfolder)  # noqa: PTH112 (Path's raises for a name that is too long)
        for file in sorted((place / subfolder).iterdir()) if is_there else ():
            document = Document(posixpath.join(subfolder, file.name), file)
            if file.is_file() and (not is_archive(document) or document.key.casefold().startswith(stems)):
                found.setdefault(file, []).extend(opened(document))
    return {file: documents for file, documents in found.items() if documents}


def database_files(tools: Toolset, database: str, ctx: Context) -> list[Path]:
    urls = [database, *(each.database for each in tools.format.inputs(ctx) if isinstance(each, Selection))]
    return [Path(url.partition(":///")[2].partition("?")[0]) for url in urls if url.startswith("sqlite")]


def refuse_to_overwrite(destination: Destination, inputs: Iterable[Path]) -> None:
    if not isinstance(destination, str | PathLike) or not Path(destination).is_file():
        return
    if any(each.is_file() and each.samefile(destination) for each in inputs):
        raise UsageError("This is an input, and would be overwritten. Name another output.", file=str(destination))
