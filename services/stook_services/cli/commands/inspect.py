import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from stook.errors import plural
from stook_services.cli.console import Json, opened, print_json, print_table, say, tell


def command(
    ctx: typer.Context,
    source: Annotated[str, typer.Argument(metavar="SOURCE")],
    stage: Annotated[
        str, typer.Option("--stage", metavar="NAME", help="fetch, transform, a step's name, link, match or load.")
    ] = "fetch",
    document: Annotated[str | None, typer.Option(metavar="KEY", help="Only this document, or its quads.")] = None,
    run: Annotated[
        int | None, typer.Option(metavar="ID", help="As this run had it, even a held or failed one.")
    ] = None,
    version: Annotated[int | None, typer.Option(metavar="N", help="As it was for this version.")] = None,
    form: Annotated[str | None, typer.Option("--format", help="For quads, as in export.")] = None,
    output: Annotated[Path | None, typer.Option("-o", "--output", help="Default: standard output.")] = None,
    as_json: Json = False,
) -> None:
    """List a source's stored documents, print one, or write the quads as a stage or step left them.

    Example: stook inspect hr --stage transform --document people.csv
    """
    from stook.reports import StoredReport

    is_shown = not output and stage == "fetch" and (document is None or sys.stdout.isatty())
    shown = io.BytesIO()
    with opened(ctx, shown=bool(output) or not sys.stdout.isatty()) as project:
        destination = shown if is_shown else output or sys.stdout.buffer
        count = project.inspect(
            source, output=destination, stage=stage, document=document, run=run, version=version, format=form
        )
    if output:
        tell(f"Wrote {plural(count, 'document' if stage == 'fetch' else 'statement')} to {output}.")
    elif is_shown and document is not None:  # what was fetched must not drive the terminal
        for line in shown.getvalue().splitlines():
            say(line.decode(errors="backslashreplace").expandtabs())
    elif is_shown:
        report = StoredReport.model_validate_json(shown.getvalue())
        if as_json:
            print_json(report)
            return
        print_table(["document", "bytes", "error"], [(each.key, each.size, each.error) for each in report.documents])
        tell("\n".join([f"Stages: {', '.join(report.stages)}.", *report.notes]))
