"""The operations that change a project: sync, approve, discard and rollback."""

import time
from collections.abc import Sequence
from pathlib import Path

from stook import reports
from stook.errors import SettingsError, StookError, UsageError, suggest
from stook.project import withholding
from stook.project.environment import artifacts_place
from stook.project.project import Project
from stook.proto.v1 import runs_pb2 as pb
from stook.proto.v1.ontologies_pb2 import IndexWish
from stook.record import owners
from stook.runs import lookups, marks, records
from stook.runs.ontologies import LEASE_SECONDS
from stook.runs.problems import failed_run
from stook.versions import log
from stook_services.app import history, publishing, streams
from stook_services.app.notifying import notify
from stook_services.app.stages import stage_name
from stook_services.app.wiring import Wiring

_STAGES = {stage_name(stage): stage for stage in pb.Stage.values()[1:]}


class Syncer:
    def __init__(self, project: Project, wiring: Wiring) -> None:
        self._project = project
        self._wiring = wiring
        self._site = wiring.site
        self._machine = wiring.machine

    def sync(self, names: list[str], options: pb.RunRequest, prune: bool, from_stage: str) -> reports.SyncReport:
        site = self._site
        if from_stage not in _STAGES:
            raise UsageError(f"There is no stage {from_stage!r}. {suggest(from_stage, _STAGES)}")
        with self._wiring.turn():
            project = self._project = self._wiring.reloaded(self._project)  # it may have been edited during a wait
            if not options.dry_run:
                history.forget_skipped(project, site)
            unlisted = history.unlisted(project, site)
            pruned = [name for name in unlisted if prune and (name in names or not names)]
            listed = [name for name in names if name not in pruned]
            # Every recipe comes first: wrong settings stop the command before it has changed anything.
            recipes = {name: self._recipe(name) for name in (project.choose(listed) if listed or not names else [])}
            list(publishing.plans(project, site))
            options.from_stage, dry_run = _STAGES[from_stage], options.dry_run
            runs, rematches = [], []
            linking = [] if dry_run else project.dependencies.linking(recipes)
            for name in project.order:
                runs += self._to_the_end(name, recipes[name], options) if name in recipes else []
                rematches += self._rematch(name) if name in linking else []  # even if its input cannot be had
            self._wiring.wait_for(runs)
            ended = history.source_reports(site, runs) if pruned else []
            graphs = [each for each in ended if not project.settings.sources[each.name].into]
            stillborn = [each.name for each in graphs if not each.version and each.status in ("failed", "skipped")]
            if pruned and not stillborn:
                runs += [self._run(name, pb.RunRequest(retire=True, dry_run=dry_run)) for name in pruned]
                self._wiring.wait_for(runs)
                rematches += [] if dry_run else self._rematches(*project.order)
            report = self._finish(runs, rematches, publishes=not dry_run, accept=options.accept and not names)
        if stillborn:
            report.notes.append(
                f"Nothing was pruned: {stillborn[0]!r} has no version yet, and may be a renamed source."
            )
        report.dry_run = dry_run
        for each in report.sources if dry_run else ():
            if each.status != "unchanged":
                each.notes += self._foreseen(each.name)
        if unlisted and not prune and not names:
            report.notes.append(
                f"No longer in stook.yaml, but still in the graph: {', '.join(unlisted)}. "
                "'stook sync --prune' retires them."
            )
        return report

    def trigger(self, source: str, stepwise: bool, once: marks.Move | None) -> int:
        self._project.choose([source])
        with self._wiring.turn():
            run = self._sync(
                source, self._recipe(source), pb.RunRequest(from_stage=pb.STAGE_FETCH, stepwise=stepwise), once
            )
            rematches = self._rematches(source) if run and not stepwise else []
            if not self._wiring.is_served:
                self._finish([run], rematches)
        return run

    def on_stream(self, source: str, options: pb.RunRequest, *, publishes: bool = True) -> reports.SyncReport:
        """One run that reads the broker, moves the position, or takes messages from elsewhere."""
        with self._wiring.turn():
            run = self._sync(source, self._recipe(source), options)
            return self._finish([run], self._rematches(source), publishes=publishes)

    def approve(self, source: str, run: int | None) -> reports.SyncReport:
        history.require_source(self._project, self._site, source)
        with self._wiring.turn():
            with self._site.catalog.keeping():
                approved = self._machine.approve(source, run, served=self._wiring.is_served)
            self._wiring.settled(approved)
            self._wiring.set_going(approved)
            return self._finish([approved], self._rematches(source))

    def discard(self, source: str, run: int | None) -> reports.RunReport:
        history.require_source(self._project, self._site, source)
        with self._wiring.turn():
            discarded = self._machine.discard(source, run)
            if rematches := self._rematches(source):  # its own were held back meanwhile
                self._finish([], rematches)
        return history.run_by_id(self._site, discarded)

    def rollback(self, source: str, version: int) -> reports.SyncReport:
        history.require_graph(self._project, source)
        history.require_source(self._project, self._site, source)
        with self._wiring.turn():
            with self._site.catalog.keeping():
                with self._site.catalog.read() as db:
                    log.get(db, source, version)
                run = self._run(source, pb.RunRequest(rollback_to=version))
            return self._finish([run], self._rematches(source))

    def adopt(self, source: str, file: Path, graph: str, targets: Sequence[str]) -> reports.SyncReport:
        from stook_services.app.adopting import adoption

        history.require_graph(self._project, source)
        with self._wiring.turn():
            with self._site.catalog.keeping():
                request, notes = adoption(self._project, self._site, source, file, graph, targets)
                run = self._run(source, request)
            report = self._finish([run], self._rematches(source), publishes=False)
        report.sources[0].notes += notes * (report.sources[0].status == "changed")
        return report

    def index(self, sources: list[str], wish: IndexWish) -> None:
        """Do the steps of the index stage that are due, and no other stage."""
        with self._wiring.turn():
            request = pb.RunRequest(from_stage=pb.STAGE_INDEX, index=wish)
            self._wiring.wait_for([self._run(source, request) for source in sources])

    def _recipe(self, name: str) -> pb.Recipe | StookError:
        try:
            return self._project.recipe(name, self._site.plugins)
        except SettingsError:
            raise
        except StookError as error:
            return error

    def _to_the_end(self, source: str, recipe: pb.Recipe | StookError, options: pb.RunRequest) -> list[int]:
        """One run; for a stream, one for each batch, up to where it ended at the first."""
        if isinstance(recipe, StookError) or not recipe.stream:
            return [self._sync(source, recipe, options)]
        further = pb.RunRequest(from_stage=pb.STAGE_FETCH, resumes=True)
        first = pb.RunRequest(resumes=True)
        first.MergeFrom(options)
        runs, left = [self._sync(source, recipe, first)], None
        while not options.dry_run and options.from_stage == pb.STAGE_FETCH:
            self._wiring.wait_for(runs[-1:])
            with self._site.catalog.read() as db:
                run = records.get_run(db, runs[-1])
            fetched = run.state.fetched
            left = fetched.offsets.waiting if left is None else min(left - fetched.advanced, fetched.offsets.waiting)
            if left <= 0 or run.status == "held" or run.message:
                break
            runs.append(self._sync(source, recipe, further))
        return runs

    def _sync(
        self, source: str, recipe: pb.Recipe | StookError, options: pb.RunRequest, once: marks.Move | None = None
    ) -> int:
        request = pb.RunRequest(
            after=self._project.dependencies.needs[source], reads=self._project.dependencies.reads.get(source)
        )
        request.looks_in.extend(self._project.dependencies.looks_in[source])
        request.MergeFrom(options)
        request.into_tables = self._project.settings.sources[source].into is not None
        if isinstance(recipe, StookError):
            return self._run(source, request, once, failed_run(recipe))
        with self._site.catalog.keeping():
            request.recipe = self._site.artifacts.put_message(withholding.for_storage(recipe))
            return self._run(source, request, once)

    def _rematches(self, *sources: str) -> list[int]:
        return [run for name in self._project.dependencies.linking(sources) for run in self._rematch(name)]

    def _rematch(self, source: str) -> list[int]:
        """Links and look-ups follow the known entities at once, so that none is left pointing at one that has gone."""
        reads, looks_in = self._project.dependencies.reads.get(source), self._project.dependencies.looks_in[source]
        with self._site.catalog.read() as db:
            is_due = reads or lookups.must_follow(db, source, looks_in)
        return [self._run(source, pb.RunRequest(rematch=True, reads=reads, looks_in=looks_in))] if is_due else []

    def _foreseen(self, source: str) -> list[str]:
        dependencies = self._project.dependencies
        others = [name for name in dependencies.linking([source]) if name != source]
        with self._site.catalog.read() as db:
            asking = [name for name in others if records.get_source(db, name).state.HasField("lookups")]
        kinds = {"Links and annotations": [name for name in others if name in dependencies.reads], "Look-ups": asking}
        return [
            f"{what} in {', '.join(names)} may follow. A dry run does not show that."
            for what, names in kinds.items()
            if names
        ]

    def _run(
        self, source: str, request: pb.RunRequest, once: marks.Move | None = None, refusal: pb.Problem | None = None
    ) -> int:
        request.served = self._wiring.is_served
        # A place that the environment names may well be shared with another catalog.
        if not artifacts_place() and (lost := owners.faults(self._site.catalog, self._site.artifacts)):
            raise StookError(lost[0])
        owners.sign(self._site.catalog, self._site.artifacts)
        run = self._machine.request(source, request, refusal=refusal, traceparent=self._wiring.traceparent(), once=once)
        self._wiring.set_going(run)
        return run

    def _finish(
        self, runs: list[int], rematches: list[int], *, publishes: bool = True, accept: bool = False
    ) -> reports.SyncReport:
        """Catch the store up, even if nothing changed: an earlier process may have died before it could."""
        self._wiring.wait_for(runs + rematches)
        leases_end = time.monotonic() + LEASE_SECONDS * self._wiring.is_served
        report = reports.SyncReport(sources=streams.joined(history.source_reports(self._site, runs), self._site))
        listed = {each.name: each for each in report.sources}
        for each in history.source_reports(self._site, rematches):
            if each.status != "unchanged" and each.name not in listed:
                report.sources.append(each)
            elif each.status != "unchanged":
                what = "links" if each.name in self._project.dependencies.reads else "look-ups"
                listed[each.name].notes.append(
                    f"Its {what} were then examined again, in run {each.run}: {each.status}."
                )
                listed[each.name].version = each.version
        report.notes += filter(None, [self._wiring.project_problem])
        try:
            if self._project.settings.store:
                self._wiring.catch_up()
        except StookError as error:
            report.errors.append(str(error))
        if publishes:
            publishing.catch_up(self._project, self._wiring, report, accept)
        try:
            notify(self._project, self._site)
        except StookError as error:
            report.notes.append(str(error))
        time.sleep(max(0, leases_end - time.monotonic()))
        return report
