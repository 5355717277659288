"""Stook keeps a knowledge graph in step with changing sources."""

from os import PathLike
from typing import Any

__version__ = "0.1.0"


def open(project: str | PathLike[str] = ".", **options: Any) -> Any:
    """Open the project in a folder, and return the ``Stook`` object that the commands use too."""
    from importlib.metadata import entry_points

    return entry_points(group="stook.app")["embedded"].load()(project, **options)
