"""Ontologies and mappings, as RDF in the shapes of OBO in OWL."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import ClassVar

from pydantic import Field

from stook.plugin import Context, Document, Failed, Format, InputError, Options, Outcome, Quads, plain_name
from stook_plugins.formats.rdf import Rdf, RdfOptions

_OBO = re.compile(rb"^(format-version:|\[Term\]|\[Typedef\])", re.MULTILINE)
_XML = re.compile(rb"<(\?xml|!DOCTYPE|!--|\w+:RDF\b)")
_TURTLE = re.compile(rb"^[ \t]*(@prefix|@base|PREFIX\s|BASE\s|<\w+:[^<>\s]*>\s)", re.MULTILINE)
_UNREAD = {
    "OWL functional syntax": re.compile(rb"(#.*\n\s*)*(Prefix|Ontology)\s*\("),
    "OWL Manchester syntax": re.compile(rb"(#.*\n\s*)*(Prefix|Ontology):\s"),
    "OWL/XML": re.compile(
        rb"(?s)(?>(<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(\[.*?\]\s*)?>)\s*)*<(\w+:)?Ontology\b[^>]*ontologyIRI="
    ),
}


def _head(document: Document) -> bytes:
    with document.open() as file:
        return file.read(1 << 16).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")


def _unread_syntax(head: bytes) -> str | None:
    return next((name for name, start in _UNREAD.items() if start.match(head)), None)


def syntax_of(document: Document) -> str | None:
    """By the content: the names of ontology files say little."""
    head = _head(document)
    if _unread_syntax(head):
        return None
    if head.startswith(b"{"):
        return "obographs" if b'"graphs"' in head else "jsonld"
    if _XML.match(head):
        return "rdfxml" if b"22-rdf-syntax-ns#" in head and b"ontologyIRI=" not in head else None
    return "obo" if _OBO.search(head) else "turtle" if _TURTLE.search(head) else None


class _Reader(Format):
    also_wanted: ClassVar[tuple[str, ...]] = ()  # in a folder, though another format claims the extension

    def wants(self, document: Document, ctx: Context) -> bool:
        return plain_name(document.name).lower().endswith(self.extensions + self.also_wanted)

    def transform(self, documents: Sequence[Document], ctx: Context) -> Iterator[Outcome]:
        for document in documents:
            try:
                yield from self.read(document, ctx.graph, ctx)
            except InputError as error:
                yield Failed.of(document.key, error)

    def read(self, document: Document, graph: str | None, ctx: Context) -> list[Outcome]:
        raise NotImplementedError


class Obo(_Reader):
    """OBO 1.2 and 1.4, read leniently."""

    extensions = (".obo",)

    def read(self, document: Document, graph: str | None, ctx: Context) -> list[Outcome]:
        from stook_plugins.formats.ontology.obo import read

        return read(document, graph, ctx)


class OboGraphs(_Reader):
    """OBO Graphs JSON."""

    also_wanted = (".json",)

    def read(self, document: Document, graph: str | None, ctx: Context) -> list[Outcome]:
        from stook_plugins.formats.ontology.obographs import read

        return read(document, graph, ctx)


class SssomOptions(Options):
    prefixes: dict[str, str] = Field({}, description="For a file without a curie_map. Default: OBO PURLs.")


class Sssom(_Reader):
    """Mappings between ontologies, as an SSSOM table."""

    Options = SssomOptions
    options: SssomOptions
    extensions = (".sssom.tsv", ".sssom.csv", ".sssom")
    also_wanted = (".tsv",)
    holds_mappings = True

    def read(self, document: Document, graph: str | None, ctx: Context) -> list[Outcome]:
        from stook_plugins.formats.ontology.sssom import read

        return read(document, graph, self.options.prefixes, ctx)


class Ontology(_Reader):
    """OBO, OBO Graphs, or OWL or SKOS as RDF, whichever each file is."""

    also_wanted = (*Rdf.extensions, *Obo.extensions)

    def read(self, document: Document, graph: str | None, ctx: Context) -> list[Outcome]:
        suffix = PurePosixPath(plain_name(document.name)).suffix.lower()
        syntax = "obo" if suffix in Obo.extensions else syntax_of(document)
        if syntax in ("obo", "obographs"):
            return (Obo() if syntax == "obo" else OboGraphs()).read(document, graph, ctx)
        if syntax is None and (unread := _unread_syntax(_head(document))):
            raise InputError(f"This is {unread}, which is not read. Convert it to RDF/XML, Turtle or OBO.")
        options = RdfOptions.model_validate({"syntax": None if suffix in Rdf.extensions else syntax})
        outcomes = list(Rdf(options).transform([document], ctx))
        for quads in outcomes:
            if isinstance(quads, Quads):
                quads.graph = graph
        return outcomes
