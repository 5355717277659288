"""The folder of indexes. One is read only if its stamp is that of what it is derived from, so it is never stale."""

import logging
import os
import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from threading import Event
from typing import Any, TypeVar

from zstandard import ZstdError

import stook
from stook.artifacts.disk import lock, move_durably, remove_unless_locked
from stook.errors import StookError
from stook.runs.site import Site
from stook.tables.engine import Engine
from stook_services.app.indexes.index import Index

T = TypeVar("T")
_FORMAT = f"{stook.__version__} 1"  # raise it with any change to what an index holds
_MOST_SPARE_BYTES = 256 << 20
_MOST_SPARES = 200
_FILE = "index.db"
_log = logging.getLogger("stook")


class Derived:
    """What an index holds. ``stamp`` stands for all that its content depends on."""

    name: str
    stamp = ""
    is_spare = False  # of many such, only those that were used last are kept. Its name has a hyphen

    def build(self, index: Index, engine: Engine) -> None:
        raise NotImplementedError

    def update(self, index: Index, engine: Engine) -> bool:
        """Bring an index with another stamp up to date, unless it is better built anew."""
        return False

    def refresh(self) -> None:
        """Called with the lock, since whoever had it before may have seen a later commit."""


class Cache:
    def __init__(self, site: Site, *, keeps: bool) -> None:
        self.site = site
        self.keeps = keeps  # whether there will be further pages, which make it worth keeping what one needs
        self.wanted: Collection[str] = ()  # the spares that stay, whatever their size
        self._memos: dict[str, tuple[object, Any]] = {}

    def read(self, derived: Derived, work: Callable[[Index], T]) -> T | None:
        """None if the index is missing, behind, or being written."""
        folder = self._folder / derived.name
        with ExitStack() as stack:
            try:
                is_free = stack.enter_context(lock(folder, shared=True, wait=False))
            except OSError:
                return None
            return self._read(folder, derived, work) if is_free else None

    def insist(self, derived: Derived, work: Callable[[Index], T], until: Event | None = None) -> T:
        """As ``read``, but waits for the index, or makes it. Setting ``until`` breaks that off."""
        if (result := self.read(derived, work)) is not None:
            return result
        until = until or Event()
        try:
            with self._locked(derived.name) as folder:
                derived.refresh()
                if (result := self._read(folder, derived, work)) is not None:
                    return result
                if not self._update(folder, derived, until):
                    if until.is_set():  # the next update can still use what there is
                        raise InterruptedError
                    self._build(folder, derived, until)
                if derived.is_spare:
                    self._sweep()
                with closing(Index(folder / _FILE)) as index:
                    return work(index)
        except (OSError, sqlite3.Error) as error:
            advice = "Check that the folder can be written, and that its disk is not full."
            raise CacheError(f"An index in {self._folder} cannot be made: {error}. {advice}") from error

    def keep_only(self, names: Collection[str]) -> None:
        for folder in self._folder.glob("*"):
            if folder.name not in names:
                remove_unless_locked(folder)

    def remembered(self, what: str, key: object, make: Callable[[], T]) -> T:
        """The last result, for as long as its key is the same."""
        memo = self._memos.get(what)
        if memo is None or memo[0] != key:
            memo = self._memos[what] = key, make()
        result: T = memo[1]
        return result

    @property
    def _folder(self) -> Path:
        return self.site.state / "cache"

    @contextmanager
    def _locked(self, name: str) -> Iterator[Path]:
        folder = self._folder / name
        folder.mkdir(parents=True, exist_ok=True)
        with lock(folder):
            yield folder

    def _read(self, folder: Path, derived: Derived, work: Callable[[Index], T]) -> T | None:
        if not (folder / _FILE).exists():
            return None
        with suppress(OSError):
            os.utime(folder)
        try:
            with closing(Index(folder / _FILE)) as index:
                index.rows("BEGIN")
                is_current = (index.noted("format"), index.noted("stamp")) == (_FORMAT, derived.stamp)
                return work(index) if is_current else None
        except (sqlite3.Error, ZstdError) as error:
            _log.warning("The index in %s cannot be read (%s), and will be made again.", folder, error)
            with suppress(OSError):
                (folder / _FILE).unlink()
            return None

    def _update(self, folder: Path, derived: Derived, until: Event) -> bool:
        if not (folder / _FILE).exists():
            return False
        # The artifacts of the commit that it has may since have been collected.
        with suppress(StookError, sqlite3.Error, ZstdError), self._writing(folder / _FILE, until) as (index, engine):
            index.rows("BEGIN")
            if index.noted("format") == _FORMAT and derived.update(index, engine):
                index.note("stamp", derived.stamp)
                index.rows("COMMIT")
                return True
        return False

    def _build(self, folder: Path, derived: Derived, until: Event) -> None:
        for file in folder.iterdir():
            file.unlink()
        try:
            with self._writing(folder / "new.db", until) as (index, engine):
                index.db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN")
                index.start()
                derived.build(index, engine)
                index.note("format", _FORMAT)
                index.note("stamp", derived.stamp)
                index.rows("COMMIT")
            move_durably(folder / "new.db", folder / _FILE)
        finally:
            (folder / "new.db").unlink(missing_ok=True)

    @contextmanager
    def _writing(self, path: Path, until: Event) -> Iterator[tuple[Index, Engine]]:
        """With an engine of its own, whose memory is given back."""
        with (
            closing(Index(path)) as index,
            self.site.artifacts.scratch.folder() as scratch,
            Engine(scratch, self.site.memory) as engine,
        ):
            index.rows(f"PRAGMA cache_size = -{self.site.memory // 16 // 1024}")
            index.db.set_progress_handler(until.is_set, 100_000)
            yield index, engine

    def _sweep(self) -> None:
        spares = []
        for folder in self._folder.glob("*-*"):
            with suppress(FileNotFoundError):
                if folder.name not in self.wanted:
                    size = sum(file.stat().st_size for file in folder.iterdir())
                    spares.append((folder.stat().st_mtime, size, folder))
        total = 0
        for place, (_, size, folder) in enumerate(sorted(spares, reverse=True)):
            total += size
            if place and (total > _MOST_SPARE_BYTES or place >= _MOST_SPARES):
                remove_unless_locked(folder)


class CacheError(StookError):
    """The record is sound, but an index cannot be written."""
