"""Opens zip files into their members."""

import io
import posixpath
import shutil
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

from stook.artifacts.disk import new_file
from stook.errors import InputError
from stook.plugin.documents import Document, check_expansion


def is_archive(document: Document) -> bool:
    return document.name.lower().endswith(".zip")


def unpacked(document: Document, wants: Callable[[Document], bool], scratch: Path) -> Iterator[Document]:
    """The document, if it is wanted; or the wanted members of a zip file, named as if unpacked beside it."""
    if not is_archive(document):
        if wants(document):
            yield document
        return
    import lzma
    import zlib

    content = document.content
    try:
        with zipfile.ZipFile(io.BytesIO(content) if isinstance(content, bytes) else content) as archive:
            members = [
                member
                for member in sorted(archive.infolist(), key=lambda member: member.filename)
                if not member.is_dir() and not posixpath.basename(member.filename).startswith(".")
            ]
            check_expansion(sum(member.file_size for member in members), document.size)
            for member in members:
                name = posixpath.join(posixpath.dirname(document.name), member.filename)
                path = new_file(scratch)
                inner = Document(
                    f"{document.key}/{member.filename}",
                    path,
                    name,
                    named=document.named and len(members) == 1,
                )
                if wants(inner):
                    with archive.open(member) as source, path.open("wb") as copy:
                        shutil.copyfileobj(source, copy)
                    yield inner
    except (zipfile.BadZipFile, EOFError, RuntimeError, OSError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"The zip file cannot be opened ({error}). Get it again, or unpack it.") from None
