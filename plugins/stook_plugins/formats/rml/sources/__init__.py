"""Finds the documents that a mapping names, and opens each as a table with a column for every reference."""

import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path

from stook.plugin import Context, Document, InputError, Selection, plain_name, tables
from stook_plugins.formats.rml.model import Mapping, Source
from stook_plugins.formats.rml.options import RmlOptions
from stook_plugins.formats.rml.sources.forms import Form, JsonForm, SqlForm, TypedForm
from stook_plugins.formats.rml.sources.tree import Tree


def inputs(mapping: Mapping) -> list[str | Selection]:
    found: list[str | Selection] = []
    for source in mapping.sources:
        if source.kind != "sql":
            found.append(source.name)
        elif source.name not in (each.name for each in found if isinstance(each, Selection)):
            uses = [other for each, other in mapping.sources.items() if each.name == source.name]
            columns = tuple(dict.fromkeys(column for each in uses for column in each.references))
            table = "" if source.iterator else source.name
            found.append(Selection(source.name, table, source.iterator, columns, mapping.database))
    return found


def is_named(document: Document, source: Source) -> bool:
    """A file is found whatever its letter case, compressed or not, and as the member of an archive that is named."""
    if source.kind == "sql":
        return document.key == source.name and document.media_type.startswith("text/csv; types=")
    names = [source.name.casefold()]
    if source.name.startswith(("/", "../")):  # no folder that is fetched holds such a path
        names.append(posixpath.basename(names[0]))
    plain = plain_name(document.name).casefold()
    return any(plain == plain_name(name) or document.key.casefold().startswith(f"{name}/") for name in names)


def find(source: Source, mapping: Mapping, documents: Sequence[Document]) -> Document:
    if _is_lone(source, mapping, documents):
        return documents[0]
    found = [document for document in documents if is_named(document, source)]
    found = (
        [document for document in found if document.key == source.name]
        if source.name[0] in "./" and len(found) > 1
        else found
    )
    if len(found) > 1:
        names = " and ".join(document.key for document in found)
        raise InputError(f"{names} could each be this file. Keep only one.", file=source.name)
    if not found and source.kind == "sql":
        raise InputError("The mapping reads this from a database. Give its URL as 'from'.", file=source.name)
    if not found:
        problem = "The mapping reads this file, and it is missing. Put it back, or correct the mapping."
        raise InputError(problem, file=source.name)
    return found[0]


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
        table = _table(path, document, source, references, options, ctx)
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
    return _table(document.file(ctx.scratch), document, source, references, options, ctx, every_column=True)


def inspect(mapping: Mapping, documents: Sequence[Document], options: RmlOptions, ctx: Context) -> Iterator[InputError]:
    """Reads no more than the header of a table. A file that is missing may yet arrive."""
    for source, use in mapping.sources.items():
        if not (_is_lone(source, mapping, documents) or any(is_named(each, source) for each in documents)):
            continue
        try:
            document = find(source, mapping, documents)
            if source.kind in ("json", "xml"):
                table, _ = open_records(document, source, use.references, options, ctx)
                assert isinstance(table, Tree)
                for note in table.notes_on_paths(table.filled_counts()):
                    ctx.warn(f"{document.key}: {note}")
                continue
            table = _table(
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


def _is_lone(source: Source, mapping: Mapping, documents: Sequence[Document]) -> bool:
    """If "from" names one file and the mapping reads one, they need not be called alike."""
    names = {each.name for each in mapping.sources}
    return source.kind != "sql" and len(names) == len(documents) == 1 and documents[0].named


def _table(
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
        types = tuple(document.media_type.partition("=")[2].split(","))
        dialect = tables.Dialect(separator=",", encoding="utf-8", types=types, keeps_tags=dialect.keeps_tags)
    return tables.open_table(ctx.engine, path, document.key, columns, dialect, every_column=every_column)
