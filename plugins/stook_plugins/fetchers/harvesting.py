"""What the fetchers of paged services have in common."""

from collections.abc import Generator
from typing import Any

from pydantic import Field

from stook.plugin import Context, Deleted, Document, Failed, InputError, Listing, Options

Harvest = Generator[Document | Deleted | Failed, None, Listing]
URL = r"(?i)^https?://[^/\s]\S*$"


class ServiceOptions(Options):
    retries: int = Field(4, ge=0, le=10, description="Further tries after a fault that may pass.")
    timeout: float = Field(120, gt=0, description="Seconds to wait for a connection, or for the next bytes.")


def shown(url: str, ctx: Context) -> str:
    """An address without its login, its query and the values of variables."""
    scheme, _, rest = ctx.secrets.redact(url).partition("?")[0].partition("://")
    server, slash, path = rest.partition("/")
    return f"{scheme}://{server.rpartition('@')[2]}{slash}{path}"


def as_far_as_it_goes(harvest: Harvest, url: str, cursor: Any, ctx: Context) -> Harvest:
    """After an error, what has come is kept, nothing is deleted by absence, and the cursor stays."""
    key, has_begun = shown(url, ctx), False
    try:
        while True:
            yield next(harvest)
            has_begun = True
    except StopIteration as end:
        listing: Listing = end.value
    except InputError as error:
        if not has_begun:
            error.file = key
            raise
        yield Failed(key, f"{error.message} The fetch is not complete, so nothing is deleted for being absent.")
        return Listing(complete=False, cursor=cursor)
    if not listing.complete:
        yield Deleted(key)  # ends an earlier failure, which only a complete listing does by itself
    return listing
