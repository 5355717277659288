"""Finds a delimited file's separator and header row."""

import csv
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby

from stook.errors import InputError, suggest

SEPARATORS = ",\t;|"
HEAD_LINES = 100


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    rows_above: int  # -1 if there is no header row
    line: int  # where the header ends
    titles: int = field(default=0, compare=False)  # the rows above it that are not blank


def position(header: Sequence[str], column: str, line: int | None = None) -> int:
    """Where a column is: by its exact name or else, if that is unambiguous, whatever its case and spaces."""
    found = [i for i, name in enumerate(header) if name == column]
    found = found or [i for i, name in enumerate(header) if _folded(name) == _folded(column)]
    if len(found) == 1:
        return found[0]
    if found:
        problem = f"The header has {len(found)} columns named {column!r}. Give each a name of its own."
    else:
        problem = f"There is no column {column!r}. {suggest(column, filter(None, header))}"
    raise InputError(problem, line=line)


def first_row_layout(head: Sequence[str], separator: str) -> Layout:
    header, line = _rows(head, separator)[0]
    return Layout(separator, header, 0, line)


def headerless_layout(head: Sequence[str], names: Sequence[str], separators: str) -> Layout:
    """The separator is the one that most often gives as many cells as there are names, or as the other rows have."""
    found = []
    for separator in separators:
        rows = [row for row, _ in _rows(head, separator) if any(row)]
        if not rows:
            raise InputError("The file is empty. Export it again.", line=1)
        if list(map(_folded, rows[0])) == list(map(_folded, names)):  # it has gained a header since
            return find_layout(head, names, separator)
        widths = Counter(map(len, rows))
        agreeing = max((count for width, count in widths.items() if width > 1), default=0)
        header = list(names) or [str(number + 1) for number in range(max(widths))]
        found.append(((widths[len(names)], agreeing, len(rows) - widths[1]), Layout(separator, header, -1, 0)))
    return max(found, key=lambda each: each[0])[1]


def find_layout(head: Sequence[str], wanted: Sequence[str], separators: str) -> Layout:
    """The header is the row that names most wanted columns or, failing that, the first of full width."""
    names = set(map(_folded, wanted))
    best: tuple[tuple[int, ...], Layout, list[tuple[list[str], int]]] | None = None
    for separator in separators:
        rows = _rows(head, separator)
        widths = Counter(len(row) for row, _ in rows if any(row))
        usual, agreeing = max(widths.items(), key=lambda item: (item[1], item[0]), default=(0, 0))
        # A title or a decimal comma splits some rows too, but only the separator splits the header and those below.
        stretches = groupby(len(row) > 1 for row, _ in rows if any(row))
        unbroken = max((len(list(stretch)) for is_split, stretch in stretches if is_split), default=0)
        for above, (row, line) in enumerate(rows):
            if any(map(str.strip, row)):
                score = (
                    len(names.intersection(map(_folded, row))),
                    *((unbroken, agreeing) if usual > 1 and len(row) > 1 else (0, 0)),
                    _is_full(row, usual) and not _is_sentence([each for each, _ in rows[above : above + 3]]),
                )
                if best is None or score > best[0]:
                    best = score, Layout(separator, row, above, line, sum(any(each) for each, _ in rows[:above])), rows
    if best is None:
        raise InputError("The file is empty. A table needs at least its header row; export it again.", line=1)
    _, layout, rows = best
    shapes = {_shape(row) for row, _ in rows[layout.rows_above + 1 :] if layout.titles}
    for row, line in rows[: layout.rows_above]:
        shape = _shape(row)
        if shape in shapes and len(row) == len(layout.header) and 2 * shape.count(" ") < len(row) and "9" in shape:
            raise InputError(
                f"This row looks like data, but the header is on line {layout.line}. Move that up.", line=line
            )
    return layout


def check_width(head: Sequence[str], layout: Layout) -> None:
    """Refuse a file whose first rows are all shorter than its header."""
    rows = [(row, line) for row, line in _rows(head, layout.separator) if line > layout.line and any(row)]
    if rows and all(len(row) < len(layout.header) for row, _ in rows):
        raise InputError(
            f"No row has the header's {len(layout.header)} cells. Look for a missing {layout.separator!r}.",
            line=rows[0][1],
        )


def _rows(head: Sequence[str], separator: str) -> list[tuple[list[str], int]]:
    """Each with the line that it ends on."""
    reader = csv.reader(head, delimiter=separator)
    rows = []
    with suppress(csv.Error):  # reading the rows will report it, with its line
        for row in reader:
            rows.append((row, reader.line_num))
    return rows


def _is_full(row: list[str], usual: int) -> bool:
    filled = [bool(cell.strip()) for cell in row]
    count = len(row) if all(filled[1:]) else sum(filled)  # pandas and R give the first column no name
    return len(row) >= usual and (count > 1 or usual == 1) and 2 * count > usual


def _is_sentence(rows: list[list[str]]) -> bool:
    """Whether the first row is a title that has a space after its commas, unlike the table below a blank line."""
    spaced = [len(row) > 1 and all(cell.startswith(" ") for cell in row[1:]) for row in rows]
    return spaced == [True, False, False] and not any(rows[1]) and "9" not in _shape(rows[2])


def _shape(row: list[str]) -> str:
    """For each cell, whether it is empty, has a digit, or is other text."""
    return "".join("9" if any(map(str.isdigit, cell[:100])) else "a" if cell.strip() else " " for cell in row)


def _folded(name: str) -> str:
    return " ".join(name.split()).casefold()
