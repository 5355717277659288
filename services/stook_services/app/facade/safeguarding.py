"""The operations that check, copy, trim and upgrade the record."""

from contextlib import closing
from os import PathLike
from pathlib import Path

from stook import reports, safety_reports
from stook.plugin.host import Plugins
from stook.project.environment import database_url, memory_limit
from stook.project.project import Project
from stook.runs.site import Site
from stook_services.app.facade.opened import Destination, Names, Opened, Watcher, each_of


class Safeguarding(Opened):
    def verify(self, *targets: Names, repair: bool = False) -> reports.VerifyReport:
        """Hash every artifact, and compare these targets, or all and the store, with what they were sent."""
        from stook_services.app.safety.verifying import verify

        return verify(self.project, self._wiring, each_of(targets), repair)

    def mend(self, backup: str | PathLike[str], *targets: Names, repair: bool = False) -> reports.VerifyReport:
        """As ``verify``, but take damaged and missing artifacts from a backup."""
        from stook_services.app.safety.verifying import verify

        return verify(self.project, self._wiring, each_of(targets), repair, Path(backup))

    def backup(self, output: Destination) -> int:
        """Write the settings, the mapping files and the state as a gzipped tar file. Returns the artifacts in it."""
        from stook_services.app.safety.backup import backup

        return backup(self.project, self._site, output, self._wiring.watcher)

    def gc(self, *, dry_run: bool = False) -> safety_reports.GcReport:
        """Remove the versions that ``keep`` gives up, and whatever nothing needs any more."""
        from stook_services.app.safety.collecting import gc

        return gc(self._project.current(), self._wiring, dry_run)

    @staticmethod
    def restore(
        backup: str | PathLike[str], folder: str | PathLike[str] = ".", *, watcher: Watcher = lambda *_: None
    ) -> safety_reports.BackupReport:
        """Fill an empty folder from a backup, and build its store."""
        from stook_services.app.safety.restore import restore

        with closing(Site(Path(folder).absolute(), Plugins(), memory_limit())) as site:
            return restore(Path(backup), site, watcher)

    @staticmethod
    def migrate(folder: str | PathLike[str] = ".") -> reports.MigrationReport:
        """Upgrade a shared catalog to this release's format. An embedded one upgrades itself."""
        if not database_url():
            Project(Path(folder))
        with closing(Site(Path(folder), Plugins(), memory_limit())) as site, site.catalog.turn():
            before, after = site.catalog.migrate()
        return reports.MigrationReport(before=before, after=after)
