"""Finds the installed plugins, and imports each when it is first used."""

import pkgutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from importlib.metadata import entry_points
from typing import TypeVar

import pluggy

from stook.errors import PluginError, SettingsError, suggest
from stook.plugin import hooks
from stook.plugin.base import Fetcher, Format, Function, Plugin, Scorer, Step, Target

P = TypeVar("P", bound=Plugin)
KINDS: tuple[type[Plugin], ...] = (Fetcher, Format, Step, Scorer, Target, Function)


def kind_name(kind: type[Plugin]) -> str:
    return kind.__name__.lower()


class Plugins:
    """A package that fails to load harms only the sources that need it."""

    def __init__(self) -> None:
        self.broken: dict[str, str] = {}

    @cached_property
    def _offers(self) -> dict[type[Plugin], dict[str, list[tuple[str, type | str]]]]:
        """For each kind and name, the packages that offer it and what they offer."""
        offers: dict[type[Plugin], dict[str, list[tuple[str, type | str]]]]
        offers = {kind: defaultdict(list) for kind in KINDS}
        for entry in entry_points(group="stook"):
            package = entry.module
            manager = pluggy.PluginManager("stook")
            manager.add_hookspecs(hooks)
            try:
                manager.register(entry.load())
                manager.check_pending()
                for kind, names in offers.items():

                    def register(name: str, plugin: type | str, /) -> None:
                        names[name].append((package, plugin))  # noqa: B023 (called within this turn)

                    getattr(manager.hook, f"register_{kind_name(kind)}s")(register=register)
            except Exception as error:
                self.broken[package] = f"{type(error).__name__}: {error}"
        return offers

    def names(self, kind: type[Plugin]) -> dict[str, str]:
        """The names of one kind, each with the package that offers it."""
        return {name: offers[0][0] for name, offers in self._offers[kind].items()}

    def working(self, kind: type[P]) -> Iterator[tuple[str, type[P]]]:
        """The plugins of one kind that load, by name."""
        for name in self.names(kind):
            with suppress(PluginError):
                yield name, self.get(kind, name)

    def get(self, kind: type[P], name: str) -> type[P]:
        what = f"{kind_name(kind)} {name!r}"
        offers = self._offers[kind].get(name)
        if not offers:
            unknown = f"There is no {what}. {suggest(name, self._offers[kind])}"
            if self.broken:
                causes = "; ".join(f"{package} ({cause})" for package, cause in self.broken.items())
                raise PluginError(f"{unknown} It may be in a plugin package that does not load: {causes}")
            raise SettingsError(unknown)
        if len(offers) > 1:
            raise PluginError(f"The {what} is offered by {' and '.join(p for p, _ in offers)}. Uninstall one.")
        [(package, offer)] = offers
        try:
            plugin = pkgutil.resolve_name(offer) if isinstance(offer, str) else offer
        except Exception as error:
            raise PluginError(f"The {what} of {package} does not load: {type(error).__name__}: {error}") from error
        if not (isinstance(plugin, type) and issubclass(plugin, kind)):
            raise PluginError(f"The {what} of {package} is not a subclass of stook.plugin.{kind.__name__}.")
        return plugin
