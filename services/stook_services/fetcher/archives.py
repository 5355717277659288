"""Opens zip and tar files into their members."""

import posixpath
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from stook.artifacts.disk import new_file
from stook.errors import InputError
from stook.plugin.documents import Document, check_expansion, plain_name


def is_archive(document: Document) -> bool:
    return plain_name(document.name).lower().endswith((".zip", ".tar", ".tgz"))


def unpacked(document: Document, wants: Callable[[Document], bool], scratch: Path) -> Iterator[Document]:
    """The document, if it is wanted; or the wanted members of an archive, named as if unpacked beside it."""
    if not is_archive(document):
        if wants(document):
            yield document
        return
    import lzma
    import tarfile
    import zipfile
    import zlib

    content = document.file(scratch)
    members: dict[str, tuple[int, Callable[[], Any]]]
    try:
        with (
            zipfile.ZipFile(content)
            if plain_name(document.name).lower().endswith(".zip")
            else tarfile.open(content, "r:") as archive
        ):
            if isinstance(archive, zipfile.ZipFile):
                members = {
                    each.filename: (each.file_size, partial(archive.open, each))
                    for each in archive.infolist()
                    if not each.is_dir()
                }
            else:
                members = {
                    posixpath.normpath(each.name): (each.size, partial(archive.extractfile, each))
                    for each in archive
                    if each.isfile()
                }
                _check_end(content, archive.offset)
            names = sorted(name for name in members if not posixpath.basename(name).startswith("."))
            check_expansion(sum(members[name][0] for name in names), document.size)
            for name in names:
                path = new_file(scratch)
                beside = posixpath.join(posixpath.dirname(document.name), name)
                inner = Document(f"{document.key}/{name}", path, beside, named=document.named and len(names) == 1)
                if wants(inner):
                    with members[name][1]() as source, path.open("wb") as copy:
                        shutil.copyfileobj(source, copy)
                    yield inner
    except (zipfile.BadZipFile, tarfile.TarError, EOFError, RuntimeError, OSError, zlib.error, lzma.LZMAError) as error:
        raise InputError(
            f"The archive cannot be opened ({error}). Get it again, or unpack it.", file=document.key
        ) from None


def _check_end(tar: Path, offset: int) -> None:
    """The library takes a tar file that is cut off between two members for a whole one."""
    with tar.open("rb") as file:
        file.seek(offset)
        if file.read(512) != bytes(512):
            raise EOFError("it is cut off or damaged")
