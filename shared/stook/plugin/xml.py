"""The one XML parser. It loads no outside entity or DTD; libxml2 bounds internal entities and nesting."""

from collections.abc import Iterator
from typing import IO, Any

from lxml import etree

from stook.errors import InputError

Element = etree._Element
_CHUNK = 1 << 18


def pieces(file: IO[bytes], root_tag: str) -> Iterator[Element]:
    """Stream a document as copies of its root, each with some of its children.

    A document whose root has another tag comes whole.
    """
    safe: dict[str, Any] = {"resolve_entities": "internal", "load_dtd": False, "no_network": True}
    parser = etree.XMLPullParser(("start",), tag=root_tag, remove_comments=True, remove_pis=True, **safe)
    root = None
    try:
        while chunk := file.read(_CHUNK):
            parser.feed(chunk)
            for _, element in parser.read_events():
                if isinstance(element, Element) and element.getparent() is None:
                    root = element
            if root is not None and len(root) > 1:
                piece = etree.Element(root.tag, dict(root.items()), root.nsmap)  # type: ignore[arg-type]
                piece.extend(list(root)[:-1])  # the last child may be unfinished
                yield piece
        yield parser.close()
    except etree.XMLSyntaxError as error:
        cause = error.msg.rpartition(", line")[0] or error.msg
        if "XML_PARSE_HUGE" in cause:
            limits = "256 levels of nesting, or 10 MB of text in one element"
            raise InputError(f"The XML is past the limit of {limits}. Use Turtle for it.", line=error.lineno) from None
        raise InputError(
            f"The XML is malformed or cut off: {cause}. Mend the file, or get it again.", line=error.lineno
        ) from None


def to_bytes(element: Element) -> bytes:
    return etree.tostring(element, encoding="utf-8")
