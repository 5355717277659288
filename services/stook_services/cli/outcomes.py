"""Prints how runs ended."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

import typer

from stook.errors import located, plural
from stook_services.cli.console import print_json, say, tell

if TYPE_CHECKING:
    from stook.reports import ProblemReport, PublishReport, SourceReport, SyncReport

_MOST_TOLD = 10


def finish(report: "SyncReport", as_json: bool) -> NoReturn:
    show(report, as_json)
    raise typer.Exit(report.exit_code)


def show(report: "SyncReport", as_json: bool) -> None:
    if as_json:
        print_json(report)
    for source in report.sources:
        logging.getLogger("stook.told").info("%s", summary(source, report.dry_run))
        if not as_json:
            say(summary(source, report.dry_run))
        _tell_details(source, report.dry_run)
    for target in report.targets:
        tell_sent(target, as_json)
    for note in report.notes:
        tell(note)
    for error in report.errors:
        tell(f"Error: {error}", logging.ERROR)


def summary(source: "SourceReport", dry_run: bool) -> str:
    amounts = f"{plural(source.added, 'quad')} added, {source.removed:,} removed"
    at = f"version {source.version}" if source.version else "no version"
    text = {
        "changed": f"would change: {amounts}" if dry_run else f"changed, {at}: {amounts}",
        "held": f"would be held: {amounts}"
        if dry_run
        else f"held as run {source.run}, still at {at}: {amounts} if approved",
        "unchanged": f"unchanged, {at}",
    }.get(source.status, f"{source.status}, still at {at}" if source.version else source.status)
    if source.updated is not None:
        rows = f"{plural(source.added, 'row')} loaded, {source.updated:,} updated"
        text = f"{'would change' if dry_run else 'changed'}: {rows}" if source.status == "changed" else source.status
    return f"{source.name}: {text}" + (f"; {plural(source.errors, 'error')}" if source.errors else "")


def tell_sent(target: "PublishReport", quietly: bool) -> None:
    amounts = f"{plural(target.added, 'triple')} added, {target.removed:,} removed"
    text = {
        "changed": f"would be sent {amounts}" if target.dry_run else f"published: {amounts}",
        "failed": f"failed after {amounts}" if target.added or target.removed else "failed",
    }.get(target.status, "held" if target.held_because else "up to date")
    if not quietly:
        say(f"target {target.name}: {text}")
    for reason in target.held_because:
        tell(f"  {reason}", logging.WARNING)
    for note in target.notes:
        tell(f"  note: {note}")


def tell_problems(problems: Sequence["ProblemReport"], indent: str = "", most: int | None = None) -> None:
    for problem in problems[:most]:
        tell(f"{indent}error: {located(problem.message, problem.file, problem.line)}", logging.ERROR)


def _tell_details(source: "SourceReport", dry_run: bool) -> None:
    for reason in source.held_because:
        tell(f"  {reason}", logging.WARNING)
    if source.held_because and not dry_run:
        name = source.name
        tell(f"  Look with 'stook diff {name}', then 'stook approve {name}' or 'stook discard {name}'.")
    tell_problems(source.problems, "  ", _MOST_TOLD)
    if len(source.problems) > _MOST_TOLD:
        queued = not dry_run and source.status != "held"
        tell(f"  ... and {len(source.problems) - _MOST_TOLD:,} more: see {'stook errors' if queued else '--json'!r}.")
    if (counts := source.matching) and (counts.reviews or source.status != "unchanged"):
        advice = ": see 'stook review'" if counts.reviews and not dry_run and source.status != "held" else ""
        tell(f"  {counts.linked:,} linked, {counts.reviews:,} to review{advice}")
    for note in source.notes:
        tell(f"  note: {note}")
