import sys
from pathlib import Path
from typing import Annotated

import typer

from stook.errors import plural
from stook_services.cli.console import opened, tell


def command(
    ctx: typer.Context,
    source: Annotated[str | None, typer.Argument(metavar="SOURCE", help="Default: all.")] = None,
    version: Annotated[int | None, typer.Option(metavar="N", help="Default: the present one.")] = None,
    form: Annotated[
        str | None,
        typer.Option("--format", help="nquads, ntriples, turtle, trig, jsonld or rdfxml. Default: by -o, or nquads."),
    ] = None,
    output: Annotated[Path | None, typer.Option("-o", "--output", help="Default: standard output.")] = None,
) -> None:
    """Write a source's quads exactly as they are recorded, sorted.

    Example: stook export hr --version 3 -o hr.nq
    """
    with opened(ctx, shown=bool(output) or not sys.stdout.isatty()) as project:
        count = project.export(source, output=output or sys.stdout.buffer, version=version, format=form)
    if output:
        tell(f"Wrote {plural(count, 'statement')} to {output}.")
