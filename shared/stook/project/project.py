"""A project folder: reads ``stook.yaml`` and makes each source's recipe."""

import glob
import json
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from stook.errors import PluginError, StookError, UsageError, suggest
from stook.plugin.base import Fetcher, Format
from stook.plugin.host import Plugins
from stook.plugin.streams import Stream
from stook.project import withholding
from stook.project.dependencies import Dependencies
from stook.project.includes import Includes
from stook.project.into import IntoSettings, add_to_recipe
from stook.project.ontology import OntologySettings
from stook.project.prefixes import PREFIXES
from stook.project.recipe import OptionsError, Toolset
from stook.project.rules import FieldSettings, RuleSettings
from stook.project.settings import IncludeSettings, Settings, SourceSettings, explain, keys_of
from stook.project.spelling import Speller, slot_of
from stook.project.yaml import Parsed
from stook.proto.v1 import ontologies_pb2
from stook.proto.v1.runs_pb2 import Recipe, Slot

FILE_NAME = "stook.yaml"
_BY_DEPTH: dict[int, type[BaseModel]] = {1: Settings, 4: OntologySettings, 5: RuleSettings, 7: FieldSettings}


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
            model = IntoSettings if path[2:-1] == ("into",) else _BY_DEPTH.get(len(path), SourceSettings)
            model = IncludeSettings if path[:1] == ("include",) else model
            raise self._file.error(*explain(error, keys_of(model))) from None
        self.prefixes = PREFIXES | self.settings.prefixes
        base = self.settings.base
        self.base = base if base.endswith(("/", "#", ":")) else f"{base}/"
        self._includes = Includes(self.folder, self.settings, self._file, self.prefixes)
        self.included, self.skipped = self._includes.sources, self._includes.skipped
        self.dependencies = Dependencies(self.settings.sources, self._file)
        self._speller = Speller(self._file, self.prefixes, self.dependencies)

    @property
    def order(self) -> list[str]:
        return self.dependencies.order

    @property
    def files(self) -> dict[str, bytes]:
        """Those that the settings were read from."""
        return {FILE_NAME: self._content, **self._includes.files}

    def current(self) -> "Project":
        """The project as its files are now."""
        is_current = (self.folder / FILE_NAME).read_bytes() == self._content and self._includes.are_current()
        return self if is_current else Project(self.folder)

    def recipe(self, name: str, plugins: Plugins) -> Recipe:
        """Raises SettingsError for what is wrong in ``stook.yaml``, and StookError for what is wrong elsewhere."""
        if name in self.included and (failure := self.included[name].failure):
            raise failure.with_traceback(None)
        source = self.settings.sources[name]
        recipe = Recipe(watched=source.watch, base=self.base, graph=f"{self.base}graph/{quote(name)}")
        if source.graph:
            recipe.graph = self._speller.iri(source.graph, "sources", name, "graph")
        if source.root_type:
            recipe.root_type = self._speller.iri(source.root_type, "sources", name, "root_type")
        if source.guard is not False:
            recipe.guard = source.guard
        recipe.fetcher.CopyFrom(self.fetch_settings(name))
        if source.format:
            recipe.format.CopyFrom(slot_of(source.format))
        if source.into:
            add_to_recipe(recipe, name, source, self.folder, self._file)
        recipe.steps.extend(map(slot_of, source.steps))
        recipe.prefixes.update(self.prefixes if source.steps else {})
        for place, rule in enumerate(source.match):
            recipe.rules.extend(self._speller.rules(name, place, rule))
        if source.ontology:
            self._check_acronym(name, source.ontology.acronym, plugins)
            recipe.ontology.MergeFrom(ontologies_pb2.OntologySettings(**source.ontology.model_dump()))
            recipe.ontology.prefixes.update(self.settings.prefixes)
        try:
            tools = Toolset(recipe, plugins)
        except OptionsError as error:
            if name in self.included:
                raise self._includes.blame(name, error) from None
            raise self._file.error(("sources", name, *error.path), error.message) from None
        recipe.stream = isinstance(tools.fetcher, Stream)
        if recipe.stream and source.into:
            raise self._file.error(("sources", name, "into"), "A stream fills graphs, not tables. Load files instead.")
        if tools.is_unclaimed and self._names_files(source):
            # rdf would leave out all that a glob finds, and so delete what an uninstalled plugin once made of it.
            doubt, pattern = plugins.doubt(Format), str(source.location)
            found = glob.iglob(pattern, root_dir=self.folder, recursive=True)  # noqa: PTH207 (it may be absolute)
            if doubt or ("*" in pattern and any((self.folder / each).is_file() for each in found)):
                advice = doubt or "Name one in 'format', or install its plugin."
                raise PluginError(f"No format reads files with this extension. {advice}")
        withholding.mark(recipe)
        recipe.format.use = tools.format_name  # a service that lacks it must not choose another
        recipe.plugin_versions.extend(tools.versions)
        if tools.fetcher.holds_ontologies:
            recipe.ontology.many, recipe.ontology.language = True, "en"
            recipe.ontology.prefixes.update(self.settings.prefixes)
        elif tools.format.holds_mappings:
            recipe.ontology.SetInParent()
        recipe.further_files.extend(tools.format.further_files(self.folder))
        for file in [*tools.files, *recipe.further_files]:
            try:
                recipe.files[file] = (self.folder / file).read_bytes()
            except OSError as error:
                raise StookError(
                    f"The file cannot be read ({error.strerror}). Paths are relative to {FILE_NAME}.",
                    file=tools.secrets.redact(file),
                ) from None
        recipe.masked_files.update(tools.format.masked_files(recipe.files))
        return recipe

    def fetch_settings(self, name: str) -> Slot:
        self.choose([name])
        location = self.settings.sources[name].location
        return Slot(options=json.dumps({"location": location})) if isinstance(location, str) else slot_of(location)

    def holds_many(self, name: str, plugins: Plugins) -> bool:
        """Whether a source's fetcher brings ontologies, each with an acronym of its own."""
        return self._fetcher(name, plugins).holds_ontologies

    def is_stream(self, name: str, plugins: Plugins) -> bool:
        return issubclass(self._fetcher(name, plugins), Stream)

    def error(self, path: tuple[str | int, ...], problem: str) -> StookError:
        """What is wrong at this place in ``stook.yaml``, with its line."""
        return self._file.error(path, problem)

    def choose(self, names: list[str]) -> list[str]:
        """The named sources, or all, in the order that they run."""
        for name in names:
            if name not in self.order:
                raise UsageError(f"There is no source {name!r}. {suggest(name, self.order)}")
        return [name for name in self.order if name in names or not names]

    def _fetcher(self, name: str, plugins: Plugins) -> type[Fetcher]:
        """The one that the settings name, if it works; otherwise the base type."""
        location = self.settings.sources[name].location
        with suppress(StookError):
            if not isinstance(location, str):
                return plugins.get(Fetcher, slot_of(location).use)  # type: ignore[type-abstract]
        return Fetcher

    def _names_files(self, source: SourceSettings) -> bool:
        """Their extension is then all that tells their format. A server also gives a media type."""
        location = source.location
        is_local = isinstance(location, str) and "://" not in location and "${" not in location
        return is_local and not (source.into or (self.folder / str(location)).is_dir())

    def _check_acronym(self, name: str, acronym: str, plugins: Plugins) -> None:
        at = ("sources", name, "ontology")
        if self.holds_many(name, plugins):
            raise self._file.error(at, "A portal names its ontologies itself. Remove 'ontology'.")
        for other, source in self.settings.sources.items():
            if other != name and source.ontology and source.ontology.acronym == acronym:
                raise self._file.error(at, f"The source {other!r} has the acronym {acronym} too. Change one.")
