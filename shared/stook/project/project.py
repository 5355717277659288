"""A project folder: reads ``stook.yaml`` and makes each source's recipe."""

import graphlib
import json
from pathlib import Path
from urllib.parse import quote

from pydantic import ValidationError

from stook.errors import StookError, UsageError, suggest
from stook.plugin.host import Plugins
from stook.project.prefixes import PREFIXES, expand, is_iri, undeclared_prefix
from stook.project.recipe import OptionsError, Toolset
from stook.project.settings import Settings, SourceSettings, explain, keys_of
from stook.project.yaml import Parsed
from stook.proto.v1.runs_pb2 import Recipe, Slot

FILE_NAME = "stook.yaml"


class Project:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        try:
            self._content = (folder / FILE_NAME).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            raise UsageError(
                f"There is no {FILE_NAME} in {self.folder}. Start a project with 'stook init', "
                "or name its folder with -p."
            ) from None
        self._file = Parsed(self._content, FILE_NAME)
        if self._file.data is None:
            raise self._file.error((), "The file is empty. It needs 'sources:'; 'stook init DIR' writes an example.")
        try:
            self.settings = Settings.model_validate(self._file.data)
        except ValidationError as error:
            path, _ = explain(error, ())
            raise self._file.error(*explain(error, keys_of(SourceSettings if path[1:] else Settings))) from None
        self.prefixes = PREFIXES | self.settings.prefixes
        base = self.settings.base
        self.base = base if base.endswith(("/", "#", ":")) else f"{base}/"
        self.order = self._dependency_order()

    def current(self) -> "Project":
        """The project as its file is now."""
        return self if (self.folder / FILE_NAME).read_bytes() == self._content else Project(self.folder)

    def recipe(self, name: str, plugins: Plugins) -> Recipe:
        """Raises SettingsError for what is wrong in ``stook.yaml``, and StookError for what is wrong elsewhere."""
        source = self.settings.sources[name]
        recipe = Recipe(watched=source.watch, base=self.base, graph=f"{self.base}graph/{quote(name)}")
        if source.graph:
            recipe.graph = expand(source.graph, self.prefixes)
            if not is_iri(recipe.graph) or undeclared_prefix(source.graph, self.prefixes):
                raise self._file.error(
                    ("sources", name, "graph"),
                    "'graph' must be an absolute IRI, or use a prefix declared in 'prefixes'.",
                )
        if source.guard is not False:
            recipe.guard = source.guard
        if isinstance(source.location, str):
            recipe.fetcher.options = json.dumps({"location": source.location})
        else:
            recipe.fetcher.CopyFrom(_slot(source.location))
        if source.format:
            recipe.format.CopyFrom(_slot(source.format))
        try:
            tools = Toolset(recipe, plugins)
        except OptionsError as error:
            raise self._file.error(("sources", name, *error.path), error.message) from None
        for file in tools.files:
            try:
                recipe.files[file] = (self.folder / file).read_bytes()
            except OSError as error:
                raise StookError(
                    f"The file cannot be read ({error.strerror}). Paths are relative to {FILE_NAME}.",
                    file=tools.secrets.redact(file),
                ) from None
        return recipe

    def choose(self, names: list[str]) -> list[str]:
        """The named sources, or all, in the order that they run."""
        for name in names:
            if name not in self.order:
                raise UsageError(f"There is no source {name!r}. {suggest(name, self.order)}")
        return [name for name in self.order if name in names or not names]

    def _dependency_order(self) -> list[str]:
        """The order of the file, but with each source behind those in its ``after``."""
        sources = self.settings.sources
        for name, source in sources.items():
            for other in source.after:
                if other not in sources:
                    problem = f"There is no source {other!r}. {suggest(other, sources)}"
                    raise self._file.error(("sources", name, "after"), problem)
        depth: dict[str, int] = {}
        try:
            for name in graphlib.TopologicalSorter({n: s.after for n, s in sources.items()}).static_order():
                depth[name] = 1 + max((depth[other] for other in sources[name].after), default=0)
        except graphlib.CycleError as error:
            cycle = error.args[1]
            problem = f"These sources wait for each other: {' > '.join(cycle)}. Remove one 'after'."
            raise self._file.error(("sources", cycle[0], "after"), problem) from None
        return sorted(sources, key=depth.__getitem__)


def _slot(written: str | dict[str, object]) -> Slot:
    if isinstance(written, str):
        return Slot(use=written)
    options = dict(written)
    return Slot(use=str(options.pop("use")), options=json.dumps(options, sort_keys=True))
