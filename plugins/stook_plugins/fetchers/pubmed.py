"""The articles that a PubMed search finds."""

from datetime import UTC, date, datetime, timedelta
from typing import TYPE_CHECKING, Any

from pydantic import Field

from stook.plugin import Context, Failed, Fetcher, InputError, Listing
from stook_plugins.fetchers.harvesting import URL, Harvest, ServiceOptions, as_far_as_it_goes

if TYPE_CHECKING:
    from stook_plugins.fetchers.eutils import Eutils

OVERLAP = timedelta(days=7)  # a revision is dated before it can be found


class PubMedOptions(ServiceOptions):
    term: str = Field(pattern=r"\S", description="The search, as it is typed on PubMed's site.")
    email: str | None = Field(None, description="Whom NCBI may write to before it blocks the requests.")
    api_key: str | None = Field(None, description="Allows 10 requests a second instead of 3.")
    url: str = Field(
        "https://eutils.ncbi.nlm.nih.gov/entrez/eutils/", pattern=URL, description="The E-utilities' base address."
    )
    tool: str = Field("stook", description="The name under which NCBI knows the requests.")
    batch_size: int = Field(200, ge=1, le=10_000, description="Articles in one request.")
    rate: float | None = Field(None, gt=0, description="Requests a second. Default: 3, or 10 with a key.")
    refresh_days: int = Field(
        0, ge=0, description="Days for which only new and revised articles are fetched, before all are again."
    )


def today() -> date:
    return datetime.now(UTC).date()


class PubMed(Fetcher):
    """The articles of a PubMed search. It lists all ids, and checks them against PubMed's count."""

    Options = PubMedOptions
    options: PubMedOptions
    format = "pubmed"

    def fetch(self, cursor: Any, ctx: Context) -> Harvest:
        return as_far_as_it_goes(self._harvest(cursor, ctx), self.options.url, cursor, ctx)

    def _harvest(self, cursor: Any, ctx: Context) -> Harvest:
        from stook_plugins.fetchers.eutils import Eutils
        from stook_plugins.formats.works.article_sets import key_of

        options, eutils, day = self.options, Eutils(self.options, ctx), today()
        ids, count = eutils.search(options.term)
        if len(ids) != count:  # the index may have changed between two requests
            ids, count = eutils.search(options.term)
        if eutils.remarks:
            ctx.warn(f"PubMed finds nothing for {', '.join(map(repr, eutils.remarks))}. Check 'term'.")
        unrevised = self._unrevised(ids, cursor, eutils)
        kept = {pmid for pmid in unrevised if key_of(pmid) in ctx.accepted}
        wanted = {key_of(pmid): pmid for pmid in sorted(ids - kept, key=lambda pmid: (len(pmid), pmid))}
        total = len(wanted)
        for _ in range(2):  # efetch leaves articles out without a word
            asked = list(wanted.values())
            for start in range(0, len(asked), options.batch_size):
                ctx.progress(total - len(wanted), total)
                for article in eutils.articles(asked[start : start + options.batch_size]):
                    if wanted.pop(article.key, None):
                        yield article
        for key in wanted:
            yield Failed(key, "PubMed lists this article, but does not send it. Sync again later, or dismiss this.")
        if len(ids) != count:
            raise InputError(f"PubMed counts {count:,} articles, but lists {len(ids):,}. Sync again, or narrow 'term'.")
        refreshed = cursor["refreshed"] if kept else day.isoformat()
        return Listing(True, {"fetched": day.isoformat(), "refreshed": refreshed}, list(map(key_of, kept)))

    def _unrevised(self, ids: set[str], cursor: Any, eutils: "Eutils") -> set[str]:
        """Not every change is dated, so this is only on request, and never if one request fetches all."""
        options = self.options
        if not cursor or len(ids) <= options.batch_size:
            return set()
        if not 0 <= (today() - date.fromisoformat(cursor["refreshed"])).days < options.refresh_days:
            return set()
        revised, count = eutils.search(options.term, date.fromisoformat(cursor["fetched"]) - OVERLAP)
        return ids - revised if len(revised) == count else set()
