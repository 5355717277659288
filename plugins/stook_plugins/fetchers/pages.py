"""Follows the pages of a JSON API to their end, or raises."""

import difflib
import hashlib
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import IO, TYPE_CHECKING
from urllib.parse import parse_qs, urljoin, urlsplit

import httpx
import msgspec
from msgspec import Raw

from stook import plugin
from stook.plugin import Context, InputError, sql, suggest

if TYPE_CHECKING:
    from stook_plugins.fetchers.rest import RestOptions

_TRIES = 3
_MOST_BARREN_PAGES = 3
_TOTALS = ("meta.count", "message.total-results", "num-found", "total", "total_count", "totalCount", "meta.total")
_NEXTS = ("next", "links.next", "links.next.href", "_links.next.href", "paging.next", "next_page", "meta.next_cursor")


class _ShortError(InputError):
    """Records may have been missed, as happens when they change between two pages."""


def _names(path: str) -> list[str]:
    """Of a.b, which may be written as the JSONPath $.a.b[*]"""
    return [name for name in path.removeprefix("$").removesuffix("[*]").split(".") if name]


class _Node:
    """JSON that is decoded only as far as a path leads, so that records keep every digit."""

    def __init__(self, raw: Raw) -> None:
        self.raw = raw
        is_object = bytes(memoryview(raw)[:1]) == b"{"
        self.fields = msgspec.json.decode(raw, type=dict[str, Raw]) if is_object else {}

    def find(self, path: str) -> Raw | None:
        node, (*above, last) = self, _names(path) or [""]
        if path in self.fields:  # such as @odata.nextLink
            return self.fields[path]
        for name in above:
            node = _Node(node.fields.get(name, Raw(b"null")))
        return node.fields.get(last) if last else self.raw

    def value(self, path: str) -> object:
        found = self.find(path)
        return None if found is None else msgspec.json.decode(found)

    def beside(self, path: str) -> list[str]:
        """The names that there are where a path's last one should be."""
        above = self.find(".".join(_names(path)[:-1]))
        return list(self.fields if above is None else _Node(above).fields)


class Pages:
    def __init__(self, options: "RestOptions", ctx: Context) -> None:
        self._options = options
        self._ctx = ctx
        self._interval = 1 / options.rate if options.rate else 0.0

    def joined(self) -> Path:
        """The records in a fixed order and without the rest of their pages: the same records give the same bytes."""
        engine, names = self._ctx.engine, _names(self._options.records)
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
        written = options.params.get(name) or parse_qs(urlsplit(options.url).query).get(name, [None])[0]
        position = options.start or written or {"offset": "0", "page": "1"}.get(options.paging)
        url, query = options.url, options.params
        received = counted = barren = longest = 0
        while True:
            page, headers = self._get(url, query | ({name: position} if position and options.paging != "link" else {}))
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
            totals |= set() if total is None else {total}
            self._ctx.progress(len(seen), total)
            if is_counted:
                following = str(int(position or 0) + (len(records) if options.paging == "offset" else 1))
                is_over = not records or (len(totals) == 1 and counted in totals and not self._is_lone(total, records))
            else:
                following = self._following(page, headers)
                is_over = not following or (not records and (barren == _MOST_BARREN_PAGES or counted in totals))
            if is_over:
                break
            if barren == _MOST_BARREN_PAGES:
                raise InputError("The server sends the same records again and again. Check 'paging', 'param' and 'id'.")
            if options.paging == "link":
                url, query = urljoin(url, following), {}
                if not plugin.http.same_server(options.url, url):
                    raise InputError("The next page is on another server, which must not get the headers. Check 'url'.")
            position = following
        if is_counted and (len(totals) > 1 or (received > counted and not totals and options.id)):
            raise _ShortError("The records changed while they were being read, so some may have been missed.")
        if totals and counted < min(totals):
            advice = "Check 'paging' and 'next'. If the server lists only so many, narrow the query."
            raise _ShortError(f"The server counts {min(totals):,} records, but its pages hold {counted:,}. {advice}")
        return longest

    def _is_lone(self, total: int | None, records: list[Raw]) -> bool:
        """Whether a total that was not named may count only its own page."""
        return total == len(records) and not self._options.total

    def _get(self, url: str, query: Mapping[str, str]) -> tuple[_Node, Mapping[str, str]]:
        options, pages = self._options, []

        def check(reply: plugin.http.Reply) -> None:
            try:
                pages.append(_Node(msgspec.json.decode(reply.body.read_text("utf-8-sig"), type=Raw)))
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
            interval=self._interval,
            check=check,
            retries=options.retries,
            timeout=options.timeout,
        ).headers
        limit = f"{headers.get('X-Rate-Limit-Limit')} in {headers.get('X-Rate-Limit-Interval')}"
        if found := re.fullmatch(r"([1-9]\d*) in (\d+)s", limit):
            self._interval = max(self._interval, min(int(found[2]) / int(found[1]), plugin.http.LONGEST_WAIT))
        return pages[0], headers

    def _records(self, page: _Node) -> list[Raw]:
        path = self._options.records
        found = page.find(path)
        if found is None:
            last = _names(path)[-1]
            raise InputError(f"A page has nothing at {path!r}. Check 'records'. {suggest(last, page.beside(path))}")
        try:
            return msgspec.json.decode(found, type=list[Raw] | None) or []
        except msgspec.ValidationError:
            names = ", ".join(_Node(found).fields) or "no names"
            raise InputError(f"Set 'records' to the path of an array. At {path or '$'!r} there are: {names}.") from None

    def _identity(self, record: bytes) -> bytes:
        if path := self._options.id:
            node = _Node(Raw(record))
            if (found := node.find(path)) is None or bytes(found) == b"null":
                raise InputError(f"A record has no {path!r}. Check 'id'. {suggest(path, node.beside(path))}")
            record = bytes(found)
        return hashlib.blake2b(record, digest_size=16).digest()

    def _total(self, page: _Node, headers: Mapping[str, str]) -> int | None:
        path = self._options.total
        if path is False:
            return None
        found = [page.value(path)] if path else [headers.get("X-Total-Count"), *map(page.value, _TOTALS)]
        total = next((int(str(each)) for each in found if str(each).isdecimal()), None)
        if path and total is None:
            raise InputError(f"A page has no number at {path!r}. Check 'total'.")
        return total

    def _following(self, page: _Node, headers: Mapping[str, str]) -> str:
        """The next cursor or address. A path that is wrong must not pass for the last page."""
        if path := self._options.next:
            names = _names(path)
            if page.find(path) is None and names:
                alike = difflib.get_close_matches(names[-1], page.beside(path), 1, 0.8)
                if likely := next(iter(alike), None) or self._usual_next(page):
                    raise InputError(f"A page has nothing at {path!r}, but it has {likely!r}. Check 'next'.")
            return str(page.value(path) or "")
        if link := httpx.Response(200, headers={"Link": headers.get("Link", "")}).links.get("next"):
            return link["url"]
        if likely := self._usual_next(page):
            raise InputError(f"There are more pages, as {likely!r} shows. Set 'next' and 'paging'.")
        return ""

    def _usual_next(self, page: _Node) -> str | None:
        return next((path for path in _NEXTS if isinstance(each := page.value(path), str | int) and each), None)
