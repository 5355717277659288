import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from stook.errors import plural
from stook_services.cli.console import progress, tell
from stook_services.cli.outcomes import tell_problems


def command(
    mapping: Annotated[
        list[Path], typer.Argument(metavar="MAPPING...", help="RML or R2RML in Turtle, YARRRML, or XSLT.")
    ],
    output: Annotated[Path | None, typer.Option("-o", "--output", help="Default: standard output.")] = None,
    base: Annotated[str | None, typer.Option(metavar="IRI", help="What relative IRIs stand after.")] = None,
    folder: Annotated[
        Path | None,
        typer.Option(
            "--from",
            "--input",
            "-i",
            metavar="PATH",
            help="Its file, or the folder of its files. Default: beside the mapping.",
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
    namespace: Annotated[str | None, typer.Option(help="XSLT: what the names in a record begin with.")] = None,
    table: Annotated[str | None, typer.Option(help="XSLT: the name of the rows. Default: the file's.")] = None,
    records: Annotated[
        list[str] | None, typer.Option(metavar="ELEMENT", help="XSLT: each record's element, or JSONPath.")
    ] = None,
    key: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="XSLT: what identifies a record.")] = None,
    merge: Annotated[str | None, typer.Option(metavar="COLUMN", help="XSLT: what brings rows together.")] = None,
    skip: Annotated[str | None, typer.Option(metavar="XPATH", help="XSLT: which results to leave out.")] = None,
    files: Annotated[
        list[str] | None, typer.Option("--file", metavar="PATH", help="XSLT: a file that it may read, from beside it.")
    ] = None,
    parameters: Annotated[
        list[str] | None, typer.Option("--param", metavar="NAME=VALUE", help="XSLT: a value for an xsl:param.")
    ] = None,
    trusted: Annotated[bool, typer.Option("--trusted", help="XSLT: let it read any file, URL and variable.")] = False,
) -> None:
    """Run a mapping on the files beside it, and write N-Quads. Needs no project.

    Example: stook map people.yarrrml.yml -o people.nq

    Example: stook map pubmed.xsl --input articles.xml.gz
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
            encode_non_ascii=encode_non_ascii or None,
            dates=dates,
            decimal_mark=decimal_mark,
            namespace=namespace,
            table=table,
            records=records or None,
            key=key or None,
            merge=merge,
            skip=skip,
            files=files or None,
            parameters=dict(each.partition("=")[::2] for each in parameters) if parameters else None,
            trusted=trusted or None,
        )
    tell_problems(report.problems)
    for note in report.notes:
        tell(f"note: {note}")
    if not report.quads and any(problem.kind != "value" for problem in report.problems):
        place = (folder or mapping[0].parent).absolute()
        tell("Nothing was written." + f" Files were looked up in {place} (--from)." * (not place.is_file()))
    elif output:
        tell(f"Wrote {plural(report.quads, 'statement')} to {output}.")
    raise typer.Exit(1 if report.problems else 0)
