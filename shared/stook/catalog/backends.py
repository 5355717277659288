"""What differs between the two databases that can hold the catalog: connecting, beginning, and taking turns."""

import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from stook.artifacts.disk import lock
from stook.errors import SettingsError

OnWait = Callable[[], None] | None
Confirm = Callable[[], object]
"""Raises if a lock has been lost."""


class Sqlite:
    begin_read = "BEGIN"
    begin_write = "BEGIN IMMEDIATE"
    advice = "Check the disk, or restore the file from a backup."

    def __init__(self, file: Path) -> None:
        self.name = str(file)
        self._file = file
        # The driver's own transaction handling is off: it would not begin one for a read or for DDL.
        options = {"timeout": 300, "isolation_level": None}
        self.engine = sa.create_engine(sa.URL.create("sqlite", database=str(file)), connect_args=options)

    def prepare(self) -> None:
        with lock(self._file.parent), self.engine.connect() as db:
            db.exec_driver_sql("PRAGMA journal_mode = WAL")

    def turn(self, wait: bool, on_wait: OnWait, at: str) -> AbstractContextManager[bool]:
        file = self._file.with_name(f"{at or 'sync'}.lock")
        file.touch()
        return lock(file, wait=wait, on_wait=on_wait)

    def keeping(self) -> AbstractContextManager[object]:
        return lock(self._artifacts_lock(), shared=True)

    @contextmanager
    def sweeping(self, on_wait: OnWait) -> Iterator[Confirm]:
        with lock(self._artifacts_lock(), on_wait=on_wait):
            yield lambda: None

    def faults(self, db: sa.Connection) -> list[str]:
        return [line for line in db.exec_driver_sql("PRAGMA integrity_check(3)").scalars() if line != "ok"]

    def close(self) -> None:
        self.engine.dispose()

    def _artifacts_lock(self) -> Path:
        file = self._file.with_name("artifacts.lock")
        if not file.exists():
            file.touch()
        return file


class Postgres:
    """Advisory locks belong to one database, and end with the transaction or the connection that took them."""

    _LOCK = 0x53544F4B  # "STOK"
    _ARTIFACTS = 3
    begin_read = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
    # Whatever the server's defaults, a writer must see what the one before it committed, and commit durably.
    # One that is paused must not keep the others waiting.
    begin_write = f"""SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL synchronous_commit = on;
        SET LOCAL idle_in_transaction_session_timeout = '20s';
        SELECT pg_advisory_xact_lock({_LOCK}, 1)"""
    advice = "Check STOOK_DATABASE_URL, and that the server is up."

    def __init__(self, address: str) -> None:
        try:
            url = sa.make_url(address)
        except (sa.exc.ArgumentError, ValueError):
            url = None
        if url is None or url.get_backend_name() not in ("postgresql", "postgres") or "@" in (url.host or ""):
            raise SettingsError(
                "STOOK_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/DATABASE. Percent-encode the password."
            )
        self.name = f"the database {url.database}" if url.database else "the database"
        options = {"connect_timeout": url.query.get("connect_timeout", 10), "prepare_threshold": None}
        options |= {"keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 30_000}  # for a cut network
        url = url.set(drivername="postgresql+psycopg")
        engine = partial(sa.create_engine, url, pool_pre_ping=True, pool_timeout=300, connect_args=options)
        self.engine = engine(max_overflow=5)
        # Apart from the others, or those who keep artifacts could leave none for their own transactions.
        self._keepers = engine(pool_size=1, max_overflow=15, isolation_level="AUTOCOMMIT")

    def prepare(self) -> None:
        pass

    @contextmanager
    def turn(self, wait: bool, on_wait: OnWait, at: str) -> Iterator[bool]:
        key = ~(zlib.crc32(at.encode()) >> 1) if at else 2
        with self._session() as db:
            held = self._try(db, key)
            if wait and not held:
                if on_wait:
                    on_wait()
                db.exec_driver_sql(f"SELECT pg_advisory_lock({self._LOCK}, {key})")
            yield held or wait

    @contextmanager
    def keeping(self) -> Iterator[None]:
        with self._keepers.connect() as db:
            db.exec_driver_sql(f"SELECT pg_advisory_lock_shared({self._LOCK}, {self._ARTIFACTS})")
            try:
                yield
            finally:
                try:
                    db.exec_driver_sql("SELECT pg_advisory_unlock_all()")
                except sa.exc.DBAPIError:
                    db.invalidate()

    @contextmanager
    def sweeping(self, on_wait: OnWait) -> Iterator[Confirm]:
        """New work queues behind a waiting lock. So this waits only in spells, and long work holds up no other."""
        with self._session() as db:
            db.exec_driver_sql("SET lock_timeout = '1s'")
            while not self._try(db, self._ARTIFACTS):
                if on_wait:
                    on_wait()
                try:
                    db.exec_driver_sql(f"SELECT pg_advisory_lock({self._LOCK}, {self._ARTIFACTS})")
                except sa.exc.OperationalError as error:
                    if getattr(error.orig, "sqlstate", "") != "55P03":  # lock_not_available
                        raise
                    time.sleep(2)
            yield lambda: db.exec_driver_sql("SELECT 1")

    def faults(self, db: sa.Connection) -> list[str]:
        return []

    def close(self) -> None:
        self.engine.dispose()
        self._keepers.dispose()

    @contextmanager
    def _session(self) -> Iterator[sa.Connection]:
        with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as db:
            driver: Any = db.connection.driver_connection
            db.detach()  # so that closing really closes it, which frees its locks
            try:
                yield db
            finally:
                db.invalidate()
                driver.close()  # invalidating leaves a detached one, and so its locks, to the garbage collector

    def _try(self, db: sa.Connection, key: int) -> bool:
        return bool(db.exec_driver_sql(f"SELECT pg_try_advisory_lock({self._LOCK}, {key})").scalar())
