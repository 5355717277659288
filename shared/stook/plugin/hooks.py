"""The whole extension surface. An installed package joins through the entry-point group ``stook``."""

from typing import Protocol

import pluggy

API_VERSION = 1  # a package says which it was written for by STOOK_API, beside its hooks

hookspec = pluggy.HookspecMarker("stook")
hookimpl = pluggy.HookimplMarker("stook")


class Register(Protocol):
    def __call__(self, name: str, plugin: type | str, /) -> None:
        """Offer a class under a name. Give ``"module:Class"`` to have it imported only when it is used."""


@hookspec
def register_fetchers(register: Register) -> None:
    """Register subclasses of ``Fetcher``."""


@hookspec
def register_formats(register: Register) -> None:
    """Register subclasses of ``Format``."""


@hookspec
def register_steps(register: Register) -> None:
    """Register subclasses of ``Step``."""


@hookspec
def register_scorers(register: Register) -> None:
    """Register subclasses of ``Scorer``."""


@hookspec
def register_targets(register: Register) -> None:
    """Register subclasses of ``Target``."""


@hookspec
def register_functions(register: Register) -> None:
    """Register subclasses of ``Function``, each a set of functions for mappings."""
