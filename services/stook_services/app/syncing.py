"""The operations that change a project: sync, approve, discard and rollback."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from stook import reports
from stook.errors import SettingsError, StookError, UsageError, suggest
from stook.project.project import Project
from stook.proto.v1 import runs_pb2 as pb
from stook.runs import records
from stook.runs.machine import Machine
from stook.runs.problems import failed_run
from stook.runs.site import Site
from stook.versions import log
from stook_services.app import Watcher, embedded, history

_STAGES = {embedded.stage_name(stage): stage for stage in pb.Stage.values()[1:]}


class Syncer:
    def __init__(self, project: Project, site: Site, watcher: Watcher) -> None:
        self._project = project
        self._site = site
        self._watcher = watcher
        self._machine = Machine(site.catalog, site.artifacts)

    def sync(
        self, names: list[str], dry_run: bool, force: bool, accept: bool, prune: bool, from_stage: str
    ) -> reports.SyncReport:
        site = self._site
        if from_stage not in _STAGES:
            raise UsageError(f"There is no stage {from_stage!r}. {suggest(from_stage, _STAGES)}")
        with self._turn():
            project = self._project = self._project.current()  # it may have been edited during a wait
            unlisted = history.unlisted(project, site)
            pruned = [name for name in unlisted if prune and (name in names or not names)]
            listed = [name for name in names if name not in pruned]
            # Every recipe comes first: wrong settings stop the command before it has changed anything.
            recipes = {name: self._recipe(name) for name in (project.choose(listed) if listed or not names else [])}
            runs = []
            for name, recipe in recipes.items():
                after = project.settings.sources[name].after
                request = pb.RunRequest(
                    after=after, dry_run=dry_run, force=force, accept=accept, from_stage=_STAGES[from_stage]
                )
                if isinstance(recipe, StookError):
                    runs.append(self._machine.refuse(name, request, failed_run(recipe)))
                else:
                    request.recipe = site.artifacts.put_message(recipe)
                    runs.append(self._run(name, request))
            ended = history.source_reports(site, runs) if pruned else []
            stillborn = [each.name for each in ended if not each.version and each.status in ("failed", "skipped")]
            if not stillborn:
                runs += [self._run(name, pb.RunRequest(retire=True, dry_run=dry_run)) for name in pruned]
            report = self._finish(runs)
        if stillborn:
            report.notes.append(
                f"Nothing was pruned: {stillborn[0]!r} has no version yet, and may be a renamed source."
            )
        report.dry_run = dry_run
        if unlisted and not prune and not names:
            report.notes.append(
                f"No longer in stook.yaml, but still in the graph: {', '.join(unlisted)}. "
                "'stook sync --prune' retires them."
            )
        return report

    def approve(self, source: str, run: int | None) -> reports.SyncReport:
        history.require_source(self._project, self._site, source)
        with self._turn():
            return self._finish([self._machine.approve(source, run)])

    def discard(self, source: str) -> reports.RunReport:
        history.require_source(self._project, self._site, source)
        with self._turn():
            run = self._machine.discard(source)
        with self._site.catalog.read() as db:
            return history.run_report(records.get_run(db, run))

    def rollback(self, source: str, version: int) -> reports.SyncReport:
        history.require_source(self._project, self._site, source)
        with self._turn():
            with self._site.catalog.read() as db:
                log.get(db, source, version)
            return self._finish([self._run(source, pb.RunRequest(rollback_to=version))])

    def notice_interruptions(self) -> None:
        """So that a run whose process died is not shown as running."""
        with self._site.catalog.read() as db:
            any_open = bool(records.open_runs(db))
        if any_open:
            with self._turn(wait=False):
                pass

    def _recipe(self, name: str) -> pb.Recipe | StookError:
        try:
            return self._project.recipe(name, self._site.plugins)
        except SettingsError:
            raise
        except StookError as error:
            return error

    @contextmanager
    def _turn(self, *, wait: bool = True) -> Iterator[None]:
        """One process at a time changes a project."""
        on_wait = partial(self._watcher, "waiting for another sync", 0, None)
        with self._site.catalog.turn(wait=wait, on_wait=on_wait) as held:
            if held:
                self._machine.abandon_open_runs()
            yield

    def _run(self, source: str, request: pb.RunRequest) -> int:
        run = self._machine.request(source, request)
        embedded.drain(self._machine, self._site, self._watcher)
        return run

    def _finish(self, runs: list[int]) -> reports.SyncReport:
        """Catch the store up, even if nothing changed: an earlier process may have died before it could."""
        report = reports.SyncReport(sources=history.source_reports(self._site, runs))
        if self._project.settings.store:
            follower = history.follower(self._site)
            try:
                self._watcher("updating the store", 0, None)
                follower.catch_up(partial(self._watcher, "updating the store"))
                if follower.needs_compaction():
                    self._watcher("compacting the store (the change is queryable already)", 0, None)
                    follower.compact()
            except StookError as error:
                report.errors.append(str(error))
        return report
