"""Finds the installed plugins, and imports each when it is first used."""

import pkgutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from importlib.metadata import entry_points
from typing import TypeVar

from pydantic import BaseModel

from stook.errors import PluginError, SettingsError, suggest
from stook.plugin.base import Fetcher, Format, Function, Plugin, Scorer, Step, Target
from stook.plugin.blame import OWN_PACKAGE, Origin, cause_of, idle_method
from stook.plugin.packages import offers_of, package_of, quiet

P = TypeVar("P", bound=Plugin)
KINDS: tuple[type[Plugin], ...] = (Fetcher, Format, Step, Scorer, Target, Function)
STEP_METHODS = ("apply", "renames", "verify", "namespace")
_CHOICES = {
    "scope": ("subject", "document", "source"),
    "when": ("before_match", "after_match"),
    "kind": (None, "identifier", "name", "text", "date"),
}


def kind_name(kind: type[Plugin]) -> str:
    return kind.__name__.lower()


class Plugins:
    """A package that fails to load harms only the sources that need it.

    A name that two packages offer stands for neither, and ``PACKAGE:NAME`` chooses.
    """

    def __init__(self) -> None:
        self._broken: dict[str, str] = {}

    @cached_property
    def _offers(self) -> dict[str, dict[str, dict[str, type | str]]]:
        """By kind, name and package. The built-in ones come first, and the order of installation does not matter."""
        offers: dict[str, dict[str, dict[str, type | str]]] = {kind_name(kind): defaultdict(dict) for kind in KINDS}
        entries = [(package_of(entry), entry) for entry in entry_points(group="stook")]
        for package, entry in sorted(entries, key=lambda each: (each[0] != OWN_PACKAGE, each[0])):
            try:
                with quiet(package):
                    offered = offers_of(entry, package)
            except KeyboardInterrupt:
                raise
            except BaseException as error:
                cause = error.message if isinstance(error, PluginError) else cause_of(error)
                self._broken[package] = cause if entry.module == package else f"in {entry.module}: {cause}"
                continue
            for (kind, name), plugin in offered.items():
                offers[kind][name][package] = plugin
        return offers

    @property
    def broken(self) -> dict[str, str]:
        """The packages that do not load, each with the cause."""
        return self._broken if self._offers else {}

    def origins(self, kind: type[Plugin]) -> list[Origin]:
        offers = self._offers[kind_name(kind)]
        return [Origin(kind_name(kind), name, package) for name, packages in offers.items() for package in packages]

    def spelling(self, origin: Origin) -> str:
        """The shortest name that stands for just this one."""
        return origin.name if len(self._offers[origin.kind][origin.name]) == 1 else f"{origin.package}:{origin.name}"

    def working(self, kind: type[P]) -> Iterator[tuple[Origin, type[P]]]:
        """The plugins of one kind that load."""
        for origin in self.origins(kind):
            with suppress(PluginError):
                yield origin, self.load(kind, origin)

    def doubt(self, kind: type[Plugin]) -> str:
        """The sentence for something that no plugin of this kind takes on, if one that does not load might have."""
        causes = [f"{package} ({cause})" for package, cause in self.broken.items()]
        for origin in self.origins(kind):
            try:
                self.load(kind, origin)
            except PluginError as error:
                causes.append(error.message)
        return f"It may need a plugin that does not load: {'; '.join(causes)}" if causes else ""

    def get(self, kind: type[P], name: str) -> type[P]:
        return self.load(kind, self.find(kind, name))

    def find(self, kind: type[Plugin], name: str) -> Origin:
        what, offers = f"{kind_name(kind)} {name!r}", self._offers[kind_name(kind)]
        chosen, _, plain = name.rpartition(":")
        packages = [package for package in offers.get(plain, ()) if chosen in ("", package)]
        if not packages:
            unknown = f"There is no {what}. {suggest(name, map(self.spelling, self.origins(kind)))}"
            if self.broken:
                raise PluginError(f"{unknown} {self.doubt(kind)}")
            raise SettingsError(unknown)
        if len(packages) > 1:
            choice = " or ".join(f"'{package}:{name}'" for package in packages)
            raise PluginError(f"The {what} is offered by {' and '.join(packages)}. Uninstall one, or write {choice}.")
        return Origin(kind_name(kind), plain, packages[0])

    def load(self, kind: type[P], origin: Origin) -> type[P]:
        offer = self._offers[origin.kind][origin.name][origin.package]
        try:
            with quiet(origin.package):
                plugin = pkgutil.resolve_name(offer) if isinstance(offer, str) else offer
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            raise origin.breach(f"does not load: {cause_of(error)}") from error
        if fault := fault_of(plugin, kind):
            raise origin.breach(fault)
        return plugin


def fault_of(plugin: object, kind: type[Plugin]) -> str:
    """What is wrong with the attributes that Stook reads of every installed plugin, whoever uses it."""
    if not (isinstance(plugin, type) and issubclass(plugin, kind)):
        return f"is not a subclass of stook.plugin.{kind.__name__}."
    if not (isinstance(plugin.Options, type) and issubclass(plugin.Options, BaseModel)):
        return "has Options that are no model. Derive them from stook.plugin.Options."
    if not isinstance(plugin.version, str | int):
        return 'has a version that is no text. Write, for example, version = "2".'
    for name in ("extensions", "schemes", "namespaces"):
        value = getattr(plugin, name) if hasattr(kind, name) else ()
        if not (isinstance(value, tuple | list) and all(each and isinstance(each, str) for each in value)):
            return f'has {name} that are no tuple of texts. Mind the comma in ("one",).'
    for name, choices in _CHOICES.items():
        if hasattr(kind, name) and (value := getattr(plugin, name)) not in choices:
            return f"has the {name} {value!r}. {suggest(str(value), filter(None, choices))}"
    if issubclass(plugin, Step) and all(getattr(plugin, name) is getattr(Step, name) for name in STEP_METHODS):
        return f"does nothing. Define one of {', '.join(STEP_METHODS)}."
    return idle_method(plugin, kind)
