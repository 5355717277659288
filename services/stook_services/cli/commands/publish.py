import logging
from typing import Annotated

import typer

from stook_services.cli.changes import print_diff
from stook_services.cli.console import Json, Limit, print_json, running_plugins, say, tell
from stook_services.cli.outcomes import tell_sent


def command(
    ctx: typer.Context,
    target: Annotated[str, typer.Argument(metavar="TARGET")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the change, and send nothing.")] = False,
    accept: Annotated[bool, typer.Option("--accept", help="Remove the sources that it no longer takes.")] = False,
    limit: Limit = 50,
    as_json: Json = False,
) -> None:
    """Bring a target up to date with the committed versions.

    Example: stook publish portal --dry-run
    """
    with running_plugins(ctx) as project:
        report = project.publish(target, dry_run=dry_run, accept=accept, limit=limit)
    if as_json:
        print_json(report)
    elif report.change and report.change.entities:
        print_diff(report.change)
        say()
    tell_sent(report, as_json)
    if report.error:
        tell(f"Error: The target {target!r} is behind. {report.error}", logging.ERROR)
    raise typer.Exit(1 if report.error else 3 if report.held_because else 0)
