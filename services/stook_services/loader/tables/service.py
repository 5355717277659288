"""The load stage of a source whose destination is SQL tables. Rows are never added twice, so a task may be repeated."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from stook.artifacts.packs import read_documents
from stook.errors import InputError, StookError, plural
from stook.load_reports import FileLoadReport
from stook.plugin.context import Context
from stook.plugin.documents import Document, Failed
from stook.plugin.outcomes import BadValue
from stook.project.into import IntoSettings
from stook.project.project import Project
from stook.project.secrets import Secrets
from stook.proto.v1 import runs_pb2 as pb
from stook.runs.problems import bad_value, failed_document
from stook.runs.site import Site
from stook.tables.database_url import MASK, masked, passwords
from stook_services.loader.tables.folder import bounded_engine, connected, load_files, planned
from stook_services.loader.tables.maps import Maps

_MOST_NAMED = 5


def load_tables(task: pb.Task, site: Site) -> pb.Loaded:
    artifacts, state, secrets = site.artifacts, task.state, Secrets()
    if state.base.published.files:
        raise StookError("This source has a graph. Retire it with 'stook sync --prune', or give this one a new name.")
    recipe = artifacts.message(state.request.recipe, pb.Recipe)
    batches = [artifacts.message(name, pb.Batch) for name in state.fetched.batches]
    entries = {entry.key: entry for batch in batches for entry in batch.documents}
    loaded = pb.Loaded(tables=pb.Transformed(batches=state.fetched.batches))
    if not entries:
        return loaded
    settings = _settings(recipe, task.source, secrets)
    with (
        connected(settings.database, Path(recipe.into.folder), secrets) as db,
        artifacts.scratch.folder() as scratch,
        bounded_engine(scratch) as engine,
    ):
        documents = read_documents(entries.values(), artifacts, engine)
        report = load_files(documents, db, recipe.files, settings, engine, dry_run=state.request.dry_run)
    for file in report.files:
        loaded.added += file.loaded
        loaded.updated += file.updated
        notes = [file.account] * bool(file.rows) + file.notes
        loaded.tables.notes.extend(f"{file.file}: {note}" for note in notes)
        if file.error:
            rows = [f"Line {each.line}: {each.reason}" for each in file.problems[:_MOST_NAMED]]
            message = secrets.redact(" ".join([_in_settings(file.error), *rows]))
            failed = Failed(file.file, message, file.problems[0].line if file.problems else file.line)
            loaded.tables.problems.append(failed_document(failed, entries[file.file], state.fetched.transform_key))
        else:
            loaded.tables.problems.extend(map(bad_value, _skipped(file), range(file.rejected)))
    return loaded


def check_tables(recipe: pb.Recipe, documents: Sequence[Document], ctx: Context) -> list[StookError]:
    """Reads the maps, and sets the headers of the files at hand against the schema."""
    settings, maps = _settings(recipe, ctx.source, ctx.secrets), Maps(recipe.files)
    maps.check()
    with connected(settings.database, Path(recipe.into.folder), ctx.secrets) as db:
        reports, _, _ = planned(documents, db, maps, settings, ctx.engine, None)
    return [
        InputError(_in_settings(each.error), file=each.file, line=each.line) for each in reports.values() if each.error
    ]


def _settings(recipe: pb.Recipe, source: str, secrets: Secrets) -> IntoSettings:
    options = json.loads(recipe.into.options)
    if MASK in passwords(options["database"]):
        options["database"] = _as_written(options["database"], Path(recipe.into.folder), source)
    return IntoSettings.model_validate(secrets.resolve(options))


def _as_written(url: str, folder: Path, source: str) -> str:
    """A password that is written out stays in ``stook.yaml``."""
    with suppress(StookError, OSError, KeyError):
        if (into := Project(folder).settings.sources[source].into) and masked(into.database) == url:
            return into.database
    raise StookError(
        "The database's password is written in stook.yaml, which the loader cannot read or which has changed since. "
        "Write ${VARIABLE}, and set that in the loader's environment."
    )


def _skipped(file: FileLoadReport) -> Iterator[BadValue]:
    rejects = [each for each in file.problems if each.outcome == "rejected"]
    for each in rejects:
        yield BadValue(file.file, each.reason, each.line)
    if more := file.rejected - len(rejects):
        yield BadValue(
            file.file, f"{plural(more, 'more row')} rejected. 'stook load --dry-run -o' lists them.", count=more
        )


def _in_settings(message: str) -> str:
    """Advice names a flag; a project has a key for it."""
    message = message.replace("--skip-rejects", "skip_rejects: true")
    return re.sub(r"--(on-conflict|key|maps) ", lambda flag: f"{flag[1].replace('-', '_')}: ", message)
