"""A database, through SQLAlchemy."""

from collections.abc import Generator, Iterable
from typing import Annotated, Any

from pydantic import AliasChoices, BeforeValidator, Field

from stook.plugin import (
    Context,
    Document,
    Failed,
    Fetcher,
    InputError,
    Listing,
    Options,
    Selection,
    SettingsError,
    suggest,
)
from stook_plugins.fetchers.exports import Request, without_terminator
from stook_plugins.fetchers.files import Files, FilesOptions
from stook_plugins.table_options import listed, of_table

Names = Annotated[list[str], BeforeValidator(listed)]


class SqlOptions(Options):
    url: str = Field(
        "",
        validation_alias=AliasChoices("url", "location", "database"),
        description="Such as postgresql://user:${PASSWORD}@host/name. Default: the one that the mapping gives.",
    )
    tables: Names = Field([], description="The tables and views to read. Default: those that the format names.")
    queries: dict[str, str] = Field({}, description="By name, a SELECT whose rows count as a table of that name.")
    keys: dict[str, Names] = Field({}, description="By table, the columns that identify a row. Default: its key.")
    columns: dict[str, Names] = Field(
        {}, validation_alias=AliasChoices("columns", "fields"), description="By table, the only columns to read."
    )
    where: dict[str, Names] = Field(
        {}, validation_alias=AliasChoices("where", "conditions"), description="By table, SQL that a row must meet."
    )
    relations: dict[str, dict[str, str]] = Field(
        {}, description="By table, the table that a column refers to. Default: its foreign keys."
    )
    files: str | None = Field(None, description="Where the files are, if the mapping reads some too.")


class Sql(Fetcher):
    """A database's tables and queries, in one consistent read."""

    Options = SqlOptions
    options: SqlOptions
    schemes = ("postgresql", "postgres", "sqlite", "mysql", "mariadb", "mssql", "oracle")

    def fetch(self, cursor: Any, ctx: Context) -> Generator[Document | Failed, None, Listing]:
        yield from self._exported(ctx, with_rows=True)
        if self.options.files:
            yield from Files(FilesOptions(location=self.options.files)).fetch(None, ctx)
        return Listing(complete=True)

    def peek(self, ctx: Context) -> Iterable[Document]:
        yield from self._exported(ctx, with_rows=False)
        if self.options.files:
            yield from Files(FilesOptions(location=self.options.files)).peek(ctx)

    def _exported(self, ctx: Context, *, with_rows: bool) -> list[Document]:
        from stook_plugins.fetchers.database import export

        requests = self._requests(ctx)
        if not (url := self.options.url or requests[0].database):
            raise InputError("The mapping reads a database, and none is named. Give its URL (--database).")
        return export(url, requests, ctx, with_rows=with_rows)

    def _requests(self, ctx: Context) -> list[Request]:
        """A mapping gets what it names and no more. A stylesheet gets the tables in the options, if there are any."""
        options = self.options
        selections = [each for each in ctx.inputs() if isinstance(each, Selection)]
        if (options.tables or options.queries) and all(each.as_records for each in selections):
            names = {name.casefold(): name for name in [*options.tables, *options.queries]}.values()
            selections = [Selection(name, name, as_records=True) for name in names]
        if not selections:
            raise InputError("The format names no table or query. Name them: from: {use: sql, url: URL, tables: [...]}")
        read = [each.name for each in selections]
        for option in ("queries", "keys", "columns", "where", "relations"):
            for name in getattr(options, option):
                if name.casefold() not in map(str.casefold, read):
                    raise SettingsError(f"{option!r} names {name!r}, which is not read. {suggest(name, read)}")
        return list(map(self._request, selections))

    def _request(self, selection: Selection) -> Request:
        options, name = self.options, selection.name
        query = without_terminator(of_table(options.queries, name) or "") or selection.query
        return Request(
            name,
            "" if query else selection.table,
            query,
            selection.columns or tuple(of_table(options.columns, name) or ()),
            selection.database,
            selection.as_records,
            where=of_table(options.where, name) or (),
            key=of_table(options.keys, name) or (),
            relations=of_table(options.relations, name) or {},
        )
