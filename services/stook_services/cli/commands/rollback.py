from typing import Annotated

import typer

from stook_services.cli.console import Json, opened
from stook_services.cli.outcomes import finish


def command(
    ctx: typer.Context,
    source: Annotated[str, typer.Argument(metavar="SOURCE")],
    version: Annotated[int, typer.Argument(metavar="VERSION", help="As 'stook log' lists it.")],
    as_json: Json = False,
) -> None:
    """Commit a new version equal to an old one. It stands until the input or the recipe changes.

    Example: stook rollback hr 4
    """
    with opened(ctx) as project:
        report = project.rollback(source, version)
    finish(report, as_json)
