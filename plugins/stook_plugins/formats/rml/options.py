"""The options of the ``rml`` format."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from stook.plugin import Options, ProjectFile


def checked_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f"There is no encoding {name!r}. Name one such as utf-8, utf-16 or cp1252") from None
    return name


def _listed(written: object) -> list[object]:
    return written if isinstance(written, list) else [written]


def _markers(written: object) -> object:
    markers = _listed(written)
    if not all(isinstance(marker, str) for marker in markers):
        raise ValueError('Put each marker in quotes, as in ["NULL", "-1"]')
    return markers


def _separator(written: object) -> object:
    if written != "\\t" and not (isinstance(written, str) and len(written) == 1 and written not in '"\r\n'):
        raise ValueError("Write one character, or \\t for a tab")
    return "\t" if written == "\\t" else written


class RmlOptions(Options):
    mapping: Annotated[list[ProjectFile], BeforeValidator(_listed)] = Field(
        min_length=1, description="The mapping's file or files: RML or R2RML in Turtle, or YARRRML."
    )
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
    dates: Literal["day-first", "month-first"] | None = Field(
        None, description="How to read 03/04/2020. Default: as the rest of its column shows."
    )
    decimal_mark: Literal["point", "comma"] | None = Field(
        None, description="How to read 1,234. Default: as the rest of its column shows."
    )
    encode_non_ascii: bool = Field(False, description="Percent-encode non-ASCII in IRI templates, as Morph-KGC does.")

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.header and self.columns:
            raise ValueError("'columns' is for tables without a header row. Remove it, or set 'header: false'")
        return self

    @property
    def names(self) -> tuple[str, ...] | None:
        return tuple(self.columns or ()) if self.columns or self.header is False else None
