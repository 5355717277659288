"""Local files."""

import os
import re
from collections.abc import Generator, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from pydantic import Field

from stook.plugin import Context, Document, Failed, Fetcher, InputError, Listing, Options

_WILDCARD = re.compile(r"[*?[]")
_HIDDEN = (".", "~$", "__MACOSX")  # the second marks a file as open in Office


class FilesOptions(Options):
    location: str = Field(min_length=1, description="A file, a folder or a glob, relative to stook.yaml.")


class Files(Fetcher):
    """A file, a folder with its subfolders, or a glob. Hidden files are left out."""

    Options = FilesOptions
    options: FilesOptions
    schemes = ("file",)

    def fetch(self, cursor: Any, ctx: Context) -> Generator[Document | Failed, None, Listing]:
        assert ctx.folder is not None
        location = self.options.location
        written = Path(unquote(urlsplit(location).path) if location.startswith("file://") else location).expanduser()
        path = ctx.folder / written
        if path.is_file():
            yield Document(_key(path.name), path, named=True)
            return Listing(complete=True)
        pattern = ["**", "*"]
        wild = [i for i, part in enumerate(written.parts) if _WILDCARD.search(part)]
        if wild and not path.is_dir():
            path, pattern = ctx.folder.joinpath(*written.parts[: wild[0]]), list(written.parts[wild[0] :])
        if not path.is_dir():
            raise InputError(
                "There is no such file or folder. Put it back, or correct 'from'; paths are relative to stook.yaml.",
                file=location,
            )
        items = {item.key: item for item in _walk(str(path), "", pattern + ["*"] * (pattern[-1] == "**"), ())}
        if not items and path != ctx.folder / written:
            raise InputError("No file matches this pattern. Put the files back, or correct 'from'.", file=location)
        if not items:
            ctx.warn(f"There are no files in {location}.")
        for done, key in enumerate(sorted(items)):
            ctx.progress(done, len(items))
            yield items[key]
        return Listing(complete=True)


def _walk(folder: str, prefix: str, pattern: list[str], above: tuple[str, ...]) -> Iterator[Document | Failed]:
    """Unlike the library's glob, this reports a folder that it cannot list: its files must not seem deleted."""
    real = os.path.realpath(folder)
    if real in above:  # a link back up
        return
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        yield Failed(prefix or "./", f"The folder cannot be listed ({error.strerror}). Check its permissions.")
        return
    any_depth = pattern[0] == "**"
    first, *rest = pattern[any_depth:]
    for entry in entries:
        if entry.name.startswith(_HIDDEN) and not first.startswith("."):
            continue
        key, matches = prefix + _key(entry.name), fnmatchcase(entry.name, first)
        if entry.is_dir():
            for below in [pattern] * any_depth + [rest] * bool(matches and rest):
                yield from _walk(entry.path, f"{key}/", below, (*above, real))
        elif entry.is_symlink() and not Path(entry).exists() and (matches or any_depth):
            yield Failed(key, "This is a link to something that is missing. Put that back, or remove the link.")
        elif matches and not rest and entry.is_file():
            yield Document(key, Path(entry))


def _key(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")
