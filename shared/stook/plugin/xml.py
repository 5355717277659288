"""The one XML parser. It loads no outside entity or DTD; libxml2 bounds internal entities and nesting."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from itertools import chain
from typing import IO, Any

from lxml import etree

from stook.errors import InputError

Element = etree._Element
_CHUNK = 1 << 18
_SAFE: dict[str, Any] = {"resolve_entities": "internal", "load_dtd": False, "no_network": True}
_own = threading.local()  # a parser is dear to make, and serves one thread at a time


def pieces(
    file: IO[bytes],
    is_whole: Callable[[Element, int], bool],
    on_namespace: Callable[[], None] = lambda: None,
    *,
    verbatim: bool = False,
) -> Iterator[Element]:
    """Stream a document as trees that each hold a stretch of it, under copies of the elements around that.

    ``is_whole`` is given an element and its depth, from 1, and says whether it must stay in one piece.
    With ``verbatim``, the trees keep comments, processing instructions and each name's own prefix.
    """
    with _explained():
        head, start = _start(file)
        parser = etree.XMLPullParser(
            ("start", "start-ns"), tag=start.tag, remove_comments=not verbatim, remove_pis=not verbatim, **_SAFE
        )
        root = None
        prefixes: dict[str | bytes, str | bytes] = {}
        take = _moved
        for chunk in chain(head, iter(partial(file.read, _CHUNK), b"")):
            parser.feed(chunk)
            for _, found in parser.read_events():
                if isinstance(found, tuple):
                    on_namespace()
                    if verbatim and prefixes.setdefault(found[1], found[0]) != found[0]:
                        take = _copied
                elif root is None:
                    root = found
            if root is not None and not is_whole(root, 1):
                unfinished = _unfinished(root, is_whole)
                if any(each.getprevious() is not None for each in unfinished[1:]):
                    yield take(unfinished[:-1])
        yield parser.close()


def parse(content: bytes) -> Element:
    """A small document, whole, without its comments and processing instructions."""
    if not hasattr(_own, "parser"):
        _own.parser = etree.XMLParser(remove_comments=True, remove_pis=True, collect_ids=False, **_SAFE)
    with _explained():
        return etree.fromstring(content, _own.parser)


def root_element(file: IO[bytes]) -> Element:
    """For its name and attributes: only the start of the file is read."""
    with _explained():
        return _start(file)[1]


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        cause = error.msg.rpartition(", line")[0] or error.msg
        if "amplification" in cause:
            raise InputError(
                "The XML's entities expand past the limit. Write their text out.", line=error.lineno
            ) from None
        if "XML_PARSE_HUGE" in cause:
            limits = "256 levels of nesting, or 10 MB of text in one element"
            raise InputError(
                f"The XML is past the limit of {limits}. Use another format for it.", line=error.lineno
            ) from None
        raise InputError(
            f"The XML is malformed or cut off: {cause}. Mend the file, or get it again.", line=error.lineno
        ) from None


def _start(file: IO[bytes]) -> tuple[list[bytes], Element]:
    """What had to be read to find it, and the root. An event for every element would treble the time."""
    head, parser = [], etree.XMLPullParser(("start",), **_SAFE)
    while chunk := file.read(1 << 12):
        head.append(chunk)
        parser.feed(chunk)
        for _, element in parser.read_events():
            return head, element  # type: ignore[return-value]
    return head, parser.close()


def _unfinished(root: Element, is_whole: Callable[[Element, int], bool]) -> list[Element]:
    """What the parser may still add to: the root, its last child, and so on down to one that must stay whole."""
    path = [root]
    while len(path[-1]) and not is_whole(path[-1], len(path)):
        path.append(path[-1][-1])
    return path


def _moved(ancestors: list[Element]) -> Element:
    """Take out all but the last child of each. A moved name gets the first prefix that its namespace has."""
    copies: list[Element] = []
    for element in ancestors:
        make = partial(etree.SubElement, copies[-1]) if copies else etree.Element
        copies.append(make(element.tag, dict(element.items()), element.nsmap))  # type: ignore[arg-type]
        copies[-1].extend(list(element)[:-1])
    return copies[0]


def _copied(ancestors: list[Element]) -> Element:
    """The same with every prefix kept. It is slower, and loses line numbers past 65,535."""
    piece = innermost = deepcopy(ancestors[0])
    for _ in ancestors[1:]:
        innermost = innermost[-1]
    del innermost[-1]
    for element in ancestors:
        del element[:-1]
    return piece


def to_bytes(element: Element) -> bytes:
    return etree.tostring(element, encoding="utf-8")
