"""The records of a JSON API."""

from collections.abc import Generator
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from stook.plugin import Context, Document, Fetcher, InputError, Listing
from stook_plugins.fetchers.harvesting import URL, ServiceOptions, shown


def _parameter(written: object) -> object:
    if isinstance(written, list):
        return ",".join(str(_parameter(each)) for each in written)
    return str(written).lower() if isinstance(written, bool) else written if written is None else str(written)


class RestOptions(ServiceOptions):
    url: str = Field(pattern=URL, description="The address of the first page.")
    params: dict[str, Annotated[str, BeforeValidator(_parameter)]] = Field(
        {}, description="Query parameters, such as a filter and the size of a page."
    )
    headers: dict[str, str] = Field({}, description="Sent to this server only, never after a redirect elsewhere.")
    records: str = Field("", description="The path to a page's array of records, such as message.items.")
    paging: Literal["link", "cursor", "offset", "page"] = Field("link", description="How the next page is asked for.")
    param: str | None = Field(None, description="The query parameter that pages. Default: cursor, offset or page.")
    start: Annotated[str, BeforeValidator(_parameter)] | None = Field(
        None, description="Its first value. Default: none for a cursor, 0 for an offset, 1 for a page."
    )
    next: str | Literal[False] | None = Field(
        None, description="The path to the next cursor or address. Default: the Link header."
    )
    total: str | Literal[False] | None = Field(
        None, description="The path to the number of all records, or false. Default: one of the usual names."
    )
    id: str | None = Field(None, description="The path to a record's identifier. Default: the whole record is it.")
    name: str = Field("records.json", min_length=1, description="The file name by which a mapping knows the records.")
    rate: float | None = Field(None, gt=0, description="Requests a second. Default: as X-Rate-Limit headers allow.")

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.paging == "cursor" and not self.next:
            raise ValueError("Paging by cursor needs 'next', the path to the next cursor, such as meta.next_cursor")
        if self.paging in ("offset", "page") and not (self.start or "0").isdecimal():
            raise ValueError(f"With paging by {self.paging}, 'start' is a number")
        if self.paging == "link" and (self.param or self.start):
            raise ValueError("'param' and 'start' need 'paging': cursor, offset or page")
        return self


class Rest(Fetcher):
    """All pages of a JSON API, as one document that looks like a single page with every record."""

    Options = RestOptions
    options: RestOptions

    def fetch(self, cursor: Any, ctx: Context) -> Generator[Document, None, Listing]:
        from stook_plugins.fetchers.pages import Pages

        try:
            content = Pages(self.options, ctx).joined()
        except InputError as error:
            error.file = shown(self.options.url, ctx)
            raise
        yield Document(self.options.name, content, media_type="application/json", named=True)
        return Listing(complete=True)
