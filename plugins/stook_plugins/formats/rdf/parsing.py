"""Parses one RDF document, keeping every term exactly as it is written."""

import codecs
import io
import re
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import IO, Any
from urllib.parse import quote

import pyoxigraph as ox

from stook import plugin
from stook.plugin import PREFIXES, Document, InputError, Outcome, Quads

_FORMATS = {
    "turtle": ox.RdfFormat.TURTLE,
    "ntriples": ox.RdfFormat.N_TRIPLES,
    "nquads": ox.RdfFormat.N_QUADS,
    "trig": ox.RdfFormat.TRIG,
    "rdfxml": ox.RdfFormat.RDF_XML,
    "jsonld": ox.RdfFormat.JSON_LD,
    "n3": ox.RdfFormat.N3,
}
_ROOT = f"{{{PREFIXES['rdf']}}}RDF"
DEEP_TRIPLE_TERM = re.compile(rb'<<\((?:[^"()]*+\((?<=<<\()){200}')
TOO_DEEP = "Triple terms are nested past the limit of 200 levels."
_PLACE = re.compile(r"^Parser error (at|between) .*?: ")


def base_of(document: Document, project_base: str | None) -> str | None:
    """Never a local path: the graph must not depend on where the project stands."""
    if document.key.startswith(("http://", "https://")) and "${" not in document.key:
        return quote(document.key, safe="/:%~@!$&'()*+,;=")
    return project_base and project_base + quote(plugin.plain_name(document.name))


def read(document: Document, syntax: str, base: str | None, contexts: Mapping[str, bytes]) -> Iterator[Outcome]:
    with document.open() as file:
        head = file.read(4096)
    if not head.removeprefix(codecs.BOM_UTF8).strip() and len(head) < 4096:
        if document.name == plugin.MESSAGE_NAME:
            raise InputError("The message is empty, but no tombstone. To remove a graph, send one without a value.")
        raise InputError("The file is empty. Get it again or, to drop its triples, delete it.", line=1)
    if syntax == "rdfxml" and re.match(rb"(\xef\xbb\xbf)?\s*(#|@prefix|@base|PREFIX\s|BASE\s)", head):
        syntax = "turtle"  # as many .owl files are
    try:
        with document.open() as file:
            if syntax == "rdfxml":
                yield Quads(document.key, chain.from_iterable(_xml_pieces(file, base)))
                return
            file.read(len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0)
            if syntax == "jsonld":
                from stook_plugins.formats.rdf.json_ld import read_json_ld

                yield from read_json_ld(document.key, file.read(), base, contexts)
            else:
                yield Quads(
                    document.key, ox.parse(io.BufferedReader(_Shallow(file), 1 << 20), _FORMATS[syntax], base_iri=base)
                )
    except SyntaxError as error:
        raise _explained(error, syntax, error.lineno) from None
    except MemoryError:
        raise InputError("A term is larger than the limit of 16 MB. Look for a quote that never closes.") from None
    except ValueError as error:  # a base that is no IRI
        raise InputError(f"The file cannot be parsed: {error}.") from None


class _Shallow(io.RawIOBase):
    """Refuses deeply nested triple terms, on which the parser would overflow its stack."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(len(buffer))
        if DEEP_TRIPLE_TERM.search(data):
            raise InputError(TOO_DEEP)
        buffer[: len(data)] = data
        return len(data)


def _explained(error: SyntaxError, syntax: str, line: int | None) -> InputError:
    cause = _PLACE.sub("", error.msg).rstrip(".")[:300]
    return InputError(f"This is not valid {_FORMATS[syntax].name}: {cause}. Mend the file, or get it again.", line=line)


def _xml_pieces(file: IO[bytes], base: str | None) -> Iterator[list[ox.Quad]]:
    """Oxigraph takes a cut-off file for a whole one, and knows only UTF-8, so it gets what libxml2 has read."""

    def parse(element: "plugin.xml.Element") -> list[ox.Quad]:
        return list(ox.parse(plugin.xml.to_bytes(element), ox.RdfFormat.RDF_XML, base_iri=base))

    for piece in plugin.xml.pieces(file, lambda element, depth: depth > 1 or element.tag != _ROOT):
        if piece.tag == f"{{{PREFIXES['owl']}}}Ontology" and piece.get("ontologyIRI") is not None:
            raise InputError("This is OWL/XML, not RDF. Save the ontology as RDF/XML or Turtle.", line=1)
        if PREFIXES["rdf"] not in piece.nsmap.values():
            raise InputError(f"This XML is not RDF: its root is <{piece.tag}>. Check what was fetched.", line=1)
        try:
            yield parse(piece)
        except SyntaxError as error:
            # The parser names no line, so find the resource at fault by trying each alone.
            children = list(piece) if piece.tag == _ROOT else []
            for child in children:
                piece[:] = [child]
                try:
                    parse(piece)
                except SyntaxError:
                    raise _explained(error, "rdfxml", child.sourceline) from None  # type: ignore[arg-type]
            raise _explained(error, "rdfxml", 1) from None
