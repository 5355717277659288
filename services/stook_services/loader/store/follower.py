"""Keeps the built-in store at the head of the version log."""

from dataclasses import replace
from pathlib import Path

from stook.artifacts.store import key_of
from stook.errors import StookError
from stook.plugin.context import Context
from stook.proto.v1.loader_pb2 import VerifyResponse
from stook.runs.site import Progress, Site
from stook.versions import log
from stook.versions.log import Version
from stook_services.loader.store.generations import Generation, Generations

# Measured: a quad costs about three times as much one at a time as in a bulk load.
_CHANGE_COST = 3
# RocksDB stalls a write at 20 unmerged files in any of its indexes, and a commit adds one to each of seven or more.
_MOST_LOOSE_FILES = 100
_FULL_FILE_BYTES = 64 << 20


class Follower:
    def __init__(self, site: Site, folder: Path) -> None:
        self._site = site
        self.generations = Generations(folder)

    def position(self) -> tuple[int, int]:
        """The store's sequence number, and the log's. A store of another history counts as empty."""
        generation = self.generations.current()
        with self._site.catalog.read() as db:
            head = log.head(db)
            if not (head and generation):
                return 0, head.sequence if head else 0
            at = generation.position
            held = [head] if at == head.sequence else log.between(db, at, at)
        return at if held and _stamp(held[0]) == generation.stamp else 0, head.sequence

    def catch_up(self, progress: Progress = lambda *_: None, *, wait: bool = True) -> None:
        """Without ``wait``, leave it to a writer that is at work already, if there is a generation to read."""
        position, head = self.position()
        if position == head and not self.generations.has_leftovers():
            return
        with (
            self._site.catalog.keeping(),
            self.generations.writing(wait=position != head and (wait or not position)) as held,
        ):
            position, head = self.position()
            if held and position != head:
                try:
                    self._advance(position, head, progress)
                except (OSError, RuntimeError) as error:
                    raise self.trouble(error) from error

    def verify(self, *, repair: bool) -> VerifyResponse:
        """A store that is only behind, or has yet to be built, is caught up first."""
        with self._site.catalog.keeping():
            found = self._compare()
            if repair and (found.damage or found.missing or found.lingering):
                with self.generations.writing():
                    self._advance(0, self.position()[1], lambda *_: None)
                found.repaired = True
        return found

    def needs_compaction(self) -> bool:
        with self.generations.reading() as generation:
            files = self.generations.path(generation.name).glob("*.sst") if generation else ()
            return sum(max(0, 1 - file.stat().st_size / _FULL_FILE_BYTES) for file in files) > _MOST_LOOSE_FILES

    def compact(self) -> None:
        """Merge the files of a spare copy, while readers go on with the last commit."""
        from stook_services.loader.store.target import StoreTarget

        with self.generations.writing():
            if current := self.generations.current():
                try:
                    name = self._copy(current)
                    StoreTarget(self.generations.path(name), current.apart).compact()
                except (OSError, RuntimeError) as error:
                    raise self.trouble(error) from error
                self.generations.switch(replace(current, name=name))

    def trouble(self, error: Exception) -> StookError:
        return StookError(
            f"The store cannot be used: {error}. Every version is safe in the record. Check for a full disk; "
            f"if the store is damaged, run 'stook verify --repair', or delete {self.generations.folder} to rebuild it."
        )

    def _compare(self) -> VerifyResponse:
        from stook_services.loader.net_change import NetChange
        from stook_services.loader.store import checking

        site, generations = self._site, self.generations
        try:
            self.catch_up()
            with generations.reading() as generation, site.engine() as engine:
                if not (generation and self.position()[0]):
                    return VerifyResponse()
                if damaged := generations.damaged_files(generation):
                    return VerifyResponse(damage=f"{damaged[0]} has changed on the disk")
                with site.catalog.read() as db:
                    everything = NetChange({}, log.as_of(db, generation.position), engine, site.artifacts)
                return checking.compare(generations.path(generation.name), generation.apart, everything, engine)
        except (OSError, RuntimeError, StookError) as error:
            if not isinstance(cause := error.__cause__ or error, OSError | RuntimeError):
                raise
            return VerifyResponse(damage=str(cause))

    def _advance(self, position: int, head: int, progress: Progress) -> None:
        from stook_services.loader.net_change import NetChange
        from stook_services.loader.store.target import StoreTarget

        site, generations = self._site, self.generations
        with site.catalog.read() as db:
            old, new, commits = (
                log.as_of(db, position),
                log.as_of(db, head),
                log.between(db, position + 1, head),
            )
        current = generations.current()
        changed = sum(commit.added + commit.removed for commit in commits)
        with site.engine() as engine:
            is_small = _CHANGE_COST * changed <= sum(version.quads for version in new.values())
            if current and position and is_small and current.versions == _numbers(old):  # gc may have taken some
                name, apart, checksums = self._copy(current), current.apart, current.checksums
                change = NetChange(old, new, engine, site.artifacts)
                StoreTarget(generations.path(name), apart).publish(change, Context(engine, on_progress=progress))
            else:
                everything = NetChange({}, new, engine, site.artifacts)
                [apart] = engine.row(
                    f"""SELECT arg_max(graph[2:-2], quads) FROM (SELECT graph, sum(quads) AS quads
                    FROM {everything.graphs()} WHERE starts_with(graph, '<') GROUP BY graph)"""
                )
                name, checksums = generations.new_name(), {}
                StoreTarget(generations.path(name), apart).fill(everything, engine, progress)
        generations.switch(Generation(name, head, _stamp(commits[-1]), apart, _numbers(new), checksums))

    def _copy(self, generation: Generation) -> str:
        """A new generation that shares its files with this one, by hard links."""
        from pyoxigraph import Store

        name = self.generations.new_name()
        Store.read_only(str(self.generations.path(generation.name))).backup(self.generations.path(name))
        return name


def _numbers(versions: dict[str, Version]) -> dict[str, int]:
    return {name: version.number for name, version in versions.items()}


def _stamp(version: Version) -> str:
    return key_of(version.source, version.change_set, version.committed.isoformat())
