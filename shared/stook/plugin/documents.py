"""What a fetcher yields."""

import io
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from stook.artifacts.disk import new_file
from stook.errors import InputError, StookError

_COMPRESSIONS = {
    "gzip": (b"\x1f\x8b",),
    "bz2": tuple(b"BZh%d1AY&SY" % n for n in range(1, 10)),
    "lzma": (b"\xfd7zXZ\0",),
}
_MARKS = tuple(mark for marks in _COMPRESSIONS.values() for mark in marks)
_SUFFIXES = (".gz", ".bz2", ".xz")
MAX_EXPANSION = 500
FREE_EXPANSION_BYTES = 256 << 20


@dataclass
class Document:
    """A key and bytes: the unit of change, failure and provenance."""

    key: str
    content: bytes | Path
    name: str = ""  # its file name, if the key is not that
    media_type: str = ""
    named: bool = False  # the source names this one document, rather than a folder or a feed
    previous: "Document | None" = None  # see Format.together
    origin: str = ""  # the file that it was split from, which Stook fills in

    def __post_init__(self) -> None:
        if not (isinstance(self.key, str) and isinstance(self.content, bytes | Path)):
            raise TypeError("A Document takes a str as its key, and bytes or a Path as its content. Encode text first.")
        self.name = self.name or self.key

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The bytes, decompressed if they are gzip, bzip2 or xz."""
        with self._stored() as file:
            compression = _compression(file)
            if compression is None:
                yield file
            else:
                with import_module(compression).open(file) as stream:
                    yield io.BufferedReader(_Expansion(stream, self.size), 1 << 16)

    def read(self) -> bytes:
        if isinstance(self.content, bytes) and not self.content.startswith(_MARKS):
            return self.content
        with self.open() as file:
            return file.read()

    def file(self, scratch: Path) -> Path:
        """A plain file with the decompressed bytes, for reading only."""
        with self._stored() as stored:
            if isinstance(self.content, Path) and _compression(stored) is None:
                return self.content
        path = new_file(scratch)
        with self.open() as source, path.open("wb") as copy:
            shutil.copyfileobj(source, copy)
        return path

    def _stored(self) -> IO[bytes]:
        return io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")


@dataclass
class Deleted:
    """The source says that this document is gone."""

    key: str

    def __post_init__(self) -> None:
        check_keys(self, self.key)


@dataclass
class Failed:
    """This document cannot be fetched or read. It keeps its old quads."""

    key: str
    message: str
    line: int | None = None

    def __post_init__(self) -> None:
        check_keys(self, self.key)
        self.message, self.line = str(self.message), int(self.line) if self.line else None  # often an exception

    @classmethod
    def of(cls, key: str, error: StookError) -> "Failed":
        return cls(key, error.message, error.line)


@dataclass(frozen=True)
class Selection:
    """Rows of a database that a format reads. They are fetched as a CSV document, whose key is ``name``."""

    name: str
    table: str = ""
    query: str = ""
    columns: tuple[str, ...] = ()  # those that are needed of a table
    database: str = ""  # the URL that the format was given, if any
    as_records: bool = False  # every column is needed, and so are the table's key and relations


def check_keys(owner: object, *keys: object) -> None:
    """The number 7 would never meet the document "7", and nobody would be told."""
    for key in keys:
        if not isinstance(key, str):
            raise TypeError(f"{type(owner).__name__} takes a document's key as a str, not {type(key).__name__}.")


def plain_name(name: str) -> str:
    """A file name without the suffix of its compression."""
    return name[: name.rindex(".")] if name.lower().endswith(_SUFFIXES) else name


def _compression(file: IO[bytes]) -> str | None:
    start = file.read(10)
    file.seek(0)
    return next((module for module, marks in _COMPRESSIONS.items() if start.startswith(marks)), None)


def check_expansion(size: int, compressed_size: int) -> None:
    if size > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * compressed_size):
        raise InputError(
            f"The file expands past the limit of {MAX_EXPANSION} times its size. If it is genuine, decompress it first."
        )


class _Expansion(io.RawIOBase):
    """A decompressing stream that refuses to grow out of all proportion, and explains damage."""

    def __init__(self, stream: IO[bytes], compressed_size: int) -> None:
        self._stream = stream
        self._compressed_size = compressed_size
        self._size = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        import lzma

        try:
            data = self._stream.read(len(buffer))
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise InputError(f"The compressed data is cut off or damaged ({error}). Get the file again.") from None
        self._size += len(data)
        check_expansion(self._size, self._compressed_size)
        buffer[: len(data)] = data
        return len(data)
