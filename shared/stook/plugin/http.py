"""The one HTTP client: it retries, and hands over a body only when all of it has arrived."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from time import monotonic, sleep, time

import httpx

import stook
from stook.artifacts.disk import new_file
from stook.errors import ForbiddenError, InputError, StookError
from stook.muting import muted
from stook.plugin.documents import Document
from stook.plugin.trust import authorities

LONGEST_WAIT = 300
_PASSING = {408, 425, 429, 500, 502, 503, 504}
_MOST_REDIRECTS = 10
_last_heard: dict[bytes, float] = {}  # by server, which counts the requests of all sources together


@dataclass
class Reply:
    status: int
    headers: Mapping[str, str]
    body: Path


class PassingError(InputError):
    """Another try may do better."""

    retry_after: float | None = None


def http_date(value: str | None) -> float | None:
    """A date in a header, as a timestamp."""
    try:
        moment: datetime = parsedate_to_datetime(value or "")
    except ValueError:
        return None
    return moment.timestamp()


def same_server(home: httpx.URL | str, other: httpx.URL | str) -> bool:
    """Whether the secrets that are meant for one address may go to another."""
    home, other = httpx.URL(home), httpx.URL(other)
    return other.netloc == home.netloc and other.scheme in (home.scheme, "https")


def _refusal(status: int) -> StookError:
    answer = f"The server answered {status} {httpx.codes.get_reason_phrase(status)}".rstrip()
    if status in _PASSING:
        return PassingError(f"{answer}.")
    return (ForbiddenError if status == 403 else InputError)(f"{answer}. Check the URL and any credentials.")


@contextmanager
def _unlogged() -> Iterator[None]:
    """The library logs each URL, secrets and all, and the headers of each reply."""
    with muted("httpx"), muted("httpcore.http11"):
        yield


class Client:
    def __init__(self, scratch: Path, progress: Callable[[int, int | None], None]) -> None:
        self._scratch = scratch
        self._progress = progress
        headers = {"User-Agent": f"stook/{stook.__version__}", "Accept-Encoding": "gzip"}
        self._client = httpx.Client(headers=headers, verify=authorities())

    def close(self) -> None:
        self._client.close()

    def get(
        self,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        private_headers: Mapping[str, str] | None = None,
        retries: int = 4,
        timeout: float = 60,
    ) -> Reply:
        """Download to a scratch file. The status is 200, or 304 with an empty body."""
        reply = self.request(
            "GET", url, headers=headers, private_headers=private_headers, handle={304}, retries=retries, timeout=timeout
        )
        if reply.status not in (200, 304):
            raise _refusal(reply.status)
        return reply

    def request(
        self,
        method: str,
        url: str,
        *,
        params: Mapping[str, str | int] | None = None,
        form: Mapping[str, str | int] | None = None,
        content: bytes | None = None,
        content_type: str | None = None,
        headers: Mapping[str, str] | None = None,
        private_headers: Mapping[str, str] | None = None,
        auth: httpx.Auth | None = None,
        handle: Collection[int] = (),
        interval: float = 0,
        check: Callable[[Reply], object] = lambda _: None,
        retries: int = 4,
        timeout: float = 60,
    ) -> Reply:
        """Send a request that does no harm if repeated, and download the reply to a scratch file.

        ``params`` join those in the URL. ``auth``, ``private_headers`` and a body never follow a redirect to another
        server. A status in ``handle`` is returned like a 2xx. ``check`` sees each reply that would be returned, and
        raises ``PassingError`` for another try. Tries keep ``interval`` seconds from the last request to that server.
        """
        private = private_headers or {}
        sent = {**({"Content-Type": content_type} if content_type else {}), **(headers or {}), **private}
        attempt = 0
        while True:
            try:
                address = httpx.URL(url).copy_merge_params(params) if params else url
                request = self._client.build_request(
                    method, address, data=form, content=content, headers=sent, timeout=timeout
                )
                reply = self._follow(request, private, auth, handle, interval)
                check(reply)
                return reply
            except PassingError as error:
                wait = 0.25 * 2**attempt if error.retry_after is None else error.retry_after
                if wait > LONGEST_WAIT:
                    raise InputError(f"{error} It asks for a wait of {wait:.0f} s. Sync again then.") from None
                if attempt == retries:
                    raise InputError(f"{error} That was try {attempt + 1}. Sync again later.") from None
            except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, UnicodeEncodeError):
                # The library's own words would quote the header or URL at fault, secrets and all.
                raise InputError("The URL, a header or a redirect is not valid HTTP. Check the settings.") from None
            sleep(max(wait, 0))
            attempt += 1

    def post(self, url: str, content: object) -> None:
        """Send JSON, once: the server may have acted on a request that it never answered."""
        try:
            with _unlogged():
                status = self._client.post(url, json=content, timeout=10).status_code
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise InputError(f"The request failed ({type(error).__name__}).") from None
        if not 200 <= status < 300:
            raise InputError(f"The server answered {status}.")

    def _follow(
        self,
        request: httpx.Request,
        private: Collection[str],
        auth: httpx.Auth | None,
        handle: Collection[int],
        interval: float,
    ) -> Reply:
        home = request.url
        for _ in range(_MOST_REDIRECTS):
            try:
                response = self._send(request, auth, interval)
                try:
                    if response.next_request is None:
                        return self._receive(response, handle)
                finally:
                    response.close()
            except (
                httpx.TimeoutException,
                httpx.NetworkError,
                httpx.RemoteProtocolError,
                httpx.ProxyError,
            ) as error:
                raise PassingError(f"No whole reply came from the server ({error or 'timed out'}).") from None
            method, request = request.method, response.next_request
            is_home = same_server(home, request.url)
            # Most redirects turn a POST into a GET without its body, whose 200 would pass for success.
            if method != "GET" and not (is_home and request.method == method):
                elsewhere = request.url.copy_with(userinfo=b"", query=None, fragment=None)
                raise InputError(f"The server redirects to {elsewhere}. If that is right, put it in the settings.")
            if not is_home:
                auth = None
                for name in private:
                    request.headers.pop(name, None)
        raise InputError(f"The server redirects more than {_MOST_REDIRECTS} times. Check the URL.")

    def _send(self, request: httpx.Request, auth: httpx.Auth | None, interval: float) -> httpx.Response:
        # Counted from the answer, as a request that was slow to arrive would otherwise crowd the next.
        server = request.url.netloc
        if server in _last_heard and (early := _last_heard[server] + interval - monotonic()) > 0:
            sleep(early)
        try:
            with _unlogged():
                return self._client.send(request, stream=True, auth=auth or httpx.USE_CLIENT_DEFAULT)
        finally:
            _last_heard[server] = monotonic()

    def _receive(self, response: httpx.Response, handle: Collection[int]) -> Reply:
        status = response.status_code
        if status not in handle and (status == httpx.codes.PARTIAL_CONTENT or not response.is_success):
            error = _refusal(status)
            if isinstance(error, PassingError):
                asked = response.headers.get("Retry-After", "")
                if asked.isdecimal():
                    error.retry_after = int(asked)
                elif (moment := http_date(asked)) is not None:
                    error.retry_after = moment - (http_date(response.headers.get("Date")) or time())
            raise error
        body = new_file(self._scratch)
        length = response.headers.get("Content-Length", "")
        with body.open("wb") as file:
            for chunk in response.iter_raw():
                file.write(chunk)
                self._progress(response.num_bytes_downloaded, int(length) if length.isdecimal() else None)
        # httpx would decode a gzip body that is cut off without complaint.
        if "gzip" in response.headers.get("Content-Encoding", "").lower():
            try:
                body = Document("", body).file(self._scratch)
            except InputError as error:
                raise PassingError(error.message) from None
        return Reply(response.status_code, response.headers, body)
