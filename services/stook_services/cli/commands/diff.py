import sys
from typing import Annotated, Literal

import typer

from stook.errors import UsageError
from stook_services.cli.changes import print_diff
from stook_services.cli.console import Json, Limit, opened, print_json, progress


def command(
    ctx: typer.Context,
    words: Annotated[
        list[str],
        typer.Argument(metavar="SOURCE [OLD [NEW]]", help="A source and versions; with --files, two paths."),
    ],
    rows: Annotated[bool, typer.Option("--rows", help="Show files and input rows instead of entities.")] = False,
    files: Annotated[bool, typer.Option("--files", help="Compare two RDF files, tables or folders.")] = False,
    run: Annotated[int | None, typer.Option(metavar="ID", min=1, help="Show this run's change.")] = None,
    form: Annotated[Literal["report", "patch"], typer.Option("--format", help="patch is RDF Patch.")] = "report",
    limit: Limit = 1000,
    as_json: Json = False,
) -> None:
    """Show what changed, entity by entity.

    With no versions: what the held run would change, or else what the last version did. NEW defaults to the
    present version, and 0 is the empty one.

    Example: stook diff hr 3 5 --rows
    """
    from stook_services.app import Stook

    if form == "patch" and (rows or as_json):
        raise UsageError("--format patch goes with neither --rows nor --json.")
    patch = sys.stdout.buffer if form == "patch" else None
    if files:
        if len(words) != 2:
            raise UsageError("--files takes two paths: stook diff --files OLD NEW")
        with progress("comparing", shown=not patch):
            report = Stook.diff_files(words[0], words[1], patch=patch, limit=limit or None)
    else:
        source, *versions = words
        if len(versions) > (0 if run else 2) or not all(map(str.isdecimal, versions)):
            raise UsageError("Give a source and up to two version numbers, or a source and --run: stook diff hr 3 5")
        numbers = [int(each) for each in versions]
        with opened(ctx, shown=not patch) as project:
            if patch:
                project.patch(source, patch, *numbers, run=run)
                return
            report = project.diff(source, *numbers, run=run, rows=rows, limit=limit or None)
    if as_json:
        print_json(report)
    elif not patch:
        print_diff(report, by_rows=rows)
