"""Prints a diff as a report."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from stook.errors import plural
from stook_services.cli.console import say

if TYPE_CHECKING:
    from stook.reports import DiffReport, EntityChange, Fact, FileChange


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
    # What the heading, or a part's own line, has said already is not said again.
    told = {part.term for part in entity.parts if part.change in ("added", "removed")}
    told |= {owner.term} if owner and whole else set()
    types = sum(fact.name == "type" for fact in entity.added + entity.removed)
    groups: dict[str, tuple[list[Fact], list[Fact]]] = defaultdict(lambda: ([], []))
    for side, facts in enumerate((entity.removed, entity.added)):
        for fact in facts:
            in_heading = (fact.name, fact.text) == ("label", entity.label) or (fact.name, types) == (
                "type",
                1,
            )
            if fact.object not in told and not (whole and in_heading):
                groups[fact.predicate][side].append(fact)
    for removed, added in groups.values():
        if len(removed) == len(added) == 1:
            yield f"{indent}  {added[0].name} changed: {_replacement(removed[0], added[0])}"
            continue
        for verb, facts in ((" removed", removed), (" added", added)):
            yield from (f"{indent}  {fact.name}{'' if whole else verb}: {fact.text}" for fact in facts)
    for part in entity.parts:
        yield from _entity_lines(part, entity, f"{indent}  ")
    counts = {"fact": entity.facts_left_out, "part": entity.parts_left_out}
    if left_out := [plural(count, f"more {noun}") for noun, count in counts.items() if count]:
        yield f"{indent}  ... and {' and '.join(left_out)}. List them all with --limit 0."


def _replacement(old: "Fact", new: "Fact") -> str:
    if old.text != new.text:
        return f"{old.text} -> {new.text}"
    if old.object != new.object:
        return f"{old.object} -> {new.object}"
    return f"{new.text} (moved from the graph {old.graph} to {new.graph})"
