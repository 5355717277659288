"""Hands a result to a file or a stream. A file gets all of it or stays as it was."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from os import PathLike
from pathlib import Path

from stook.artifacts.disk import new_file
from stook.errors import StookError
from stook.plugin.documents import plain_name
from stook_services.app import Destination

EXTENSIONS = {"nquads": "nq", "ntriples": "nt", "turtle": "ttl", "trig": "trig", "jsonld": "jsonld", "rdfxml": "rdf"}
FORMULA = r"(^|[;\t])(\s*[=+@-]|[\t\r])"
"""What a spreadsheet would run, also one that parts cells at semicolons. A ' goes between the two groups."""
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}


def format_by_name(output: object) -> str:
    suffix = Path(plain_name(str(output))).suffix[1:].lower() if isinstance(output, str | PathLike) else ""
    return next((form for form, extension in EXTENSIONS.items() if extension == suffix), "nquads")


@contextmanager
def delivering(destination: Destination, scratch: Path) -> Iterator[Path]:
    """Yields the path to write the result to."""
    if not isinstance(destination, str | PathLike):
        draft = new_file(scratch)
        yield draft
        with draft.open("rb") as source:
            shutil.copyfileobj(source, destination, 1 << 20)
        return
    path = Path(destination)
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise StookError("No file can be written there. Name one in a folder that exists.", file=str(path))
    if path.exists() and not path.is_file():  # a pipe or a device
        with path.open("wb") as stream, delivering(stream, scratch) as draft:
            yield draft
        return
    path = path.resolve()
    draft = path.with_name(f".{new_file(scratch).name}.part")
    try:
        draft.touch()
        if compression := _COMPRESSIONS.get(path.suffix):
            with import_module(compression).open(draft, "wb") as stream, delivering(stream, scratch) as plain:
                yield plain
        else:
            yield draft
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
