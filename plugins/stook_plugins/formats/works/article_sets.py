"""Cuts a PubmedArticleSet into articles by its tags alone, so that ill-formed XML in one spoils no other.

Each article becomes a set of its own, as the VIVO Harvester's stylesheets expect.
"""

import codecs
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import IO

from stook import plugin
from stook.plugin import Deleted, Document, InputError

MAX_ARTICLE_BYTES = 64 << 20
_CHUNK = 1 << 20
_OPEN, _CLOSE = b"<PubmedArticleSet", b"</PubmedArticleSet>"
_START, _END = b"<PubmedArticle>", b"</PubmedArticle>"
_ROOTS = ("PubmedArticleSet", "PubmedArticle", "PubmedBookArticle")
_NAMES = rb"PubmedArticle|PubmedBookArticle|DeleteCitation|DeleteDocument|ERROR"
_RECORD = rb"<(%b)[\s>/]" % _NAMES
_LAST = rb"</PubmedArticleSet\s*>"
_ASIDE = rb"<!--.*?-->|<\?.*?\?>|<!DOCTYPE[^>[]*(?:(?P<subset>\[.*?\])\s*)?>"
_ROOT = re.compile(rb"(?s)(?:\xef\xbb\xbf|\s|%b)*+(?P<tag><(?P<name>[^\s>/]+)[^>]*>)" % _ASIDE)
_BETWEEN = re.compile(rb"(?s)\s*(?:%b|(%b)|(%b[^>]*>)|%b)" % (_RECORD, _LAST, _OPEN, _ASIDE))
_BOUNDARY = re.compile(
    rb"(?s)<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)|(</(?:%b)\s*>)|(%b|%b)" % (_NAMES, _RECORD, _LAST)
)
_PREFIX = re.compile(rb"""\s(xmlns:([\w.-]+)\s*=\s*(?:"[^"]*"|'[^']*'))""")
_OWN_PMID = re.compile(rb"<PMID(?:\s[^>]*)?>\s*(\d+)\s*<|<(?:PMID|Article|Book)[\s>/]")


class NotWholeError(InputError):
    """The set is cut off, or holds the server's error."""


def key_of(pmid: str) -> str:
    return f"pmid:{pmid}"


def articles(document: Document) -> Iterator[Document | Deleted]:
    """Deletions come last, once the file has proved whole."""
    if document.key.startswith(key_of("")):
        yield document
        return
    deleted: dict[str, None] = {}
    nameless = None
    with document.open() as file:
        cutter = _Cutter(file)
        for kind, record in cutter:
            if kind == b"ERROR":
                raise NotWholeError(f"PubMed answered with an error: {record[7:-8].decode(errors='replace')[:300]}")
            if kind.startswith(b"Delete"):
                deleted |= dict.fromkeys(
                    key_of((each.text or "").strip()) for each in plugin.xml.parse(record).iter("PMID")
                )
            elif (found := _OWN_PMID.search(record)) and found[1]:
                key = key_of(found[1].decode())
                deleted.pop(key, None)
                yield Document(key, cutter.wrapped(record), "article.xml", named=True)
            else:
                nameless = nameless or cutter.line_before(record)
    if nameless:
        raise InputError("An article has no PMID, or its tags are damaged. Mend the file.", line=nameless)
    yield from map(Deleted, deleted)


class _Cutter:
    def __init__(self, file: IO[bytes]) -> None:
        self._chunks = _in_utf8(file)
        self._data = next(self._chunks, b"")
        root = _ROOT.match(self._data)
        if not root:
            raise NotWholeError("The file is empty, cut off or not XML. Get it again, as PubMed's XML.")
        if (name := root["name"].decode(errors="replace")) not in _ROOTS:
            raise InputError(f"This is no PubMed XML: it holds <{name:.40}>, not <PubmedArticleSet>. Remove it.")
        self._at, self._lines, self._is_open = root.start("tag"), 1, False
        declared = _PREFIX.findall(root["tag"])
        self._namespaces = {prefix + b":": b" " + declaration for declaration, prefix in declared}
        self._entities = b"<!DOCTYPE PubmedArticleSet %b>" % root["subset"] if root["subset"] else b""

    def __iter__(self) -> Iterator[tuple[bytes, bytes]]:
        """Each record, with the name of its element. Sets may follow each other, as ``cat`` joins them."""
        while True:
            data, at = self._data, self._at
            found = _BETWEEN.match(data, at)
            if found and not found[1]:
                self._is_open = not found[3].endswith(b"/>") if found[3] else self._is_open and not found[2]
                self._at = found.end()
            elif (end := self._end(found.end() if found else at + 1, is_known=bool(found))) is not None:
                self._at = end
                yield (found[1], data[found.start(1) - 1 : end].rstrip()) if found else (b"", data[at:end].lstrip())
            elif not self._read():
                if self._is_open or data[at:].strip():
                    problem = "The XML is cut off, or has a comment that never ends. Get the file again."
                    raise NotWholeError(problem, line=self.line_before(b""))
                return

    def wrapped(self, record: bytes) -> bytes:
        declared = b"".join([each for prefix, each in self._namespaces.items() if prefix in record])
        return b"".join((self._entities, _OPEN, declared, b">", record, _CLOSE))

    def line_before(self, record: bytes) -> int:
        return self._lines + self._data.count(b"\n", 0, self._at) - record.count(b"\n")

    def _end(self, start: int, is_known: bool) -> int | None:
        """After the record's end tag or, if that is missing, before the next record."""
        data = self._data
        if is_known and data.startswith(_START, start - len(_START)):  # as nearly all do, and ``find`` is fastest
            end = data.find(_START[1:], start) - 2  # one search finds its end tag, or the next start tag
            if end > 0 and data.startswith(_END, end) and not _has_aside(data, start, end):
                return end + len(_END)
        for found in _BOUNDARY.finditer(data, start):
            if found[1]:
                return found.end()
            if found[2] and (is_known or data[start - 1 : found.start()].strip()):
                return found.start()
        return None

    def _read(self) -> bool:
        rest = self._data[self._at :]
        if len(rest) > MAX_ARTICLE_BYTES:
            limit = f"An article is past the limit of {MAX_ARTICLE_BYTES >> 20} MB, or never ends. Mend the file."
            raise InputError(limit, line=self.line_before(b""))
        more = b"".join(
            next(self._chunks, b"") for _ in range(1 + min(len(rest), MAX_ARTICLE_BYTES - len(rest)) // _CHUNK)
        )
        if more:
            self._lines = self.line_before(b"")
            self._data, self._at = rest + more, 0
        return bool(more)


def _has_aside(data: bytes, start: int, end: int) -> bool:
    """Whether a comment or CDATA begins there. One byte is searched for many times faster than two."""
    return data.find(b"!", start, end) >= 0 and data.find(b"<!", start, end) >= 0


def _in_utf8(file: IO[bytes]) -> Iterator[bytes]:
    first = file.read(_CHUNK)
    declared = re.match(rb"""<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""", first)
    is_wide = first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    chunks = chain([first], iter(partial(file.read, _CHUNK), b""))
    try:
        encoding = codecs.lookup("utf-16" if is_wide else declared[1].decode() if declared else "utf-8").name
        yield from chunks if encoding == "utf-8" else (text.encode() for text in codecs.iterdecode(chunks, encoding))
    except (LookupError, UnicodeError) as error:
        raise InputError(f"The text is not in the encoding that it declares ({error}). Save it as UTF-8.") from None
