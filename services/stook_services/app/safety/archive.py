"""A backup is a gzipped tar file: a manifest, and then the files that it lists with their hashes.

A member's name is only ever looked up in the manifest. Nothing is written to a place that a member names.
"""

import gzip
import hashlib
import io
import json
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Annotated

from pydantic import AfterValidator, BaseModel, ValidationError

from stook.artifacts.store import is_name
from stook.errors import StookError
from stook.safety_reports import BackupReport

FORMAT = 1
CATALOG = "catalog.db"
_MANIFEST = "stook-backup.json"
_LARGEST_MANIFEST = 256 << 20
_CHUNK = 1 << 20


def is_inside(name: str) -> bool:
    """Whether a name is the plain path of a file in a project's folder, outside its state."""
    path = PurePosixPath(name)
    is_plain = str(path) == name and not path.is_absolute() and ".." not in path.parts and "\0" not in name
    return is_plain and bool(path.parts) and path.parts[0].lower() != ".stook"


def _file(name: str) -> str:
    if not is_inside(name):
        raise ValueError(f"{name!r} lies outside the project")
    return name


def _artifact(name: str) -> str:
    if not is_name(name):
        raise ValueError(f"{name!r} is not the name of an artifact")
    return name


class Manifest(BaseModel):
    format: int = FORMAT
    about: BackupReport
    catalog: str  # its hash
    files: dict[Annotated[str, AfterValidator(_file)], str]  # likewise
    artifacts: list[Annotated[str, AfterValidator(_artifact)]]

    def members(self) -> dict[str, str]:
        """The hash of each."""
        files = {f"project/{name}": hashed for name, hashed in self.files.items()}
        return {CATALOG: self.catalog, **files, **{f"artifacts/{name}": name[:64] for name in self.artifacts}}


class Writer:
    def __init__(self, tar: tarfile.TarFile, manifest: Manifest) -> None:
        self._tar = tar
        self._time = int(manifest.about.made.timestamp())
        self.add(_MANIFEST, manifest.model_dump_json(indent=1).encode())

    def add(self, name: str, content: bytes | Path) -> None:
        with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as stream:
            member = tarfile.TarInfo(name)
            member.size, member.mtime = stream.seek(0, io.SEEK_END), self._time
            stream.seek(0)
            self._tar.addfile(member, stream)


@contextmanager
def writing(output: IO[bytes], manifest: Manifest) -> Iterator[Writer]:
    with (
        gzip.GzipFile("", "wb", compresslevel=1, fileobj=output) as packed,
        tarfile.TarFile(mode="w", fileobj=packed, copybufsize=_CHUNK) as tar,
    ):
        yield Writer(tar, manifest)


@dataclass
class Member:
    folder: str  # "project", "artifacts", or none for the catalog
    name: str
    chunks: Iterator[bytes]  # raises at the end, unless they have the member's hash

    def save(self, path: Path) -> Path:
        with path.open("wb") as file:
            file.writelines(self.chunks)
        return path


class Reader:
    def __init__(self, file: Path, packed: gzip.GzipFile) -> None:
        self._file, self._packed = file, packed
        with self._explained("It is no backup of Stook's, or is damaged"):
            self._tar = tarfile.TarFile(fileobj=packed)
            first = self._tar.next()
            if not (first and first.name == _MANIFEST and first.size <= _LARGEST_MANIFEST):
                raise ValueError("it has no manifest")
            written = json.loads(self._content(first).read())
            if isinstance(written, dict) and isinstance(form := written.get("format"), int) and form > FORMAT:
                raise StookError(f"A newer Stook made this backup (format {form}). Upgrade Stook; nothing was changed.")
            self.manifest = Manifest.model_validate(written)

    def members(self) -> Iterator[Member]:
        """Ends only if the file is whole. What the caller does not read is checked too."""
        awaited = self.manifest.members()
        while True:
            with self._explained():
                if (member := self._tar.next()) is None:
                    while self._packed.read(_CHUNK):  # gzip's own checksum comes last
                        pass
                    if awaited:
                        raise ValueError(f"it lacks {next(iter(awaited))}")
                    return
                if member.name not in awaited:
                    raise ValueError(f"its manifest does not list {member.name!r}")
            folder, _, name = member.name.partition("/") if "/" in member.name else ("", "", member.name)
            yield Member(folder, name, chunks := self._chunks(member, awaited.pop(member.name)))
            for _chunk in chunks:
                pass

    def _chunks(self, member: tarfile.TarInfo, expected: str) -> Iterator[bytes]:
        with self._explained():
            content, found = self._content(member), hashlib.sha256()
            while chunk := content.read(_CHUNK):
                found.update(chunk)
                yield chunk
            if found.hexdigest() != expected:
                raise ValueError(f"{member.name} does not have its hash")

    def _content(self, member: tarfile.TarInfo) -> IO[bytes]:
        content = self._tar.extractfile(member) if member.isreg() and not member.issparse() else None
        if content is None:
            raise ValueError(f"{member.name} is no plain file")
        return content

    @contextmanager
    def _explained(self, what: str = "The backup is damaged or cut short") -> Iterator[None]:
        try:
            yield
        except (ValueError, EOFError, RecursionError, zlib.error, gzip.BadGzipFile, tarfile.TarError) as error:
            cause = error.errors()[0]["msg"].removeprefix("Value error, ") if type(error) is ValidationError else error
            raise StookError(f"{what}: {cause}. Use another copy.", file=str(self._file)) from None


@contextmanager
def reading(file: Path) -> Iterator[Reader]:
    if not file.is_file():
        raise StookError("There is no such file. Name one that 'stook backup' wrote.", file=str(file))
    with gzip.GzipFile(file) as packed:
        yield Reader(file, packed)
