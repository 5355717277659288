from pathlib import Path
from typing import Annotated

import typer

from stook_services.cli.commands.backup import print_report
from stook_services.cli.console import Json, progress


def command(
    ctx: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What 'stook backup' wrote.")],
    as_json: Json = False,
) -> None:
    """Fill an empty folder from a backup. The state goes where STOOK_DATABASE_URL and STOOK_ARTIFACTS_URL say.

    Example: stook restore /backups/campus.tar.gz -p campus
    """
    from stook_services.app import Stook

    with progress() as watcher:
        report = Stook.restore(file, ctx.obj.project, watcher=watcher)
    print_report(report, f"Restored {ctx.obj.project.absolute()}", as_json)
