import os
import signal
import sys
import threading
from typing import TYPE_CHECKING, Annotated

import typer

from stook.errors import UsageError
from stook_services.cli import running_for_long
from stook_services.cli.console import Json, opened, running_plugins, say, tell
from stook_services.cli.outcomes import finish, show

if TYPE_CHECKING:
    from stook.reports import SyncReport

_DRY_RUN_ENTITIES = 50


def command(
    ctx: typer.Context,
    sources: Annotated[list[str] | None, typer.Argument(metavar="SOURCE", help="Default: all.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the change, and commit nothing.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Ignore caches: fetch and transform everything.")] = False,
    from_stage: Annotated[
        str, typer.Option(metavar="STAGE", help="fetch; or transform, match, load or index, on what is stored.")
    ] = "fetch",
    accept: Annotated[bool, typer.Option("--accept", help="Pass the deletion guard.")] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Retire sources that are no longer listed.")] = False,
    relearn: Annotated[bool, typer.Option("--relearn", help="Learn the match models again.")] = False,
    follow: Annotated[bool, typer.Option("--follow", help="Keep consuming streams, until interrupted.")] = False,
    as_json: Json = False,
) -> None:
    """Bring sources up to date. One failure does not stop the others.

    Example: stook sync hr --dry-run
    """
    if follow and dry_run:
        raise UsageError("A dry run commits nothing, so it cannot follow a stream. Leave one of the two out.")
    with running_plugins(ctx) as project:
        report = project.sync(
            *sources or (),
            dry_run=dry_run,
            force=force,
            accept=accept,
            prune=prune,
            from_stage=from_stage,
            relearn=relearn,
        )
        graphs = [each for each in report.sources if dry_run and not as_json and each.updated is None]
        changing = [each for each in graphs if each.added or each.removed]
        diffs = [(each, project.diff(each.name, run=each.run, limit=_DRY_RUN_ENTITIES)) for each in changing]
    for source, diff in diffs:
        from stook_services.cli.changes import print_diff

        print_diff(diff, in_full=f"'stook diff {source.name} --run {source.run} --limit 0'")
        say()
    if follow and os.environ.get("STOOK_URL"):
        report.notes.append("The services follow every stream by themselves.")
    elif follow:
        show(report, as_json)
        _follow(ctx, sources or [], as_json)
        return
    finish(report, as_json)


def _follow(ctx: typer.Context, sources: list[str], as_json: bool) -> None:
    def told(report: "SyncReport") -> None:
        with printing:
            show(report, as_json)
            sys.stdout.flush()

    def stop(*_: object) -> None:
        stopping.set()
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second one does not wait for the batch in hand

    stopping, printing = threading.Event(), threading.Lock()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    with opened(ctx, shown=False) as project, running_for_long():
        tell("Following. Ctrl-C stops it.")
        project.consume(*sources, until=stopping, told=told)
