import logging
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from stook.errors import UsageError, located, plural
from stook_services.cli.console import Json, print_json, tell, visible

if TYPE_CHECKING:
    from stook.load_reports import FileLoadReport

_MOST_TOLD = 10


def _help(ctx: typer.Context, wanted: bool) -> None:
    if wanted:
        print(ctx.get_help())
        raise typer.Exit


def command(
    database: Annotated[
        str,
        typer.Option("-c", "--connectionString", metavar="URL", help="postgresql://USER@HOST/NAME or sqlite:///FILE."),
    ],
    file: Annotated[
        Path | None, typer.Option("-i", "--inputFile", metavar="FILE", help="Its extension names the table.")
    ] = None,
    folder: Annotated[
        Path | None, typer.Option("-d", "--inputDir", metavar="DIR", help="Load all its files, instead.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--outputDir", metavar="DIR", help="Takes the resolved rows, the new ones and the rejects."),
    ] = None,
    maps: Annotated[
        str | None, typer.Option(metavar="DIR", help="The .nmap, .dupmap and kvp.map files. Default: STOOK_IFL_MAPS.")
    ] = None,
    key: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMNS", help="What identifies a row. Default: the dupmap, or a unique key."),
    ] = None,
    on_conflict: Annotated[
        Literal["refuse", "keep", "update"], typer.Option(help="For a row with a known key and other values.")
    ] = "refuse",
    skip_rejects: Annotated[bool, typer.Option("--skip-rejects", help="Load the other rows, and exit with 1.")] = False,
    bulk: Annotated[
        bool, typer.Option("--bulk", help="Lock the tables, and check foreign keys in one pass: much faster.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report, and write nothing to the database.")] = False,
    verbose: Annotated[bool, typer.Option("-v", "--verbose", help="Account for every file's rows.")] = False,
    _counts: Annotated[bool, typer.Option("-l", "--fileLengthCheck", help="The sums are always checked.")] = False,
    _usage: Annotated[bool, typer.Option("-h", hidden=True, is_eager=True, callback=_help)] = False,
    as_json: Json = False,
) -> None:
    """Load delimited files into SQL tables, with names for ids and without duplicates. Needs no project.

    Prints the number of loaded rows and the name of each file.

    Example: stook load -c postgresql://localhost/breeding -d incoming/ --maps maps/ -o out/
    """
    from stook_services.app import Stook

    path = folder or file
    if not path:
        raise UsageError("Name a file with -i, or a folder with -d.")
    if folder and file:
        tell("note: -i is left aside, as -d is given.")
    report = Stook.load(
        database,
        path,
        output=output,
        dry_run=dry_run,
        on_file=(lambda _: None) if as_json else partial(_tell_of, verbose=verbose or dry_run),
        maps=maps,
        key=",".join(key or []),
        on_conflict=on_conflict,
        skip_rejects=skip_rejects,
        bulk=bulk,
    )
    if as_json:
        print_json(report)
    if (failed := [each.file for each in report.files if each.status != "loaded"]) and len(report.files) > 1:
        tell(f"{len(failed)} of {plural(len(report.files), 'file')} not loaded: {', '.join(failed)}", logging.ERROR)
    if dry_run:
        tell("This was a dry run: the database is as it was.")
    raise typer.Exit(report.exit_code)


def _tell_of(file: "FileLoadReport", verbose: bool) -> None:
    if file.status == "loaded":
        print(f"{file.loaded}\t{visible(file.file)}")
        sys.stdout.flush()
    if file.rows != file.loaded + file.withheld or (verbose and not file.error):
        tell(f"{file.file}: {file.account}")
    for outcome, count in (("rejected", file.rejected), ("conflicting", file.conflicting - file.updated)):
        told = [each for each in file.problems if each.outcome == outcome][: None if verbose else _MOST_TOLD]
        for each in told:
            tell(visible(f"  line {each.line}: {outcome}: {each.reason}"), logging.WARNING)
        if told and count > len(told):
            tell(f"  ... and {count - len(told):,} more, which -o DIR lists.")
    for note in file.notes:
        tell(f"note: {file.file}: {note}")
    if file.error:
        tell(visible(f"Error: {located(file.error, file.file, file.line)}"), logging.ERROR)
