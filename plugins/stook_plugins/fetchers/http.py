"""One document over HTTP."""

from collections.abc import Generator
from typing import Any
from urllib.parse import unquote, urlsplit

from pydantic import Field

from stook import plugin
from stook.plugin import Context, Document, Fetcher, InputError, Listing, Options

_ACCEPT = (
    "text/turtle, application/n-triples, application/n-quads, application/trig, application/rdf+xml, "
    "application/ld+json;q=0.9, text/csv;q=0.8, */*;q=0.1"
)


class HttpOptions(Options):
    url: str = Field(alias="location", pattern=r"(?i)^https?://[^/\s]", description="The URL.")
    headers: dict[str, str] = Field({}, description="Sent to this server only, never after a redirect elsewhere.")
    retries: int = Field(4, ge=0, le=10, description="Further tries after a fault that may pass.")
    timeout: float = Field(60, gt=0, description="Seconds to wait for a connection, or for the next bytes.")

    model_config = Options.model_config | {"validate_by_name": True}


class Http(Fetcher):
    """One URL, downloaded again only if the server says that it has changed."""

    Options = HttpOptions
    options: HttpOptions
    schemes = ("http", "https")

    def fetch(self, cursor: Any, ctx: Context) -> Generator[Document, None, Listing]:
        options, http = self.options, plugin.http
        parts = urlsplit(ctx.secrets.redact(options.url))
        key = parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()
        asks_for = {} if "accept" in map(str.lower, options.headers) else {"Accept": _ACCEPT}
        try:
            reply = ctx.http.get(
                options.url,
                headers=asks_for | (cursor or {}),
                private_headers=options.headers,
                retries=options.retries,
                timeout=options.timeout,
            )
            if reply.status == 304 and not cursor:
                raise InputError("The server answered 304 Not Modified without being asked. Check any proxy.")
        except InputError as error:
            error.file = key
            raise
        if reply.status == 304:
            return Listing(complete=False, cursor=cursor)

        name = unquote(urlsplit(options.url).path.rpartition("/")[2])
        if name not in unquote(key):  # it comes from a variable, and may be the secret
            name = "download" + "".join(f".{part}" for part in name.split(".")[1:][-2:] if len(part) <= 6)
        media_type = reply.headers.get("Content-Type", "").partition(";")[0].strip().lower()
        yield Document(key, reply.body, name or "download", media_type, named=True)

        conditions = {"If-None-Match": tag} if (tag := reply.headers.get("ETag")) else {}
        # A date within a second of the reply cannot vouch for it: https://www.rfc-editor.org/rfc/rfc9110#section-8.8.2.2
        modified, sent = (http.http_date(reply.headers.get(header)) for header in ("Last-Modified", "Date"))
        if modified is not None and (sent is None or modified < sent):
            conditions["If-Modified-Since"] = reply.headers["Last-Modified"]
        return Listing(complete=True, cursor=dict(conditions))
