"""The one HTTP client: it retries, and hands over a body only when all of it has arrived."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from time import sleep, time

import httpx

import stook
from stook.artifacts.disk import new_file
from stook.errors import ForbiddenError, InputError
from stook.plugin.documents import Document

LONGEST_WAIT = 300
_PASSING = {408, 425, 429, 500, 502, 503, 504}
_MOST_REDIRECTS = 10


@dataclass
class Reply:
    status: int  # 200, or 304 with an empty body
    headers: Mapping[str, str]
    body: Path


class _PassingError(InputError):
    """Another try may do better."""

    retry_after: float | None = None


def http_date(value: str | None) -> float | None:
    """A date in a header, as a timestamp."""
    try:
        moment: datetime = parsedate_to_datetime(value or "")
    except ValueError:
        return None
    return moment.timestamp()


class Client:
    def __init__(self, scratch: Path, progress: Callable[[int, int | None], None]) -> None:
        self._scratch = scratch
        self._progress = progress
        self._client = httpx.Client(headers={"User-Agent": f"stook/{stook.__version__}", "Accept-Encoding": "gzip"})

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
        """Download to a scratch file. ``private_headers`` never follow a redirect to another server."""
        attempt = 0
        while True:
            try:
                return self._follow(url, headers or {}, private_headers or {}, timeout)
            except _PassingError as error:
                wait = 0.25 * 2**attempt if error.retry_after is None else error.retry_after
                if wait > LONGEST_WAIT:
                    raise InputError(f"{error} It asks for a wait of {wait:.0f} s. Sync again then.") from None
                if attempt == retries:
                    raise InputError(f"{error} That was try {attempt + 1}. Sync again later.") from None
            except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError):
                # The library's own words would quote the header or URL at fault, secrets and all.
                raise InputError("The URL, a header or a redirect is not valid HTTP. Check the settings.") from None
            sleep(max(wait, 0))
            attempt += 1

    def post(self, url: str, content: object) -> None:
        """Send JSON, once: the server may have acted on a request that it never answered."""
        try:
            status = self._client.post(url, json=content, timeout=10).status_code
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise InputError(f"The request failed ({type(error).__name__}).") from None
        if not 200 <= status < 300:
            raise InputError(f"The server answered {status}.")

    def _follow(self, url: str, headers: Mapping[str, str], private: Mapping[str, str], timeout: float) -> Reply:
        request = self._client.build_request("GET", url, headers={**headers, **private}, timeout=timeout)
        home = request.url
        for _ in range(_MOST_REDIRECTS):
            try:
                response = self._client.send(request, stream=True)
                try:
                    if response.next_request is None:
                        return self._receive(response)
                finally:
                    response.close()
            except (
                httpx.TimeoutException,
                httpx.NetworkError,
                httpx.RemoteProtocolError,
                httpx.ProxyError,
            ) as error:
                raise _PassingError(f"No whole reply came from the server ({error or 'timed out'}).") from None
            request = response.next_request
            same_server = request.url.netloc == home.netloc and request.url.scheme in (home.scheme, "https")
            for name in () if same_server else private:
                request.headers.pop(name, None)
        raise InputError(f"The server redirects more than {_MOST_REDIRECTS} times. Check the URL.")

    def _receive(self, response: httpx.Response) -> Reply:
        answer = f"The server answered {response.status_code} {response.reason_phrase}."
        if response.status_code in _PASSING:
            error = _PassingError(answer)
            asked = response.headers.get("Retry-After", "")
            if asked.isdecimal():
                error.retry_after = int(asked)
            elif (moment := http_date(asked)) is not None:
                error.retry_after = moment - (http_date(response.headers.get("Date")) or time())
            raise error
        if response.status_code not in (200, 304):
            kind = ForbiddenError if response.status_code == 403 else InputError
            raise kind(f"{answer} Check the URL and any credentials.")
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
                raise _PassingError(error.message) from None
        return Reply(response.status_code, response.headers, body)
