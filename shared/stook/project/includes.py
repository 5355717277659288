"""Turns the files under ``include`` into sources."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from stook.errors import StookError, suggest
from stook.project import edn
from stook.project.definitions import Definition, local
from stook.project.environment import state_place
from stook.project.prefixes import iri_of, is_iri
from stook.project.recipe import OptionsError
from stook.project.settings import IncludeSettings, Settings, SourceSettings
from stook.project.shapes import listed
from stook.project.yaml import Parsed

_SCORES = ("hi-index", "loss-intolerance")  # they name genes by symbol
# A project may bind or skip these although its edition of the file lacks them.
_CLINGEN_FORMATS = (*_SCORES, "features", "ucsc-cytoband", "affiliations", "gci-express", "omim-genemap", "rxnorm")


@dataclass
class Included:
    definition: Definition
    binding: tuple[str | int, ...] = ()  # where stook.yaml gives its format
    failure: StookError | None = None


class Includes:
    """Adds the sources to the settings, before the project's own."""

    def __init__(self, folder: Path, settings: Settings, file: Parsed, prefixes: Mapping[str, str]) -> None:
        self.sources: dict[str, Included] = {}
        self.skipped: set[str] = set()
        self._folder = folder
        self._file = file
        self._prefixes = prefixes
        self._contents: dict[str, bytes | None] = {}
        self._made: dict[str, SourceSettings] = {}
        for place, include in enumerate(settings.include):
            self._include(include, ("include", place), settings)
        settings.sources = self._made | settings.sources
        self._order(settings.sources)

    @property
    def files(self) -> dict[str, bytes]:
        return {name: content for name, content in self._contents.items() if content is not None}

    def are_current(self) -> bool:
        return all(self._content(name) == content for name, content in self._contents.items())

    def blame(self, name: str, error: OptionsError) -> StookError:
        """What ``formats`` gets wrong is an error in the settings. An entry that Stook cannot serve fails alone."""
        included = self.sources[name]
        if included.binding and error.path[:1] == ("format",):
            return self._file.error((*included.binding, *error.path[1:]), error.message)
        if error.path == ("format", "use"):
            kind = local(included.definition.format)
            advice = f" In stook.yaml, bind it with 'formats: {{{kind}: ...}}', or leave it out with 'skip: [{kind}]'."
            return included.definition.failure(f"No plugin provides the format {kind!r}.{advice}")
        return included.definition.failure(error.message)

    def _include(self, include: IncludeSettings, at: tuple[str | int, ...], settings: Settings) -> None:
        definitions = self._definitions(include.file, at)
        shared = Counter(each.names[0] for each in definitions)
        known = set(_CLINGEN_FORMATS)
        for definition in definitions:
            short, full = definition.names
            name = short if shared[short] == 1 else full
            handles = [definition.target, full, short, definition.format, local(definition.format)]
            handles += [f":{each}" for each in handles[-2:]]
            known.update(handles)
            if not set(handles).isdisjoint(include.skip):
                self.skipped.add(name)
                continue
            if name in self._made or name in settings.sources:
                raise definition.invalid(f"There is another source {name!r}. Rename one, or put this under 'skip'.")
            bound = next((handle for handle in handles if handle in include.formats), None)
            self.sources[name] = Included(definition, (*at, "formats", bound) if bound else ())
            self._made[name] = self._source(self.sources[name], include, include.formats[bound] if bound else None)
        for key in ("formats", "skip"):
            for handle in getattr(include, key):
                if handle not in known:
                    choice = suggest(handle, sorted(each for each in known if not re.search("[:/.]", each)))
                    problem = f"{include.file} has no format or target {handle!r}. {choice}"
                    raise self._file.error((*at, key, handle), problem)

    def _definitions(self, name: str, at: tuple[str | int, ...]) -> list[Definition]:
        entries = self._read(name)
        if self._contents[name] is None:
            raise self._file.error((*at, "file"), f"{name} cannot be read. Paths are relative to stook.yaml.")
        if not (isinstance(entries, list) and all(isinstance(each, dict) for each in entries)):
            shape = '[{:name "..." :source "..." :target "..." :format :rdf}]'
            raise self._file.error((*at, "file"), f"{name} must be one vector of maps, such as {shape}")
        return [Definition(each, name) for each in entries]

    def _source(self, included: Included, include: IncludeSettings, binding: Any) -> SourceSettings:
        definition = included.definition
        source = SourceSettings.model_construct(location="", guard=include.guard, schedule=include.schedule)
        if isinstance(binding, dict):
            binding = dict(binding)
            source.after = list(map(str, listed(binding.pop("after", None) or [])))
        try:
            source.format = _filled(binding, definition.extras) if binding else definition.usual_format()
            source.location = definition.location()
            source.graph = definition.graph and _term(definition, "name", definition.graph)
            source.root_type = definition.root_type and _term(definition, "root-type", self._class(include, definition))
        except StookError as error:
            if error.exit_code != 1:
                raise
            included.failure = error
        return source

    def _class(self, include: IncludeSettings, definition: Definition) -> str:
        written = definition.root_type or ""
        if not written.startswith(":"):
            with suppress(ValueError):
                return iri_of(written, self._prefixes)
            return written
        names = self._read(str(PurePosixPath(include.file).with_name("class-names.edn")))
        for pair in names.items() if isinstance(names, dict) else names if isinstance(names, list) else ():
            match pair:
                case [keyword, str(iri)] if keyword == written:
                    return iri
        prefix, _, rest = written[1:].partition("/")
        if prefix not in self._prefixes or not rest:
            raise definition.failure(
                f"The :root-type {written} is not known. Put a class-names.edn that has it beside this file, "
                f"or write the class's IRI in quotes."
            )
        return self._prefixes[prefix] + rest

    def _order(self, sources: dict[str, SourceSettings]) -> None:
        """Scores wait for the genes, and ``after`` may give a target's whole name."""
        aliases = {each.definition.target: name for name, each in self.sources.items()}
        genes = [name for name, each in sources.items() if each.format in ("hgnc", {"use": "hgnc"})]
        for name, source in sources.items():
            source.after = [each if each in sources else aliases.get(each, each) for each in source.after]
            if included := self.sources.get(name):
                if local(included.definition.format) in _SCORES and not source.after:
                    source.after = [each for each in genes if each != name]
                for other in set(source.after) - sources.keys():
                    problem = f"There is no source {other!r}. {suggest(other, sources)}"
                    raise self._file.error((*included.binding, "after"), problem)

    def _read(self, name: str) -> Any:
        content = self._contents.setdefault(name, self._content(name))
        return None if content is None else edn.read(content, name, state_place(self._folder))

    def _content(self, name: str) -> bytes | None:
        with suppress(OSError, ValueError):
            return (self._folder / name).read_bytes()
        return None


def _term(definition: Definition, key: str, iri: str) -> str:
    """In brackets, so that no prefix applies."""
    if not is_iri(iri):
        raise definition.failure(f"The :{key} {iri!r} is no IRI. Write an absolute one, without spaces.")
    return f"<{iri}>"


def _filled(value: Any, extras: Mapping[str, str]) -> Any:
    """In a binding's options, ``{assembly}`` stands for the entry's namespaced key of that name."""
    if isinstance(value, str):
        return re.sub(r"(?<!\$)\{([\w-]+)\}", lambda found: extras.get(found[1], found[0]), value)
    if isinstance(value, list):
        return [_filled(item, extras) for item in value]
    return {key: _filled(item, extras) for key, item in value.items()} if isinstance(value, dict) else value
