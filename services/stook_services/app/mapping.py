"""Runs a mapping without a project, on the same compiled path as a sync."""

import json
import posixpath
import tempfile
from pathlib import Path
from typing import Any

from stook import reports
from stook.errors import UsageError
from stook.plugin.context import Context
from stook.plugin.documents import Document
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
    if base is not None and not is_iri(base):
        raise UsageError(f"The base {base!r} is not an absolute IRI. Write one such as https://example.edu/")
    try:
        files = {str(mapping): mapping.read_bytes() for mapping in mappings}
    except OSError as error:
        raise UsageError(f"The mapping cannot be read ({error.strerror}).", file=error.filename) from None
    options = {name: value for name, value in options.items() if value is not None}
    slot = Slot(use="rml", options=json.dumps({"mapping": list(files), **options}))
    fetcher = Slot(use="sql", options=json.dumps({"url": database}))
    tools = Toolset(Recipe(fetcher=fetcher, format=slot, base=base or "", files=files), Plugins())
    with tempfile.TemporaryDirectory() as scratch, Engine(Path(scratch), memory_limit()) as engine:
        with tools.context("", engine) as ctx:
            output = Output(tools.format, _inputs(folder, tools, database, ctx), ctx)
        count = 0
        if not output.failed:
            repeated = layer.summed(output.rows(distinct=False), QUAD)
            lines = " UNION ALL ".join(
                f"SELECT {statement()} FROM {rows}" for rows in (output.rows(distinct=True), repeated)
            )
            with delivering(destination, engine.scratch) as path:
                count = engine.write_lines(lines, path)
    return reports.MapReport(quads=count, problems=list(map(described, output.problems())), notes=ctx.notes)


def _inputs(folder: Path, tools: Toolset, database: str, ctx: Context) -> list[Document]:
    named = tools.format.inputs(ctx)
    files = [name for name in named if isinstance(name, str)]
    documents = []
    if database or len(files) < len(named):
        documents = [each for each in tools.fetcher.fetch(None, ctx) if isinstance(each, Document)]
    stems = tuple(name.casefold().rpartition(".")[0] for name in files)
    for subfolder in sorted({posixpath.dirname(name) for name in files}):
        for file in sorted((folder / subfolder).iterdir()) if (folder / subfolder).is_dir() else ():
            document = Document(posixpath.join(subfolder, file.name), file)
            if file.is_file() and (not is_archive(document) or document.key.casefold().startswith(stems)):
                documents += unpacked(document, lambda each: tools.format.wants(each, ctx), ctx.scratch)
    return documents
