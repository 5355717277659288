"""The encoding of a text file."""

import codecs
import re
from contextlib import suppress
from functools import partial
from mmap import ACCESS_READ, mmap
from pathlib import Path

from stook.errors import InputError

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_SAMPLE_BYTES = 1 << 16
# Any bytes pass for Windows-1252, but Western text has no run of five accented letters, and no UTF-8 in it.
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{5}")
_UTF8 = re.compile(  # https://www.rfc-editor.org/rfc/rfc3629#section-4
    rb"(?=[\xc2-\xf4])(?:[\xc2-\xdf]|\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef][\x80-\xbf]"
    rb"|(?:\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf])[\x80-\xbf]"
)
# Except by chance, where a word's last letter meets punctuation, as in «Spaß» or CAFÉ®.
_AFTER_A_WORD = "\xa0\xad\u2018\u2019\u2039\u203a\u2013\u2014\xb4“”«»…†‡•·®™©°"
_CHANCES = (
    f"(?:(?<=[A-ZÀ-Þ“„«])[Æ-ÍÐ-Þ]|[ÉÚß\xd7])[{_AFTER_A_WORD}ŠšŽž¹²³¼½¾]",
    "(?<=[A-Z]{2})[ÃÄÅ][\xa0”»](?![A-Za-z])",
    f"[àáã-ô][{_AFTER_A_WORD}](?:[\xa0\u2013\u2014]|[{_AFTER_A_WORD}](?![a-z]))",
)
_BY_CHANCE = re.compile("|".join(_CHANCES).encode("cp1252"))


def encoding_of(path: Path, named: str | None) -> str:
    """The codec to read a file with, which drops a byte-order mark. The first stretch beyond ASCII decides."""
    if named is None:
        import chardet

        with path.open("rb") as file:
            stretches = iter(partial(file.read, _SAMPLE_BYTES), b"")
            sample = next((each + file.readline(99) for each in stretches if not each.isascii() or 0 in each), b"")
        named = chardet.detect(sample, include_encodings=_ENCODINGS, no_match_encoding="utf-8")["encoding"] or "utf-8"
        if codecs.lookup(named).name == "cp1252" and (_OTHER_SCRIPT.search(sample) or _has_utf8(path)):
            raise undecodable(path, "utf-8-sig")
    name = codecs.lookup(named).name
    return "utf-8-sig" if name == "utf-8" else name


def _has_utf8(path: Path) -> bool:
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as content:
        place = 0
        while (found := _UTF8.search(content, place)) and _BY_CHANCE.match(content, found.start()):
            place = found.end()
        return bool(found)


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
