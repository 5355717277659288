"""How each kind of server is reached and logged in to, and what its replies mean."""

import html
import re
from base64 import b64encode
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, AliasChoices, BeforeValidator, Field, model_validator

from stook import plugin
from stook.plugin import Context, InputError, Options, RefusedError

if TYPE_CHECKING:
    import httpx

VIVO_GRAPH = "http://vitro.mannlib.cornell.edu/default/vitro-kb-2"
_SERVICE = re.compile(r"(/(api/sparql(Query|Update)|sparql(-auth)?|query|update|statements))*/*$")
_REFUSALS = {400, 413, 422, 500}
_PAGE = re.compile(r"\s*<(!doctype html|html|head|body|h1)", re.IGNORECASE)
_ASKS_FOR_LOGIN = re.compile(r"<form|<input|http-equiv=.?refresh|password|\b(log|sign)[ -]?in\b", re.IGNORECASE)
_CONFIRMS = re.compile(r"accepted|succe|commit|updated|\b(ok|done|200)\b", re.IGNORECASE)
_LONGEST_CONFIRMATION = 2000


def _url(written: str) -> str:
    try:
        parts = urlsplit(written)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return written
    except ValueError:
        pass
    raise ValueError("Write a URL that begins with http:// or https://")


Url = Annotated[str, AfterValidator(_url)]


def address_of(url: str) -> str:
    """Equal for the services of one dataset, such as /ds/query and /ds/update."""
    parts = urlsplit(url)
    host = "127.0.0.1" if parts.hostname == "localhost" else parts.hostname
    port = "" if parts.port in (None, 80, 443) else f":{parts.port}"
    return f"{host}{port}{_SERVICE.sub('', parts.path)}?{parts.query}"


class Connection(Options):
    retries: int = Field(3, ge=0, le=10, description="Further tries after a fault that may pass.")
    timeout: float = Field(120, gt=0, description="Seconds to wait for a connection, or for the next bytes.")
    page_size: int = Field(50_000, gt=0, description="The most rows to ask for at once, when reading.")

    advice: ClassVar[str]

    def url_for(self, kind: Literal["query", "update"]) -> str:
        raise NotImplementedError

    def query(self, sparql: str, ctx: Context) -> "plugin.http.Reply":
        reply = self._post("query", sparql, ctx)
        if reply.headers.get("X-SQL-State"):  # Virtuoso's sign that it ran out of time, under a 200
            raise InputError("The server gave up on a query, and sent a part of the answer. Raise its time limit.")
        if "json" not in reply.headers.get("Content-Type", ""):
            raise InputError(f"The server's answer is no SPARQL result in JSON. {self.advice}")
        return reply

    def update(self, sparql: str, ctx: Context) -> None:
        """Returns only once the server has confirmed it."""
        reply = self._post("update", sparql, ctx)
        body = _text(reply)
        reply.body.unlink()
        is_page = body.strip() and ("html" in reply.headers.get("Content-Type", "") or _PAGE.match(body))
        if is_page and (
            len(body) > _LONGEST_CONFIRMATION or _ASKS_FOR_LOGIN.search(body) or not _CONFIRMS.search(body)
        ):
            raise InputError(f"The server answered with a web page, which confirms nothing. {self.advice}")
        if reply.status == 202:
            raise InputError("The server answered 202: it has only queued the update, which confirms nothing.")

    def _secrets(self) -> list[str]:
        raise NotImplementedError

    def _request(self, kind: str, sparql: str) -> Mapping[str, Any]:
        raise NotImplementedError

    def _post(self, kind: Literal["query", "update"], sparql: str, ctx: Context) -> "plugin.http.Reply":
        url = self.url_for(kind)
        for secret in [*self._secrets(), unquote(urlsplit(url).password or "")]:
            ctx.secrets.hide(secret)
        reply = ctx.http.request(
            "POST",
            url,
            headers={"Accept": "application/sparql-results+json" + ", */*;q=0.1" * (kind == "update")},
            handle={401, 403, *_REFUSALS},
            retries=self.retries,
            timeout=self.timeout,
            **self._request(kind, sparql),
        )
        if reply.status < 300:
            return reply
        # The first line only: some servers go on to quote the request.
        words = ctx.secrets.redact(html.unescape(re.sub(r"<(/?[a-zA-Z]+\d?(\s[^<>]*)?|!.*?)>", " ", _text(reply))))
        said = " ".join(words.strip().partition("\n")[0].split())[:200].rstrip(".")
        answer = f"The server answered {reply.status}{f' ({said})' if said else ''}."
        if reply.status in (401, 403) or ":SECURITY:" in said:  # Virtuoso sends that as a 500
            raise InputError(f"{answer} {self.advice}")
        error = RefusedError(answer)
        error.is_certain = reply.status != 500
        raise error


class SparqlConnection(Connection):
    user: str | None = Field(
        None, validation_alias=AliasChoices("user", "username"), description="With password: who to log in as."
    )
    password: str | None = Field(None, description="Write it as ${VARIABLE}.")
    auth: Annotated[Literal["basic", "digest", "bearer"], BeforeValidator(lambda kind: str(kind).lower())] | None = (
        Field(None, description="basic or digest. Default: basic, or digest if that is refused.")
    )
    token: str | None = Field(None, description="A bearer token, in place of user and password.")

    advice = "Check the URL, and 'user' and 'password' or 'token', and that this account has the right."

    @model_validator(mode="after")
    def _one_login(self) -> Self:
        if (self.user is None) != (self.password is None) or (self.auth in ("basic", "digest") and self.user is None):
            raise ValueError("Give both 'user' and 'password'")
        if (self.token is not None and self.user is not None) or (self.auth == "bearer" and self.token is None):
            raise ValueError("Give either 'token', or 'user' and 'password'")
        return self

    def _secrets(self) -> list[str]:
        return [self.password or "", self.token or "", b64encode(f"{self.user}:{self.password}".encode()).decode()]

    def _request(self, kind: str, sparql: str) -> Mapping[str, Any]:
        login = {"private_headers": {"Authorization": f"Bearer {self.token}"}} if self.token else {"auth": self._login}
        if kind == "query":
            return {**login, "form": {kind: sparql}}
        return {**login, "content": sparql.encode(), "content_type": "application/sparql-update"}

    @cached_property
    def _login(self) -> "httpx.Auth | None":
        from stook_plugins.endpoints.login import login

        return None if self.user is None else login(self.user, self.password or "", self.auth)


class VivoConnection(Connection):
    url: Url = Field(description="The site's address, such as https://vivo.example.edu/")
    email: str = Field(description="An account that may use the SPARQL APIs.")
    password: str = Field(description="Write it as ${VARIABLE}.")

    advice = (
        "Check 'url', 'email' and 'password', that the account may use this API, and that it need not change its "
        "password."
    )

    def url_for(self, kind: Literal["query", "update"]) -> str:
        return re.sub(r"(/api/sparql(Query|Update))?/*$", "", self.url, count=1) + f"/api/sparql{kind.title()}"

    def _secrets(self) -> list[str]:
        return [self.password]

    def _request(self, kind: str, sparql: str) -> Mapping[str, Any]:
        return {"form": {"email": self.email, "password": self.password, kind: sparql}}


def _text(reply: "plugin.http.Reply") -> str:
    with reply.body.open(errors="replace") as file:
        return file.read(100_000)
