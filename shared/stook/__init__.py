"""Stook keeps a knowledge graph in step with changing sources."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from stook_services.app import Stook as Stook

    link = Stook.link
else:

    def __getattr__(name: str) -> Any:
        if name not in ("Stook", "link"):
            raise AttributeError(f"module 'stook' has no attribute {name!r}")
        return _class("embedded") if name == "Stook" else _class("embedded").link


def open(
    project: str | os.PathLike[str] | None = None,
    *,
    token: str | None = None,
    watcher: Callable[[str, int, int | None], None] = lambda *_: None,
) -> "Stook":
    """Open the project in a folder, or the suite at a gateway's URL. By default, ``STOOK_URL`` or else this folder.

    ``token`` is the gateway's, in place of ``STOOK_TOKEN``; a folder needs none. ``watcher`` is told what is being
    done, how much of it is done, and of how much if that is known.
    """
    url = os.environ.get("STOOK_URL") if project is None else str(project) if "://" in str(project) else None
    opened: Stook = (
        _class("remote")(url, token=token, watcher=watcher)
        if url
        else _class("embedded")(os.path.expanduser(project or "."), watcher=watcher)  # noqa: PTH111
    )
    return opened


def _class(way: str) -> Any:
    from importlib.metadata import entry_points

    return entry_points(group="stook.app")[way].load()
