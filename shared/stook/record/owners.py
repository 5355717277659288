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


def strangers(db: sa.Connection, names: Iterable[str]) -> list[str]:
    own = digest((marks.get(db, marks.PROJECT, _IDENTITY) or "").encode()) + _SUFFIX
    return [name for name in names if name.endswith(_SUFFIX) and name != own]
