from typing import Annotated

import typer

from stook_services.cli.console import HeldRun, Json, opened, print_json, say


def command(
    ctx: typer.Context,
    source: Annotated[str, typer.Argument(metavar="SOURCE")],
    run: HeldRun = None,
    as_json: Json = False,
) -> None:
    """Drop a run that the deletion guard has held.

    Example: stook discard hr
    """
    with opened(ctx) as project:
        discarded = project.discard(source, run)
    if as_json:
        print_json(discarded)
    else:
        say(f"{source}: run {discarded.id} discarded. Mend the input, or the next sync is held again.")
