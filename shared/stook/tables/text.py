"""The encoding of a text file."""

import codecs
import re
from contextlib import suppress
from functools import partial
from pathlib import Path

from stook.errors import InputError

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_SAMPLE_BYTES = 1 << 16
# Any bytes pass for Windows-1252, but Western text has no UTF-8 letter in it, and no run of five accented ones.
_NOT_WESTERN = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|\xe2\x80[\x80-\xbf]|[\x80-\xff]{5}")


def encoding_of(path: Path, named: str | None) -> str:
    """The codec to read a file with, which drops a byte-order mark. The first stretch beyond ASCII decides."""
    if named is None:
        import chardet

        with path.open("rb") as file:
            stretches = iter(partial(file.read, _SAMPLE_BYTES), b"")
            sample = next((each + file.readline(99) for each in stretches if not each.isascii() or 0 in each), b"")
        named = chardet.detect(sample, include_encodings=_ENCODINGS, no_match_encoding="utf-8")["encoding"] or "utf-8"
        if codecs.lookup(named).name == "cp1252" and _NOT_WESTERN.search(sample):
            raise undecodable(path, "utf-8-sig")
    name = codecs.lookup(named).name
    return "utf-8-sig" if name == "utf-8" else name


def undecodable(path: Path, encoding: str) -> InputError:
    with path.open(encoding="utf-16-le" if encoding == "utf-16" else encoding, errors="replace") as file:
        line = next((number for number, text in enumerate(file, 1) if "\ufffd" in text), None)
    return InputError(
        f"The file is not {encoding.removesuffix('-sig').upper()} text throughout: it has another encoding, mixes "
        "two, or was cut off. Save it as UTF-8, or name its encoding, such as 'encoding: cp1251' (--encoding).",
        line=line,
    )


def text_of(path: Path) -> str:
    """A whole file, with its line ends as they are."""
    content = path.read_bytes()
    with suppress(UnicodeDecodeError):
        if 0 not in content[:_SAMPLE_BYTES]:
            return content.decode("utf-8-sig")
    encoding = encoding_of(path, None)
    try:
        return content.decode(encoding)
    except UnicodeDecodeError:
        line = undecodable(path, encoding).line
        raise InputError("The file is not text in one encoding throughout. Save it as UTF-8.", line=line) from None
