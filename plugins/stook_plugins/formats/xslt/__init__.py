"""XML, tables and JSON, translated to RDF by an XSLT stylesheet."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from stook.plugin import (
    Context,
    Deleted,
    Document,
    Format,
    InputError,
    Listing,
    Outcome,
    Selection,
    StookError,
    plain_name,
)  # fmt: skip
from stook_plugins.formats.xslt.options import XsltOptions

if TYPE_CHECKING:
    from stook_plugins.formats.xslt.merging import Merger
    from stook_plugins.formats.xslt.stylesheet import Stylesheet

_CLOCK = re.compile(r"(?:current-(?:date|time|dateTime)|:date-?[tT]ime)\s*\(\s*\)")


class Xslt(Format):
    """XML, tables and JSON, translated record by record by an XSLT stylesheet."""

    Options = XsltOptions
    options: XsltOptions
    is_costly = True
    _parsed: "Stylesheet | None" = None
    _merger: "Merger | None" = None

    def further_files(self, folder: Path) -> Iterable[str]:
        from stook_plugins.formats.xslt.modules import further_files

        return further_files(self.options, folder)

    def wants(self, document: Document, ctx: Context) -> bool:
        """A name with no ending is taken if it is a record's id, as in the Harvester's folders."""
        from stook_plugins.formats.xslt.layout import FILE_ENDINGS

        if document.media_type.startswith(("application/xml", "application/json", "text/csv")):
            return True
        if any(f"/{name}".endswith(f"/{document.key}") for name in [self.options.stylesheet, *ctx.further_files]):
            return False
        name = PurePosixPath(plain_name(document.name).lower())
        return name.suffix in FILE_ENDINGS or bool(re.search(r"\d", name.suffix or name.name))

    def inputs(self, ctx: Context) -> list[str | Selection]:
        """Never empty, so that ``stook check`` inspects the files."""
        from stook_plugins.formats.xslt.layout import declared

        # A prefix that is declared and never used may be left over from a table that has gone.
        tables = declared(self._stylesheet(ctx))
        names = dict.fromkeys(name for (_, name), fields in tables.items() if fields or not any(tables.values()))
        return [Selection(name, name, as_records=True) for name in names] or [self.options.stylesheet]

    def split(self, document: Document, ctx: Context) -> Iterator[Document | Deleted]:
        from stook_plugins.formats.xslt.layout import Row
        from stook_plugins.formats.xslt.merging import Merger
        from stook_plugins.formats.xslt.records import cut

        if self.options.merge and not self._merger:
            self._merger = Merger(self.options.merge, ctx)
        for piece in cut(document, self._stylesheet(ctx), ctx):
            if isinstance(piece, Document | Deleted):
                yield piece
            elif self._merger:
                self._merger.add(piece)
            elif isinstance(piece, Row):
                yield piece.document()

    def merged(self, listing: Listing, ctx: Context) -> Iterable[Document]:
        merger, self._merger = self._merger, None
        if merger and (listing.kept or not listing.complete):
            raise InputError("'merge' needs all of its tables at once, and this fetch has brought only some.")
        return merger.documents() if merger else ()

    def transform(self, documents: Sequence[Document], ctx: Context) -> Iterator[Outcome]:
        from stook_plugins.formats.xslt.translating import translated

        return translated(documents, self._stylesheet(ctx), ctx)

    def check(self, ctx: Context) -> Iterator[StookError]:
        from stook_plugins.formats.xslt.layout import declared
        from stook_plugins.formats.xslt.saxon import Saxon

        try:
            stylesheet = self._stylesheet(ctx)
            declared(stylesheet)
            Saxon(stylesheet, ctx).compile()
        except StookError as error:
            yield error
            return
        yield from stylesheet.unlisted()
        if _CLOCK.search(stylesheet.text) and not self.options.now:
            ctx.warn(
                f"{stylesheet.name} reads the clock. A record keeps its time until it is translated again, "
                "as all are after a change to the stylesheet. 'now' fixes the time."
            )

    def inspect(self, documents: Sequence[Document], ctx: Context) -> Iterator[StookError]:
        from stook_plugins.formats.xslt.records import kind_of
        from stook_plugins.formats.xslt.rows import Rows

        for document in documents:
            try:
                if kind_of(document) == "table":
                    Rows(document, self._stylesheet(ctx), ctx)
            except InputError as error:
                error.file = document.key
                yield error

    def _stylesheet(self, ctx: Context) -> "Stylesheet":
        if self._parsed is None:
            from stook_plugins.formats.xslt.stylesheet import Stylesheet

            self._parsed = Stylesheet(self.options, ctx)
        return self._parsed
