"""The stylesheet that writes the values of each XML record, with marks between them."""

import re
from collections.abc import Sequence

from lxml import etree

from stook import plugin
from stook_plugins.formats.rml.sources import xml_path

_XSL = "http://www.w3.org/1999/XSL/Transform"
# A path is searched as a text with one letter for each token.
_LETTERS = {"element": "e", "root": "r", "..": "u", "/": "/", "//": "d", "::": ":", "[": "["}
_AXES = {"parent": "p", "ancestor": "a"}
_SHARED = re.compile(r"(?<![/dr:])(?:(?:(?:u|p:e)/)+e|(?:(?:u|[pa]:e)/)+e(?!\[))|re(?:[/d]e)*(?!\[)")


class Stylesheet:
    """After each value, cell and record it writes ``mark`` and v, c or r. The iterator starts at ``context``."""

    def __init__(self, namespaces: dict[str, str], mark: str, *, in_any_namespace: bool) -> None:
        self._namespaces = namespaces
        self._mark = mark
        self._in_any_namespace = in_any_namespace
        self._root = etree.Element(f"{{{_XSL}}}stylesheet", version="1.0", nsmap=namespaces)

    def compiled(self, context: str, iterator: str, references: Sequence[str]) -> etree.XSLT:
        _add(self._root, "output", method="text", encoding="utf-8")
        record = _add(_add(self._root, "template", match=context), "for-each", select=self._spelled(iterator))
        record.text = f"-{self._mark}c"
        for path in references:
            finds_nodes = xml_path.finds_nodes(path, self._namespaces)
            cell = _add(record, "for-each" if finds_nodes else "value-of", select=self._with_lookups(path))
            cell.tail = f"{self._mark}c"
            if finds_nodes:
                _add(cell, "value-of", select=".").tail = f"{self._mark}v"
        _add(record, "text").text = f"{self._mark}r"
        return etree.XSLT(self._root, access_control=etree.XSLTAccessControl.DENY_ALL)  # type: ignore[attr-defined]

    def _with_lookups(self, path: str) -> str:
        """What records share, such as ../name, is searched for once: each would otherwise pass all its siblings."""
        found = list(xml_path.tokens(path.removeprefix("./")))
        letters = "".join(
            _AXES.get(token, "x") if role == "axis" else _LETTERS.get(role or token, "x") for token, role in found
        )
        written = [xml_path.spelled(*each, self._namespaces, in_any_namespace=self._in_any_namespace) for each in found]
        for shared in reversed(list(_SHARED.finditer(letters))):
            span = slice(*shared.span())
            written[span] = [self._lookup(written[span], shared[0])]
        return " ".join(written)

    def _lookup(self, steps: list[str], letters: str) -> str:
        name = f"shared{len(self._root)}"
        if letters[0] == "r":
            _add(self._root, "variable", name=name, select=" ".join(steps))
            return f"${name}"
        above, child = " ".join(steps[:-2]), steps[-1]
        _add(self._root, "key", name=name, match=child, use="generate-id(..)")
        of_the_first = f"key('{name}', generate-id({above}))"
        return f"({of_the_first} | ({above})[position() > 1]/{child})" if "a" in letters else of_the_first

    def _spelled(self, path: str) -> str:
        return xml_path.as_spelled(path, self._namespaces, in_any_namespace=self._in_any_namespace)


def _add(parent: "plugin.xml.Element", instruction: str, **attributes: str) -> "plugin.xml.Element":
    return etree.SubElement(parent, f"{{{_XSL}}}{instruction}", attributes)
