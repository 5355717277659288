"""Tables, mapped to RDF by RML or YARRRML."""

import codecs
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from stook import plugin
from stook.plugin import Context, Document, Format, Options, Outcome, ProjectFile, StookError

if TYPE_CHECKING:
    from stook_plugins.formats.rml.model import Mapping


def _encoding(name: str) -> str:
    try:
        codecs.lookup(name)
        "".encode(name)
    except LookupError:
        raise ValueError("Name an encoding such as utf-8, utf-16 or cp1252") from None
    return name


def _markers(written: object) -> object:
    markers = written if isinstance(written, list) else [written]
    if not all(isinstance(marker, str) for marker in markers):
        raise ValueError('Put each marker in quotes, as in ["NULL", "-1"]')
    return markers


def _separator(written: object) -> object:
    if written != "\\t" and not (isinstance(written, str) and len(written) == 1 and written not in '"\r\n'):
        raise ValueError("Write one character, or \\t for a tab")
    return "\t" if written == "\\t" else written


class RmlOptions(Options):
    mapping: ProjectFile = Field(description="The mapping: RML in Turtle, or YARRRML.")
    nulls: Annotated[list[str] | None, BeforeValidator(_markers)] = Field(
        None, description=r"Cells that count as empty everywhere. Unless it is [], NULL and \N do in typed values."
    )
    separator: Annotated[str | None, BeforeValidator(_separator)] = Field(
        None, description=r"One character, or \t. Default: found from the header."
    )
    encoding: Annotated[str, AfterValidator(_encoding)] = Field("utf-8", description="The files' text encoding.")
    dates: Literal["day-first", "month-first"] | None = Field(
        None, description="How to read 03/04/2020. Default: as the rest of its column shows."
    )
    decimal_mark: Literal["point", "comma"] | None = Field(
        None, description="How to read 1,234. Default: as the rest of its column shows."
    )


class Rml(Format):
    """CSV and other delimited tables, mapped by RML or YARRRML."""

    Options = RmlOptions
    options: RmlOptions
    together = True
    _model: "Mapping | None" = None

    def wants(self, document: Document, ctx: Context) -> bool:
        from stook_plugins.formats.rml.inputs import is_file

        return any(is_file(document, table) for table in self._mapping(ctx).tables)

    def transform(self, documents: Sequence[Document], ctx: Context) -> Iterator[Outcome]:
        from stook_plugins.formats.rml.execution import execute

        return execute(self._mapping(ctx), documents, self.options, ctx)

    def inputs(self, ctx: Context) -> list[str]:
        return list(self._mapping(ctx).tables)

    def table(self, document: Document, ctx: Context) -> "plugin.tables.Table":
        from stook_plugins.formats.rml.inputs import is_file, open_table

        tables = self._mapping(ctx).tables
        table = next((name for name in tables if is_file(document, name)), next(iter(tables)))
        return open_table(document, tables[table], self.options, ctx, every_column=True)

    def check(self, ctx: Context) -> Iterable[StookError]:
        try:
            self._mapping(ctx)
        except StookError as error:
            yield error

    def _mapping(self, ctx: Context) -> "Mapping":
        if self._model is None:
            name = self.options.mapping
            if name.lower().endswith((".yml", ".yaml", ".yarrrml", ".yarrr")):
                from stook_plugins.formats.rml.yarrrml import read
            else:
                from stook_plugins.formats.rml.turtle import read
            self._model = read(ctx.file(name), name)
        return self._model
