"""The operator's pages: the overview, runs, history and errors, and what can be done from them."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Request, Response

from stook import reports
from stook.errors import StookError, UnavailableError, UnknownError, suggest
from stook_services.app import Stook
from stook_services.gateway.console import drawings
from stook_services.gateway.console.pages import PREFIX, Offset, link, page, see

ENTITIES = 10
ROWS = 25
_CHARTED = 48
_RECENT = 6
Named = Annotated[str, Form()]
Numbered = Annotated[int, Form(ge=1, lt=2**62)]
Version = Annotated[int, Query(ge=1, lt=2**31)]


def routes(project: Stook) -> APIRouter:
    router = APIRouter()

    def tables() -> set[str]:
        """The sources that fill SQL tables, and so have no triples and no versions."""
        return {name for name, source in project.project.settings.sources.items() if source.into}

    @router.get("/")
    def overview(request: Request) -> Response:
        status, log = project.status(), project.log(runs=_RECENT, versions=_CHARTED)
        return page(
            request,
            "overview",
            report=status,
            tables=tables(),
            runs=[*status.running[:ROWS], *(run for run in log.runs if run.finished)],
            flow=drawings.flow(status),
            chart=drawings.chart(log.versions[::-1]),
        )

    @router.get(f"{PREFIX}/runs/{{number}}")
    def run(request: Request, number: int, offset: Offset = 0) -> Response:
        run, change, no_change = project.run(number), None, ""
        try:
            if run.has_change and run.finished:
                change = project.diff(run.source, run=run.id, limit=ENTITIES, offset=offset)
        except UnavailableError:
            raise
        except StookError as error:
            no_change = str(error)
        errors = [each for each in project.errors().errors if each.source == run.source] if run.errors else []
        return page(
            request,
            "run",
            run=run,
            fills_tables=run.source in tables(),
            timeline=drawings.timeline(run),
            change=change,
            no_change=no_change,
            errors=[each for each in errors if each.run <= run.id],
            offset=offset,
            size=ENTITIES,
        )

    @router.get(f"{PREFIX}/history")
    def history(
        request: Request, source: str = "", show: Literal["versions", "runs"] = "versions", offset: Offset = 0
    ) -> Response:
        show = "runs" if source in tables() else show
        sizes = {"versions": 1, "runs": 1, show: ROWS + 1}
        rows = getattr(project.log(source or None, sizes["runs"], versions=sizes["versions"], offset=offset), show)
        present = {each.name: each.version for each in project.status().sources}
        values = {"source": source, "show": show, "present": present, "offset": offset, "size": ROWS}
        return page(request, "history", rows=rows[:ROWS], more=len(rows) > ROWS, tables=tables(), **values)

    @router.get(f"{PREFIX}/rollback")
    def preview_rollback(request: Request, source: str, version: Version, offset: Offset = 0) -> Response:
        status = next((each for each in project.status().sources if each.name == source), None)
        present = (status and status.version) or 0
        change = project.diff(source, present, version, limit=ENTITIES, offset=offset)
        values = {"source": source, "version": version, "present": present, "offset": offset, "size": ENTITIES}
        return page(request, "rollback", change=change, is_stream=bool(status and status.stream), **values)

    @router.get(f"{PREFIX}/errors")
    def errors(request: Request, source: str = "", offset: Offset = 0, retried: int | None = None) -> Response:
        found = project.errors(*filter(None, [source]), dismissed=True).errors
        found.sort(key=lambda each: bool(each.dismissed))
        values = {"source": source, "total": len(found), "offset": offset, "size": ROWS}
        return page(request, "errors", errors=found[offset : offset + ROWS], retried=retried, **values)

    @router.post(f"{PREFIX}/sync")
    def sync(source: Annotated[list[str], Form()], then: Literal["overview", "run"] = "overview") -> Response:
        runs = [project.trigger(name).run for name in project.project.choose(source)]
        return see(link(f"runs/{runs[0]}") if then == "run" else "/")

    @router.post(f"{PREFIX}/resume")
    def resume(request: Request, source: Named) -> Response:
        """A trigger leaves a stream paused."""
        return _to_run(request, project.sync(source))

    @router.post(f"{PREFIX}/approve")
    def approve(request: Request, source: Named, run: Numbered) -> Response:
        return _to_run(request, project.approve(source, run))

    @router.post(f"{PREFIX}/discard")
    def discard(source: Named, run: Numbered) -> Response:
        return see(link(f"runs/{project.discard(source, run).id}"))

    @router.post(f"{PREFIX}/rollback")
    def rollback(request: Request, source: Named, version: Numbered) -> Response:
        return _to_run(request, project.rollback(source, version))

    @router.post(f"{PREFIX}/retry")
    def retry(request: Request, which: Annotated[list[str] | None, Form()] = None) -> Response:
        report = project.retry_errors(*which or ())
        retried = len(report.sources)
        return _to_run(request, report) if retried == 1 else see(link("errors", retried=retried))

    @router.post(f"{PREFIX}/dismiss")
    def dismiss(which: Named) -> Response:
        project.dismiss_errors(which)
        return see(link("errors"))

    def target_page(request: Request, name: str, report: reports.PublishReport | None) -> Response:
        targets = {each.name: each for each in project.status().targets if each.name != "store"}
        if name not in targets:
            raise UnknownError(f"There is no target {name!r}. {suggest(name, targets)}")
        return page(request, "publish", target=targets[name], report=report)

    @router.get(f"{PREFIX}/publish")
    def target(request: Request, target: str) -> Response:
        return target_page(request, target, None)

    @router.post(f"{PREFIX}/publish")
    def publish(request: Request, target: Named, dry_run: bool = False) -> Response:
        return target_page(request, target, project.publish(target, dry_run=dry_run, limit=ENTITIES))

    return router


def _to_run(request: Request, report: reports.SyncReport) -> Response:
    run = report.sources[0].run
    if report.errors:  # of the store or a target, which the run's page knows nothing of
        return page(request, "failure", message="\n".join(report.errors), run=run)
    return see(link(f"runs/{run}"))
