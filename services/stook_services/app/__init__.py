"""The ``Stook`` class: each operation, written once. Commands only parse and print.

An operation's module is imported when it is called, so that a command pays only for what it uses.
"""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from stook import reports
from stook.plugin.host import Plugins
from stook.project.environment import memory_limit
from stook.project.project import Project
from stook.runs.site import Site

if TYPE_CHECKING:
    from stook_services.app.syncing import Syncer

Watcher = Callable[[str, int, int | None], None]
"""Told what is being done, how much of it is done, and of how much if that is known."""
Destination = str | PathLike[str] | IO[bytes]
DEFAULT_LIMIT = 1000


class Stook:
    """A project, run in this process."""

    def __init__(self, project: str | PathLike[str] = ".", *, watcher: Watcher = lambda *_: None) -> None:
        self._project = Project(Path(project))
        self._site = Site(self._project.folder, Plugins(), memory_limit())
        self._watcher = watcher

    def __enter__(self) -> "Stook":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._site.close()

    @property
    def prefixes(self) -> dict[str, str]:
        return self._project.prefixes

    def check(self) -> reports.CheckReport:
        """Validate settings and mappings, without fetching."""
        from stook_services.app.checking import check

        return check(self._reloaded(), self._site)

    def sync(
        self,
        *sources: str,
        dry_run: bool = False,
        force: bool = False,
        accept: bool = False,
        prune: bool = False,
        from_stage: str = "fetch",
    ) -> reports.SyncReport:
        """Bring these sources, or all, up to date. One failure does not stop the others."""
        return self._syncer().sync(list(sources), dry_run, force, accept, prune, from_stage)

    def approve(self, source: str, run: int | None = None) -> reports.SyncReport:
        """Commit the source's held run; with ``run``, only if it is still that one."""
        return self._syncer().approve(source, run)

    def discard(self, source: str) -> reports.RunReport:
        """Drop the source's held run."""
        return self._syncer().discard(source)

    def rollback(self, source: str, version: int) -> reports.SyncReport:
        """Commit a new version equal to an old one, which stands until the input or the recipe changes."""
        return self._syncer().rollback(source, version)

    def status(self) -> reports.StatusReport:
        from stook_services.app import history

        self._syncer().notice_interruptions()
        return history.status(self._project, self._site)

    def log(self, source: str | None = None, runs: int | None = 20) -> reports.LogReport:
        """Every version, and the last ``runs`` runs."""
        from stook_services.app import history

        self._syncer().notice_interruptions()
        return history.log_of(self._project, self._site, source, runs)

    def errors(self, *which: str, dismissed: bool = False) -> reports.ErrorsReport:
        """The error queue, or the entries with these ids or of these sources."""
        from stook_services.app import history

        return history.errors(self._project, self._site, which, dismissed=dismissed)

    def dismiss_errors(self, *which: str) -> reports.ErrorsReport:
        """Stop these errors, or all, from failing a sync until their document or recipe changes."""
        from stook_services.app import history

        return history.dismiss(self._project, self._site, which)

    def retry_errors(self, *which: str) -> reports.SyncReport:
        """Sync the sources of these errors, or of all open ones. A dismissal of a named error is withdrawn."""
        from stook_services.app import history

        sources = history.reopen(self._reloaded(), self._site, which)
        return self.sync(*sources) if sources else reports.SyncReport(sources=[], notes=["There is nothing to retry."])

    def diff(
        self,
        source: str,
        old: int | None = None,
        new: int | None = None,
        *,
        run: int | None = None,
        rows: bool = False,
        limit: int | None = DEFAULT_LIMIT,
    ) -> reports.DiffReport:
        """What changed, by entity or, with ``rows``, by file and row.

        By default that is the held run's change, or else the last version's. ``new`` defaults to the present.
        """
        from stook_services.app.diffs import versions

        return versions.diff(self._project, self._site, source, old, new, run, rows, limit)

    def patch(
        self,
        source: str,
        output: Destination,
        old: int | None = None,
        new: int | None = None,
        *,
        run: int | None = None,
    ) -> None:
        """Write the change that ``diff`` describes as an RDF Patch."""
        from stook_services.app.diffs import versions

        versions.patch(self._project, self._site, source, old, new, run, output)

    def query(self, sparql: str, output: IO[bytes], format: str | None = None) -> str:
        """Write the answer, and return its format: by default ``json``, or ``turtle`` for a graph."""
        from stook_services.app.querying import query

        return query(self._project, self._site, sparql, output, format, self._watcher)

    def select(self, sparql: str) -> list[dict[str, str]]:
        """The rows of a SELECT query: for each bound variable, its IRI or its literal's text."""
        from stook_services.app.querying import select

        return select(self._project, self._site, sparql, self._watcher)

    def export(
        self, source: str | None = None, *, output: Destination, version: int | None = None, format: str | None = None
    ) -> int:
        """Write exact terms from the record, and return the number of statements."""
        from stook_services.app.exporting import export

        self._watcher("exporting", 0, None)
        return export(self._project, self._site, output, source, version, format)

    def why(self, iri: str, limit: int | None = DEFAULT_LIMIT) -> reports.WhyReport:
        """The sources, documents and runs behind what is said of an entity."""
        from stook_services.app.provenance import why

        return why(self._project, self._site, iri, limit)

    def migrate(self) -> reports.MigrationReport:
        """Upgrade a shared catalog to this release's format. An embedded one upgrades itself."""
        with self._site.catalog.turn():
            before, after = self._site.catalog.migrate()
        return reports.MigrationReport(before=before, after=after)

    @staticmethod
    def init(folder: str | PathLike[str] = ".") -> list[Path]:
        """Write a small working project, and return its files."""
        from stook_services.app.scaffold import init

        return init(Path(folder))

    @staticmethod
    def map(
        mapping: str | PathLike[str],
        output: Destination,
        *,
        base: str | None = None,
        folder: str | PathLike[str] | None = None,
        **options: Any,
    ) -> reports.MapReport:
        """Run a mapping on the files in a folder, or beside it. ``options`` are those of the ``rml`` format."""
        from stook_services.app.mapping import run_mapping

        return run_mapping(Path(mapping), output, base, Path(folder or Path(mapping).parent), options)

    @staticmethod
    def diff_files(
        old: str | PathLike[str],
        new: str | PathLike[str],
        *,
        patch: Destination | None = None,
        limit: int | None = DEFAULT_LIMIT,
    ) -> reports.DiffReport:
        """Compare two RDF files, tables or folders. With ``patch``, write the change there too."""
        from stook_services.app.diffs.files import diff_files

        return diff_files(Path(old), Path(new), patch, limit)

    @staticmethod
    def plugins() -> reports.PluginsReport:
        from stook_services.app.checking import installed_plugins

        return installed_plugins(Plugins())

    def _reloaded(self) -> Project:
        """An object that lives long must not sync by settings that have since been edited."""
        self._project = self._project.current()
        return self._project

    def _syncer(self) -> "Syncer":
        from stook_services.app.syncing import Syncer

        return Syncer(self._reloaded(), self._site, self._watcher)
