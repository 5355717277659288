"""A sheet of an Excel or OpenDocument workbook, read as the delimited file that it would be saved as."""

import csv
import re
import zipfile
import zlib
from collections.abc import Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from stook.artifacts.disk import new_file
from stook.errors import InputError, suggest
from stook.plugin.documents import check_expansion
from stook.tables.delimited import Delimited
from stook.tables.engine import Engine
from stook.tables.table import Dialect, Table

MAX_CELLS = 50_000_000  # a sheet is held in memory as a rectangle, with its empty cells
_FILLED_CELL = re.compile(rb'[<:]c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')


class _Sheet(Delimited):
    numbers_rows = True
    left_out: Sequence[str] = ()

    @property
    def notes(self) -> list[str]:
        return [*self.left_out, *super().notes]


def open_sheet(
    engine: Engine, path: Path, name: str, columns: Sequence[str], dialect: Dialect, every_column: bool
) -> Table:
    """The sheet that is named, or else the first that has the columns."""
    errors = []
    try:
        _check_size(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            titles = _candidates(book, dialect.sheet)
            for title in titles:
                copy = new_file(engine.scratch)
                if not _save(book, title, copy):
                    continue
                try:
                    sheet = _Sheet(engine, copy, name, columns, Dialect(",", "utf-8", dialect.names), every_column)
                except InputError as error:
                    error.message = f"In the sheet {title!r}: {error.message}"
                    errors.append(error)
                    continue
                if others := ", ".join(repr(each) for each in titles if each != title):
                    sheet.left_out = [f"the sheet {title!r} was read, and not {others}."]
                return sheet
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"The workbook cannot be read ({error}). Save it again, without a password.") from None
    raise errors[0] if errors else InputError("The sheet is empty. A table needs at least its header row.")


def _candidates(book: CalamineWorkbook, wanted: str | None) -> list[str]:
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if wanted is None:
        return [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    found = [each.name for each in sheets if each.name.strip().casefold() == wanted.strip().casefold()]
    if not found:
        raise InputError(f"There is no sheet {wanted!r}. {suggest(wanted, [each.name for each in sheets])}")
    return found


def _save(book: CalamineWorkbook, title: str, path: Path) -> bool:
    """False if the sheet is empty."""
    sheet = book.get_sheet_by_name(title)
    if sheet.start is None:
        return False
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = ([cell if type(cell) is str else _text(cell) for cell in row] for row in sheet.iter_rows())
        csv.writer(file, lineterminator="\r\n").writerows(rows)
    return True


def _text(cell: object) -> str:
    match cell:
        case bool():
            return "TRUE" if cell else "FALSE"
        case float():  # a spreadsheet keeps fifteen digits; the rest is the noise of binary fractions
            return str(int(cell)) if cell.is_integer() else format(Decimal(f"{cell:.15g}"), "f")
        case date() | time():
            return cell.isoformat()
        case timedelta():
            return f"{'-' * (cell.days < 0)}PT{_text(abs(cell).total_seconds())}S"
    return str(cell)


def _check_size(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        check_expansion(sum(member.file_size for member in archive.infolist()), path.stat().st_size)
        for member in archive.namelist():
            if not re.search(r"worksheets/[^/]+\.xml$", member):
                continue
            width = height = 0
            with archive.open(member) as file:
                chunk = b""
                while more := file.read(1 << 22):
                    chunk = chunk[-200:] + more
                    letters, numbers = zip(*_FILLED_CELL.findall(chunk) or [(b"A", b"1")], strict=True)
                    width, height = max(width, *map(_column_number, set(letters))), max(height, int(numbers[-1]))
            if width * height > MAX_CELLS:
                raise InputError(
                    f"A sheet spans {height:,} rows and {width:,} columns, past the limit of {MAX_CELLS:,} cells. "
                    "Delete any stray cell far from the table, or save it as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters[:4])))
