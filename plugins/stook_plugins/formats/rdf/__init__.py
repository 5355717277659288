"""RDF files."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from stook.plugin import (
    MESSAGE_NAME,
    Context,
    Document,
    Failed,
    Format,
    InputError,
    Options,
    Outcome,
    ProjectFile,
    plain_name,
)

Syntax = Literal["turtle", "ntriples", "nquads", "trig", "rdfxml", "jsonld", "n3"]

_BY_EXTENSION: dict[str, Syntax] = {
    ".ttl": "turtle",
    ".turtle": "turtle",
    ".nt": "ntriples",
    ".ntriples": "ntriples",
    ".nq": "nquads",
    ".nquads": "nquads",
    ".trig": "trig",
    ".rdf": "rdfxml",
    ".rdfs": "rdfxml",
    ".owl": "rdfxml",
    ".xml": "rdfxml",
    ".jsonld": "jsonld",
    ".json": "jsonld",
    ".n3": "n3",
}
_BY_MEDIA_TYPE: dict[str, Syntax] = {
    "text/turtle": "turtle",
    "application/x-turtle": "turtle",
    "application/n-triples": "ntriples",
    "application/n-quads": "nquads",
    "application/trig": "trig",
    "application/rdf+xml": "rdfxml",
    "application/ld+json": "jsonld",
    "text/n3": "n3",
}


_BY_START: dict[Syntax, bytes] = {
    "jsonld": rb'(\[\s*)?\{\s*"',
    "rdfxml": rb"<\?xml|<!|<[\w.:-]+\s",
    "trig": rb"",  # which includes Turtle and N-Triples
}


def _spelled(name: object) -> object:
    """JSON-LD, rdf/xml, N-Triples and ttl are all understood."""
    if not isinstance(name, str):
        return name
    letters = "".join(filter(str.isalnum, name.lower()))
    return _BY_EXTENSION.get(f".{letters}", letters)


SpelledSyntax = Annotated[Syntax, BeforeValidator(_spelled)]


class RdfOptions(Options):
    syntax: SpelledSyntax | None = Field(
        None,
        description="turtle, ntriples, nquads, trig, rdfxml, jsonld or n3. Default: by media type or extension.",
    )
    base: str | None = Field(
        None, description="The base of relative IRIs. Default: the URL, or BASE and the file name."
    )
    contexts: dict[str, ProjectFile] = Field({}, description="A local file for each JSON-LD context URL in use.")


class Rdf(Format):
    """Turtle, N-Triples, N-Quads, TriG, RDF/XML, JSON-LD and N3."""

    Options = RdfOptions
    options: RdfOptions
    extensions = tuple(_BY_EXTENSION)

    def wants(self, document: Document, ctx: Context) -> bool:
        return self._syntax(document) is not None

    def transform(self, documents: Sequence[Document], ctx: Context) -> Iterator[Outcome]:
        from stook_plugins.formats.rdf.parsing import base_of, read

        contexts = {url: ctx.file(name) for url, name in self.options.contexts.items()}
        for document in documents:
            try:
                syntax = self._syntax(document)
                if syntax is None and document.media_type == "text/html":
                    raise InputError("The server sent a web page, not RDF. Check the URL and any credentials.")
                if syntax is None and document.name == MESSAGE_NAME:
                    syntax = _evident(document)
                if syntax is None:
                    raise InputError(
                        "Its name is not that of an RDF file. For RDF, set 'format: {use: rdf, syntax: turtle}' "
                        "or the like; for a table, 'format: {use: rml, mapping: FILE}'."
                    )
                yield from read(document, syntax, self.options.base or base_of(document, ctx.base), contexts)
            except InputError as error:
                yield Failed.of(document.key, error)

    def _syntax(self, document: Document) -> Syntax | None:
        extension = PurePosixPath(plain_name(document.name)).suffix.lower()
        if self.options.syntax:
            return self.options.syntax
        # Servers label files carelessly, but a name such as .owl or .xml says little.
        told, named = _BY_MEDIA_TYPE.get(document.media_type), _BY_EXTENSION.get(extension)
        return (told or named) if named == "rdfxml" else (named or told)


def _evident(message: Document) -> Syntax:
    """A message has no extension, and seldom a media type."""
    with message.open() as file:
        head = file.read(4096)
    return next(name for name, start in _BY_START.items() if re.match(rb"(\xef\xbb\xbf)?\s*(%b)" % start, head))
