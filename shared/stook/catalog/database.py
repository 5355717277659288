"""Opens the catalog, brings its schema up to date, and hands out transactions."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from stook.artifacts.disk import lock
from stook.errors import StookError

REVISION = "0001"

metadata = sa.MetaData()
Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")  # SQLite counts up only an INTEGER key


class Moment(sa.TypeDecorator[datetime]):
    """A time in UTC, on databases that keep the zone and on those that do not."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def now() -> datetime:
    return datetime.now(UTC)


class Catalog:
    """Writers take turns, so every transition sees the last one whole, and sequence numbers commit in order."""

    def __init__(self, file: Path) -> None:
        self._file = file
        # The driver's own transaction handling is off: it would not begin one for a read or for DDL.
        self._engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(file)),
            connect_args={"timeout": 300, "isolation_level": None},
        )
        if self._revision() != REVISION:
            with lock(file.parent):
                self._upgrade()

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """A consistent view."""
        with self._transaction("BEGIN") as db:
            yield db

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        with self._transaction("BEGIN IMMEDIATE") as db:
            yield db

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as db:
                db.exec_driver_sql(begin)
                yield db
        except sa.exc.DatabaseError as error:
            raise StookError(
                f"The catalog cannot be used: {error.orig}. Check the disk, or restore the file from a backup.",
                file=str(self._file),
            ) from error

    def _revision(self) -> str | None:
        with self.read() as db:
            if not self._engine.dialect.has_table(db, "alembic_version"):
                return None
            return db.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()

    def _upgrade(self) -> None:
        from alembic import command
        from alembic.config import Config
        from alembic.script import ScriptDirectory

        config = Config()
        config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
        stored = self._revision()
        if stored and stored not in {each.revision for each in ScriptDirectory.from_config(config).walk_revisions()}:
            raise StookError(f"A newer Stook wrote this state (format {stored}). Upgrade Stook; nothing was changed.")
        with self._engine.connect() as db:
            db.exec_driver_sql("PRAGMA journal_mode = WAL")
        with self.write() as db:
            config.attributes["connection"] = db
            command.upgrade(config, "head")
