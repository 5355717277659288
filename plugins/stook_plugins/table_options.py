"""The options that say how tables are read."""

from collections.abc import Mapping
from typing import Annotated, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from stook.plugin import Options

T = TypeVar("T")
ANY_TABLE = ""


def checked_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f"There is no encoding {name!r}. Name one such as utf-8, utf-16 or cp1252") from None
    return name


def listed(written: object) -> list[object]:
    return written if isinstance(written, list) else [written]


def _markers(written: object) -> object:
    markers = listed(written)
    if not all(isinstance(marker, str) for marker in markers):
        raise ValueError('Put each marker in quotes, as in ["NULL", "-1"]')
    return markers


def _separator(written: object) -> object:
    if written != "\\t" and not (isinstance(written, str) and len(written) == 1 and written not in '"\r\n'):
        raise ValueError("Write one character, or \\t for a tab")
    return "\t" if written == "\\t" else written


class TableOptions(Options):
    """How a format's tables are read."""

    nulls: Annotated[list[str] | None, BeforeValidator(_markers)] = Field(
        None, description=r"Cells that count as empty everywhere. Unless it is [], NULL and \N do in typed values."
    )
    separator: Annotated[str | None, BeforeValidator(_separator)] = Field(
        None, description=r"One character, or \t. Default: found from the header."
    )
    encoding: Annotated[str, AfterValidator(checked_encoding)] | None = Field(
        None, description="The files' text encoding. Default: UTF-8, UTF-16 or Windows-1252, as each file shows."
    )
    header: bool | None = Field(None, description="false if the tables have no header row.")
    columns: list[str] | None = Field(None, description="The columns of tables without a header. Default: 1, 2, ...")
    sheet: str | None = Field(None, description="A workbook's sheet. Default: the first that has the columns.")

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.header and self.columns:
            raise ValueError("'columns' is for tables without a header row. Remove it, or set 'header: false'")
        return self

    @property
    def names(self) -> tuple[str, ...] | None:
        return tuple(self.columns or ()) if self.columns or self.header is False else None


def of_table(by_table: Mapping[str, T], table: str) -> T | None:
    """A table's entry, whatever the letter case of its name, or else the entry for all."""
    folded = {name.casefold(): value for name, value in by_table.items()}
    return folded.get(table.casefold(), folded.get(ANY_TABLE))
