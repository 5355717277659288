import getpass
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stook.errors import UsageError, plural
from stook_services.cli.console import Json, opened, print_json, print_table, say, tell
from stook_services.cli.matches import print_match, shortener

if TYPE_CHECKING:
    from stook.reports import DecisionsReport, ReviewReport
    from stook_services.app import Stook

_LISTED = 50


def command(
    ctx: typer.Context,
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SOURCE] | accept|reject|withdraw INCOMING_IRI EXISTING_IRI | export|import FILE",
            help="What to do. Default: list the doubtful links.",
        ),
    ] = None,
    links: Annotated[bool, typer.Option("--links", help="List or export the links that were made instead.")] = False,
    decisions: Annotated[bool, typer.Option("--decisions", help="List every decision, with who and when.")] = False,
    by: Annotated[str | None, typer.Option(metavar="NAME", help="Who decides. Default: your login name.")] = None,
    limit: Annotated[
        int | None, typer.Option(min=0, help=f"The most pairs to list; 0 for all. Default: {_LISTED}; all as JSON.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List doubtful links, and accept or reject them, one by one or through a spreadsheet.

    A decision takes effect at the next sync, and stands until it is withdrawn.

    Example: stook review accept ex:investigator-a17 ex:person-101
    """
    from stook.reports import Verdict

    with opened(ctx) as project:
        match words or []:
            case ["accept" | "reject" | "withdraw" as word, incoming, existing]:
                verdict: Any = word
                made = project.decide([Verdict(incoming=incoming, existing=existing, verdict=verdict)], by or _user())
                _print_decided(made, as_json)
            case ["import", file]:
                from stook_services.app.sheets import read

                _print_decided(project.decide(read(Path(file)), by or _user()), as_json)
            case ["export", file]:
                if Path(file).suffix.lower() in (".xlsx", ".xls", ".ods"):
                    raise UsageError("The sheet is written as CSV, so name a .csv file. A workbook can be imported.")
                count = project.export_reviews(sys.stdout.buffer if file == "-" else file, links=links)
                tell(f"Wrote {plural(count, 'pair')}. Fill in 'decision' with accept or reject, and import the file.")
            case [] if decisions:
                _print_decisions(project.decisions(), project, as_json)
            case [] | [_] as source if {*source}.isdisjoint(["accept", "reject", "withdraw", "export", "import"]):
                most = (0 if as_json else _LISTED) if limit is None else limit
                _print_reviews(project.reviews(*source, links=links, limit=most or None), project, links, as_json)
            case _:
                raise UsageError(
                    "Write 'review [SOURCE]', 'review accept|reject|withdraw INCOMING_IRI EXISTING_IRI', "
                    "or 'review export|import FILE'."
                )


def _user() -> str:
    with suppress(KeyError, OSError):  # as in a container whose user has no name
        return getpass.getuser()
    return "unknown"


def _print_decided(report: "DecisionsReport", as_json: bool) -> None:
    if as_json:
        print_json(report)
    elif report.decisions:
        say(f"Recorded {plural(len(report.decisions), 'decision')}. The graph follows at the next 'stook sync'.")
    else:
        say("No new decision.")


def _print_decisions(report: "DecisionsReport", project: "Stook", as_json: bool) -> None:
    if as_json:
        print_json(report)
        return
    short = shortener(project.prefixes())
    print_table(
        ["when", "who", "decision", "incoming", "existing"],
        ([each.when, each.who, each.verdict, short(each.incoming), short(each.existing)] for each in report.decisions),
    )


def _print_reviews(report: "ReviewReport", project: "Stook", links: bool, as_json: bool) -> None:
    if as_json:
        print_json(report)
        return
    short = shortener(project.prefixes())
    for each in report.reviews:
        print_match(each, short)
        say()
    if report.left_out:
        say(f"... and {report.left_out:,} more. List them all with --limit 0, or use 'stook review export FILE'.")
    if not report.reviews:
        say("There are no links." if links else "No link waits for review.")
    elif not links:
        tell("Decide with 'stook review accept|reject INCOMING_IRI EXISTING_IRI'.")
