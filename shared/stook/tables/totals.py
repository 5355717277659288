"""Recognises the row of totals that a spreadsheet puts below its data."""

import math
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from stook.tables.table import TAG

_WORDS = r"(?:grand |sub-?)?total(?:s|e|es)?|sum|summe|gesamt(?:summe)?|somme|suma|totaal"
_LABEL = re.compile(rf"(?i)\s*(?:{_WORDS})\s*:?\s*")
_LAST_LINE = re.compile(rf'(?i)[\s,;|"]*(?:{_WORDS})\b')
_ORNAMENTS = re.compile(rf"{re.escape(TAG)}.*|[\s'\u2019$€£¥%]")
_MARKS = (str.maketrans("", "", ","), str.maketrans(",", ".", "."))  # with a decimal point, and with a comma
_BLANK = " \t\xa0-\u2013\u2014"  # a dash stands where there is nothing to add up
_TAIL_BYTES = 1 << 16


class Totals(NamedTuple):
    line: int
    label: str
    adds_up: bool  # only then is it left out: Total is also a company, and a category in statistics

    @property
    def note(self) -> str:
        row = f"the last row, {self.label!r} on line {self.line},"
        if self.adds_up:
            return f"{row} adds up those above it, and was left out. If it is data, move it up."
        return f"{row} was read as data, as it is not plainly the sum of those above it. If it is none, delete it."


def may_end_in_totals(path: Path) -> bool:
    """A look at the last line alone, so that no other file is read twice. The words are ASCII, also in UTF-16."""
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        lines = file.read().replace(b"\0", b"").rstrip(b' \t\r\n,;|"').splitlines()
    return bool(lines and _LAST_LINE.match(lines[-1].decode("latin-1")))


def find_totals(rows: Iterable[tuple[int, list[str]]], last: tuple[int, list[str]]) -> Totals | None:
    """``rows`` are all that are not blank, each with its line, down to the ``last``."""
    line, cells = last
    filled = [(at, cell) for at, cell in enumerate(cells) if cell.strip(_BLANK)]
    (place, label), *others = filled or [(0, "")]
    stated = {(at, mark): _number(cell, mark) for at, cell in others for mark in range(len(_MARKS))}
    if not _LABEL.fullmatch(label) or None in stated.values():
        return None
    sums, count = dict.fromkeys(stated, 0.0), 0
    for above, row in rows:
        if above == line:
            break
        if row[place : place + 1] == [label]:
            return Totals(line, label.strip(), False)
        count += 1
        for at, mark in sums:
            sums[at, mark] += (at < len(row) and _number(row[at], mark)) or 0
    adds_up = count > 1 and any(total and math.isclose(sums[key], total) for key, total in stated.items())
    return Totals(line, label.strip(), adds_up)


def _number(cell: str, mark: int) -> float | None:
    try:
        return float(_ORNAMENTS.sub("", cell).translate(_MARKS[mark]))
    except ValueError:
        return None
