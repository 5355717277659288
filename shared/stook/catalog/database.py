"""Opens the catalog, brings its schema up to date, and hands out transactions."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from stook.catalog.backends import Confirm, OnWait, Postgres, Sqlite
from stook.errors import StookError, UnavailableError

if TYPE_CHECKING:
    from alembic.config import Config

REVISION = "0001"
VERSION_TABLE = "stook_version"  # not Alembic's usual name, which another program in the database may use
_MOST_VALUES = 5000
_UPGRADING = threading.Lock()  # Alembic keeps its context in a module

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


def for_each(db: sa.Connection, statement: sa.Executable, rows: Iterable[Mapping[str, object]]) -> None:
    if parameters := list(rows):
        db.execute(statement, parameters)


def among(column: sa.ColumnElement[str], values: Iterable[str]) -> list[sa.ColumnElement[bool]]:
    """Conditions that together choose these values, each within what one statement may hold."""
    listed = sorted(values)
    return [column.in_(listed[start : start + _MOST_VALUES]) for start in range(0, len(listed), _MOST_VALUES)]


class Catalog:
    """Writers take turns, so every transition sees the last one whole, and sequence numbers commit in order."""

    def __init__(self, backend: Sqlite | Postgres) -> None:
        self._backend = backend
        self._checked = False
        self._here = threading.local()

    def close(self) -> None:
        self._backend.close()

    def read(self) -> AbstractContextManager[sa.Connection]:
        """A consistent view."""
        self._open()
        return self._transaction(self._backend.begin_read)

    def write(self) -> AbstractContextManager[sa.Connection]:
        self._open()
        return self._transaction(self._backend.begin_write)

    @contextmanager
    def turn(self, *, wait: bool = True, on_wait: OnWait = None, at: str = "") -> Iterator[bool]:
        """The one right to run things, or to work ``at`` something. Without ``wait``, yields whether it was had."""
        with self._explained(), self._backend.turn(wait, on_wait, at) as held:
            yield held

    @contextmanager
    def keeping(self) -> Iterator[None]:
        """No artifact or version is removed meanwhile.

        Hold it from before storing an artifact until the catalog names that, and while reading what it named.
        """
        if getattr(self._here, "keeps", False):
            yield
            return
        self._open()
        with self._explained(), self._backend.keeping():
            self._here.keeps = True
            try:
                yield
            finally:
                self._here.keeps = False

    @contextmanager
    def sweeping(self, on_wait: OnWait = None) -> Iterator[Confirm]:
        """The right to remove artifacts and versions, once nobody is ``keeping`` them."""
        self._open()
        with self._explained(), self._backend.sweeping(on_wait) as confirm:
            yield confirm

    def faults(self) -> list[str]:
        """What the database finds wrong with its own file."""
        with self.read() as db:
            return [f"The catalog in {self._backend.name} is damaged: {each}" for each in self._backend.faults(db)]

    def check(self) -> None:
        with self.read():
            pass

    def migrate(self) -> tuple[str | None, str]:
        """Bring the schema up to date, and return its revision before and after."""
        stored = self._revision()
        if stored != REVISION:
            _migrations(stored)
            with self._explained():
                self._backend.prepare()
            with self._transaction(self._backend.begin_write) as db:
                upgrade(db)
        return stored, REVISION

    def _open(self) -> None:
        """An empty catalog is set up. A shared one is not upgraded unasked: older programs may be using it."""
        if self._checked:
            return
        stored = self._revision()
        if stored not in (None, REVISION) and isinstance(self._backend, Postgres):
            _migrations(stored)
            raise StookError("The catalog has an earlier format. Stop all that use it, and run 'stook migrate'.")
        if stored != REVISION:
            self.migrate()
        self._checked = True

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        with self._explained(), self._backend.engine.begin() as db:
            db.exec_driver_sql(begin)
            yield db

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            if isinstance(error, sa.exc.DataError):  # no outage: another try would fare the same
                raise StookError(f"The catalog cannot take a value that was given: {cause}.") from None
            raise UnavailableError(
                f"The catalog in {self._backend.name} cannot be used: {cause}. {self._backend.advice}"
            ) from None

    def _revision(self) -> str | None:
        with self._transaction(self._backend.begin_read) as db:
            if not self._backend.engine.dialect.has_table(db, VERSION_TABLE):
                return None
            return db.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()


def upgrade(db: sa.Connection) -> None:
    from alembic import command

    config = _migrations(None)
    config.attributes["connection"] = db
    with _UPGRADING:
        command.upgrade(config, "head")


def _migrations(stored: str | None) -> "Config":
    """Refuses a revision that this program does not know."""
    from alembic.config import Config
    from alembic.script import ScriptDirectory

    config = Config()
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    if stored and stored not in {each.revision for each in ScriptDirectory.from_config(config).walk_revisions()}:
        raise StookError(f"A newer Stook wrote this state (format {stored}). Upgrade Stook; nothing was changed.")
    return config
