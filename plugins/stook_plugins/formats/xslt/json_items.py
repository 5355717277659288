"""JSON items in JSONFetch's layout."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any
from xml.sax.saxutils import escape

import msgspec

from stook.plugin import Context, Document, InputError, SettingsError, plain_name, suggest, tables
from stook_plugins.formats.xslt.layout import JOINER, NOT_IN_XML, Layout, Row, joined
from stook_plugins.formats.xslt.options import XsltOptions
from stook_plugins.table_options import of_table

_DECODER = msgspec.json.Decoder(float_hook=Decimal)
_ENCODER = msgspec.json.Encoder(decimal_format="number")
_NOT_IN_XML = re.compile(NOT_IN_XML)


def decoded(document: Document, ctx: Context) -> Any:
    content = document.content
    is_plain = isinstance(content, bytes) and content.isascii() and content.startswith(b"{")
    text = content if is_plain and isinstance(content, bytes) else tables.text_of(document.file(ctx.scratch))
    try:
        if plain_name(document.name).lower().endswith((".jsonl", ".ndjson")):
            return _DECODER.decode_lines(text)
        return _DECODER.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"This is not valid JSON ({error}). Mend the file, or get it again.") from None


def chosen(content: Any, path: str) -> list[Any]:
    """The items that a path gives. An array that it gives is taken apart."""
    import jsonpath

    try:
        found = jsonpath.findall(path, content)
        # An empty list of items is an answer, but a reply without that list is none.
        is_there = found or jsonpath.findall(re.sub(r"(\.?\[[*?].*|\.\*.*)$", "", path), content)
    except jsonpath.JSONPathError as error:
        raise SettingsError(f"In 'records', {path!r} is not a JSONPath: {error.message}.") from None
    if not is_there:
        raise InputError(f"It has nothing at {path}. Check the file, and 'records'.")
    return [item for each in found for item in (each if isinstance(each, list) else [each])]


def json_rows(
    document: Document, items: list[Any], layout: Layout, options: XsltOptions, *, is_lone: bool
) -> Iterator[Row]:
    """Without a key, an item is known by its place; or, if it is all that its document holds, by that."""
    key = of_table(options.key, layout.table)
    link = of_table(options.merge, layout.table) if isinstance(options.merge, dict) else None
    names: dict[str, str] = {}
    seen: Counter[str] = Counter()
    for place, item in enumerate(items):
        if not isinstance(item, dict):
            raise InputError(f"Item {place + 1} is not an object. Set 'records' to the JSONPath of the objects.")
        fields = []
        for member, value in item.items():
            name = names.get(member) or names.setdefault(member, f"{layout.prefix}:{layout.element(member)}")
            values = value if isinstance(value, list) and value else [value]
            fields += [f"<{name}>{escape(_text(each))}</{name}>" for each in values]
        row_id = joined(
            "node",
            _values(item, key, items) if key else [document.key if is_lone and not document.named else str(place)],
        )
        seen[row_id] += 1
        own = f"{document.key}/{layout.table}_{row_id}" + (f"#{seen[row_id]}" if seen[row_id] > 1 else "")
        linked = _values(item, link or (), items)
        yield Row(own, layout, row_id, "".join(fields), JOINER.join(linked) if all(linked) else "")
    if items and layout.read and layout.read.isdisjoint(map(layout.element, names)):
        raise InputError(
            f"No item has a member that the stylesheet reads, such as {min(layout.read)}. "
            f"Theirs are: {', '.join(list(names)[:25])}. Check 'records'."
        )


def _values(item: dict[str, Any], members: Sequence[str], items: list[Any]) -> list[str]:
    for member in members:
        if member not in item and not any(isinstance(each, dict) and member in each for each in items):
            raise InputError(f"No item has the member {member!r}. {suggest(member, item)}")
    return [_text(item.get(member)) for member in members]


def _text(value: Any) -> str:
    text = "" if value in (None, []) else value if isinstance(value, str) else _ENCODER.encode(value).decode()
    return _NOT_IN_XML.sub("", text).strip(" \t\r\n")
