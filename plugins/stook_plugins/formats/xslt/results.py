"""Reads what a stylesheet has written as RDF."""

import re
from itertools import chain
from urllib.parse import quote

import pyoxigraph as ox
from lxml import etree

from stook import plugin
from stook.plugin import PREFIXES, Document, InputError, Outcome, Quads, Skip
from stook_plugins.formats.rdf.parsing import read
from stook_plugins.formats.xslt.modules import parsed
from stook_plugins.formats.xslt.options import XsltOptions

_RDF = f"{{{PREFIXES['rdf']}}}"
_DECLARATION = rb"(?:\xef\xbb\xbf)?(?:<\?xml[^>]*>)?\s*"
_NOTHING = re.compile(_DECLARATION + rb"(?:<!--(?:(?!-->).)*+-->\s*)*+", re.S)
_USUAL = re.compile(_DECLARATION + rb"<rdf:RDF\s")
_NOT_IN_IRIS = re.compile(r'[\x00-\x20<>"{}|\\^`\x7f-\x9f]|%(?![0-9A-Fa-f]{2})')


def outcome(key: str, results: list[bytes], options: XsltOptions, base: str | None) -> Outcome:
    syntax = options.syntax
    results = [each for each in results if not (_NOTHING.fullmatch(each) or _is_skipped(each, options.skip))]
    if len(results) == 1:
        return _quads(key, results[0], syntax, base)
    if not results:
        return Skip(key)
    parts = [_quads(key, each, syntax, base) for each in results]
    found = (ox.parse(each.nquads, ox.RdfFormat.N_QUADS, rename_blank_nodes=True) for each in parts)
    return Quads(key, chain.from_iterable(found))


def _is_skipped(result: bytes, test: str | None) -> bool:
    if not test or _syntax(result) != "rdfxml":
        return False
    root = _root(result)
    prefixes = {prefix: uri for each in root.iter("*") for prefix, uri in each.nsmap.items() if prefix}
    try:
        return bool(root.xpath(f"boolean({test})", namespaces=prefixes))
    except etree.XPathError as error:
        raise InputError(f"'skip' cannot be tested on the result: {error}.") from None


def _quads(key: str, result: bytes, syntax: str | None, base: str | None) -> Quads:
    syntax = syntax or _syntax(result)
    if syntax == "rdfxml":
        if _USUAL.match(result) and result.endswith(b"</rdf:RDF>"):
            try:
                return Quads(key, ox.parse(result, ox.RdfFormat.RDF_XML, base_iri=base))
            except SyntaxError:
                pass  # the slower way mends it, or explains
        result = _mended(result)
    try:
        [quads] = [each for each in read(Document(key, result), syntax, base, {}) if isinstance(each, Quads)]
    except InputError as error:
        cause = error.message.rpartition(". ")[0] or error.message
        raise InputError(
            f"What the stylesheet wrote is not sound. {cause}. Mend the stylesheet or the record."
        ) from None
    return quads


def _syntax(result: bytes) -> str:
    if re.match(_DECLARATION + rb"(?<=\?>)|\s*<(!|[\w:.-]+\s+xmlns)", result):
        return "rdfxml"
    if re.match(rb'\s*(\[\s*)?\{\s*"', result):
        return "jsonld"
    return "nquads" if re.match(rb'\s*(\S+\s+){2}(<[^>]*>|_:\S+|".*"\S*)\s+<[^>]*>\s*\.', result) else "trig"


def _root(result: bytes) -> plugin.xml.Element:
    start = _NOTHING.match(result)
    assert start is not None
    if not result.startswith(b"<", start.end()):
        text = " ".join(result[start.end() :].decode().split())[:60]
        raise InputError(
            f"The stylesheet wrote text and no RDF/XML: {text!r}. See that a template matches the record's root; "
            'for Turtle, set <xsl:output method="text"/>.'
        )
    try:
        return parsed(result)
    except InputError:
        raise InputError(
            "The stylesheet wrote several roots, or text beside its root. Put all in one rdf:RDF."
        ) from None


def _mended(result: bytes) -> bytes:
    """The Harvester's Jena let through IRIs with spaces and the like, and stylesheets rely on that."""
    root = _root(result)
    for element in root.iter("*"):
        if element.tag[0] != "{" and not any(
            each.get(f"{_RDF}parseType") == "Literal" for each in element.iterancestors()
        ):
            raise InputError(
                f"The stylesheet wrote <{element.tag}>, which is in no namespace, and so is not RDF. "
                "If that marks a record to leave out, set 'skip'."
            )
        for name in (f"{_RDF}about", f"{_RDF}resource", f"{_RDF}datatype"):
            if (iri := element.get(name)) is not None:
                element.set(name, _encoded(iri.strip()))
    return plugin.xml.to_bytes(root)


def _encoded(iri: str) -> str:
    """Brackets are allowed only around a host, and # only once."""
    head, rest = re.fullmatch(r"([^/?#]*//[^/?#]*)?(.*)", iri, re.S).groups("")  # type: ignore[union-attr]
    rest = _NOT_IN_IRIS.sub(lambda found: quote(found[0]), rest).replace("[", "%5B").replace("]", "%5D")
    before, mark, fragment = rest.partition("#")
    return head + before + mark + fragment.replace("#", "%23")
