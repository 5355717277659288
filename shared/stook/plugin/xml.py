"""The one XML parser. It loads no outside entity or DTD; libxml2 bounds internal entities and nesting."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import IO, Any

from lxml import etree

from stook.errors import InputError

Element = etree._Element
_CHUNK = 1 << 18


def pieces(
    file: IO[bytes], is_whole: Callable[[Element, int], bool], on_namespace: Callable[[], None] = lambda: None
) -> Iterator[Element]:
    """Stream a document as trees that each hold a stretch of it, under copies of the elements around that.

    ``is_whole`` is given an element and its depth, from 1, and says whether it must stay in one piece.
    """
    safe: dict[str, Any] = {"resolve_entities": "internal", "load_dtd": False, "no_network": True}
    try:
        head, tag = _root_tag(file, etree.XMLPullParser(("start",), **safe))
        parser = etree.XMLPullParser(("start", "start-ns"), tag=tag, remove_comments=True, remove_pis=True, **safe)
        root = None
        for chunk in chain(head, iter(partial(file.read, _CHUNK), b"")):
            parser.feed(chunk)
            for _, found in parser.read_events():
                if not isinstance(found, Element):
                    on_namespace()
                elif root is None:
                    root = found
            if root is not None and not is_whole(root, 1):
                yield _finished(root, is_whole)
        yield parser.close()
    except etree.XMLSyntaxError as error:
        cause = error.msg.rpartition(", line")[0] or error.msg
        if "XML_PARSE_HUGE" in cause:
            limits = "256 levels of nesting, or 10 MB of text in one element"
            raise InputError(
                f"The XML is past the limit of {limits}. Use another format for it.", line=error.lineno
            ) from None
        raise InputError(
            f"The XML is malformed or cut off: {cause}. Mend the file, or get it again.", line=error.lineno
        ) from None


def _root_tag(file: IO[bytes], parser: etree.XMLPullParser) -> tuple[list[bytes], str]:
    """What had to be read to find it, and the tag. An event for every element would treble the time."""
    head = []
    while chunk := file.read(1 << 12):
        head.append(chunk)
        parser.feed(chunk)
        for _, element in parser.read_events():
            return head, element.tag  # type: ignore[union-attr]
    return head, parser.close().tag


def _finished(root: Element, is_whole: Callable[[Element, int], bool]) -> Element:
    """Move out all that the parser is done with: at each level, all but the last child."""
    piece = copy = etree.Element(root.tag, dict(root.items()), root.nsmap)  # type: ignore[arg-type]
    element, depth = root, 1
    while children := list(element):
        element, depth = children.pop(), depth + 1
        copy.extend(children)
        if is_whole(element, depth):
            break
        copy = etree.SubElement(copy, element.tag, dict(element.items()), element.nsmap)  # type: ignore[arg-type]
    return piece


def to_bytes(element: Element) -> bytes:
    return etree.tostring(element, encoding="utf-8")
