"""Tells what kind of file a document is, cuts it into records, and gives a record to Saxon."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Literal

from stook import plugin
from stook.plugin import Context, Deleted, Document, InputError, plain_name
from stook_plugins.fetchers.exports import is_export
from stook_plugins.formats.works.article_sets import articles, key_of
from stook_plugins.formats.works.oai_replies import ANY, RECORD_TYPE, records
from stook_plugins.formats.xslt.layout import FILE_ENDINGS, Layout, Row, layout_of
from stook_plugins.formats.xslt.modules import parsed
from stook_plugins.formats.xslt.stylesheet import Stylesheet

_OAI = "http://www.openarchives.org/OAI/2.0/"
_PUBMED = {"PubmedArticle", "PubmedBookArticle"}
_WITHOUT_PROLOG = re.compile(rb"<[A-Za-z_]")  # so it is UTF-8, and has no DOCTYPE


def kind_of(document: Document) -> Literal["table", "json", "xml"]:
    if is_export(document):
        return "table"
    if kind := FILE_ENDINGS.get(PurePosixPath(plain_name(document.name)).suffix.lower()):
        return kind
    with document.open() as file:
        first = file.read(1024).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1]
    return "xml" if first == b"<" else "json" if first in (b"{", b"[") else "table"


def cut(document: Document, stylesheet: Stylesheet, ctx: Context) -> Iterator[Document | Deleted | Layout | Row]:
    if document.key.startswith(key_of("")) or document.media_type == RECORD_TYPE:
        yield document
        return
    match kind_of(document):
        case "table":
            from stook_plugins.formats.xslt.rows import Rows

            yield from Rows(document, stylesheet, ctx)
        case "json":
            yield from _of_json(document, stylesheet, ctx)
        case "xml":
            yield from _of_xml(document, stylesheet, ctx)


def for_saxon(document: Document, stylesheet: Stylesheet, ctx: Context) -> bytes:
    """What a fetcher gives item by item is laid out only now, as it is not fetched again for a new stylesheet."""
    content = document.read()
    if document.media_type == RECORD_TYPE:
        return _oai_record(content, stylesheet)
    if _WITHOUT_PROLOG.match(content):
        return content
    if kind_of(document) == "json":
        from stook_plugins.formats.xslt.json_items import decoded, json_rows

        layout = layout_of(document, "node", "", stylesheet, ctx)
        [row] = json_rows(document, [decoded(document, ctx)], layout, stylesheet.options, is_lone=True)
        return row.document().read()
    return plugin.xml.to_bytes(parsed(content))


def _of_json(document: Document, stylesheet: Stylesheet, ctx: Context) -> Iterator[Document | Layout | Row]:
    from stook_plugins.formats.xslt.json_items import chosen, decoded, json_rows

    options, content = stylesheet.options, decoded(document, ctx)
    is_lone = isinstance(content, dict) and not options.records
    if is_lone and not options.merge:
        yield document
        return
    for name, path in (options.records or {"": "$"}).items():
        layout = layout_of(document, "node", name, stylesheet, ctx)
        yield layout
        yield from json_rows(document, chosen(content, path), layout, options, is_lone=is_lone)


def _of_xml(document: Document, stylesheet: Stylesheet, ctx: Context) -> Iterator[Document | Deleted | Layout | Row]:
    from stook_plugins.formats.xslt.xml_items import xml_records

    options = stylesheet.options
    named = options.records
    with document.open() as file:
        root = plugin.xml.root_element(file)
    if root.tag == "PubmedArticleSet" and named != {} and set((named or {}).values()) <= _PUBMED:
        yield from articles(document)
    elif root.tag == f"{{{_OAI}}}OAI-PMH" and (
        named is None or (list(named) == ["record"] and not stylesheet.reads_layout)
    ):
        yield from records(document)
    elif named:
        yield from xml_records(document, named, stylesheet, ctx)
    elif named is None and stylesheet.tables and stylesheet.reads_layout and not root.tag.endswith("}RDF"):
        yield from xml_records(document, {table: table for _, table in stylesheet.tables}, stylesheet, ctx)
    else:
        yield document


def _oai_record(content: bytes, stylesheet: Stylesheet) -> bytes:
    """The Harvester kept only a record's metadata. A stylesheet that knows of the protocol gets the header too."""
    record = plugin.xml.parse(content)
    if stylesheet.options.records or _OAI in stylesheet.namespaces or re.search(r"\*:header\b", stylesheet.text):
        return plugin.xml.to_bytes(record)
    if (metadata := record.find(f"{ANY}metadata/*")) is None:
        raise InputError("The record has no metadata.")
    metadata.tail = None
    return plugin.xml.to_bytes(metadata)
