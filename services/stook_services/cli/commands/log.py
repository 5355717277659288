from typing import Annotated

import typer

from stook_services.cli.console import Json, opened, print_json, print_table, say


def command(
    ctx: typer.Context,
    source: Annotated[str | None, typer.Argument(metavar="SOURCE", help="Default: all.")] = None,
    runs: Annotated[int, typer.Option(min=0, help="How many of the last runs to list; 0 for all.")] = 20,
    as_json: Json = False,
) -> None:
    """List versions and runs, newest first.

    Example: stook log hr
    """
    with opened(ctx) as project:
        report = project.log(source, runs or None)
    if as_json:
        print_json(report)
        return
    if not report.runs:
        say("Nothing has run yet. Start with 'stook sync'.")
        return
    print_table(
        ["source", "version", "committed", "added", "removed", "quads", "run", "note"],
        (
            [
                each.source,
                each.version,
                each.committed,
                each.added,
                each.removed,
                each.quads,
                str(each.run),
                each.rollback_to and f"rollback to version {each.rollback_to}",
            ]
            for each in report.versions
        ),
    )
    say()
    print_table(
        ["run", "source", "started", "kind", "status", "errors", "note"],
        ([str(run.id), run.source, run.started, run.kind, run.status, run.errors, run.message] for run in report.runs),
    )
