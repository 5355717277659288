import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from stook.errors import plural
from stook_services.cli.console import progress, tell
from stook_services.cli.outcomes import tell_problems


def command(
    mapping: Annotated[list[Path], typer.Argument(metavar="MAPPING...", help="RML or R2RML in Turtle, or YARRRML.")],
    output: Annotated[Path | None, typer.Option("-o", "--output", help="Default: standard output.")] = None,
    base: Annotated[str | None, typer.Option(metavar="IRI", help="What relative IRIs stand after.")] = None,
    folder: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="PATH", help="Its file, or the folder of its files. Default: beside the mapping."
        ),
    ] = None,
    database: Annotated[
        str | None, typer.Option(metavar="URL", help="The database that it reads, such as postgresql://host/name.")
    ] = None,
    nulls: Annotated[
        list[str] | None,
        typer.Option("--null", metavar="TEXT", help="A cell that counts as empty. May be repeated."),
    ] = None,
    separator: Annotated[str | None, typer.Option(help="Default: found from the header.")] = None,
    encoding: Annotated[str | None, typer.Option(help="Default: UTF-8, UTF-16 or Windows-1252.")] = None,
    no_header: Annotated[bool, typer.Option("--no-header", help="The tables have no header row.")] = False,
    columns: Annotated[str | None, typer.Option(metavar="A,B,...", help="The columns of such tables.")] = None,
    sheet: Annotated[str | None, typer.Option(help="Default: the first that has the columns.")] = None,
    dates: Annotated[Literal["day-first", "month-first"] | None, typer.Option(help="How to read 03/04/2020.")] = None,
    decimal_mark: Annotated[Literal["point", "comma"] | None, typer.Option(help="How to read 1,234.")] = None,
    encode_non_ascii: Annotated[
        bool, typer.Option("--encode-non-ascii", help="Percent-encode non-ASCII in IRIs, as Morph-KGC does.")
    ] = False,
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
            database=database,
            nulls=nulls or None,
            separator=separator,
            encoding=encoding,
            header=False if no_header else None,
            columns=columns and [name.strip() for name in columns.split(",")],
            sheet=sheet,
            encode_non_ascii=encode_non_ascii,
            dates=dates,
            decimal_mark=decimal_mark,
        )
    tell_problems(report.problems)
    for note in report.notes:
        tell(f"note: {note}")
    if any(problem.kind != "value" for problem in report.problems):
        tell(f"Nothing was written. Files were looked up in {(folder or mapping[0].parent).absolute()} (--from).")
    elif output:
        tell(f"Wrote {plural(report.quads, 'statement')} to {output}.")
    raise typer.Exit(1 if report.problems else 0)
