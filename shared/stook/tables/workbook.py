"""A sheet of an Excel or OpenDocument workbook, read as the delimited file that it would be saved as."""

import csv
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from stook.artifacts.disk import new_file
from stook.errors import InputError, plural, suggest
from stook.plugin.documents import check_expansion
from stook.tables.delimited import Delimited
from stook.tables.engine import Engine
from stook.tables.table import TAG, Dialect, Table

MAX_CELLS = 50_000_000  # a sheet is held in memory as a rectangle, with its empty cells
_FILLED_CELL = re.compile(rb'[<:]c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')
# A formula whose saved result is empty text has the type "str".
_UNSAVED_FORMULA = re.compile(
    rb'<(?:\w+:)?c (?![^>]*\bt="str")[^>]*?\br="(\w+)"[^>]*><(?:\w+:)?f\b[^>]*(?:/>|>[^<]*</[^>]*>)'
    rb"(?:<(?:\w+:)?v ?/>|<(?:\w+:)?v></[^>]*>)?</"
)

_Errors = dict[int, list[tuple[int, str]]]  # for a column's place, the rows that show one such as #N/A


class _Sheet(Delimited):
    numbers_rows = True
    usual_type = "string"
    left_out: Sequence[str] = ()

    @property
    def notes(self) -> list[str]:
        return [*self.left_out, *super().notes]

    def notes_on(self, errors: _Errors) -> list[str]:
        return [
            f"{plural(len(found), 'cell')} with an error in {column!r}, read as empty "
            f"(first, {found[0][1]} in row {found[0][0]})."
            for column, at in dict(zip(self.columns, self._positions, strict=True)).items()
            if (found := [each for each in errors.get(at, ()) if each[0] > self._layout.rows_above + 1])
        ]


def open_sheet(
    engine: Engine, path: Path, name: str, columns: Sequence[str], dialect: Dialect, every_column: bool
) -> Table:
    """The sheet that is named, or else the first that has the columns."""
    errors = []
    saved = replace(dialect, separator=",", encoding="utf-8", strict=False)
    try:
        unsaved = _survey(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            titles = _candidates(book, dialect.sheet)
            for title in titles:
                copy = new_file(engine.scratch)
                if (error_cells := _save(book, title, copy)) is None:
                    continue
                try:
                    sheet = _Sheet(engine, copy, name, columns, saved, every_column)
                except InputError as error:
                    error.message = f"In the sheet {title!r}: {error.message}"
                    errors.append(error)
                    continue
                notes = sheet.notes_on(error_cells)
                if others := ", ".join(repr(each) for each in titles if each != title):
                    notes.insert(0, f"the sheet {title!r} was read, and not {others}.")
                if unsaved:
                    notes.append(
                        f"{plural(len(unsaved), 'formula')} in the workbook with no saved result, read as empty "
                        f"(first, {unsaved[0]}). Open it in a spreadsheet program, and save it."
                    )
                sheet.left_out = notes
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


def _save(book: CalamineWorkbook, title: str, path: Path) -> _Errors | None:
    """None if the sheet is empty."""
    sheet = book.get_sheet_by_name(title, load_merged_cells=False)
    if sheet.start is None:
        return None
    errors: _Errors = defaultdict(list)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\r\n")
        rows: Iterable[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
        for number, row in enumerate(rows, 1):
            writer.writerow([cell if type(cell) is str else _text(cell) for cell in row])
            if CellError in map(type, row):
                for at, cell in enumerate(row):
                    if isinstance(cell, CellError):
                        errors[at].append((number, cell.value))
    return errors


def _text(cell: object) -> str:
    match cell:
        case bool():
            return "TRUE" if cell else "FALSE"
        case float():  # only a point could be misread, so a whole number needs no tag
            return _number(cell) if cell.is_integer() else f"{_number(cell)}{TAG}decimal"
        case date() | time():
            return cell.isoformat()
        case timedelta():
            return f"{'-' * (cell.days < 0)}PT{_number(abs(cell).total_seconds())}S"
        case CellError():
            return ""
    return str(cell)


def _number(cell: float) -> str:
    """A spreadsheet keeps fifteen digits; the rest is the noise of binary fractions."""
    return str(int(cell)) if cell.is_integer() else format(Decimal(f"{cell:.15g}"), "f")


def _survey(path: Path) -> list[str]:
    """Refuse a workbook that is too large, and name the formulas without a result: the library gives them as empty."""
    if not zipfile.is_zipfile(path):
        return []
    unsaved: dict[tuple[str, bytes], None] = {}
    with zipfile.ZipFile(path) as archive:
        check_expansion(sum(member.file_size for member in archive.infolist()), path.stat().st_size)
        for member in archive.namelist():
            if not re.search(r"worksheets/[^/]+\.xml$", member):
                continue
            width = height = 0
            with archive.open(member) as file:
                chunk = b""
                while more := file.read(1 << 22):
                    chunk = chunk[-10_000:] + more  # a formula has up to 8,192 characters
                    if b"f>" in chunk:
                        unsaved.update(dict.fromkeys((member, cell) for cell in _UNSAVED_FORMULA.findall(chunk)))
                    letters, numbers = zip(*_FILLED_CELL.findall(chunk) or [(b"A", b"1")], strict=True)
                    width, height = max(width, *map(_column_number, set(letters))), max(height, int(numbers[-1]))
            if width * height > MAX_CELLS:
                raise InputError(
                    f"A sheet spans {height:,} rows and {width:,} columns, past the limit of {MAX_CELLS:,} cells. "
                    "Delete any stray cell far from the table, or save it as CSV."
                )
    return [cell.decode() for _, cell in unsaved]


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters[:4])))
