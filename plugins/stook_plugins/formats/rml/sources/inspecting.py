"""Finds where documents do not fit a mapping."""

from collections.abc import Iterator, Sequence

from stook.plugin import Context, Document, InputError, tables
from stook_plugins.formats.rml.model import Mapping
from stook_plugins.formats.rml.options import RmlOptions
from stook_plugins.formats.rml.sources.finding import find, is_lone, is_named
from stook_plugins.formats.rml.sources.opening import open_records, open_table
from stook_plugins.formats.rml.sources.tree import Tree


def inspect(mapping: Mapping, documents: Sequence[Document], options: RmlOptions, ctx: Context) -> Iterator[InputError]:
    """Reads no more than the header of a table. A file that is missing may yet arrive."""
    for source, use in mapping.sources.items():
        if not (is_lone(source, mapping, documents) or any(is_named(each, source) for each in documents)):
            continue
        try:
            document = find(source, mapping, documents)
            if source.kind in ("json", "xml"):
                table, _ = open_records(document, source, use.references, options, ctx)
                assert isinstance(table, Tree)
                for note in table.notes_on_paths(table.filled_counts()):
                    ctx.warn(f"{document.key}: {note}")
                continue
            table = open_table(
                document.file(ctx.scratch), document, source, use.references, options, ctx, every_column=True
            )
        except InputError as error:
            yield error
            continue
        for column in use.references:
            try:
                tables.position(table.columns, column)
            except InputError as error:
                yield InputError(error.message, file=document.key)


def check_fit(opened: Sequence[tuple[Document, tables.Table]]) -> None:
    """Refuse a file in which no iterator can take even its first step, such as a server's error message."""
    for document, table in opened:
        if all(isinstance(other, Tree) and other.misfit for each, other in opened if each is document):
            assert isinstance(table, Tree)
            raise InputError(f"{table.misfit} Check what was fetched, or correct the iterator.", file=document.key)
