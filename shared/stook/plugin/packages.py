"""Loads what one installed package offers: all of it, or nothing."""

import re
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import partial
from importlib.metadata import EntryPoint

import pluggy

import stook
from stook.errors import PluginError, suggest
from stook.plugin import hooks
from stook.plugin.blame import OWN_PACKAGE

_HOOKS = [name for name in vars(hooks) if name.startswith("register_")]
_REDIRECTING = threading.RLock()  # two threads at once would leave standard output redirected for good


def package_of(entry: EntryPoint) -> str:
    """The name that pip knows it by."""
    if entry.module == "stook_plugins":  # reading its metadata would cost every command some milliseconds
        return OWN_PACKAGE
    return (entry.dist and entry.dist.name) or entry.module


@contextmanager
def quiet(package: str) -> Iterator[None]:
    """What a package prints on import must not get into a command's result."""
    with ExitStack() as stack:
        if package != OWN_PACKAGE:
            stack.enter_context(_REDIRECTING)
            stack.enter_context(redirect_stdout(sys.stderr))
        yield


def offers_of(entry: EntryPoint, package: str) -> dict[tuple[str, str], type | str]:
    """By kind and name. Raises whatever the package does."""
    if package != OWN_PACKAGE:
        _check_requirement(entry)
    module = entry.load()
    if (needed := getattr(module, "STOOK_API", hooks.API_VERSION)) != hooks.API_VERSION:
        raise PluginError(
            f"It needs version {needed!r} of the plugin API, and Stook {stook.__version__} has version "
            f"{hooks.API_VERSION}. Install releases of the two that go together."
        )
    manager = pluggy.PluginManager("stook")
    manager.add_hookspecs(hooks)
    manager.register(module)
    written = [name for name, hook in vars(manager.hook).items() if hook.get_hookimpls()]
    if unknown := [name for name in written if name not in _HOOKS]:
        raise PluginError(f"This version of the plugin API has no hook {unknown[0]!r}. {suggest(unknown[0], _HOOKS)}")
    if not written:
        raise PluginError("It has no hook. Put @hookimpl on its register_* functions.")
    offers: dict[tuple[str, str], type | str] = {}

    def register(kind: str, name: str, plugin: type | str, /) -> None:
        if not (isinstance(name, str) and re.fullmatch(r"[\w.-]+", name)):
            raise PluginError(f"It registers {name!r} as a name. Call register('name', Class), with no spaces or ':'.")
        if offers.setdefault((kind, name), plugin) != plugin:
            raise PluginError(f"It registers two {kind}s as {name!r}. Rename one.")

    for name in written:
        getattr(manager.hook, name)(register=partial(register, name.removeprefix("register_")[:-1]))
    return offers


def _check_requirement(entry: EntryPoint) -> None:
    """pip only warns when an upgrade of Stook leaves a package behind."""
    for line in (entry.dist and entry.dist.requires) or ():
        if re.match(r"(?i)stook(?![\w.-])", line):
            from packaging.requirements import Requirement

            needed = Requirement(line)
            applies = not needed.marker or needed.marker.evaluate({"extra": ""})
            if applies and not needed.specifier.contains(stook.__version__, prereleases=True):
                raise PluginError(
                    f"It needs the plugin API of stook{needed.specifier}, and this is version {stook.__version__}. "
                    "Install releases of the two that go together."
                )
