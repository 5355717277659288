"""Follows the pages of a JSON API to their end, or raises."""

import difflib
import hashlib
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import IO, TYPE_CHECKING
from urllib.parse import parse_qsl, urljoin, urlsplit

import httpx
import msgspec
from msgspec import Raw

from stook import plugin
from stook.plugin import Context, InputError, sql, suggest
from stook_plugins.fetchers.json_nodes import Node, names_in

if TYPE_CHECKING:
    from stook_plugins.fetchers.rest import RestOptions

_TRIES = 3
_MOST_BARREN_PAGES = 3
_TOTALS = (
    "meta.count", "message.total-results", "num-found", "total", "total_count", "totalCount", "meta.total",
    "total_results", "totalResults", "totalElements", "@odata.count", "count",
)  # fmt: skip
_MORE = re.compile(r"(?i)(.*\.)?((has)?next(page)?(cursor|token|url|link|offset|\.href)?|hasmore)")


class _ShortError(InputError):
    """Records may have been missed, as happens when they change between two pages."""


class Pages:
    def __init__(self, options: "RestOptions", ctx: Context) -> None:
        self._options = options
        self._ctx = ctx
        self._interval = 1 / options.rate if options.rate else 0.0

    def joined(self) -> Path:
        """The records in a fixed order and without the rest of their pages: the same records give the same bytes."""
        engine, names = self._ctx.engine, names_in(self._options.records)
        unsorted, ordered, document = (engine.new_file() for _ in range(3))
        for tries in range(1, _TRIES + 1):
            try:
                with unsorted.open("wb") as file:
                    longest = self._download(file)
                break
            except _ShortError as error:
                if tries == _TRIES:
                    raise InputError(f"{error.message} That was try {tries}. Nothing is changed.") from None
        with document.open("wb") as file:
            file.write(b"".join(b"{%b:" % msgspec.json.encode(name) for name in names) + b"[")
            if longest:
                engine.write_lines(f"SELECT ',' || line FROM {sql.lines(unsorted, longest)} ORDER BY line", ordered)
                with ordered.open("rb") as lines:
                    lines.seek(1)
                    shutil.copyfileobj(lines, file)
            file.write(b"]" + b"}" * len(names))
        return document

    def _download(self, file: IO[bytes]) -> int:
        """Write each record once, on a line. Return the length of the longest."""
        options, seen, totals = self._options, set[bytes](), set[int]()
        name, is_counted = options.param or options.paging, options.paging in ("offset", "page")
        first = dict(parse_qsl(urlsplit(options.url).query)) | options.params
        position = options.start or first.get(name) or {"offset": "0", "page": "1"}.get(options.paging)
        url, query = options.url, options.params
        received = counted = barren = longest = fullest = 0
        may_be_over = False
        while True:
            asked = query | ({name: position} if position and options.paging != "link" else {})
            if not (reply := self._get(url, asked, may_be_over=may_be_over and is_counted)):
                break
            page, headers = reply
            records, known = self._records(page), len(seen)
            lines = [msgspec.json.format(record, indent=-1) for record in records]
            fresh = [(mark, line) for line in lines if (mark := self._identity(line)) not in seen]
            for mark, line in dict(fresh).items():
                seen.add(mark)
                longest = max(longest, file.write(line + b"\n"))
            # Equal records on one page are meant. One that comes again on another may have taken the place of a third.
            received, counted = received + len(records), counted + len(fresh)
            barren = 0 if len(seen) > known else barren + 1
            total = self._total(page, headers) if records or not seen else None
            # A total that was not named, and is the size of its page, may count only that.
            totals |= set() if total is None or (total == len(records) and not options.total) else {total}
            self._ctx.progress(len(seen), total)
            is_all, is_short, fullest = totals == {counted}, len(records) < fullest, max(fullest, len(records))
            may_be_over = is_short or total == counted
            if is_counted:
                following = str(int(position or 0) + (len(records) if options.paging == "offset" else 1))
                is_over = is_all or not records
            else:
                following = self._following(page, headers)
                is_over = not following or (is_all and (barren > 0 or (is_short and options.paging == "cursor")))
                is_over |= not records and barren == _MOST_BARREN_PAGES
            if is_over:
                break
            if barren == _MOST_BARREN_PAGES:
                raise InputError("The server sends the same records again and again. Check 'paging', 'param' and 'id'.")
            if options.paging == "link":
                url, query = self._linked(urljoin(url, following), first)
            position = following
        if is_counted and (len(totals) > 1 or (received > counted and not totals and options.id)):
            raise _ShortError("The records changed while they were being read, so some may have been missed.")
        if totals and counted < min(totals):
            advice = "Check 'paging', 'next' and 'total'. If the server lists only so many, narrow the query."
            raise _ShortError(f"The server counts {min(totals):,} records, but its pages hold {counted:,}. {advice}")
        return longest

    def _linked(self, url: str, first: Mapping[str, str]) -> tuple[str, dict[str, str]]:
        """The next address, with the keys of the first request, which servers leave out of their links."""
        if not plugin.http.same_server(self._options.url, url):
            raise InputError("The next page is on another server, which must not get the headers. Check 'url'.")
        has, redact = dict(parse_qsl(urlsplit(url).query)), self._ctx.secrets.redact
        return url, {name: value for name, value in first.items() if name not in has and redact(value) != value}

    def _get(self, url: str, query: Mapping[str, str], *, may_be_over: bool) -> tuple[Node, Mapping[str, str]] | None:
        """None if the server says 404 past the last page."""
        options, pages = self._options, []

        def check(reply: plugin.http.Reply) -> None:
            try:
                if reply.status != 404:
                    pages.append(self._sound(Node(msgspec.json.decode(reply.body.read_text("utf-8-sig"), type=Raw))))
            except (ValueError, RecursionError):
                raise plugin.http.PassingError("The reply is cut off, or is not JSON. Check 'url'.") from None
            finally:
                reply.body.unlink()

        headers = self._ctx.http.request(
            "GET",
            url,
            params=query,
            headers={} if "accept" in map(str.lower, options.headers) else {"Accept": "application/json"},
            private_headers=options.headers,
            handle={404} if may_be_over else (),
            interval=self._interval,
            check=check,
            retries=options.retries,
            timeout=options.timeout,
        ).headers
        limit = f"{headers.get('X-Rate-Limit-Limit')} in {headers.get('X-Rate-Limit-Interval')}"
        if found := re.fullmatch(r"([1-9]\d*) in (\d+)s", limit):
            self._interval = max(self._interval, min(int(found[2]) / int(found[1]), plugin.http.LONGEST_WAIT))
        return (pages[0], headers) if pages else None

    def _sound(self, page: Node) -> Node:
        """An error in a 200 reply often comes with an empty list, which would pass for the end."""
        if (said := page.value("error") or page.value("errors")) and not page.value(self._options.records):
            raise plugin.http.PassingError(f"The server answered with an error: {' '.join(str(said).split()[:60])}.")
        return page

    def _records(self, page: Node) -> list[Raw]:
        path = self._options.records
        found = page.find(path)
        if found is None:
            last = names_in(path)[-1]
            raise InputError(f"A page has nothing at {path!r}. Check 'records'. {suggest(last, page.beside(path))}")
        try:
            return msgspec.json.decode(found, type=list[Raw] | None) or []
        except msgspec.ValidationError:
            names = ", ".join(Node(found).fields) or "no names"
            raise InputError(f"Set 'records' to the path of an array. At {path or '$'!r} there are: {names}.") from None

    def _identity(self, record: bytes) -> bytes:
        if path := self._options.id:
            node = Node(Raw(record))
            if (found := node.find(path)) is None or bytes(found) == b"null":
                raise InputError(f"A record has no {path!r}. Check 'id'. {suggest(path, node.beside(path))}")
            record = bytes(found)
        return hashlib.blake2b(record, digest_size=16).digest()

    def _total(self, page: Node, headers: Mapping[str, str]) -> int | None:
        path = self._options.total
        if path is False:
            return None
        found = [page.value(path)] if path else [headers.get("X-Total-Count"), *map(page.value, _TOTALS)]
        total = next((int(str(each)) for each in found if str(each).isdecimal()), None)
        if path and total is None:
            raise InputError(f"A page has no number at {path!r}. Check 'total'.")
        return total

    def _following(self, page: Node, headers: Mapping[str, str]) -> str:
        """The next cursor or address. A path that is wrong must not pass for the last page."""
        if path := self._options.next:
            names = names_in(path)
            if page.find(path) is None and names:
                alike = difflib.get_close_matches(names[-1], page.beside(path), 1, 0.8)
                if likely := next(iter(alike), None) or _usual_next(page):
                    raise InputError(f"A page has nothing at {path!r}, but it has {likely!r}. Check 'next'.")
            return str(page.value(path) or "")
        if link := httpx.Response(200, headers={"Link": headers.get("Link", "")}).links.get("next"):
            return link["url"]
        if self._options.next is None and (likely := _usual_next(page)):
            raise InputError(
                f"There are more pages, as {likely!r} shows. Set 'next' and 'paging'; if not, next: false."
            )
        return ""


def _usual_next(page: Node) -> str | None:
    return next((path for path, value in page.leaves(3) if value and _MORE.fullmatch(re.sub("[-_]", "", path))), None)
