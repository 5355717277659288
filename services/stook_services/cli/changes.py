"""Prints a diff as a report."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from stook.errors import plural
from stook_services.app.diffs.telling import changes_of, contrast
from stook_services.cli.console import say

if TYPE_CHECKING:
    from stook.reports import DiffReport, EntityChange, FileChange


def print_diff(report: "DiffReport", *, by_rows: bool = False, in_full: str = "--limit 0") -> None:
    title = f"{f'{report.source}: ' if report.source else ''}{report.old} -> {report.new}"
    amounts = f": {plural(report.added, 'quad')} added, {report.removed:,} removed"
    if report.source is None and not (report.added or report.removed):
        amounts = "" if any(map(_differs, report.files)) else ": no difference"
    say(title + amounts)
    if by_rows and not report.files:
        say("No input file differs.")
    for file in report.files:
        if report.source or _differs(file):
            say()
            for line in _file_lines(file):
                say(line)
    for entity in report.entities:
        say()
        for line in _entity_lines(entity, None, ""):
            say(line)
    if report.entities_left_out:
        say()
        say(f"... and {report.entities_left_out:,} more. List them all with {in_full}.")


def _differs(file: "FileChange") -> bool:
    return file.change != "changed" or bool(file.added or file.removed or file.columns_added or file.columns_removed)


def _file_lines(file: "FileChange") -> Iterator[str]:
    rows = "" if file.added is None else f": {plural(file.added, 'row')} added, {file.removed:,} removed"
    yield f"{file.change} file {file.file}{rows}"
    for what, columns in (("added", file.columns_added), ("removed", file.columns_removed)):
        if columns:
            yield f"  columns {what}: {', '.join(columns)}"
    signed = [
        (list(row.values()), sign)
        for sign, listed in (("-", file.removed_rows), ("+", file.added_rows))
        for row in listed
    ]
    if signed:
        yield f"    {_row(list((file.added_rows + file.removed_rows)[0]))}"
    # By their first cell, so that the old and the new form of an edited row stand together.
    for cells, sign in sorted(signed, key=lambda each: each[0][0]):
        yield f"  {sign} {_row(cells)}"
    if left_out := (file.added or 0) + (file.removed or 0) - len(signed):
        yield f"  ... and {left_out:,} more. List them all with --limit 0."


def _row(cells: list[str]) -> str:
    return ",".join('"' + cell.replace('"', '""') + '"' if "," in cell or '"' in cell else cell for cell in cells)


def _entity_lines(entity: "EntityChange", owner: "EntityChange | None", indent: str) -> Iterator[str]:
    whole = entity.change in ("added", "removed")
    address = "" if entity.term.startswith("_") else entity.short
    name = f"{entity.label} ({address})" if entity.label and address and not owner else entity.label or address
    if owner or whole:
        verb = "" if entity.change == "same" else f" {entity.change}"
        yield f"{indent}{entity.kind or 'entity'}{verb}{f': {name}' if name else ''}"
    else:
        yield name
    for old, new in changes_of(entity, owner):
        if old and new:
            yield f"{indent}  {new.name} changed: {' -> '.join(contrast(old, new))}"
        elif fact := old or new:
            yield f"{indent}  {fact.name}{'' if whole else ' removed' if old else ' added'}: {fact.text}"
    for part in entity.parts:
        yield from _entity_lines(part, entity, f"{indent}  ")
    counts = {"fact": entity.facts_left_out, "part": entity.parts_left_out}
    if left_out := [plural(count, f"more {noun}") for noun, count in counts.items() if count]:
        yield f"{indent}  ... and {' and '.join(left_out)}. List them all with --limit 0."
