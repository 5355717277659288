"""Logging in with a name and a password."""

from collections.abc import Generator

import httpx


def login(user: str, password: str, scheme: str | None) -> httpx.Auth:
    basic, digest = httpx.BasicAuth(user, password), httpx.DigestAuth(user, password)
    return basic if scheme == "basic" else digest if scheme == "digest" else _AsAsked(basic, digest)


class _AsAsked(httpx.Auth):
    """Basic, and Digest once that is refused. Virtuoso offers Digest only to a request without a login."""

    def __init__(self, basic: httpx.Auth, digest: httpx.Auth) -> None:
        self._chosen, self._digest = basic, digest

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        if self._chosen is not self._digest:
            response = yield next(self._chosen.auth_flow(request))
            if response.status_code != 401:
                return
            # Not the request itself: a server that let it through would answer as it does to a stranger.
            offer = yield httpx.Request("GET", request.url, extensions=request.extensions)
            if "digest" not in offer.headers.get("WWW-Authenticate", "").lower():
                yield request
                return
            self._chosen = self._digest
            del request.headers["Authorization"]
        yield from self._digest.auth_flow(request)
