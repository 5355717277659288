import shlex
from pathlib import Path
from typing import Annotated

import typer

from stook_services.cli.console import say, tell


def command(
    ctx: typer.Context,
    folder: Annotated[Path | None, typer.Argument(metavar="DIR", help="Where to write it. Default: here.")] = None,
    table: Annotated[
        Path | None, typer.Option("--from", metavar="FILE", help="A table to draft the project and its mapping for.")
    ] = None,
) -> None:
    """Write a small working project, or draft one for a table.

    Example: stook init campus --from exports/people.csv
    """
    from stook_services.app import Stook

    folder = folder or ctx.obj.project
    for file in Stook.init(folder, table):
        say(str(file))
    tell(f"Next: stook {'' if folder == Path() else f'-p {shlex.quote(str(folder))} '}sync")
