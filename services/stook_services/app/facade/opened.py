"""An open project, and what all operations share."""

import weakref
from collections.abc import Callable, Iterable
from functools import cached_property, wraps
from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple, Self, TypeVar, cast

from stook.errors import UsageError
from stook.plugin.host import Plugins
from stook.project.environment import memory_limit
from stook.project.project import Project
from stook.runs.site import Site

if TYPE_CHECKING:
    from stook_services.app.indexes.cache import Cache
    from stook_services.app.syncing import Syncer
    from stook_services.app.wiring import Wiring

Watcher = Callable[[str, int, int | None], None]
"""Told what is being done, how much of it is done, and of how much if that is known."""
Destination = str | PathLike[str] | IO[bytes]
Names = str | Iterable[str]
DEFAULT_LIMIT = 1000
_Method = TypeVar("_Method", bound=Callable[..., Any])


def keeping(method: _Method) -> _Method:
    """For an operation that uses artifacts outside a run: gc waits for it."""

    @wraps(method)
    def kept(self: "Opened", *positional: Any, **named: Any) -> Any:
        with self._site.catalog.keeping():
            return method(self, *positional, **named)

    return cast(_Method, kept)


class Content(NamedTuple):
    """A stored document."""

    key: str
    content: bytes


def each_of(given: Iterable[object]) -> list[str]:
    """The names or ids in these arguments, each of which is one or a list."""
    lists = [list(each) if isinstance(each, Iterable) and not isinstance(each, str) else [each] for each in given]
    if lists and not any(lists):  # a filter that finds nothing must not act on everything
        raise UsageError("The list is empty. Name at least one, or leave it out for all.")
    return [str(name) for names in lists for name in names]


def page_of(limit: int | None, offset: int) -> tuple[int | None, int]:
    """A limit of 0 is none."""
    if min(limit or 0, offset) < 0:
        raise UsageError("Neither the limit nor the offset can be below 0.")
    return min(limit or 0, 2**40) or None, min(offset, 2**40)


class Opened:
    """Without a ``wiring``, it is run in this process."""

    def __init__(
        self,
        project: str | PathLike[str] | Project = ".",
        *,
        watcher: Watcher = lambda *_: None,
        wiring: "Wiring | None" = None,
    ) -> None:
        from stook_services.app.wiring import Wiring

        self._project = project if isinstance(project, Project) else Project(Path(project))
        self._wiring = wiring or Wiring(Site(self._project.folder, Plugins(), memory_limit()), watcher)
        self._site = self._wiring.site
        if not wiring:  # a notebook never says when it is done
            weakref.finalize(self, self._site.close)

    def __repr__(self) -> str:
        return f"stook.open({str(self._project.folder)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._site.close()

    @property
    def project(self) -> Project:
        """An object that lives long must not go by settings that have since been edited."""
        self._project = self._wiring.reloaded(self._project)
        return self._project

    def prefixes(self) -> dict[str, str]:
        """The project's prefixes, with the built-in ones."""
        return self.project.prefixes

    @cached_property
    def _cache(self) -> "Cache":
        from stook_services.app.indexes.cache import Cache

        return Cache(self._site, keeps=self._wiring.is_served)

    def _syncer(self) -> "Syncer":
        from stook_services.app.syncing import Syncer

        return Syncer(self.project, self._wiring)
