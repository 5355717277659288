"""A project folder: reads ``stook.yaml`` and makes each source's recipe."""

import graphlib
import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from stook.errors import StookError, UsageError, suggest
from stook.plugin.base import Fetcher
from stook.plugin.host import Plugins
from stook.project import paths
from stook.project.ontology import OntologySettings
from stook.project.prefixes import PREFIXES, iri_of
from stook.project.recipe import OptionsError, Toolset
from stook.project.rules import FieldSettings, RuleSettings
from stook.project.settings import Settings, SourceSettings, explain, keys_of
from stook.project.yaml import Parsed
from stook.proto.v1 import ontologies_pb2
from stook.proto.v1.runs_pb2 import Recipe, Rule, Slot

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
            raise self._file.error(*explain(error, keys_of(_BY_DEPTH.get(len(path), SourceSettings)))) from None
        self.prefixes = PREFIXES | self.settings.prefixes
        base = self.settings.base
        self.base = base if base.endswith(("/", "#", ":")) else f"{base}/"
        self.needs = {name: self._needs(name) for name in self.settings.sources}
        self.reads, self.order = self._dependencies()

    def current(self) -> "Project":
        """The project as its file is now."""
        return self if (self.folder / FILE_NAME).read_bytes() == self._content else Project(self.folder)

    def recipe(self, name: str, plugins: Plugins) -> Recipe:
        """Raises SettingsError for what is wrong in ``stook.yaml``, and StookError for what is wrong elsewhere."""
        source = self.settings.sources[name]
        recipe = Recipe(watched=source.watch, base=self.base, graph=f"{self.base}graph/{quote(name)}")
        if source.graph:
            recipe.graph = self._read(iri_of, source.graph, "sources", name, "graph")
        if source.guard is not False:
            recipe.guard = source.guard
        if isinstance(source.location, str):
            recipe.fetcher.options = json.dumps({"location": source.location})
        else:
            recipe.fetcher.CopyFrom(_slot(source.location))
        if source.format:
            recipe.format.CopyFrom(_slot(source.format))
        recipe.steps.extend(map(_slot, source.steps))
        recipe.prefixes.update(self.prefixes if source.steps else {})
        for place, rule in enumerate(source.match):
            recipe.rules.extend(self._rules(name, place, rule))
        if source.ontology:
            self._check_acronym(name, source.ontology.acronym, plugins)
            recipe.ontology.MergeFrom(ontologies_pb2.OntologySettings(**source.ontology.model_dump()))
            recipe.ontology.prefixes.update(self.settings.prefixes)
        try:
            tools = Toolset(recipe, plugins)
        except OptionsError as error:
            raise self._file.error(("sources", name, *error.path), error.message) from None
        if tools.fetcher.format:  # the transformer does not load the fetcher
            recipe.format.use = tools.format_name
        if tools.fetcher.holds_ontologies:
            recipe.ontology.many, recipe.ontology.language = True, "en"
            recipe.ontology.prefixes.update(self.settings.prefixes)
        elif tools.format.holds_mappings:
            recipe.ontology.SetInParent()
        for file in tools.files:
            try:
                recipe.files[file] = (self.folder / file).read_bytes()
            except OSError as error:
                raise StookError(
                    f"The file cannot be read ({error.strerror}). Paths are relative to {FILE_NAME}.",
                    file=tools.secrets.redact(file),
                ) from None
        return recipe

    def holds_many(self, name: str, plugins: Plugins) -> bool:
        """Whether a source's fetcher brings ontologies, each with an acronym of its own."""
        location = self.settings.sources[name].location
        fetchers = {} if isinstance(location, str) else dict(plugins.working(Fetcher))  # type: ignore[type-abstract]
        return any(use == _slot(location).use and each.holds_ontologies for use, each in fetchers.items())

    def choose(self, names: list[str]) -> list[str]:
        """The named sources, or all, in the order that they run."""
        for name in names:
            if name not in self.order:
                raise UsageError(f"There is no source {name!r}. {suggest(name, self.order)}")
        return [name for name in self.order if name in names or not names]

    def linking(self, names: Iterable[str]) -> list[str]:
        """The sources with rules or steps that are among these, or follow them, in the order that they run."""
        changing = set(names)
        for name in self.order:
            changing.update([] if changing.isdisjoint(self.reads.get(name, ())) else [name])
        return [name for name in self.order if name in changing and name in self.reads]

    def _check_acronym(self, name: str, acronym: str, plugins: Plugins) -> None:
        at = ("sources", name, "ontology")
        if self.holds_many(name, plugins):
            raise self._file.error(at, "A portal names its ontologies itself. Remove 'ontology'.")
        for other, source in self.settings.sources.items():
            if other != name and source.ontology and source.ontology.acronym == acronym:
                raise self._file.error(at, f"The source {other!r} has the acronym {acronym} too. Change one.")

    def _read(self, read: Callable[[str, Mapping[str, str]], str], written: str, *place: str | int) -> str:
        try:
            return read(written, self.prefixes)
        except ValueError as error:
            raise self._file.error(place, f"{place[-1]!r} is not valid. {error}.") from None

    def _rules(self, source: str, place: int, written: RuleSettings) -> list[Rule]:
        """A rule against other sources and the source itself is two: the others come first."""
        at = ("sources", source, "match", place)

        def terms(key: str) -> list[str]:
            return [f"<{self._read(iri_of, name, *at, key)}>" for name in getattr(written, key)]

        rule = Rule(
            number=place + 1,
            types=terms("type"),
            against_types=terms("against_type") or terms("type"),
            threshold=written.threshold,
            renames=written.action == "rename",
            keeps_both=written.keep == "both",
            link=terms("link"),
        )
        for name, field in written.fields.items():
            path, against_path = (
                self._read(paths.in_full, each, *at, "fields", name)
                for each in (field.path, field.against_path or field.path)
            )
            scorer = _slot(field.scorer) if field.scorer else None
            rule.fields.add(name=name, path=path, against_path=against_path, scorer=scorer, weight=field.weight)
        for side in zip(*((each.path, each.against_path) for each in rule.fields), strict=True):
            try:
                paths.Automaton.of(side)
            except ValueError as error:
                raise self._file.error((*at, "fields"), f"{error}.") from None
        against = set(written.against) - {source}
        others = Rule(against=sorted(against), behind=sorted(self._behind(against) - against))
        others.MergeFrom(rule)
        if not others.against and (written.against_type or any(each.against_path for each in written.fields.values())):
            problem = (
                "A source is matched with itself by one type and one path. Remove 'against_type' and 'against_path'."
            )
            raise self._file.error(at, problem)
        return [others] * bool(others.against) + [rule] * (source in written.against)

    def _behind(self, names: Iterable[str]) -> set[str]:
        """These sources, and those that they are matched against, however indirectly."""
        found = list(names)
        for name in found:  # it grows meanwhile
            found += {other for rule in self.settings.sources[name].match for other in rule.against} - set(found)
        return set(found)

    def _needs(self, name: str) -> list[str]:
        """The sources that must have a version before this one runs."""
        sources = self.settings.sources
        named: dict[str, tuple[str | int, ...]] = dict.fromkeys(sources[name].after, ("after",))
        for place, rule in enumerate(sources[name].match):
            named |= {other: ("match", place, "against") for other in rule.against if other != name}
        for other, at in named.items():
            if other not in sources:
                problem = f"There is no source {other!r}. {suggest(other, sources)}"
                raise self._file.error(("sources", name, *at), problem)
        return list(named)

    def _dependencies(self) -> tuple[dict[str, list[str]], list[str]]:
        """What each source with rules or steps reads, and the order of the file with each source behind its needs.

        Subclasses and ontologies may be anywhere, so it reads every source that is no reader and waits for none.
        """
        sources, plain = self.settings.sources, []
        readers = [name for name, source in sources.items() if source.match or source.steps]
        for name in self._ordered(self.needs):
            if name not in readers and all(other in plain for other in self.needs[name]):
                plain.append(name)
        reads = {name: sorted({name, *plain, *self._behind(self.needs[name])}) for name in readers}
        return reads, self._ordered(self.needs | {n: [e for e in read if e != n] for n, read in reads.items()})

    def _ordered(self, needs: dict[str, list[str]]) -> list[str]:
        depth: dict[str, int] = {}
        try:
            for name in graphlib.TopologicalSorter(needs).static_order():
                depth[name] = 1 + max((depth[other] for other in needs[name]), default=0)
        except graphlib.CycleError as error:
            cycle = error.args[1]
            problem = f"These sources wait for each other: {' > '.join(cycle)}. Remove one 'after' or 'against'."
            raise self._file.error(("sources", cycle[0], "after"), problem) from None
        return sorted(needs, key=depth.__getitem__)


def _slot(written: str | dict[str, object]) -> Slot:
    if isinstance(written, str):
        return Slot(use=written)
    options = dict(written)
    return Slot(use=str(options.pop("use")), options=json.dumps(options, sort_keys=True))
