"""Each catalog leaves an artifact that says it has been there, so that gc never removes what another one needs."""

import os
from collections.abc import Iterable

import sqlalchemy as sa

from stook.artifacts.store import Artifacts, digest
from stook.catalog.database import Catalog
from stook.runs import marks

_SUFFIX = ".owner"
_IDENTITY, _SIGN = "identity", "owner"


def sign(catalog: Catalog, artifacts: Artifacts) -> None:
    """The identity is committed first, so that a crash leaves nothing that seems to be another's."""
    with catalog.read() as db:
        if marks.get(db, marks.PROJECT, _SIGN):
            return
    with catalog.write() as db:
        identity = marks.get(db, marks.PROJECT, _IDENTITY) or os.urandom(16).hex()
        marks.put(db, marks.PROJECT, _IDENTITY, identity)
    name = artifacts.put_bytes(identity.encode(), _SUFFIX)
    with catalog.write() as db:
        marks.put(db, marks.PROJECT, _SIGN, name)


def forget(db: sa.Connection) -> None:
    """A copy of a catalog is another one."""
    for kind in (_IDENTITY, _SIGN):
        marks.remove(db, marks.PROJECT, kind)


def faults(catalog: Catalog, artifacts: Artifacts) -> list[str]:
    """A catalog that has been deleted or emptied is set up anew, and would pass for that of a new project."""
    # It is asked again after the listing, as another process may be signing for it.
    if _is_known(catalog) or not any(name.endswith(_SUFFIX) for name in artifacts.sizes()) or _is_known(catalog):
        return []
    return [
        "The catalog is empty, but there are artifacts of an earlier one. Check STOOK_DATABASE_URL and "
        "STOOK_ARTIFACTS_URL. If the catalog is lost, 'stook restore' a backup into a new folder. To start afresh "
        "without versions and decisions, move .stook away, or name an empty place for the artifacts."
    ]


def strangers(db: sa.Connection, names: Iterable[str]) -> list[str]:
    own = digest((marks.get(db, marks.PROJECT, _IDENTITY) or "").encode()) + _SUFFIX
    return [name for name in names if name.endswith(_SUFFIX) and name != own]


def _is_known(catalog: Catalog) -> bool:
    with catalog.read() as db:
        return bool(marks.get(db, marks.PROJECT, _IDENTITY))
