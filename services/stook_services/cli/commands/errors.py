from typing import Annotated

import typer

from stook.errors import located, plural
from stook_services.cli.console import Json, print_json, running_plugins, say, tell
from stook_services.cli.outcomes import finish


def command(
    ctx: typer.Context,
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[retry|dismiss] ID|SOURCE", help="What to do, and with which. Default: list all."),
    ] = None,
    dismissed: Annotated[bool, typer.Option("--all", help="List dismissed errors too.")] = False,
    as_json: Json = False,
) -> None:
    """List the error queue, retry its errors, or dismiss them.

    A dismissed document keeps its last good triples, and is tried again once it or its recipe changes.

    Example: stook errors dismiss 12
    """
    action, *which = words or [""]
    with running_plugins(ctx) as project:
        retried = project.retry_errors(*which) if action == "retry" else None
        if retried is None:
            report = (
                project.dismiss_errors(*which)
                if action == "dismiss"
                else project.errors(*words or (), dismissed=dismissed)
            )
    if retried is not None:
        finish(retried, as_json)
    if as_json:
        print_json(report)
    elif action == "dismiss":
        say(f"Dismissed {plural(sum(error.count for error in report.errors), 'error')}.")
        if any(error.kind == "document" for error in report.errors):
            tell(
                "If a dismissed file is a renamed one, the next sync drops the triples that it had under its old name."
            )
    elif not report.errors:
        say("No errors.")
    else:
        for error in report.errors:
            state = " (dismissed)" if error.dismissed else ""
            say(f"{error.id}  {error.source}{state}: {located(error.message, error.file, error.line)}")
