"""Keeps credentials that are written out in ``from`` out of the stored recipe.

Only the fetcher needs them, and it sees the project. So the recipe keeps a hash, and the fetcher reads them again.
"""

import re

from stook.artifacts.store import key_of
from stook.errors import StookError
from stook.proto.v1.runs_pb2 import Recipe, Slot

# Wide on purpose: a service may call its key anything, and to withhold too much costs only a reading of the settings.
_MAY_BE_SECRET = re.compile(r"(?i)://\S*[@?;]|headers|params|key|token|secret|pass|pwd|auth|credential|cookie")


def mark(recipe: Recipe) -> None:
    if _MAY_BE_SECRET.search(recipe.fetcher.options):
        recipe.withheld = _hash(recipe.fetcher)


def for_storage(recipe: Recipe) -> Recipe:
    if not recipe.withheld:
        return recipe
    stored = Recipe()
    stored.CopyFrom(recipe)
    stored.fetcher.options = ""
    return stored


def restore(recipe: Recipe, present: Slot) -> None:
    if _hash(present) != recipe.withheld:
        raise StookError("Its 'from' in stook.yaml has changed since this run was asked for. Sync again.")
    recipe.fetcher.CopyFrom(present)


def _hash(fetcher: Slot) -> str:
    return key_of(fetcher.use, fetcher.options)
