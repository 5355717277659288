"""Turns a recipe into configured plugins, in the process that uses them."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from stook.artifacts.store import digest, key_of
from stook.errors import PluginError, SettingsError, StookError
from stook.plugin.base import Fetcher, Format, Function, Plugin, Scorer, Step
from stook.plugin.blame import OWN_PACKAGE, CrashError, Origin, adopt, blaming, cause_of, origin_of
from stook.plugin.context import Context
from stook.plugin.documents import plain_name
from stook.plugin.host import Plugins
from stook.project.into import TableFiles
from stook.project.secrets import Secrets
from stook.project.settings import explain, keys_of
from stook.proto.v1.runs_pb2 import NAMING_BY_KEY, NAMING_BY_POSITION, NAMING_UNSPECIFIED, Recipe, Rule, Slot
from stook.tables.engine import Engine

P = TypeVar("P", bound=Plugin)
_MATCH_STAGE = ("apply", "renames", "namespace")


class OptionsError(SettingsError):
    """A plugin's name or options are wrong, at this path within the source's settings."""

    def __init__(self, message: str, path: tuple[str | int, ...]) -> None:
        super().__init__(message)
        self.path = path


@dataclass(frozen=True)
class ReadyStep:
    plugin: Step
    is_early: bool  # it comes before matching
    key: str
    name: str


class Toolset:
    """A source's plugins, and the keys that say when their earlier output still holds."""

    def __init__(self, recipe: Recipe, plugins: Plugins, *, fetches: bool = True) -> None:
        """Without ``fetches``, the fetcher's variables need not be set."""
        self.recipe = recipe
        self._plugins = plugins
        self.secrets = Secrets()
        self.files: list[str] = []
        self.is_unclaimed = False  # no format knows its extension
        if fetches:
            options = self.secrets.resolve(json.loads(recipe.fetcher.options or "{}"))
            name = recipe.fetcher.use or self._fetcher_for(options["location"])
            self.fetcher = self._configure(Fetcher, name, options, "from")  # type: ignore[type-abstract]
            self.cursor_key = key_of(_lasting(name), self.fetcher.version, options)
        options = self.secrets.resolve(json.loads(recipe.format.options or "{}"))
        self.format_name = (
            recipe.format.use or (self._format_of(self.fetcher) if fetches else "") or self._format_for(recipe)
        )
        if recipe.HasField("into"):
            self.format: Format = TableFiles()
            options = TableFiles.destination(self.secrets.resolve(json.loads(recipe.into.options)["database"]))
        else:
            self.format = self._configure(Format, self.format_name, options, "format")
        files = self._digests([*self.files, *recipe.further_files])
        versions = [self.format.version, *(each.version for _, each in plugins.working(Function) if files)]
        self.transform_key = key_of(_lasting(self.format_name), versions, options, files, recipe.base, recipe.graph)
        self.naming = NAMING_BY_KEY if recipe.root_type or self.format.names_graphs else NAMING_UNSPECIFIED
        if recipe.stream:
            self.naming = NAMING_BY_POSITION
        if self.naming:
            self.transform_key = key_of(self.transform_key, self.naming, recipe.root_type)
        self.steps = [self._step(slot, place) for place, slot in enumerate(recipe.steps)]
        self.verifiers = [step.plugin for step in self.steps if step.plugin.defines("verify")]
        if self.verifiers:
            self.transform_key = key_of(self.transform_key, [s.key for s in self.steps if s.plugin in self.verifiers])
        self.scorers = [self._scorers(rule) for rule in recipe.rules]
        rules = [rule.SerializeToString(deterministic=True) for rule in recipe.rules]
        versions = [scorer.version for scorers in self.scorers for scorer in scorers.values()]
        steps = [(step.key, step.is_early) for step in self.steps if step.plugin.defines(*_MATCH_STAGE)]
        self.match_key = key_of(steps, rules, versions) if steps or rules else ""

    @contextmanager
    def context(
        self,
        source: str,
        engine: Engine,
        folder: Path | None = None,
        on_progress: Callable[[int, int | None], None] | None = None,
    ) -> Iterator[Context]:
        """A context for the plugins. No error that leaves this block holds a secret."""
        recipe = self.recipe
        base, graph = recipe.base or None, recipe.graph or None
        ctx = Context(
            engine, source, base, graph, folder, recipe.files, self.secrets, on_progress, is_watched=recipe.watched
        )
        ctx.prefixes = recipe.prefixes
        ctx.further_files = recipe.further_files
        ctx.inputs = lambda: self.format.inputs(ctx)
        called: set[str] = set()
        ctx.functions = partial(self._functions, called)
        try:
            with guarded(ctx):
                yield ctx
        except (CrashError, SettingsError) as error:  # a function's SQL or result fails inside the mapping's query
            error.message += "".join(f" (It calls the {each}.)" for each in sorted(called) if each not in error.message)
            raise

    @property
    def versions(self) -> list[str]:
        """Of the plugins that run after the fetch."""
        scorers = [scorer for each in self.scorers for scorer in each.values()]
        plugins = [self.format, *(step.plugin for step in self.steps), *scorers]
        return [f"version {each.version} of the {origin_of(each)}" for each in plugins]

    def check_versions(self) -> None:
        """Otherwise an old plugin's output would be kept as the new one's."""
        for pinned, own in zip(self.recipe.plugin_versions, self.versions, strict=False):
            if pinned != own:
                raise PluginError(
                    f"The run needs {pinned}, and this process has {own}. "
                    "Install the same plugins for every service, restart them, and sync again."
                )

    def _functions(self, called: set[str]) -> Iterator[Function]:
        """Only a mapping whose function is in none of them comes to the end."""
        doubts = []
        for origin, plugin in self._plugins.working(Function):
            try:
                with blaming(origin):
                    adopt(library := plugin(), replace(origin, secrets=self.secrets), partial(called.add, str(origin)))
            except PluginError as error:
                doubts.append(error.message)
            else:
                yield library
        if doubt := " ".join([self._plugins.doubt(Function), *doubts]).strip():
            raise PluginError(f"A function of the mapping is unknown. {doubt}")

    def _digests(self, files: list[str]) -> list[tuple[str, str]]:
        return sorted((name, digest(content)) for name, content in self.recipe.files.items() if name in files)

    def _step(self, slot: Slot, place: int) -> ReadyStep:
        recipe, earlier = self.recipe, len(self.files)
        options = self.secrets.resolve(json.loads(slot.options or "{}"))
        when = options.pop("when", None)
        plugin = self._configure(Step, slot.use, options, "steps", place)
        if when not in (None, "before_match", "after_match"):
            raise OptionsError("'when' is not valid. Write before_match or after_match.", ("steps", place, "when"))
        if when == "after_match" and not plugin.defines(*_MATCH_STAGE):
            problem = f"{slot.use!r} sees each document as the format gives it, before matching. Remove 'when'."
            raise OptionsError(problem, ("steps", place, "when"))
        around = recipe.base, recipe.graph, sorted(recipe.prefixes.items()), self._digests(self.files[earlier:])
        key = key_of(_lasting(slot.use), plugin.version, options, around)
        return ReadyStep(plugin, (when or plugin.when) == "before_match", key, slot.use)

    def _scorers(self, rule: Rule) -> dict[str, Scorer]:
        return {
            field.name: self._configure(
                Scorer,
                field.scorer.use,
                self.secrets.resolve(json.loads(field.scorer.options or "{}")),
                *("match", rule.number - 1, "fields", field.name, "scorer"),
            )
            for field in rule.fields
            if field.HasField("scorer")
        }

    def _configure(self, kind: type[P], name: str, options: dict[str, Any], *key: str | int) -> P:
        return configured(kind, name, options, self._plugins, self.secrets, *key, files=self.files)

    def _fetcher_for(self, location: str) -> str:
        scheme = re.match(r"(?:jdbc:)?([A-Za-z][A-Za-z0-9.-]*)(?:\+\w+)?://", location)
        if not scheme:
            return self._built_in("fetcher", "files")
        name = self._claimant(Fetcher, lambda plugin: scheme[1].lower() in plugin.schemes)  # type: ignore[type-abstract]
        if name is None:
            if doubt := self._plugins.doubt(Fetcher):
                raise PluginError(f"No fetcher reads {scheme[0]} addresses. {doubt}")
            raise OptionsError(f"No fetcher reads {scheme[0]} addresses. 'stook plugins' lists them.", ("from",))
        return name

    def _format_for(self, recipe: Recipe) -> str:
        location = json.loads(recipe.fetcher.options or "{}").get("location", "")
        name = plain_name(str(location).partition("?")[0]).lower()
        suffix = Path(name).suffix
        if recipe.ontology.acronym and (suffix in ("", ".json", ".owl", ".xml", ".zip") or "*" in suffix):
            return self._built_in("format", "ontology")  # only the content tells
        rdf = self._built_in("format", "rdf")
        if not suffix or suffix in self._plugins.get(Format, rdf).extensions:
            return rdf
        claimant = self._claimant(Format, lambda plugin: name.endswith(tuple(map(str.lower, plugin.extensions))))
        is_plain = suffix[1:].isalnum() and "?" not in str(location)
        self.is_unclaimed = is_plain and not claimant and suffix not in (".zip", ".tar", ".tgz")
        return claimant or rdf

    def _format_of(self, fetcher: Fetcher) -> str:
        """Its own package's, or else the built-in one, whoever else has taken the name."""
        known = self._plugins.origins(Format) if fetcher.format else []
        meant = (Origin("format", fetcher.format, package) for package in (origin_of(fetcher).package, OWN_PACKAGE))
        return next((self._plugins.spelling(each) for each in meant if each in known), fetcher.format)

    def _built_in(self, kind: str, name: str) -> str:
        """A source that never named it cannot have meant another package's."""
        return self._plugins.spelling(Origin(kind, name, OWN_PACKAGE))

    def _claimant(self, kind: type[P], claims: Callable[[type[P]], bool]) -> str | None:
        found = []
        for origin, plugin in self._plugins.working(kind):
            if claims(plugin):
                found.append(origin)
                if origin.is_built_in:
                    break
        if len(found) > 1:
            raise PluginError(f"Both the {found[0]} and the {found[1]} read such input. Name one, by {{use: NAME}}.")
        return self._plugins.spelling(found[0]) if found else None


