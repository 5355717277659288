"""A stylesheet's files: finds them in the project, and parses them."""

import glob
import io
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from stook import plugin
from stook.plugin import InputError
from stook_plugins.formats.xslt.options import XsltOptions

XSL = "{http://www.w3.org/1999/XSL/Transform}"
_LOOK_UP = re.compile(
    r"""(?<![\w.-])(?:document|doc|json-doc|unparsed-text|unparsed-text-lines)\s*\(\s*(['"])([^'"]+)\1\s*[,)]"""
)


def parsed(file: io.BufferedIOBase | bytes) -> plugin.xml.Element:
    """A whole document, without its DOCTYPE."""
    [root] = plugin.xml.pieces(io.BytesIO(file) if isinstance(file, bytes) else file, lambda *_: True, verbatim=True)  # type: ignore[arg-type]
    return root


def included(root: plugin.xml.Element) -> Iterator[tuple[str, plugin.xml.Element]]:
    for element in root.iterchildren(f"{XSL}include", f"{XSL}import"):
        yield element.get("href", ""), element


def looked_up(root: plugin.xml.Element) -> Iterator[tuple[str, plugin.xml.Element]]:
    """The files that it reads by a name that is written out."""
    for element in root.iter("*"):
        for value in map(str, element.values()):
            yield from ((found[2], element) for found in _LOOK_UP.finditer(value))


def beside(module: str, reference: str) -> str | None:
    """The project's name for what a module refers to, unless that is an absolute path or a URL."""
    if re.match(r"/|[A-Za-z][\w+.-]*:", reference):
        return None
    return posixpath.normpath(posixpath.join(posixpath.dirname(module), unquote(reference.partition("#")[0])))


def further_files(options: XsltOptions, folder: Path) -> list[str]:
    """The listed files, and the modules. Only a trusted stylesheet brings other files, or any from elsewhere."""
    found = {name: None for pattern in options.files for name in _matching(pattern, folder)}
    homes = [folder.resolve(), (folder / options.stylesheet).parent.resolve()]
    modules = [posixpath.normpath(options.stylesheet)]
    for module in modules:
        with suppress(InputError, OSError):  # it is reported when the stylesheet is compiled
            root = parsed((folder / module).read_bytes())
            for reference, element in [*included(root), *(looked_up(root) if options.trusted else ())]:
                name = beside(module, reference)
                if not name or name in modules or not (path := folder / name).is_file():
                    continue
                is_near = any(map(path.resolve().is_relative_to, homes))
                if options.trusted or name in found or (is_near and XSL[1:-1] in _text(path)):
                    found[name] = None
                    modules += [name] * (element.tag in (f"{XSL}include", f"{XSL}import"))
    return list(found)


def _text(path: Path) -> str:
    """Enough to find ASCII in, also if the file is UTF-16."""
    return path.read_bytes().replace(b"\0", b"").decode("latin-1")


def _matching(pattern: str, folder: Path) -> list[str]:
    """What matches nothing is given as it is, so that pinning it fails with its name."""
    wild = f"{glob.escape(pattern)}/**" if (folder / pattern).is_dir() else pattern
    names = [] if (folder / pattern).is_file() else glob.glob(wild, root_dir=folder, recursive=True)  # noqa: PTH207
    return sorted(map(posixpath.normpath, [name for name in names if (folder / name).is_file()] or [pattern]))
