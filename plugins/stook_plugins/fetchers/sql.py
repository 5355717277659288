"""A database, through SQLAlchemy."""

from collections.abc import Generator, Iterable
from contextlib import suppress
from typing import Any

from pydantic import AliasChoices, Field

from stook.plugin import Context, Document, Failed, Fetcher, InputError, Listing, Options, Selection, StookError
from stook_plugins.fetchers.files import Files, FilesOptions


class SqlOptions(Options):
    url: str = Field(
        "",
        validation_alias=AliasChoices("url", "location", "database"),
        description="Such as postgresql://user:${PASSWORD}@host/name. Default: the one that the mapping gives.",
    )
    files: str | None = Field(None, description="Where the files are, if the mapping reads some too.")


class Sql(Fetcher):
    """The tables and queries that the source's mapping names, in one consistent read."""

    Options = SqlOptions
    options: SqlOptions
    schemes = ("postgresql", "postgres", "sqlite", "mysql", "mariadb", "mssql", "oracle")

    def fetch(self, cursor: Any, ctx: Context) -> Generator[Document | Failed, None, Listing]:
        yield from self._exported(ctx, with_rows=True)
        if self.options.files:
            yield from Files(FilesOptions(location=self.options.files)).fetch(None, ctx)
        return Listing(complete=True)

    def check(self, ctx: Context) -> Iterable[StookError]:
        from stook.plugin import database_url

        urls = [self.options.url]
        with suppress(StookError):  # the format reports what is wrong with its mapping
            urls += [each.database for each in ctx.inputs() if isinstance(each, Selection)]
        if any("${" not in each for url in urls for each in database_url.passwords(ctx.secrets.redact(url))):
            ctx.warn(
                "The database's password is written out, and so is stored with the recipe of every run. "
                "Give the URL in 'from', with a ${VARIABLE} for the password."
            )
        return ()

    def peek(self, ctx: Context) -> Iterable[Document]:
        yield from self._exported(ctx, with_rows=False)
        if self.options.files:
            yield from Files(FilesOptions(location=self.options.files)).peek(ctx)

    def _exported(self, ctx: Context, *, with_rows: bool) -> list[Document]:
        from stook_plugins.fetchers.database import export

        selections = [each for each in ctx.inputs() if isinstance(each, Selection)]
        if not selections:
            raise InputError("The format names no table or query. Give the source a mapping that does.")
        if not (url := self.options.url or selections[0].database):
            raise InputError("The mapping reads a database, and none is named. Give its URL (--database).")
        return export(url, selections, ctx, with_rows=with_rows)
