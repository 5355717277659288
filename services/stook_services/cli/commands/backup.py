from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stook.errors import plural
from stook_services.cli.console import Json, opened, print_json, say, tell

if TYPE_CHECKING:
    from stook.safety_reports import BackupReport


def command(
    ctx: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="It is replaced only by a whole backup.")],
    as_json: Json = False,
) -> None:
    """Copy stook.yaml, the mapping files and the state to one file. Syncs may go on meanwhile.

    Example: stook backup /backups/campus.tar.gz
    """
    from stook_services.app.safety import archive

    with opened(ctx) as project:
        project.backup(file)
    with archive.reading(file) as reader:
        print_report(reader.manifest.about, f"Wrote {file}", as_json)


def print_report(report: "BackupReport", done: str, as_json: bool) -> None:
    if as_json:
        print_json(report)
    else:
        amounts = (len(report.versions), "source"), (len(report.files), "file"), (report.artifacts, "artifact")
        when = report.made.astimezone().strftime("%Y-%m-%d %H:%M")
        say(f"{done}: {', '.join(plural(*each) for each in amounts)}, as of {when}.")
    for note in report.notes:
        tell(f"  note: {note}")
