"""Checks the record against its hashes, and the store and each target against the record."""

from collections.abc import Sequence
from pathlib import Path

from stook import reports
from stook.errors import DamageError, StookError, UsageError
from stook.project.project import Project
from stook.record import owners
from stook.record.needs import needs
from stook.runs import records
from stook.runs.site import Site
from stook_services.app import Watcher, publishing
from stook_services.app.safety import restore
from stook_services.app.safety.rebuilding import rebuild
from stook_services.app.wiring import Wiring
from stook_services.loader.targets.drift import drift

_STORE = "store"
_DAMAGED = "Nothing is repaired from a damaged record."
_ADVICE = (
    "'stook verify --from BACKUP' takes artifacts from any backup that has them. Without one, 'stook sync --force' "
    "stores recipes and documents again, and 'stook sync --from-stage index' ontology indexes. Then --repair rebuilds "
    "layers from the stored documents and gives up what only past runs need, and 'stook gc' removes what only "
    "versions beyond 'keep' need."
)


def verify(
    project: Project, wiring: Wiring, names: Sequence[str], repair: bool, backup: Path | None = None
) -> reports.VerifyReport:
    site, others = wiring.site, [name for name in names if name != _STORE]
    plans = list(publishing.plans(project, site, *others)) if others or not names else []
    if _STORE in names and not project.settings.store:
        raise UsageError("This project has 'store: false', so there is no store to verify.")
    if repair:
        wiring.machine.notice_interruptions()
    with site.catalog.keeping():
        report = _check_record(site, repair, backup, wiring.watcher)
    if project.settings.store and (_STORE in names or not names):
        wiring.watcher("reading the store", 0, None)
        report.store = _check_store(wiring, repair, bool(report.damage))
    for name, plan in plans:
        wiring.watcher(f"reading {name}", 0, None)
        if isinstance(plan, StookError):
            report.targets.append(reports.Drift(name=name, error=str(plan)))
        elif repair and report.damage:
            report.targets.append(reports.Drift(name=name, error=_DAMAGED))
        else:
            own = f"{project.base}graph/"
            report.targets.append(drift(plan, site, repair=repair, own_graphs=own, releases=not report.damage))
    if not (names or report.damage):
        report.notes += _release_tables(site)
    return report


def _check_record(site: Site, repair: bool, backup: Path | None, watcher: Watcher) -> reports.VerifyReport:
    artifacts, sound, mended = site.artifacts, set[str](), list[str]()
    while True:  # an artifact that was mended may lead to further ones
        with site.catalog.read() as db:
            found = needs(db, artifacts)
        names, lost = sorted(found.users.keys() | found.stored.keys()), {}
        for done, name in enumerate(names):
            watcher("hashing artifacts", done, len(names))
            try:
                if name not in sound:
                    with artifacts.checked(name):
                        sound.add(name)
            except DamageError as error:
                lost[name] = error.finding
        untried = lost.keys() - set(mended)
        now_sound = [name for name in untried if artifacts.mend(name)] if repair else []
        now_sound += restore.mend(backup, untried - set(now_sound), artifacts) if backup else []
        now_sound += rebuild((untried & found.users.keys()) - set(now_sound), site, watcher) if repair else []
        mended += now_sound
        if not (now_sound or (repair and _give_up({found.runs[name] for name in lost if name in found.runs}, site))):
            break
    damage = [
        f"{finding} It is needed for {found.users[name]}."
        if name in found.users
        else f"{finding} Nothing needs it, and 'stook gc' removes it."
        for name, finding in lost.items()
    ]
    return reports.VerifyReport(
        artifacts=len(names),
        damage=[*owners.faults(site.catalog, artifacts), *site.catalog.faults(), *damage],
        mended=sorted(mended),
        targets=[],
        notes=[_ADVICE] * bool(lost.keys() & found.users.keys()),
    )


def _give_up(runs: set[int], site: Site) -> bool:
    """What a run that has ended stored only serves to inspect it, and must not stand in the way of backups."""
    with site.catalog.write() as db:
        held = {source.held_run for source in records.all_sources(db).values()}
        ended = [run for run in (records.get_run(db, each) for each in runs - held) if run.finished]
        for run in ended:
            records.drop_output(db, run)
    return bool(ended)


def _check_store(wiring: Wiring, repair: bool, is_damaged: bool) -> reports.Drift:
    if is_damaged:
        return reports.Drift(name=_STORE, error="It is not compared with a damaged record.")
    try:
        found = wiring.verify_store(repair)
    except StookError as error:
        return reports.Drift(name=_STORE, error=str(error))
    report = reports.Drift(name=_STORE, **{each.name: value for each, value in found.ListFields()})
    if found.damage and found.repaired:
        report.notes.append(f"It was damaged, and has been rebuilt: {found.damage}")
    elif found.damage:
        report.error = f"It is damaged: {found.damage}. 'stook verify --repair' rebuilds it."
    return report


def _release_tables(site: Site) -> list[str]:
    """SQL tables are a record of their own, so all that can be done is to tell."""
    with site.catalog.read() as db:
        names = [name for name, source in records.all_sources(db).items() if source.state.unverified]
    for name in names:
        with site.catalog.write() as db:
            source = records.get_source(db, name)
            source.state.unverified = False
            records.save_source(db, source)
    return [
        f"The SQL tables of {name!r} cannot be compared with the record. The next sync loads again the files that came "
        f"after the backup, and so any of their rows that were deleted since. 'stook sync {name} --dry-run' shows that."
        for name in names
    ]
