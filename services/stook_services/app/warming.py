"""Makes the indexes ahead of the pages that need them."""

from contextlib import suppress

from stook.errors import StookError
from stook.runs import records
from stook_services.app.diffs import versions
from stook_services.app.indexes.cache import Cache
from stook_services.app.indexes.entities import Entities, EntitiesIndex
from stook_services.app.indexes.following import Commit
from stook_services.app.indexes.links import LinksIndex
from stook_services.app.indexes.statements import StatementsIndex

_VERSIONS = 3  # of each source; the change of an older one is arranged when it is first asked for


def warm(cache: Cache) -> None:
    cache.keeps, commit = True, Commit(cache.site)
    with cache.site.catalog.read() as db:
        sources = [each for each in records.all_sources(db).values() if not each.state.in_tables]
    wanted: list[tuple[str, int | None, int | None]] = [
        (each.name, None, each.held_run) for each in sources if each.held_run
    ]
    for back in range(_VERSIONS):
        wanted += [(each.name, each.state.version - back, None) for each in sources if each.state.version > back]

    def arrange() -> None:
        changes = []
        for each in wanted:
            with suppress(StookError):  # gc has removed a version
                changes.append(versions.change_of(commit, *each))
        cache.wanted = {change.name for change in changes}
        for change in changes:
            cache.insist(change, bool)

    for derived in (StatementsIndex(commit), LinksIndex(commit)):
        cache.insist(derived, bool)
    cache.insist(EntitiesIndex(commit), lambda index: Entities(index).completing("", 0, 1))
    cache.remembered("arranged", (commit.head, wanted), arrange)
