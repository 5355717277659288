"""Opens a document as a table with a column for every reference."""

from pathlib import Path

from stook.plugin import Context, Document, InputError, tables
from stook_plugins.formats.rml.model import Mapping, Source
from stook_plugins.formats.rml.options import RmlOptions
from stook_plugins.formats.rml.sources.finding import is_named
from stook_plugins.formats.rml.sources.forms import Form, JsonForm, SqlForm
from stook_plugins.formats.rml.sources.tree import Tree


def open_records(
    document: Document, source: Source, references: list[str], options: RmlOptions, ctx: Context
) -> tuple[tables.Table, list[Form]]:
    try:
        if source.kind == "xml":
            from stook_plugins.formats.rml.sources.xml import XmlRecords

            tree: Tree = XmlRecords(document, source, references, ctx)
            return tree, tree.forms
        path = document.file(ctx.scratch)
        if source.kind == "json":
            from stook_plugins.formats.rml.sources.json import JsonRecords

            tree = JsonRecords(path, document.key, source, references, source.encoding or options.encoding, ctx)
            return tree, tree.forms
        table = open_table(path, document, source, references, options, ctx)
    except InputError as error:
        error.file = document.key
        raise
    if source.kind == "sql":
        header = open_table(path, document, source, [], options, ctx, every_column=True).columns
        types = document.media_type.partition("=")[2].split(",")
        return table, [SqlForm(types[tables.position(header, each)]) for each in references]
    lists = table.lists if isinstance(table, tables.Parquet) else [False] * len(references)
    return table, [
        JsonForm(path, True, False) if many else Form() for path, many in zip(references, lists, strict=True)
    ]


def whole_table(document: Document, mapping: Mapping, options: RmlOptions, ctx: Context) -> tables.Table | None:
    """With every column, also those that the mapping does not read."""
    source = next((each for each in mapping.sources if is_named(document, each)), next(iter(mapping.sources)))
    references = mapping.sources[source].references
    if source.kind in ("json", "xml"):
        return open_records(document, source, references, options, ctx)[0]
    return open_table(document.file(ctx.scratch), document, source, references, options, ctx, every_column=True)


def open_table(
    path: Path,
    document: Document,
    source: Source,
    columns: list[str],
    options: RmlOptions,
    ctx: Context,
    *,
    every_column: bool = False,
) -> tables.Table:
    dialect = tables.Dialect(
        source.separator or options.separator,
        source.encoding or options.encoding,
        options.names if source.names is None else source.names,
        source.iterator or options.sheet,
        source.is_strict,
    )
    if source.kind == "sql":
        dialect = tables.Dialect(",", "utf-8", exported=True)
    return tables.open_table(ctx.engine, path, document.key, columns, dialect, every_column=every_column)
