from typing import Annotated

import typer

from stook_services.cli.console import Json, opened, say
from stook_services.cli.outcomes import finish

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
    as_json: Json = False,
) -> None:
    """Bring sources up to date. One failure does not stop the others.

    Example: stook sync hr --dry-run
    """
    with opened(ctx) as project:
        report = project.sync(
            *sources or (),
            dry_run=dry_run,
            force=force,
            accept=accept,
            prune=prune,
            from_stage=from_stage,
            relearn=relearn,
        )
        changing = [each for each in report.sources if dry_run and not as_json and (each.added or each.removed)]
        diffs = [(each, project.diff(each.name, run=each.run, limit=_DRY_RUN_ENTITIES)) for each in changing]
    for source, diff in diffs:
        from stook_services.cli.changes import print_diff

        print_diff(diff, in_full=f"'stook diff {source.name} --run {source.run} --limit 0'")
        say()
    finish(report, as_json)
