from typing import Annotated

import typer
from pydantic import ByteSize

from stook.errors import plural
from stook_services.cli.console import Json, opened, print_json, say


def command(
    ctx: typer.Context,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would go, and remove nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Remove the versions that 'keep' gives up, and whatever nothing needs any more. Syncs may go on meanwhile.

    Example: stook gc --dry-run
    """
    with opened(ctx) as project:
        report = project.gc(dry_run=dry_run)
    if as_json:
        print_json(report)
        return
    freed, kept = (ByteSize(each).human_readable(True, " ") for each in (report.freed_bytes, report.kept_bytes))
    amounts = (len(report.versions), "version"), (report.runs, "run"), (report.artifacts, "artifact")
    removed = ", ".join(plural(*each) for each in amounts)
    say(f"{'Would remove' if dry_run else 'Removed'} {removed} ({freed}), which leaves {kept} of artifacts.")
    for each in report.spared:
        say(f"  Version {each.version} of {each.source!r} stays: {each.kept_because}.")
