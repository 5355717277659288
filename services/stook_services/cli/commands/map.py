import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from stook.errors import plural
from stook_services.cli.console import progress, tell
from stook_services.cli.outcomes import tell_problems


def command(
    mapping: Annotated[Path, typer.Argument(metavar="MAPPING", help="RML in Turtle, or YARRRML.")],
    output: Annotated[Path | None, typer.Option("-o", "--output", help="Default: standard output.")] = None,
    base: Annotated[str | None, typer.Option(metavar="IRI", help="What relative IRIs stand after.")] = None,
    folder: Annotated[
        Path | None, typer.Option("--from", metavar="DIR", help="Where its files are. Default: beside the mapping.")
    ] = None,
    nulls: Annotated[
        list[str] | None,
        typer.Option("--null", metavar="TEXT", help="A cell that counts as empty. May be repeated."),
    ] = None,
    separator: Annotated[str | None, typer.Option(help="Default: found from the header.")] = None,
    encoding: Annotated[str, typer.Option(help="The files' text encoding.")] = "utf-8",
    dates: Annotated[Literal["day-first", "month-first"] | None, typer.Option(help="How to read 03/04/2020.")] = None,
    decimal_mark: Annotated[Literal["point", "comma"] | None, typer.Option(help="How to read 1,234.")] = None,
) -> None:
    """Run a mapping on the files beside it, and write N-Quads. Needs no project.

    Example: stook map people.yarrrml.yml -o people.nq
    """
    from stook_services.app import Stook

    with progress("mapping", shown=bool(output) or not sys.stdout.isatty()):
        report = Stook.map(
            mapping,
            output or sys.stdout.buffer,
            base=base,
            folder=folder,
            nulls=nulls or None,
            separator=separator,
            encoding=encoding,
            dates=dates,
            decimal_mark=decimal_mark,
        )
    tell_problems(report.problems)
    for note in report.notes:
        tell(f"note: {note}")
    if any(problem.kind != "value" for problem in report.problems):
        tell(f"Nothing was written. Files were looked up in {(folder or mapping.parent).absolute()} (--from).")
    elif output:
        tell(f"Wrote {plural(report.quads, 'statement')} to {output}.")
    raise typer.Exit(1 if report.problems else 0)
