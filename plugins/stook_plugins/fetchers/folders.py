"""Lists the files that fit a glob."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from stook.plugin import Document, Failed

WILDCARD = re.compile(r"[*?[]")
HIDDEN = (".", "~$", "__MACOSX")  # the second marks a file as open in Office


def matches(parts: list[str], pattern: list[str]) -> bool:
    """Whether a path, already listed, fits a glob."""
    if pattern[:1] == ["**"]:
        return any(matches(parts[skipped:], pattern[1:]) for skipped in range(len(parts) + 1))
    if not parts or not pattern:
        return parts == pattern
    return fnmatchcase(parts[0], pattern[0]) and matches(parts[1:], pattern[1:])


def walk(folder: str, prefix: str, pattern: list[str], above: tuple[str, ...]) -> Iterator[Document | Failed]:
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
        key, fits = prefix + key_of(entry.name), fnmatchcase(entry.name, first)
        if entry.is_dir():
            for below in [pattern] * any_depth + [rest] * bool(fits and rest):
                yield from walk(entry.path, f"{key}/", below, (*above, real))
        elif entry.is_symlink() and not Path(entry).exists() and (fits or any_depth):
            yield Failed(key, "This is a link to something that is missing. Put that back, or remove the link.")
        elif fits and not rest and entry.is_file():
            yield Document(key, Path(entry))


def key_of(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")
