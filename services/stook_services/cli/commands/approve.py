from typing import Annotated

import typer

from stook_services.cli.console import HeldRun, Json, opened
from stook_services.cli.outcomes import finish


def command(
    ctx: typer.Context,
    source: Annotated[str, typer.Argument(metavar="SOURCE")],
    run: HeldRun = None,
    as_json: Json = False,
) -> None:
    """Commit a run that the deletion guard has held.

    Example: stook approve hr --run 42
    """
    with opened(ctx) as project:
        report = project.approve(source, run)
    finish(report, as_json)
