"""Compares two RDF files, tables or folders, with no project."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

from stook import reports
from stook.artifacts.store import Artifacts, digest
from stook.errors import InputError, UsageError
from stook.plugin.context import Context
from stook.plugin.documents import Document, Failed, plain_name
from stook.plugin.host import Plugins
from stook.project.environment import memory_limit
from stook.project.prefixes import PREFIXES
from stook.project.recipe import Toolset
from stook.proto.v1.runs_pb2 import Layer, Recipe, Slot
from stook.quads import comparison, layer
from stook.tables.engine import Engine
from stook.tables.reader import EXTENSIONS, Table, open_table
from stook_services.app import Destination
from stook_services.app.diffs import rows
from stook_services.app.diffs.entities import by_entity
from stook_services.app.diffs.patch import write_patch
from stook_services.app.names import World
from stook_services.transformer.output import Output


def diff_files(old: Path, new: Path, patch: Destination | None, limit: int | None) -> reports.DiffReport:
    for path in (old, new):
        if not path.exists():
            raise UsageError("There is no such file or folder.", file=str(path))
    if old.is_dir() != new.is_dir():
        raise UsageError("Give two files or two folders.")
    plugins = Plugins()
    with tempfile.TemporaryDirectory() as folder, Engine(Path(folder), memory_limit()) as engine:
        artifacts = Artifacts(Path(folder))
        sides = [_Side(path, new.name, plugins, engine) for path in (old, new)]
        before, after = (side.documents for side in sides)
        files = []
        for key in sorted(before.keys() | after.keys()):
            if key not in before or key not in after or digest(before[key].content) != digest(after[key].content):
                files.append(rows.file_change(key, key in before, key in after))
                rows.add_rows(files[-1], sides[0].table(key), sides[1].table(key), engine, limit)
        layers = [Layer(files=layer.write(f"FROM {side.quads()}", engine, artifacts)) for side in sides]
        compared = comparison.compare(layers[0], layers[1], engine, artifacts)
        added, removed = comparison.counts(compared, engine)
        report = reports.DiffReport(source=None, old=str(old), new=str(new), added=added, removed=removed, files=files)
        if patch is not None:
            write_patch(compared, patch, engine)
        elif added or removed:
            world = World([layer.rows_of(each.files, artifacts) for each in reversed(layers)], engine)
            report.entities, report.entities_left_out = by_entity(compared, world, PREFIXES, limit)
    return report


class _Side:
    """A lone file goes by ``name`` on both sides, so that its blank nodes and relative IRIs can be equal."""

    def __init__(self, path: Path, name: str, plugins: Plugins, engine: Engine) -> None:
        fetcher = Slot(use="files", options=json.dumps({"location": "."}))
        self._tools = Toolset(Recipe(fetcher=fetcher, format=Slot(use="rdf")), plugins)
        self._ctx = Context(engine, base="file:///", folder=path)
        self._path = path
        self.documents: dict[str, Document] = {}
        if not path.is_dir():
            self.documents[name] = Document(name, path, path.name, named=True)
            return
        for item in self._tools.fetcher.fetch(None, self._ctx):
            if isinstance(item, Failed):
                raise InputError(item.message, file=self._shown(item.key))
            if isinstance(item, Document):
                self.documents[item.key] = item

    def table(self, key: str) -> Table | None:
        document = self.documents.get(key)
        if document is None or not self._is_table(document):
            return None
        return open_table(self._ctx.engine, document.file(self._ctx.scratch), self._shown(key), every_column=True)

    def quads(self) -> str:
        plugin = self._tools.format
        documents = [each for each in self.documents.values() if plugin.wants(each, self._ctx)]
        if self._path.is_file():
            documents = [replace(each, name=f"file{Path(plain_name(each.name)).suffix}") for each in documents]
        output = Output(plugin, documents, self._ctx)
        for failed in output.failed.values():
            raise InputError(failed.message, file=self._shown(failed.key), line=failed.line)
        return output.rows()

    def _is_table(self, document: Document) -> bool:
        if document.named:
            return not self._tools.format.wants(document, self._ctx)
        return plain_name(document.name).lower().endswith(EXTENSIONS)

    def _shown(self, key: str) -> str:
        return str(self._path / key if self._path.is_dir() else self._path)
