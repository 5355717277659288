"""A browser's stay. Its cookie is signed with the token, does not reveal it, and opens only the console."""

import hmac
import time
from dataclasses import dataclass

from fastapi import HTTPException, Request, Response

from stook.runtime import access

SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class Session:
    token: str
    ends: str  # in Unix time
    is_secure: bool

    @property
    def cookie(self) -> str:
        return f"{self.ends}.{_signed(self.token, f'session {self.ends}')}"

    @property
    def proof(self) -> str:
        """Every form carries it. Another site can make a browser send the cookie, but cannot read this."""
        return _signed(self.token, "form")

    def keep(self, reply: Response) -> None:
        reply.set_cookie(_name(self.token), self.cookie, SECONDS, secure=self.is_secure, httponly=True, samesite="lax")


def begin(request: Request, token: str) -> Session:
    is_secure = "https" in (request.url.scheme, request.headers.get("X-Forwarded-Proto"))
    return Session(token, str(int(time.time()) + SECONDS), is_secure)


def of(request: Request, token: str) -> Session | None:
    cookie = request.cookies.get(_name(token), "")
    session = Session(token, cookie.partition(".")[0], False)
    return session if access.is_token(cookie, session.cookie) and int(session.ends) > time.time() else None


def end(reply: Response, token: str) -> None:
    reply.delete_cookie(_name(token))


async def admit(request: Request, token: str) -> None:
    """For a request that the door has let in. Without the token itself, only the console's own forms may act."""
    session = request.state.session = begin(request, token)
    if request.state.has_token:
        return
    if request.method == "GET":
        # Another site may link here. If it could load a page unseen, the status would tell it what the graph has.
        is_allowed = not is_foreign(request) or request.headers.get("Sec-Fetch-Dest") == "document"
    else:
        proof = (await request.form()).get("proof")
        is_allowed = not is_foreign(request) and isinstance(proof, str) and access.is_token(proof, session.proof)
    if not is_allowed:
        raise HTTPException(403, "That did not come from the console's own page. Open the page, and try again.")


def is_foreign(request: Request) -> bool:
    """Whether another site caused the request. Browsers send Sec-Fetch-Site only over TLS and to loopback."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("Origin")
    hosts = (request.headers.get("Host"), request.headers.get("X-Forwarded-Host"))
    return origin is not None and origin.partition("://")[2] not in hosts


def _name(token: str) -> str:
    """Cookies ignore the port, so two suites on one host need two names."""
    return f"stook-{_signed(token, 'name')[:8]}"


def _signed(token: str, words: str) -> str:
    return hmac.new(token.encode(), f"console {words}".encode(errors="replace"), "sha256").hexdigest()
