"""The records of an OAI-PMH repository."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AliasChoices, BeforeValidator, Field

from stook.plugin import Context, Deleted, Document, Fetcher, InputError, Listing
from stook_plugins.fetchers.harvesting import URL, Harvest, ServiceOptions, as_far_as_it_goes

if TYPE_CHECKING:
    from stook_plugins.fetchers.repository import Repository

OVERLAP = timedelta(days=2)  # for records that are dated before they can be found, and for wrong time zones
_MOST_ONE_BY_ONE = 100

Day = Annotated[str, BeforeValidator(str), Field(pattern=r"^\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\dZ)?$")]


class OaiOptions(ServiceOptions):
    url: str = Field(pattern=URL, description="The repository's base address.")
    set: Annotated[str, BeforeValidator(str)] | None = Field(None, description="Only the records of this set.")
    metadata_prefix: str = Field(
        "oai_dc", validation_alias=AliasChoices("metadata_prefix", "metadataPrefix"), description="The records' format."
    )
    start: Day | None = Field(None, alias="from", description="Only records that were last changed from this day on.")
    until: Day | None = Field(None, description="Only records that were last changed up to this day.")
    headers: dict[str, str] = Field({}, description="Sent to this server only, never after a redirect elsewhere.")
    rate: float | None = Field(None, gt=0, description="Requests a second. Default: as fast as the server answers.")


class Oai(Fetcher):
    """The records of an OAI-PMH repository. After the first time, it downloads those that have changed."""

    Options = OaiOptions
    options: OaiOptions
    format = "oai_dc"

    def fetch(self, cursor: Any, ctx: Context) -> Harvest:
        return as_far_as_it_goes(self._harvest(cursor, ctx), self.options.url, cursor, ctx)

    def _harvest(self, cursor: Any, ctx: Context) -> Harvest:
        from stook_plugins.fetchers.repository import RefusedError, Repository

        options, repository = self.options, Repository(self.options, ctx)
        limits = {"set": options.set, "from": options.start, "until": options.until}
        scope = {"metadataPrefix": options.metadata_prefix} | {name: each for name, each in limits.items() if each}
        seen: set[str] = set()
        listing = None
        if cursor and ctx.accepted and not options.until:
            with suppress(RefusedError):  # by a server that knows no more than how to list everything
                listing = yield from self._changes(repository, scope, cursor, seen, ctx)
        if listing is None:
            listing = Listing(complete=True)
            yield from _noted(repository.items("ListRecords", scope), seen)
            if not seen:
                ctx.warn("The repository has no such records." + (" Check 'set'." if options.set else ""))
        if not repository.doubt:
            listing.cursor = repository.began
            return listing
        # The size is only a hint, and some servers always get it wrong. So what seems gone is asked for by name.
        ctx.warn(f"{repository.doubt} Only those that it says are gone are deleted.")
        absent = ctx.accepted.keys() - seen - set(listing.kept) if listing.complete else set()
        with suppress(RefusedError):
            for key in sorted(absent)[:_MOST_ONE_BY_ONE]:
                yield from repository.record(key)
        return Listing(complete=False, cursor=cursor)

    def _changes(
        self, repository: "Repository", scope: dict[str, str], last: str, seen: set[str], ctx: Context
    ) -> Generator[Document | Deleted, None, Listing | None]:
        """Returns None if all must be listed after all."""
        # Every server takes whole days, whatever its granularity.
        since = max((datetime.fromisoformat(last) - OVERLAP).date().isoformat(), self.options.start or "")
        yield from _noted(repository.items("ListRecords", scope | {"from": since}), seen)
        # A record that merely leaves a set is not reported as deleted, even by a server that reports all deletions.
        if not self.options.set and repository.remembers_deletions():
            return Listing(complete=False)
        try:
            present = repository.identifiers(scope)
        except InputError:  # the list of records may work where that of identifiers does not
            return None
        backdated = present - seen - ctx.accepted.keys()
        if len(backdated) > _MOST_ONE_BY_ONE:
            return None
        for key in sorted(backdated):
            yield from repository.record(key)
        return Listing(complete=True, kept=list(present))


def _noted(items: Iterator[Document | Deleted], keys: set[str]) -> Iterator[Document | Deleted]:
    for item in items:
        keys.add(item.key)
        yield item
