"""Keeps credentials that are written out in ``from``, or in a format's files, out of the stored recipe.

Only the fetcher needs them, and it sees the project. So the recipe keeps a hash, and the fetcher reads them again.
"""

import re
from pathlib import Path

from stook.artifacts.store import key_of
from stook.errors import StookError
from stook.plugin.base import Format
from stook.proto.v1.runs_pb2 import Recipe, Slot

# Wide on purpose: a service may call its key anything, and to withhold too much costs only a reading of the settings.
_MAY_BE_SECRET = re.compile(r"(?i)://\S*[@?;]|headers|params|key|token|secret|pass|pwd|auth|credential|cookie")


def mark(recipe: Recipe) -> None:
    if _MAY_BE_SECRET.search(recipe.fetcher.options):
        recipe.withheld = _hash(recipe.fetcher)


def for_storage(recipe: Recipe) -> Recipe:
    stored = Recipe()
    stored.CopyFrom(recipe)
    stored.files.update(recipe.masked_files)
    if recipe.withheld:
        stored.fetcher.options = ""
    return stored


def restore(recipe: Recipe, present: Slot) -> None:
    if _hash(present) != recipe.withheld:
        raise StookError("Its 'from' in stook.yaml has changed since this run was asked for. Sync again.")
    recipe.fetcher.CopyFrom(present)


def restore_files(recipe: Recipe, form: Format, folder: Path) -> None:
    """Call it once the keys are made: those go by the stored files, as in every other stage."""
    for name in recipe.masked_files:
        recipe.files[name] = (folder / name).read_bytes()
    if recipe.masked_files and form.masked_files(recipe.files) != dict(recipe.masked_files):
        raise StookError(f"{' or '.join(recipe.masked_files)} has changed since this run was asked for. Sync again.")


def _hash(fetcher: Slot) -> str:
    return key_of(fetcher.use, fetcher.options)
