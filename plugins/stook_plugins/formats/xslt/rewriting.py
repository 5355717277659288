"""Adapts a module for Saxon: stable ids, a fixed clock, no files written, and the Harvester's functions."""

import re
from copy import deepcopy
from datetime import datetime

from stook import plugin
from stook_plugins.formats.xslt.modules import XSL, parsed

_EXPRESSIONS = {
    "select", "test", "match", "use", "count", "from", "value", "group-by", "group-adjacent", "group-starting-with",
    "group-ending-with",
}  # fmt: skip
_STANDARD = {"default-collation", "exclude-result-prefixes", "expand-text", "use-when", "xpath-default-namespace"}
_CALL = re.compile(
    r"""'[^']*'|"[^"]*"|(?<![\w.:$}-])(?:fn:)?(generate-id|current-dateTime|current-date|current-time)\s*\((\s*\))?"""
)
_IN_BRACES = re.compile(r"\{[^{}]*\}")
_BASE = "{http://www.w3.org/XML/1998/namespace}base"


def rewritten(
    module: plugin.xml.Element, address: str, functions: str | None, now: datetime | None
) -> tuple[bytes, dict[int, int]]:
    """The module's text, and for each line of that the line that was written. ``functions`` is a module to import."""
    root = deepcopy(module)
    if root.tag.startswith(XSL):  # otherwise it is one literal result, and can import nothing
        root.set(_BASE, root.get(_BASE, address))
        _replace_calls(root, now)
        for instruction in list(root.iter(f"{XSL}result-document")):
            _as_message(instruction)
        if functions:
            root.insert(0, root.makeelement(f"{XSL}import", {"href": functions}))
    content = plugin.xml.to_bytes(root)
    pairs = zip(parsed(content).iter("*"), root.iter("*"), strict=True)
    return content, {new.sourceline: old.sourceline for new, old in pairs if old.sourceline}  # type: ignore[misc]


def _as_message(instruction: plugin.xml.Element) -> None:
    """Saxon allows xsl:result-document only together with access to the system, so a message carries the result."""

    def add(parent: plugin.xml.Element, tag: str, **attributes: str) -> plugin.xml.Element:
        parent.append(parent.makeelement(XSL + tag, attributes))
        return parent[-1]

    tree, text = "Q{urn:stook}tree", "Q{urn:stook}text"
    content, is_text = list(instruction), instruction.get("method") == "text"
    variable = add(instruction, "variable", name=tree)
    variable.extend(content)
    variable.text, instruction.text = instruction.text, None
    for name in {*instruction.keys()} - _STANDARD:
        del instruction.attrib[name]
    instruction.tag = f"{XSL}if"
    instruction.set("test", "true()")
    add(instruction, "variable", name=text, select=f"string(${tree})" if is_text else f"Q{{urn:stook}}text(${tree})")
    # An error within a message would pass unnoticed, so the test works the text out first.
    add(
        add(instruction, "if", test=f"${text}"),
        "message",
        select=f"concat('urn:stook:result:', encode-for-uri(${text}), ';')",
    )


def _replace_calls(root: plugin.xml.Element, now: datetime | None) -> None:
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
