"""``stook load``: files into SQL tables, with no project."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from stook.errors import UsageError
from stook.load_reports import FileLoadReport, LoadReport
from stook.plugin.documents import Document
from stook.project.into import MAP_SUFFIXES, IntoSettings, read_maps
from stook.project.secrets import Secrets
from stook.project.settings import explain, keys_of
from stook_services.loader.tables.folder import bounded_engine, connected, load_files


def load(
    database: str,
    path: Path,
    options: dict[str, Any],
    output: Path | None,
    dry_run: bool,
    on_file: Callable[[FileLoadReport], None],
) -> LoadReport:
    try:
        maps_folder = options.pop("maps", None) or os.environ.get("STOOK_IFL_MAPS")
        settings = IntoSettings(database=database, **options)
    except ValidationError as error:
        raise UsageError(explain(error, keys_of(IntoSettings))[1]) from None
    maps = read_maps(Path(maps_folder)) if maps_folder else {}
    documents = [
        Document(os.fsencode(file.name).decode(errors="backslashreplace"), file, named=file == path)
        for file in _files(path)
    ]
    if output:
        if output.resolve() == path.resolve() or output.is_file():
            raise UsageError("The outputs need a folder of their own. Name another with -o.", file=str(output))
        output.mkdir(parents=True, exist_ok=True)
    with (
        connected(settings.database, Path(), Secrets()) as db,
        tempfile.TemporaryDirectory() as scratch,
        bounded_engine(Path(scratch)) as engine,
    ):
        return load_files(documents, db, maps, settings, engine, output=output, dry_run=dry_run, on_file=on_file)


def _files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise UsageError("There is no such file or folder.", file=str(path))
    files = [each for each in path.iterdir() if not (each.is_dir() or each.name.startswith((".", "~$")))]
    if not (files := [each for each in files if not each.name.endswith(MAP_SUFFIXES)]):
        raise UsageError("The folder has no files to load.", file=str(path))
    return files
