"""Adapts a module for Saxon: stable ids, a fixed clock, and the Harvester's functions."""

import re
from copy import deepcopy
from datetime import datetime

from stook.plugin import xml
from stook_plugins.formats.xslt.modules import XSL, parsed

_EXPRESSIONS = {
    "select", "test", "match", "use", "count", "from", "value", "group-by", "group-adjacent", "group-starting-with",
    "group-ending-with",
}  # fmt: skip
_CALL = re.compile(
    r"""'[^']*'|"[^"]*"|(?<![\w.:$}-])(?:fn:)?(generate-id|current-dateTime|current-date|current-time)\s*\((\s*\))?"""
)
_IN_BRACES = re.compile(r"\{[^{}]*\}")
_BASE = "{http://www.w3.org/XML/1998/namespace}base"


def rewritten(
    module: xml.Element, address: str, functions: str | None, now: datetime | None
) -> tuple[bytes, dict[int, int]]:
    """The module's text, and for each line of that the line that was written. ``functions`` is a module to import."""
    root = deepcopy(module)
    if root.tag.startswith(XSL):  # otherwise it is one literal result, and can import nothing
        root.set(_BASE, root.get(_BASE, address))
        _replace_calls(root, now)
    originals = list(module.iter("*"))
    if functions and root.tag.startswith(XSL):
        root.insert(0, root.makeelement(f"{XSL}import", {"href": functions}))
        originals.insert(1, module)
    content = xml.to_bytes(root)
    pairs = zip(parsed(content).iter("*"), originals, strict=True)
    return content, {new.sourceline: old.sourceline for new, old in pairs}  # type: ignore[misc]


def _replace_calls(root: xml.Element, now: datetime | None) -> None:
    def call(found: re.Match[str]) -> str:
        if found[1] == "generate-id":
            return "Q{urn:stook}id(" + (".)" if found[2] else "")
        return f"Q{{urn:stook}}{found[1]}()" if found[1] and found[2] and now else found[0]

    def in_braces(text: str) -> str:
        return _IN_BRACES.sub(lambda found: _CALL.sub(call, found[0]), text)

    elements = list(root.iter("*"))
    expands = any(str(name).endswith("expand-text") for element in elements for name in element.attrib)
    for element in elements:
        for name, value in element.items():
            is_expression = element.tag.startswith(XSL) and name in _EXPRESSIONS
            element.set(name, _CALL.sub(call, str(value)) if is_expression else in_braces(str(value)))
    for node in root.iter() if expands else ():
        node.text, node.tail = (text and in_braces(text) for text in (node.text, node.tail))
