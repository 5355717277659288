"""Copies a project as it stood at one moment, while work on it goes on."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO

import sqlalchemy as sa

import stook
from stook.artifacts.disk import written_durably
from stook.artifacts.store import digest, key_of
from stook.catalog import copying
from stook.catalog.backends import Sqlite
from stook.catalog.database import Catalog, now
from stook.errors import DamageError, StookError, UsageError
from stook.project.project import Project
from stook.project.secrets import Secrets
from stook.proto.v1.runs_pb2 import Recipe
from stook.proto.v1.targets_pb2 import TargetState
from stook.record import owners
from stook.record.needs import needs
from stook.runs import positions, records
from stook.runs.machine import Machine
from stook.runs.site import Site
from stook.safety_reports import BackupReport
from stook_services.app import Destination, Watcher
from stook_services.app.safety import archive


def backup(project: Project, site: Site, output: Destination, watcher: Watcher) -> int:
    artifacts, notes = site.artifacts, list[str]()
    with site.catalog.keeping(), artifacts.scratch.folder() as scratch:
        if faults := [*owners.faults(site.catalog, artifacts), *site.catalog.faults()]:
            raise StookError(f"No backup was made. {faults[0]}")
        pinned = _pinned_files(project, site, notes)
        _refuse_to_overwrite(output, [site.state, *(project.folder / name for name in pinned)])
        files = {_place(name, project, notes): content for name, content in pinned.items()}
        watcher("copying the catalog", 0, None)
        catalog = scratch / "copy" / archive.CATALOG  # it locks its folder, and the scratch folder is locked already
        catalog.parent.mkdir()
        with closing(Catalog(Sqlite(catalog))) as copy:
            with site.catalog.read() as live, copy.write() as db:
                copying.copy(live, db)
                _set_apart(db, project)
            Machine(copy, artifacts).abandon_open_runs(served_too=True)
            with copy.read() as db:
                needed = sorted(needs(db, artifacts).users)
                versions = {name: each.state.version for name, each in records.all_sources(db).items()}
        about = BackupReport(
            made=now(),
            release=stook.__version__,
            versions={name: version for name, version in versions.items() if version},
            files=sorted(files),
            artifacts=len(needed),
            notes=notes,
        )
        hashes = {name: digest(content) for name, content in files.items()}
        manifest = archive.Manifest(about=about, catalog=digest(catalog), files=hashes, artifacts=needed)
        with opened(output) as stream, archive.writing(stream, manifest) as writer:
            writer.add(archive.CATALOG, catalog)
            for name, content in files.items():
                writer.add(f"project/{name}", content)
            for done, name in enumerate(needed):
                watcher("copying artifacts", done, len(needed))
                try:
                    with artifacts.checked(name) as path:
                        writer.add(f"artifacts/{name}", path)
                except DamageError as error:
                    raise StookError(f"No backup was made. {error}") from None
    return len(needed)


@contextmanager
def opened(output: Destination) -> Iterator[IO[bytes]]:
    """After any crash, a file is either what it was or the whole backup."""
    if not isinstance(output, str | os.PathLike):
        yield output
        return
    path = Path(output).resolve()
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise UsageError("No backup can be written there. Name a file in a folder that exists.", file=str(output))
    with written_durably(path) as draft:
        with draft.open("wb") as stream:
            yield stream
        if _has_state(path) and not _has_state(draft):
            raise StookError(
                "No backup was made: this file holds a project's state, and the project now has none. Check "
                "STOOK_DATABASE_URL, STOOK_ARTIFACTS_URL and STOOK_STATE_DIR, or name another file.",
                file=str(output),
            )


def _has_state(file: Path) -> bool:
    with suppress(StookError, OSError), archive.reading(file) as reader:
        return bool(reader.manifest.artifacts)
    return False


def _refuse_to_overwrite(output: Destination, parts: list[Path]) -> None:
    if isinstance(output, str | os.PathLike) and any(Path(output).resolve().is_relative_to(p.resolve()) for p in parts):
        raise UsageError("This is a part of the project. Write the backup to another file.", file=str(output))


def _set_apart(db: sa.Connection, project: Project) -> None:
    """By the time of a restore, targets and SQL tables may have gone on, and the input may be gone."""
    owners.forget(db)
    for name, state in ({name: TargetState() for name in project.settings.targets} | positions.stored(db)).items():
        state.unverified = True
        positions.store(db, name, state)
    loading = {name for name, each in project.settings.sources.items() if each.into}
    for name in loading | records.all_sources(db).keys():
        source = records.get_source(db, name)
        source.state.restored, source.state.unverified = True, name in loading
        records.save_source(db, source)


def _pinned_files(project: Project, site: Site, notes: list[str]) -> dict[str, bytes]:
    """Whoever makes backups need not have a source's secrets or plugins. Its last recipe then names its files."""
    files = project.files
    for name, source in project.settings.sources.items():
        try:
            pinned, is_stored = dict(project.recipe(name, site.plugins).files), False
        except StookError as error:
            with site.catalog.read() as db:
                stored = records.get_source(db, name).state.recipe
            pinned, is_stored = dict(site.artifacts.message(stored, Recipe).files) if stored else {}, True
            which = "are those that its last sync used" if stored else "could not be found"
            notes.append(f"The mapping files of {name!r} {which}. {error}")
        folder = (source.into and source.into.maps) or ""
        with suppress(StookError):
            folder = Secrets().resolve(folder)
        for file, content in pinned.items():
            path = str(Path(folder, file))
            with suppress(OSError):
                content = (project.folder / path).read_bytes() if is_stored else content
            files.setdefault(path, content)
    return files


def _place(name: str, project: Project, notes: list[str]) -> str:
    """Where in its folder a restore puts a file."""
    path = Path(os.path.normpath(project.folder / name))
    inside = os.path.relpath(path, project.folder)
    if archive.is_inside(inside):
        return inside
    place = f"outside/{key_of(str(path.parent))[:8]}/{path.name}"
    notes.append(f"{name} lies outside the project's folder. A restore writes it to {place}, to be put back by hand.")
    return place
