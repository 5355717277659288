"""Removes what nothing needs. The catalog lets go first, so a crash only leaves more for the next time."""

from functools import partial

from stook.catalog.database import now
from stook.errors import StookError
from stook.project.project import Project
from stook.record import owners, retention
from stook.record.needs import needs
from stook.runs import marks, tasks
from stook.runs.site import Site
from stook.safety_reports import GcReport, OldVersion
from stook_services.app.wiring import Wiring

_AT_ONCE = 500
_COLLECTED = "collected"  # a mark, with the time when artifacts were last removed


def gc(project: Project, wiring: Wiring, dry_run: bool) -> GcReport:
    site, watcher, catalog = wiring.site, wiring.watcher, wiring.site.catalog
    keep = None if project.settings.keep == "all" else project.settings.keep
    if not dry_run:
        wiring.machine.notice_interruptions()
    waiting = partial(watcher, "waiting for the work in hand", 0, None)
    with catalog.keeping() if dry_run else catalog.sweeping(waiting) as confirm:
        watcher("finding what is needed", 0, None)
        if confirm:
            with catalog.write() as db:
                tasks.recall(db)  # whoever has one is dead, or has lost its lock with its connection
        position = _store_position(project, wiring)
        with catalog.read() as db:
            dropping = retention.plan(db, keep, position)
            found = needs(db, site.artifacts, dropping.rows)
            strangers = owners.strangers(db, found.stored)
        if strangers:
            raise StookError(
                "Nothing was removed: another catalog has stored its artifacts in the same place. Check "
                "STOOK_DATABASE_URL and STOOK_ARTIFACTS_URL. If that catalog is gone for good, delete its "
                f"artifact {strangers[0]}."
            )
        if lost := [*found.unreadable, *found.missing]:
            raise StookError(
                f"Nothing was removed: the artifact {lost[0]} is damaged or missing, and is needed for "
                f"{found.users[lost[0]]}. Run 'stook verify', which says how to mend it."
            )
        unused = found.unused
        if confirm:
            with catalog.write() as db:
                confirm()
                dropping.apply(db)
            for start in range(0, len(unused), _AT_ONCE):
                watcher("removing artifacts", start, len(unused))
                confirm()
                site.artifacts.remove(unused[start : start + _AT_ONCE])
            _tidy(site, tell_others=bool(unused))
    return GcReport(
        dry_run=dry_run,
        versions=[OldVersion(source=each.source, version=each.number) for each in dropping.versions[::-1]],
        spared=[OldVersion(source=s, version=n, kept_because=why) for (s, n), why in sorted(dropping.spared.items())],
        runs=len(dropping.runs),
        artifacts=len(unused),
        freed_bytes=sum(found.stored[name] for name in unused),
        kept_bytes=sum(found.stored[name] for name in found.users),
    )


class CopyKeeper:
    """Lets a service drop its copies of the artifacts that a gc elsewhere has removed."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._seen: str | None = None

    def look(self) -> None:
        with self._site.catalog.read() as db:
            collected = marks.get(db, marks.PROJECT, _COLLECTED)
        if collected != self._seen:
            self._site.artifacts.drop_stale_copies()
            self._seen = collected


def _store_position(project: Project, wiring: Wiring) -> int:
    """A store that is behind catches up from its versions. One that cannot be asked will be rebuilt."""
    try:
        return wiring.position()[0] if project.settings.store else 0
    except StookError:
        return 0


def _tidy(site: Site, *, tell_others: bool) -> None:
    from stook_services.app.warming import tidy

    tidy(site)
    if tell_others:
        with site.catalog.write() as db:
            marks.put(db, marks.PROJECT, _COLLECTED, now().isoformat())
    site.artifacts.drop_stale_copies()
    with site.artifacts.scratch.folder():  # which sweeps up after killed processes
        pass
