"""Fills an empty folder, and whatever the environment names for its state, from a backup.

``stook.yaml`` gets its name last. Until then the folder is no project, and the same restore can be run again.
"""

import tempfile
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from stook.artifacts.disk import flush, lock, move_durably, new_file
from stook.artifacts.store import Artifacts
from stook.catalog import copying
from stook.catalog.backends import Sqlite
from stook.catalog.database import Catalog
from stook.errors import StookError
from stook.project.environment import database_url, state_place
from stook.project.project import FILE_NAME, Project
from stook.record import owners
from stook.runs import marks, positions, records
from stook.runs.site import Site
from stook.safety_reports import BackupReport
from stook_services.app import Watcher
from stook_services.app.safety import archive
from stook_services.app.wiring import Wiring

_RESTORED = "restored"  # a mark, with the hash of the backup's catalog


def restore(file: Path, site: Site, watcher: Watcher) -> BackupReport:
    folder = site.project
    with archive.reading(file) as reader, tempfile.TemporaryDirectory() as scratch:
        manifest = reader.manifest
        draft = folder / f".restoring-{manifest.catalog[:16].encode().hex()}"
        _require_empty(folder, file, draft)
        with closing(_checked(reader, Path(scratch), watcher)) as saved:
            if database_url() or (state_place(folder) / archive.CATALOG).exists():
                with site.catalog.read() as db:
                    _is_done(db, manifest, resumes=draft.exists())
            folder.mkdir(parents=True, exist_ok=True)
            with lock(folder):
                _require_empty(folder, file, draft)
                draft.touch()
                flush(folder)
                _unpack(file, manifest, site, draft, watcher)
                with saved.read() as source, site.catalog.write() as db:
                    if not _is_done(db, manifest, resumes=True):
                        copying.copy(source, db)
                        marks.put(db, marks.PROJECT, _RESTORED, manifest.catalog)
                owners.sign(site.catalog, site.artifacts)
                move_durably(draft, folder / FILE_NAME)
    report = manifest.about
    report.notes += _next_steps(site)
    try:
        if Project(folder).settings.store:
            Wiring(site, watcher).catch_up()
    except StookError as error:
        report.notes.append(f"The next sync or query builds the store. {error}")
    return report


def mend(file: Path, wanted: set[str], artifacts: Artifacts) -> list[str]:
    """Store those of these artifacts that a backup has, and return their names."""
    with archive.reading(file) as reader:
        found = wanted.intersection(reader.manifest.artifacts)
        left = set(found)
        for member in reader.members() if left else ():
            if member.folder == "artifacts" and member.name in left:
                _put(member, artifacts)
                left.remove(member.name)
            if not left:
                break
    return sorted(found)


def _require_empty(folder: Path, file: Path, draft: Path) -> None:
    if draft.exists() or not folder.exists():
        return
    if not folder.is_dir():
        raise StookError("This is a file. Name a folder to restore into with -p.", file=str(folder))
    own = file.parent.resolve() / file.name
    if found := sorted(each.name for each in folder.resolve().iterdir() if each != own and each.name != "lost+found"):
        raise StookError(
            f"The folder is not empty: it has {found[0]}. Name an empty or a new one with -p; nothing was changed.",
            file=str(folder),
        )


def _checked(reader: archive.Reader, scratch: Path, watcher: Watcher) -> Catalog:
    """Reads the whole backup before anything is written. Gives its catalog, in this release's format."""
    if FILE_NAME not in reader.manifest.files:
        raise StookError(f"The backup has no {FILE_NAME}. Use another copy.")
    total = len(reader.manifest.members())
    for done, member in enumerate(reader.members()):
        watcher("checking the backup", done, total)
        if not member.folder:
            member.save(scratch / archive.CATALOG)
    catalog = Catalog(Sqlite(scratch / archive.CATALOG))
    catalog.check()
    return catalog


def _is_done(db: sa.Connection, manifest: archive.Manifest, *, resumes: bool) -> bool:
    """Whether an interrupted restore got as far as the catalog. Raises if that holds anything else."""
    if resumes and marks.get(db, marks.PROJECT, _RESTORED) == manifest.catalog:
        return True
    if copying.filled(db) - {marks.marks.name}:
        variable = "STOOK_DATABASE_URL" if database_url() else "STOOK_STATE_DIR"
        raise StookError(f"The catalog that {variable} names is not empty: it holds a project. Name an empty one.")
    return False


def _unpack(file: Path, manifest: archive.Manifest, site: Site, draft: Path, watcher: Watcher) -> None:
    total = len(manifest.members())
    with archive.reading(file) as reader:
        if reader.manifest != manifest:
            raise StookError("The backup was replaced meanwhile. Restore it into another folder.", file=str(file))
        for done, member in enumerate(reader.members()):
            watcher("restoring", done, total)
            if member.folder == "artifacts":
                _put(member, site.artifacts)
            elif member.folder:
                path = draft if member.name == FILE_NAME else site.project / member.name
                path.parent.mkdir(parents=True, exist_ok=True)
                flush(member.save(path))
                for parent in Path(member.name).parents:
                    flush(site.project / parent)


def _put(member: archive.Member, artifacts: Artifacts) -> None:
    with artifacts.scratch.folder() as scratch:
        artifacts.put(member.save(new_file(scratch, member.name[64:])))


def _next_steps(site: Site) -> list[str]:
    with site.catalog.read() as db:
        waiting = [*positions.stored(db), *(name for name, s in records.all_sources(db).items() if s.state.unverified)]
    notes = [
        "A backup has no input files. Put them back before the next sync; until then, "
        "'stook sync --from-stage transform' works on the stored documents."
    ]
    return notes + [f"Nothing is sent to {', '.join(waiting)} until 'stook verify' has been run."] * bool(waiting)
