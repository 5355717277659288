"""A table's rows in JDBCFetch's layout. The engine writes their XML."""

import re
from collections.abc import Iterator, Sequence
from xml.sax.saxutils import quoteattr

from stook.plugin import Context, Document, InputError, plural, sql, tables
from stook_plugins.fetchers.exports import Export, is_export
from stook_plugins.formats.xslt.layout import JOINER, NOT_IN_XML, Layout, Row, folded, layout_of
from stook_plugins.formats.xslt.options import XsltOptions
from stook_plugins.formats.xslt.stylesheet import Stylesheet
from stook_plugins.table_options import of_table

_NUMBER = "ROWID"
_BATCH = 2000


class Rows:
    """Opening it reads only the header, and finds what is wrong with that."""

    def __init__(self, document: Document, stylesheet: Stylesheet, ctx: Context) -> None:
        options = stylesheet.options
        self._document, self._ctx, self._nulls = document, ctx, options.nulls or []
        self.layout = layout = layout_of(document, "db", "", stylesheet, ctx)
        export = Export.of(document) if is_export(document) else None
        key = of_table(options.key, layout.table) or (export.key if export else ())
        merge = options.merge if isinstance(options.merge, dict) else {}
        link = of_table(merge, layout.table) or ()
        self._table = table = _opened(document, export, [*layout.read, *key, *link], options, ctx)
        self._key, self._link = self._cells(key), self._cells(link)
        self._relations = export.relations if export else {}
        if export:
            if not key:
                raise InputError(f"It has no primary key. Name its key: from: {{keys: {{{document.key}: COLUMN}}}}")
            self._fields = [(layout.element(each), f"c{table.columns.index(each.strip())}") for each in export.fields]
        else:
            # The Harvester loaded such a table into H2, which numbered the rows and put the names in upper case.
            names = [layout.element(re.sub("[ -]", "_", each).upper()) for each in table.columns]
            self._fields = [(name, f"c{place}") for place, name in enumerate(names)]
            is_read = _NUMBER in map(str.upper, layout.read)
            if _NUMBER not in map(str.upper, names) and (is_read or not key):
                self._fields.insert(0, (layout.element(_NUMBER), "place"))
        self._check_fields()

    def __iter__(self) -> Iterator[Layout | Row]:
        yield self.layout
        engine, key = self._ctx.engine, self._key or ["place"]
        row_id = " || ".join(["'id'", *(f"'{JOINER}' || coalesce({cell}, 'null')" for cell in key)])
        link = f" || '{JOINER}' || ".join(self._link) or "NULL"
        fields = [f"'<{self._name(name)}>', {_escaped(cell)}, '</{self._name(name)}>'" for name, cell in self._fields]
        fields += [self._reference(column, table) for column, table in self._relations.items()]
        cells = ", ".join(f"{self._cleaned(f'c{n}')} AS c{n}" for n in range(len(self._table.columns)))
        with engine.scope():
            rows, _ = self._table.load(
                lambda rows: (
                    f"""SELECT {row_id} AS id, concat({", ".join(fields)}) AS xml, {link} AS link
                FROM (SELECT (row_number() OVER () - 1)::VARCHAR AS place, {cells} FROM {rows})"""
                )
            )
            repeats = 0
            query = f"SELECT *, row_number() OVER (PARTITION BY id ORDER BY xml) FROM {rows} ORDER BY id, xml"
            for batch in engine.batches(query, _BATCH):
                for name, xml, linked, turn in batch:
                    repeats += turn > 1
                    own = f"{self._document.key}/{name}" + (f"#{turn}" if turn > 1 else "")
                    yield Row(own, self.layout, name, xml, linked or "")
        notes = [f"{plural(repeats, 'row')} with the key of another. Each is translated."] * bool(repeats)
        for note in [*self._table.notes, *notes]:
            self._ctx.warn(f"{self._document.key}: {note}")

    def _cells(self, columns: Sequence[str]) -> list[str]:
        header = self._table.columns
        spelled = {folded(each): each for each in header}
        names = [each if each in header else spelled.get(folded(each), each) for each in columns]
        return [f"c{tables.position(header, each)}" for each in names]

    def _check_fields(self) -> None:
        names = [name for name, _ in self._fields]
        if twice := sorted({name for name in names if name in self.layout.read and names.count(name) > 1}):
            raise InputError(f"Several columns give the field {twice[0]}. Give each a name of its own.")
        missing = sorted(self.layout.read - {*names, *map(self.layout.element, self._relations)})
        if missing and len(missing) == len(self.layout.read):
            raise InputError(
                f"It has none of the columns that the stylesheet reads, such as {missing[0]}. "
                f"Its own are: {', '.join(self._table.columns[:25])}."
            )
        if missing:
            self._ctx.warn(f"{self._document.key}: the stylesheet reads {', '.join(missing)}, which it does not have.")

    def _cleaned(self, cell: str) -> str:
        text = f"trim(regexp_replace({cell}, {sql.text(NOT_IN_XML)}, '', 'g'), e' \\t\\r\\n')"
        return sql.let("v", text, f"CASE WHEN v NOT IN ({', '.join(map(sql.text, ['', *self._nulls]))}) THEN v END")

    def _name(self, element: str) -> str:
        return f"{self.layout.prefix}:{element}"

    def _reference(self, column: str, table: str) -> str:
        """A NULL refers to nothing."""
        [cell] = self._cells([column])
        start = quoteattr(f"{self.layout.namespace}{table}#id{JOINER}", {'"': "&quot;"})[:-1]
        resource = f"""{sql.text(f" rdf:resource={start}")} || replace({_escaped(cell)}, '"', '&quot;') || '"'"""
        return f"'<{self._name(self.layout.element(column))}', {resource}, '/>'"


def _opened(
    document: Document, export: Export | None, names: list[str], options: XsltOptions, ctx: Context
) -> tables.Table:
    """The names only help to find the header."""
    dialect = tables.Dialect(options.separator, options.encoding, options.names, options.sheet)
    hints = [spelled for name in sorted(names) for spelled in {name, name.replace("_", " "), name.replace("_", "-")}]
    path = document.file(ctx.scratch)
    return tables.open_table(
        ctx.engine, path, document.key, hints, export.dialect() if export else dialect, every_column=True
    )


def _escaped(cell: str) -> str:
    return f"replace(replace(replace({cell}, '&', '&amp;'), '<', '&lt;'), '>', '&gt;')"
