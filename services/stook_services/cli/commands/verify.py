import logging
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stook.errors import plural
from stook_services.cli.console import Json, print_json, running_plugins, say, tell

if TYPE_CHECKING:
    from stook.reports import Drift


def command(
    ctx: typer.Context,
    targets: Annotated[list[str] | None, typer.Argument(metavar="TARGET", help="Default: all, and 'store'.")] = None,
    repair: Annotated[bool, typer.Option("--repair", help="Rebuild lost layers, the store and the targets.")] = False,
    backup: Annotated[
        Path | None, typer.Option("--from", metavar="BACKUP", help="Take damaged and missing artifacts from this.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Hash every artifact, and compare the store and each target with the record.

    Example: stook verify portal --repair
    """
    with running_plugins(ctx) as project:
        check = partial(project.mend, backup) if backup else project.verify
        report = check(*targets or (), repair=repair)
    if as_json:
        print_json(report)
    else:
        mended = f"{len(report.mended):,} mended, " * bool(report.mended)
        damaged = f"{len(report.damage) or 'none'} damaged or missing"
        say(f"record: {plural(report.artifacts, 'artifact')}, {mended}{damaged}")
    for damage in report.damage:
        tell(f"Error: {damage}", logging.ERROR)
    for note in report.notes:
        tell(f"  note: {note}")
    for drift in filter(None, [report.store, *report.targets]):
        if not as_json and (drift.missing or drift.lingering or not drift.error):
            _print(drift)
        for note in drift.notes:
            tell(f"  note: {note}")
        for line in drift.unknown_examples:
            tell(f"  not in the record: {line}")
        if drift.error:
            tell(f"Error: The target {drift.name!r} could not be verified or repaired. {drift.error}", logging.ERROR)
    raise typer.Exit(report.exit_code)


def _print(drift: "Drift") -> None:
    if not (drift.missing or drift.lingering):
        say(f"{drift.name}: no drift in {plural(drift.checked, 'triple')}")
        return
    fate = "repaired" if drift.repaired else "mend it with 'stook verify --repair'"
    amounts = (
        f"{drift.missing:,} of {plural(drift.checked, 'triple')} missing, {drift.lingering:,} removed but still there"
    )
    say(f"{drift.name}: drift: {amounts}; {fate}")
    for word, lines in (("missing", drift.missing_examples), ("still there", drift.lingering_examples)):
        for line in lines:
            say(f"  {word}: {line}")