def _lasting(name: str) -> str:
    """A built-in plugin's output still holds when another package takes its name."""
    return name.removeprefix(f"{OWN_PACKAGE}:")


@contextmanager
def guarded(ctx: Context) -> Iterator[Context]:
    """No error that leaves this block holds a secret."""
    try:
        yield ctx
    except StookError as error:
        error.message, error.file = ctx.secrets.redact(error.message), ctx.secrets.redact(error.file)
        raise error from None
    except Exception as error:
        cause = ctx.secrets.redact(cause_of(error))
        failure = StookError(cause) if isinstance(error, OSError | MemoryError) else PluginError(cause)
        raise failure.with_traceback(error.__traceback__) from None
    finally:
        ctx.close()


def configured(
    kind: type[P],
    name: str,
    options: dict[str, Any],
    plugins: Plugins,
    secrets: Secrets,
    *key: str | int,
    files: list[str] | None = None,
    beside: tuple[str, ...] = (),
) -> P:
    """``files`` gets the project files that the options name. ``beside`` are the keys that may stand among them."""
    secrets.hide_credentials(options)
    try:
        origin = replace(plugins.find(kind, name), secrets=secrets)
    except SettingsError as error:
        raise OptionsError(error.message, (*key, "use")) from None
    plugin = plugins.load(kind, origin)
    try:
        adopt(made := plugin(plugin.Options.model_validate(options, context=files)), origin)
    except ValidationError as error:
        path, problem = explain(error, [*keys_of(plugin.Options), *beside])
        raise OptionsError(secrets.redact(f"In the options of {name!r}: {problem}"), (*key, *path)) from None
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise origin.breach(f"does not start: {cause_of(error)}") from None
    return made
