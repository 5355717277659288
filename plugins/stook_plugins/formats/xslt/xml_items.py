"""The elements of an XML file as records: each inside its ancestors, or in SimpleXMLFetch's layout."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import deepcopy

from lxml import etree

from stook import plugin
from stook.plugin import Context, Document, InputError, SettingsError
from stook_plugins.formats.xslt.layout import JOINER, Layout, Row, joined, layout_of
from stook_plugins.formats.xslt.stylesheet import Stylesheet
from stook_plugins.table_options import ANY_TABLE, of_table


def xml_records(
    document: Document, records: dict[str, str], stylesheet: Stylesheet, ctx: Context
) -> Iterator[Document | Layout | Row]:
    options = stylesheet.options
    names = {tag: tag if name == ANY_TABLE else name for name, tag in records.items()}
    layouts: dict[str, Layout] = {}
    if stylesheet.reads_layout or options.merge:
        layouts = {tag: layout_of(document, "node", name, stylesheet, ctx) for tag, name in names.items()}
    yield from layouts.values()
    places: Counter[str] = Counter()
    seen: Counter[str] = Counter()
    for tag, element in _elements(document, list(names)):
        name = layouts[tag].table if layouts else names[tag]
        paths = of_table(options.key, name) or ()
        key = _values(element, paths)
        if paths and not any(key):
            raise InputError(f"This <{tag}> has nothing at its key, {paths[0]}.", line=element.sourceline)  # type: ignore[arg-type]
        if layouts:
            row_id = joined("node", key or [str(places[tag])])
            own = f"{name}_{row_id}"
        else:
            content = _within_ancestors(element)
            own = f"{name}/{JOINER.join(key) or hashlib.sha256(content).hexdigest()[:16]}"
        places[tag] += 1
        seen[own] += 1
        own = f"{document.key}/{own}" + (f"#{seen[own]}" if seen[own] > 1 else "")
        if layouts:
            link = _values(element, (isinstance(options.merge, dict) and of_table(options.merge, name)) or ())
            fields = "".join(etree.tostring(each, encoding="unicode", with_tail=False) for each in element)
            yield Row(own, layouts[tag], row_id, fields, JOINER.join(link) if all(link) else "")
        else:
            yield Document(own, content)


def _elements(document: Document, tags: list[str]) -> Iterator[tuple[str, plugin.xml.Element]]:
    """The outermost ones of these names, in any namespace. A prefix counts as the file writes it."""

    def tag_of(element: plugin.xml.Element) -> str | None:
        if not isinstance(element.tag, str):
            return None
        local = element.tag.rpartition("}")[2]
        return next((each for each in (local, f"{element.prefix}:{local}", element.tag) if each in tags), None)

    patterns = [tag if tag.startswith("{") else "{*}" + tag.rpartition(":")[2] for tag in tags]
    others: dict[str, None] = {}
    is_found = False
    with document.open() as file:
        for piece in plugin.xml.pieces(file, lambda element, _: tag_of(element) is not None, verbatim=True):
            for element in piece.iter(*patterns):
                if (tag := tag_of(element)) and not any(map(tag_of, element.iterancestors())):
                    is_found = True
                    yield tag, element
            if not is_found:
                others |= dict.fromkeys(each.tag.rpartition("}")[2] for each in piece.iterdescendants("*"))
    if others and not is_found:  # a root with nothing in it is an empty list
        raise InputError(
            f"It has no element <{'> or <'.join(tags)}>, only {', '.join(list(others)[:15])}. Check it, and 'records'."
        )


def _within_ancestors(element: plugin.xml.Element) -> bytes:
    """So a stylesheet that was written for the whole file finds its way to the record."""
    tree = deepcopy(element)
    tree.tail = None
    for ancestor in element.iterancestors():
        around = etree.Element(ancestor.tag, dict(ancestor.items()), ancestor.nsmap)  # type: ignore[arg-type]
        around.append(tree)
        tree = around
    return plugin.xml.to_bytes(tree)


def _values(element: plugin.xml.Element, paths: Sequence[str]) -> list[str]:
    """The element's prefixes hold, and a plain name is a child in any namespace."""
    prefixes = {prefix: uri for prefix, uri in element.nsmap.items() if prefix} if paths else {}
    values = []
    for path in paths:
        steps = (
            f"*[local-name() = '{step}']" if step.replace("-", "_").isidentifier() else step for step in path.split("/")
        )
        try:
            values.append(str(element.xpath(f"normalize-space({'/'.join(steps)})", namespaces=prefixes)))
        except etree.XPathError as error:
            raise SettingsError(f"{path!r} is not an XPath that these records can take: {error}.") from None
    return values
