"""The operations that start, settle and follow runs."""

from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from stook import reports
from stook.project.shapes import listed
from stook.proto.v1.runs_pb2 import RunRequest
from stook_services.app.facade.opened import DEFAULT_LIMIT, Destination, Names, Opened, each_of, keeping, page_of

if TYPE_CHECKING:
    from stook.runs.marks import Move

Which = str | int | Iterable[str | int]  # sources, and the ids of errors


class Changing(Opened):
    def check(self) -> reports.CheckReport:
        """Validate settings and mappings, without fetching."""
        from stook_services.app.checking import check

        return check(self._project.current(), self._site)

    def sync(
        self,
        *sources: Names,
        dry_run: bool = False,
        force: bool = False,
        accept: bool = False,
        prune: bool = False,
        from_stage: str = "fetch",
        relearn: bool = False,
    ) -> reports.SyncReport:
        """Bring these sources, or all, up to date. One failure does not stop the others."""
        options = RunRequest(dry_run=dry_run, force=force, accept=accept, relearn=relearn)
        return self._syncer().sync(each_of(sources), options, prune, from_stage)

    def consume(self, *sources: Names, until: Event, told: Callable[[reports.SyncReport], None]) -> None:
        """Sync these streams, or all, whenever they have new messages, and tell how each batch ended."""
        from stook_services.app.following import Following

        Following(lambda: self.project, self._wiring, told).run(each_of(sources), until)

    def dump(self, source: str, output: Destination) -> int:
        """Write all that the broker has of a stream as JSON Lines, and return the number of messages."""
        from stook_services.app import streams

        return streams.dump(self.project, self._site, source, output)

    @keeping
    def replay(self, source: str, messages: list[reports.StreamMessage]) -> reports.SyncReport:
        """Take messages of a dump as one batch. The broker is not asked, and the position stays."""
        from stook_services.app import streams

        return self._syncer().on_stream(source, streams.replay(self.project, self._site, source, messages))

    def seek(self, source: str, to: str) -> reports.SyncReport:
        """Move a stream's position: to earliest, latest, a time, PARTITION:OFFSET,... or the offsets in EDN text."""
        from stook_services.app import seeking

        return self._syncer().on_stream(source, seeking.request(self.project, self._site, source, to))

    def approve(self, source: str, run: int | None = None) -> reports.SyncReport:
        """Commit the source's held run; with ``run``, only if it is still that one."""
        return self._syncer().approve(source, run)

    def discard(self, source: str, run: int | None = None) -> reports.RunReport:
        """Drop the source's held run; with ``run``, only if it is still that one."""
        return self._syncer().discard(source, run)

    def rollback(self, source: str, version: int) -> reports.SyncReport:
        """Commit a new version equal to an old one, which stands until the input or the recipe changes."""
        return self._syncer().rollback(source, version)

    def publish(
        self, target: str, *, dry_run: bool = False, accept: bool = False, limit: int | None = DEFAULT_LIMIT
    ) -> reports.PublishReport:
        """Bring a target up to date with the committed versions; or with ``dry_run``, show the change by entity."""
        from stook_services.app import publishing

        if dry_run:
            with self._site.catalog.keeping():
                return publishing.preview(self.project, self._site, target, accept, limit or None)
        return publishing.publish(self.project, self._wiring, target, accept=accept)

    def adopt(
        self, source: str, file: str | PathLike[str], *, graph: str, targets: Sequence[str] = ()
    ) -> reports.SyncReport:
        """Make an RDF file the source's first version, which its targets, or these, have in that graph already."""
        return self._syncer().adopt(source, Path(file), graph, listed(targets))

    def trigger(self, source: str, *, stepwise: bool = False, once: "Move | None" = None) -> reports.TriggerReport:
        """Ask for a sync. Where services do the work, this does not wait for it."""
        return reports.TriggerReport(run=self._syncer().trigger(source, stepwise, once))

    def run(self, run: int) -> reports.RunReport:
        """How far a run has come, or how it ended."""
        from stook_services.app import history

        return history.run_by_id(self._site, run)

    def status(self) -> reports.StatusReport:
        """The state of each source and target."""
        from stook_services.app import history, publishing

        self._wiring.machine.notice_interruptions()
        report = history.status(self.project, self._site, self._wiring.position)
        publishing.add_status(self.project, self._site, report)
        report.notes += filter(None, [self._wiring.project_problem])
        return report

    def log(
        self, source: str | None = None, runs: int | None = 20, *, versions: int | None = None, offset: int = 0
    ) -> reports.LogReport:
        """The last ``runs`` runs, and every version or the last ``versions``. ``offset`` skips the newest of each."""
        from stook_services.app import history

        self._wiring.machine.notice_interruptions()
        return history.log_of(self.project, self._site, source, page_of(runs, 0)[0], *page_of(versions, offset))

    def errors(self, *which: Which, dismissed: bool = False) -> reports.ErrorsReport:
        """The error queue, or the entries with these ids or of these sources."""
        from stook_services.app import history

        return history.errors(self.project, self._site, each_of(which), dismissed=dismissed)

    def dismiss_errors(self, *which: Which) -> reports.ErrorsReport:
        """Stop these errors, or all, from failing a sync until their document or recipe changes."""
        from stook_services.app import history

        return history.dismiss(self.project, self._site, each_of(which))

    def retry_errors(self, *which: Which) -> reports.SyncReport:
        """Sync the sources of these errors, or of all open ones. A dismissal of a named error is withdrawn."""
        from stook_services.app import history

        sources = history.reopen(self.project, self._site, each_of(which))
        if not sources:
            return reports.SyncReport(sources=[], notes=["There is nothing to retry."])
        return self._syncer().sync(sources, RunRequest(retry=True), False, "fetch")
