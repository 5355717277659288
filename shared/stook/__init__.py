"""Stook keeps a knowledge graph in step with changing sources."""

from os import PathLike
from typing import Any

__version__ = "0.1.0"


def open(project: str | PathLike[str] = ".", **options: Any) -> Any:
    """Open the project in a folder, or the suite at a URL, as the ``Stook`` object that the commands use too."""
    from importlib.metadata import entry_points

    way = "remote" if str(project).startswith(("http://", "https://")) else "embedded"
    return entry_points(group="stook.app")[way].load()(project, **options)
