"""Opens a document as a table with a column for every reference."""

from pathlib import Path

from stook.plugin import Context, Document, InputError, tables
from stook_plugins.fetchers.exports import Export
from stook_plugins.formats.rml.model import Mapping, Source
from stook_plugins.formats.rml.options import RmlOptions
from stook_plugins.formats.rml.sources.finding import is_named
from stook_plugins.formats.rml.sources.forms import Form, JsonForm, SqlForm, TypedForm
from stook_plugins.formats.rml.sources.tree import Tree


def open_records(
    document: Document, source: Source, references: list[str], options: RmlOptions, ctx: Context, *, exact: bool = False
) -> tuple[tables.Table, list[Form]]:
    """With ``exact``, no number may lose a digit."""
    try:
        if source.kind == "xml":
            from stook_plugins.formats.rml.sources.xml import XmlRecords

            tree: Tree = XmlRecords(document, source, references, ctx)
            return tree, tree.forms
        path = document.file(ctx.scratch)
        if source.kind == "json":
            from stook_plugins.formats.rml.sources.json import JsonRecords

            tree = JsonRecords(path, document.key, source, references, source.encoding or options.encoding, ctx)
            tree.is_exact = exact
            return tree, tree.forms
        table = open_table(path, document, source, references, options, ctx)
    except InputError as error:
        error.file = document.key
        raise
    typed = SqlForm if source.kind == "sql" else TypedForm
    return table, [
        JsonForm(path, True, False) if kind == "list" else typed(kind) if kind else Form()
        for path, kind in zip(references, table.types, strict=True)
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
        separator=source.separator or options.separator,
        encoding=source.encoding or options.encoding,
        names=options.names if source.names is None else source.names,
        sheet=source.iterator or options.sheet,
        strict=source.is_strict,
        keeps_tags=not every_column,
    )
    if source.kind == "sql":
        dialect = Export.of(document).dialect(keeps_tags=dialect.keeps_tags)
    return tables.open_table(ctx.engine, path, document.key, columns, dialect, every_column=every_column)
