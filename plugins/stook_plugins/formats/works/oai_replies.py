"""The replies of OAI-PMH, cut into records. https://www.openarchives.org/OAI/openarchivesprotocol.html"""

import html
import re
from collections.abc import Iterator

from stook import plugin
from stook.plugin import Deleted, Document, InputError

ANY = "{*}"  # some servers get the protocol's namespace wrong
RECORD_TYPE = "application/xml; holds=oai-record"
_FORBIDDEN = re.compile(
    rb"[\x00-\x08\x0b\x0c\x0e-\x1f]|\xef\xbf[\xbe\xbf]|&#(?:x0*(?:1?[0-9a-fA-F])|0*[12]?\d|0*3[01]);"
)
_RECORD = re.compile(rb"<(?:[\w.-]+:)?record(?:\s[^<>]*)?>\s*<(?:[\w.-]+:)?header[\s>]")
_LIST_END = re.compile(rb"<(?:[\w.-]+:)?resumptionToken[\s>/]|</(?:[\w.-]+:)?(?:ListRecords|GetRecord)\s*>")
_IDENTIFIER = re.compile(rb"<(?:[\w.-]+:)?identifier>([^<]+)<")


class Reply:
    """One ill-formed record spoils no other. It is kept as it came, and fails when it is transformed."""

    def __init__(self, content: bytes) -> None:
        self.broken: list[Document] = []
        try:
            self.root = plugin.xml.parse(content)
        except InputError:
            self.root = self._salvaged(content)
        self.errors = {each.get("code", ""): (each.text or "").strip() for each in self.root.iterfind(f"{ANY}error")}

    def text(self, *path: str) -> str:
        return (self.root.findtext("/".join(ANY + name for name in path)) or "").strip()

    def items(self) -> Iterator[Document | Deleted]:
        """A header that comes without a record gives a document without content."""
        is_one = _name(self.root) == "record"
        for each in [self.root] if is_one else self.root.iterfind("*/*"):
            if _name(each) not in ("record", "header"):
                continue
            header = each if _name(each) == "header" else each.find(f"{ANY}header")
            if header is None or not (key := (header.findtext(f"{ANY}identifier") or "").strip()):
                raise InputError("A record has no identifier in its header.", line=each.sourceline)  # type: ignore[arg-type]
            if header.get("status") == "deleted":
                yield Deleted(key)
            else:
                each.tail = None
                yield _document(key, b"" if each is header else plugin.xml.to_bytes(each))
        yield from self.broken

    def _salvaged(self, content: bytes) -> plugin.xml.Element:
        # Text pasted from a PDF brings control characters, which XML cannot hold and which say nothing.
        content = _FORBIDDEN.sub(b" ", content)
        starts = [found.start() for found in _RECORD.finditer(content)]
        end = _LIST_END.search(content, starts[-1]) if starts else None
        if end is None:
            return plugin.xml.parse(content)
        head, tail, sound = content[: starts[0]], content[end.start() :], []
        for start, stop in zip(starts, [*starts[1:], end.start()], strict=True):
            record = content[start:stop].rstrip()
            try:
                plugin.xml.parse(head + record + tail)
            except InputError:
                if found := _IDENTIFIER.search(record.partition(b"metadata")[0]):
                    key = html.unescape(found[1].decode(errors="replace")).strip()
                    self.broken.append(_document(key, _within_root(head, record)))
                    continue
            sound.append(record)
        return plugin.xml.parse(b"".join([head, *sound, tail]))


def records(document: Document) -> Iterator[Document | Deleted]:
    """Of a saved reply, a single record, or Dublin Core by itself, which is known by its file's name."""
    if document.media_type == RECORD_TYPE:
        yield document
        return
    reply = Reply(document.read())
    kind = _name(reply.root)
    if kind == "dc":
        yield document
        return
    if kind not in ("OAI-PMH", "record"):
        raise InputError(f"This is no OAI-PMH reply or record: it holds <{kind}>. Remove or replace it.")
    for code in reply.errors.keys() - {"noRecordsMatch"}:
        raise InputError(f"The file holds the server's error {code} ({reply.errors[code]}). Get it again.")
    yield from list(reply.items())


def _within_root(head: bytes, record: bytes) -> bytes:
    """With the prefixes that the reply declares, so that the error is the record's own."""
    root = re.search(rb"<([\w.:-]+)[^>]*>", head)
    return b"%b%b</%b>" % (root[0], record, root[1]) if root else record


def _document(key: str, content: bytes) -> Document:
    return Document(key, content, "record.xml", RECORD_TYPE, named=True)


def _name(element: plugin.xml.Element) -> str:
    return element.tag.rpartition("}")[2]
