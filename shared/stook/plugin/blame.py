"""Puts a plugin's name and package on whatever goes wrong in it."""

import inspect
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import wraps
from typing import Any

from stook.errors import PluginError, StookError
from stook.plugin.documents import Deleted, Document, Failed
from stook.project.secrets import Secrets

OWN_PACKAGE = "stook"
_YIELDING = ("check", "fetch", "peek", "offers", "further_files", "inspect", "split", "merged", "transform", "verify",
             "read")  # fmt: skip
_RETURNING = ("reads_from", "watch", "backlog", "offsets_at", "close", "wants", "inputs", "table", "apply", "extent",
              "renames", "namespace", "score", "publish")  # fmt: skip
_YIELDS = {"split": (Document, Deleted), "merged": (Document,), "peek": (Document,), "verify": (Failed,)}


class CrashError(PluginError):
    """A plugin raised what it did not mean to."""

    may_be_input = False  # another document may well pass


@dataclass(frozen=True)
class Origin:
    kind: str
    name: str
    package: str = ""
    secrets: Secrets = field(default_factory=Secrets, compare=False)

    def __str__(self) -> str:
        return f"{self.kind} {self.name!r} of {self.package}" if self.package else f"{self.kind} {self.name}"

    @property
    def is_built_in(self) -> bool:
        return self.package == OWN_PACKAGE

    def breach(self, problem: str) -> PluginError:
        return PluginError(self.secrets.redact(f"The {self} {problem}"))

    def blamed(self, error: BaseException) -> BaseException:
        """What to raise in place of an error that left the plugin. Even ``sys.exit`` is only that plugin's failure."""
        if isinstance(error.__cause__, KeyboardInterrupt):  # DuckDB's way to pass on Ctrl-C
            return error.__cause__
        if isinstance(error, KeyboardInterrupt | GeneratorExit | CrashError):
            return error
        if isinstance(error, StookError):
            if not self.is_built_in and str(self) not in error.message:
                error.message = self.secrets.redact(f"{error.message} (From the {self}.)")
            return error
        if self.is_built_in and isinstance(error, OSError | MemoryError):  # the machine's trouble
            return error
        crash = CrashError(self.breach(f"failed with {cause_of(error)}").message)
        crash.may_be_input = isinstance(error, Exception) and not isinstance(error, OSError | MemoryError | ImportError)
        return crash.with_traceback(error.__traceback__)


def cause_of(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def origin_of(plugin: object) -> Origin:
    """One that Stook has not made goes by the name of its class."""
    known: Origin | None = getattr(plugin, "_stook_origin", None)
    if known:
        return known
    kinds = [each.__name__.lower() for each in type(plugin).__mro__ if each.__module__ == "stook.plugin.base"]
    return Origin(kinds[0], type(plugin).__name__)


def idle_method(plugin: type, kind: type) -> str:
    """One that would return at once with its work undone. A target's batch would then count as sent."""
    for name in (*_YIELDING, *_RETURNING, "parse", "compare"):
        method = getattr(plugin, name) if hasattr(kind, name) else None
        if inspect.iscoroutinefunction(method) or inspect.isasyncgenfunction(method):
            return f"has an async {name}. Write a plain method, which may call asyncio.run."
        if name not in (*_YIELDING, "inputs") and inspect.isgeneratorfunction(method):
            return f"yields in {name}. Do the work, and then return."
    return ""


def adopt(plugin: object, origin: Origin, called: Callable[[], object] = lambda: None) -> None:
    """From now on, the methods that Stook calls answer for their errors, also while their results are iterated.

    ``called`` is told of each call of another package's function for mappings.
    """
    own = vars(plugin)
    own["_stook_origin"] = origin
    if origin.kind == "function":
        names = () if origin.is_built_in else [name for name in dir(type(plugin)) if name[0] != "_"]
        methods = {name: getattr(plugin, name) for name in names if name != "Options"}
        own.update(
            (name, _returning(each, origin, ValueError, called=called))
            for name, each in methods.items()
            if callable(each)
        )
        return
    bases = [each for each in type(plugin).__mro__ if each.__module__ in ("stook.plugin.base", "stook.plugin.streams")]
    known = dir(bases[0])
    own.update((name, _yielding(getattr(plugin, name), origin, name)) for name in _YIELDING if name in known)
    own.update((name, _returning(getattr(plugin, name), origin)) for name in _RETURNING if name in known)


@contextmanager
def blaming(origin: Origin, *kinds: type[BaseException]) -> Iterator[None]:
    """For what is a plugin's doing outside its methods, such as running its SQL. ``kinds`` narrows it."""
    caught = kinds or (BaseException,)
    try:
        yield
    except caught as error:
        raise origin.blamed(error) from None


def _returning(
    method: Callable[..., Any], origin: Origin, *meant: type[Exception], called: Callable[[], object] = lambda: None
) -> Callable[..., Any]:
    @wraps(method)
    def call(*positional: Any, **named: Any) -> Any:
        called()
        try:
            return method(*positional, **named)
        except meant:
            raise
        except BaseException as error:
            raise origin.blamed(error) from None

    return call


def _yielding(method: Callable[..., Any], origin: Origin, name: str) -> Callable[..., Any]:
    def typed(items: Iterable[Any]) -> Iterator[Any]:
        for item in items:
            if not isinstance(item, _YIELDS[name]):
                raise origin.breach(f"gave {type(item).__name__} from {name}. Yield a {_YIELDS[name][0].__name__}.")
            yield item

    def call(*positional: Any, **named: Any) -> Generator[Any, None, Any]:
        try:
            items = method(*positional, **named)
            if items is None and name in ("check", "inspect"):  # it only raises
                return None
            return (yield from typed(items) if name in _YIELDS and not origin.is_built_in else items)
        except BaseException as error:
            raise origin.blamed(error) from None

    return call
