"""Local files."""

import fcntl
import hashlib
import math
import os
import re
import signal
import sys
import time
from collections.abc import Generator, Iterator
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from pydantic import Field

from stook.plugin import Context, Document, Failed, Fetcher, InputError, Listing, Options

QUIET_SECONDS = 3
_LONGEST_WAIT = 10
_LONGEST_WRITE_PAUSE = 600
WILDCARD = re.compile(r"[*?[]")
HIDDEN = (".", "~$", "__MACOSX")  # the second marks a file as open in Office


class FilesOptions(Options):
    location: str = Field(min_length=1, description="A file, a folder or a glob, relative to stook.yaml.")


class Files(Fetcher):
    """A file, a folder with its subfolders, or a glob. Hidden files are left out."""

    Options = FilesOptions
    options: FilesOptions
    schemes = ("file",)

    def fetch(self, cursor: Any, ctx: Context) -> Generator[Document | Failed, None, Listing]:
        items = self._list(ctx)
        if not items:
            ctx.warn(f"There are no files in {self.options.location}.")
        for done, item in enumerate(_once_still(items, ctx) if ctx.is_watched else items):
            ctx.progress(done, len(items))
            yield item
        return Listing(complete=True)

    def peek(self, ctx: Context) -> list[Document]:
        try:
            return [item for item in self._list(ctx) if isinstance(item, Document) and ctx.wants(item)]
        except InputError:  # the files may yet arrive
            return []

    def watch(self, ctx: Context) -> str | None:
        """Polls, as change events come neither from network drives nor through the links of a ConfigMap."""
        mark, ages = hashlib.sha256(), [0.0]
        for item in self._list(ctx):
            age, facts = _condition(item)
            ages.append(age)
            if age >= QUIET_SECONDS:
                mark.update(ascii((item.key, facts)).encode())
        # An export of several files is waited for as a whole, but a folder that never rests must sync too.
        ages.sort()
        busy_for = next((age for age, older in pairwise(ages) if older - age >= QUIET_SECONDS), ages[-1])
        unfinished = sum(age < QUIET_SECONDS for age in ages) > 1
        return None if unfinished and busy_for < _LONGEST_WAIT else mark.hexdigest()

    def _list(self, ctx: Context) -> list[Document | Failed]:
        assert ctx.folder is not None
        location = self.options.location
        written = Path(unquote(urlsplit(location).path) if location.startswith("file://") else location).expanduser()
        path = ctx.folder / written
        if path.is_file():
            return [Document(_key(path.name), path, named=True)]
        pattern = ["**", "*"]
        wild = [i for i, part in enumerate(written.parts) if WILDCARD.search(part)]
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
        return [items[key] for key in sorted(items)]


def matches(parts: list[str], pattern: list[str]) -> bool:
    """Whether a path, already listed, fits a glob."""
    if pattern[:1] == ["**"]:
        return any(matches(parts[skipped:], pattern[1:]) for skipped in range(len(parts) + 1))
    if not parts or not pattern:
        return parts == pattern
    return fnmatchcase(parts[0], pattern[0]) and matches(parts[1:], pattern[1:])


def _condition(item: Document | Failed) -> tuple[float, object]:
    """For how long a file has been finished, and what would show a change to it."""
    if not (isinstance(item, Document) and isinstance(item.content, Path)):
        return math.inf, None
    try:
        status = item.content.stat()
    except FileNotFoundError:
        return 0, None
    age = abs(time.time() - status.st_ctime)  # a file server's clock may be ahead
    is_open = age < _LONGEST_WRITE_PAUSE and _is_open_for_writing(item.content)
    return -1 if is_open else age, (status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _once_still(items: list[Document | Failed], ctx: Context) -> Iterator[Document | Failed]:
    """A run may begin, on any trigger, while a watched file is being written."""
    before = [_condition(item) for item in items]
    if fresh := [age for age, _ in before if 0 <= age < QUIET_SECONDS]:
        time.sleep(QUIET_SECONDS - min(fresh))
    for item, (_, facts) in zip(items, before, strict=True):
        age, now = _condition(item)
        if (age < 0 or now != facts) and isinstance(item, Document) and ctx.wants(item):
            yield Failed(item.key, "The file is still being written. It is read once that has ended.")
        else:
            yield item


def _is_open_for_writing(path: Path) -> bool:
    """Linux refuses a read lease on such a file. Elsewhere, and for another user's file, it cannot be known."""
    if sys.platform != "linux":
        return False
    try:
        with path.open("rb") as file:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # a broken lease's usual signal would kill
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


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
        if entry.name.startswith(HIDDEN) and not first.startswith("."):
            continue
        key, fits = prefix + _key(entry.name), fnmatchcase(entry.name, first)
        if entry.is_dir():
            for below in [pattern] * any_depth + [rest] * bool(fits and rest):
                yield from _walk(entry.path, f"{key}/", below, (*above, real))
        elif entry.is_symlink() and not Path(entry).exists() and (fits or any_depth):
            yield Failed(key, "This is a link to something that is missing. Put that back, or remove the link.")
        elif fits and not rest and entry.is_file():
            yield Document(key, Path(entry))


def _key(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")
