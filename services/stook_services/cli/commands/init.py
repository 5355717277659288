import shlex
from pathlib import Path
from typing import Annotated

import typer

from stook_services.cli.console import say, tell


def command(
    ctx: typer.Context,
    folder: Annotated[Path | None, typer.Argument(metavar="DIR", help="Where to write it. Default: here.")] = None,
) -> None:
    """Write a small working project.

    Example: stook init campus
    """
    from stook_services.app import Stook

    folder = folder or ctx.obj.project
    for file in Stook.init(folder):
        say(str(file))
    tell(f"Next: stook {'' if folder == Path() else f'-p {shlex.quote(str(folder))} '}sync")
