from typing import Annotated

import typer

from stook_services.cli.console import Json, opened, print_json, say


def command(
    ctx: typer.Context, source: Annotated[str, typer.Argument(metavar="SOURCE")], as_json: Json = False
) -> None:
    """Drop a run that the deletion guard has held.

    Example: stook discard hr
    """
    with opened(ctx) as project:
        run = project.discard(source)
    if as_json:
        print_json(run)
    else:
        say(f"{source}: run {run.id} discarded. Mend the input, or the next sync is held again.")
