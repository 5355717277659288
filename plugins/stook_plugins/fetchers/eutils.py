"""NCBI's E-utilities for PubMed. https://www.ncbi.nlm.nih.gov/books/NBK25499/"""

import html
import re
from collections.abc import Callable, Mapping
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from stook import plugin
from stook.plugin import Context, Document, InputError
from stook_plugins.formats.works.article_sets import NotWholeError, articles

if TYPE_CHECKING:
    from stook_plugins.fetchers.pubmed import PubMedOptions

MOST_IDS = 9999  # of one search, however it is paged
FIRST_DAY, LAST_DAY = date(1700, 1, 1), date(2200, 12, 31)
_LONGEST_QUERY = 1800
_ERROR = re.compile(rb'<ERROR>([^<]*)|"error"\s*:\s*"([^"]*)')

Span = tuple[date, date]


def between(kind: str, first: date, last: date = LAST_DAY) -> dict[str, str]:
    return {"datetype": kind, "mindate": f"{first:%Y/%m/%d}", "maxdate": f"{last:%Y/%m/%d}"}


class Eutils:
    def __init__(self, options: "PubMedOptions", ctx: Context) -> None:
        self._options = options
        self._ctx = ctx
        self.remarks: dict[str, None] = {}  # what PubMed did not understand of the term

    def search(self, term: str, revised_since: date | None = None) -> tuple[set[str], int]:
        """The ids that could be got, and how many PubMed says that there are."""
        kind, first = ("mdat", revised_since) if revised_since else ("edat", FIRST_DAY)
        ids, count = self._list({"term": term, **(between(kind, first) if revised_since else {})})
        if count <= MOST_IDS:
            return ids, count

        def by_date(span: Span) -> dict[str, str]:
            return {"term": term, **between(kind, *span)}

        for day, many in self._halve(by_date, (first, LAST_DAY), count, ids):
            # A day of bulk loading is cut again, by the date of publication.
            def by_publication(span: Span, day: date = day) -> dict[str, str]:
                return {"term": f"({term}) AND {span[0]:%Y/%m/%d}:{span[1]:%Y/%m/%d}[dp]", **between(kind, day, day)}

            self._halve(by_publication, (FIRST_DAY, LAST_DAY), many, ids)
        return ids, count

    def articles(self, ids: list[str]) -> list[Document]:
        def read(body: Path) -> list[Document]:
            found = []
            try:
                for each in articles(Document("", body)):
                    found += [each] if isinstance(each, Document) else []
            except InputError as error:
                if isinstance(error, NotWholeError) or not found:
                    raise plugin.http.PassingError(
                        _error_in(body) or "The reply is cut off, or is no PubMed XML."
                    ) from None
            return found

        documents: list[Document] = self._call("efetch", {"id": ",".join(ids), "retmode": "xml"}, read)
        return documents

    def _halve(
        self, query: Callable[[Span], dict[str, str]], span: Span, count: int, ids: set[str]
    ) -> list[tuple[date, int]]:
        """Add the ids of a span that has too many for one search. Return the days that alone have too many."""
        first, last = span
        if first == last:
            return [(first, count)]
        middle = first + (last - first) // 2
        halves = [(half, *self._list(query(half))) for half in ((first, middle), (middle + timedelta(1), last))]
        if all(many >= count for _, _, many in halves):  # the dates are not heeded, and this would never end
            return []
        crowded = []
        for half, found, many in halves:
            ids |= found
            crowded += self._halve(query, half, many, ids) if many > MOST_IDS else []
        return crowded

    def _list(self, query: Mapping[str, str]) -> tuple[set[str], int]:
        ids: set[str] = set()
        while True:
            paging = {"retstart": len(ids), "retmax": MOST_IDS - len(ids)}
            page, count = self._call("esearch", {**query, **paging}, self._read_ids)
            is_stuck = ids.issuperset(page)
            ids.update(page)
            if is_stuck or len(ids) >= count or count > MOST_IDS:
                return ids, count

    def _read_ids(self, body: Path) -> tuple[list[str], int]:
        try:
            result = plugin.xml.parse(body.read_bytes())
            count = int(result.findtext("Count") or "")
        except (InputError, ValueError):
            count = None
        if count is None or result.find("ERROR") is not None:
            raise plugin.http.PassingError(
                _error_in(body) or "The reply is cut off, or is no search result. Check 'url'."
            )
        for each in (*result.iterfind("ErrorList/*"), *result.iterfind("WarningList/QuotedPhraseNotFound")):
            self.remarks[each.text or ""] = None
        return [text for each in result.iterfind("IdList/Id") if (text := (each.text or "").strip())], count

    def _call(self, utility: str, query: Mapping[str, str | int], read: Callable[[Path], Any]) -> Any:
        options, results = self._options, []
        identity = {"tool": options.tool, "email": options.email, "api_key": options.api_key}
        fields = {"db": "pubmed", **query, **{name: value for name, value in identity.items() if value}}

        def check(reply: plugin.http.Reply) -> None:
            try:
                if reply.status != 400:
                    results.append(read(reply.body))
                    return
                cause = _error_in(reply.body) or "PubMed answered 400 Bad Request."
                if "api key" in cause.lower():
                    raise InputError("PubMed does not accept the API key. Correct 'api_key', or remove it.")
                raise plugin.http.PassingError(cause)  # as which the faults of its back end come too
            finally:
                reply.body.unlink()

        is_long = len(urlencode(fields)) > _LONGEST_QUERY
        self._ctx.http.request(
            "POST" if is_long else "GET",
            f"{re.sub(r'(/e[a-z]+[.]fcgi)?/*$', '', options.url)}/{utility}.fcgi",
            params=None if is_long else fields,
            form=fields if is_long else None,
            handle={400},
            interval=1 / (options.rate or (10 if options.api_key else 3)),
            check=check,
            retries=options.retries,
            timeout=options.timeout,
        )
        return results[0]


def _error_in(body: Path) -> str:
    found = _ERROR.search(body.read_bytes())
    words = html.unescape((found[1] or found[2] or b"").decode(errors="replace")).split() if found else []
    return f"PubMed answered with an error: {' '.join(words[:60]).rstrip('.')}." if found else ""
