import json
import logging
from typing import Annotated

import typer

from stook.errors import SettingsError, plural
from stook_services.cli.console import Json, print_json, running_plugins, say, tell


def command(
    ctx: typer.Context,
    schema: Annotated[bool, typer.Option("--schema", help="Print the JSON Schema of stook.yaml instead.")] = False,
    as_json: Json = False,
) -> None:
    """Validate settings and mappings, and the columns that mappings read, without fetching.

    Example: stook check
    """
    from stook.reports import CheckReport

    if schema:
        from stook_services.app import Stook

        print(json.dumps(Stook.schema(), indent=2))
        return
    try:
        with running_plugins(ctx) as project:
            report = project.check()
    except SettingsError as error:
        report = CheckReport(sources=[], problems=[str(error)])
    if as_json:
        print_json(report)
    elif not report.problems:
        say(f"No problems in {plural(len(report.sources), 'source')}.")
    for note in report.notes:
        tell(f"note: {note}")
    for problem in report.problems:
        tell(f"Error: {problem}", logging.ERROR)
    raise typer.Exit(2 if report.problems else 0)
