"""Finds and opens the files that a mapping names."""

from collections.abc import Sequence

from stook.plugin import Context, Document, InputError, plain_name, tables
from stook_plugins.formats.rml import RmlOptions
from stook_plugins.formats.rml.model import Mapping, TableUse


def is_file(document: Document, table: str) -> bool:
    """Whatever its letter case, and compressed or not."""
    return plain_name(document.name).casefold() == plain_name(table).casefold()


def find(table: str, mapping: Mapping, documents: Sequence[Document]) -> Document:
    if len(mapping.tables) == len(documents) == 1 and documents[0].named:
        return documents[0]  # "from" names one file and the mapping reads one, so they need not be called alike
    found = [document for document in documents if is_file(document, table)]
    if len(found) > 1:
        names = " and ".join(document.key for document in found)
        raise InputError(f"{names} could each be this file. Keep only one.", file=table)
    if not found:
        raise InputError(
            "The mapping reads this file, and it is missing. Put it back, or correct the mapping.", file=table
        )
    return found[0]


def open_table(
    document: Document, use: TableUse, options: RmlOptions, ctx: Context, *, every_column: bool = False
) -> tables.Table:
    try:
        path = document.file(ctx.scratch)
    except InputError as error:
        error.file = document.key
        raise
    separator = use.separator or options.separator
    return tables.Table(
        ctx.engine,
        path,
        document.key,
        use.columns,
        every_column=every_column,
        separator=separator,
        encoding=options.encoding,
    )
