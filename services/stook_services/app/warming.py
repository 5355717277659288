"""Makes the indexes ahead of the pages that need them, and drops those of what gc has removed."""

from contextlib import suppress
from threading import Event

from stook.errors import StookError
from stook.runs.site import Site
from stook.versions import log
from stook_services.app.diffs import versions
from stook_services.app.indexes.cache import Cache, CacheError, Derived
from stook_services.app.indexes.entities import Entities, EntitiesIndex
from stook_services.app.indexes.following import Commit
from stook_services.app.indexes.links import LinksIndex
from stook_services.app.indexes.statements import StatementsIndex

# Any other change is arranged when it is first asked for. Each reads all sources, so their number must be bounded.
_SOURCES = 10
_VERSIONS = 3


def warm(cache: Cache, until: Event) -> None:
    """A build takes too long for gc to wait for it. Should gc take an artifact from under it, it is done again."""
    cache.keeps = True
    try:
        _warm(cache, until)
    except CacheError:
        if not until.is_set():
            raise
    except Exception:
        with cache.site.catalog.keeping():
            _warm(cache, until)


def tidy(site: Site) -> None:
    """An index that is behind may hold what only a removed version had."""
    cache, commit = Cache(site, keeps=False), Commit(site)
    current = [each for each in of_the_graph(commit) if not commit.dropped or cache.read(each, bool)]
    cache.keep_only({each.name for each in current + of_changes(commit)})


def of_the_graph(commit: Commit) -> list[Derived]:
    """Search has no answer without its index, so that comes first."""
    return [EntitiesIndex(commit), LinksIndex(commit), StatementsIndex(commit)]


def of_changes(commit: Commit) -> list[Derived]:
    """Those of held runs, of the latest versions, and of taking the last one back."""
    with commit.site.catalog.read() as db:
        lasts = log.as_of(db, commit.head.sequence).values() if commit.head else ()
    latest = sorted(lasts, key=lambda each: -each.sequence)[:_SOURCES]
    wanted: list[tuple[str, int | None, int | None, int | None]] = [
        (name, None, None, run) for run, name in sorted(commit.held, reverse=True)[:_SOURCES]
    ]
    for back in range(_VERSIONS):
        wanted += [(each.source, None, each.number - back, None) for each in latest if each.number > back]
    wanted += [(each.source, each.number, each.number - 1, None) for each in latest if each.number > 1]
    changes: list[Derived] = []
    for each in wanted:
        with suppress(StookError):  # gc has removed a version
            changes.append(versions.change_of(commit, *each))
    return changes


def _warm(cache: Cache, until: Event) -> None:
    commit = Commit(cache.site)
    whole = of_the_graph(commit)

    def arrange() -> None:
        changes = of_changes(commit)
        cache.wanted = {each.name for each in whole + changes}
        if commit.dropped:  # by a gc that may have run on another machine
            cache.remembered("tidied", commit.dropped, lambda: cache.keep_only(cache.wanted))
        for change in changes:
            cache.insist(change, bool, until)

    for derived in whole:
        cache.insist(derived, bool, until)
    cache.read(whole[0], lambda index: Entities(index).completing("", 0, 1))  # loads what a search needs
    cache.remembered("arranged", (commit.head, commit.dropped, commit.held), arrange)
