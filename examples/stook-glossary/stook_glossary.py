import re
from urllib.parse import quote

from pydantic import Field
from rdflib import RDF, SKOS, Graph, Literal, URIRef

from stook.plugin import Document, Format, InputError, Options, Scorer, hookimpl

STOOK_API = 1


class GlossaryOptions(Options):
    namespace: str = Field("https://example.edu/term/", description="What the IRI of each term begins with.")
    language: str = Field("en", pattern=r"^[a-z]{2,3}(-\w+)*$", description="The language of the texts.")


class Glossary(Format):
    """A glossary with "term: definition" on each line."""

    Options = GlossaryOptions
    extensions = (".glossary",)
    version = "2"

    def split(self, document, ctx):
        try:
            lines = document.read().decode("utf-8-sig").splitlines()
        except UnicodeDecodeError:
            raise InputError("Save the glossary as UTF-8.") from None
        for line in filter(str.strip, lines):
            yield Document(line.partition(":")[0].strip() or line, line.encode())

    def parse(self, document):
        label, _, definition = map(str.strip, document.read().decode().partition(":"))
        if not (label and definition):
            raise InputError("Write 'term: definition'.")
        graph, term = Graph(), URIRef(self.options.namespace + quote(label))
        graph.add((term, RDF.type, SKOS.Concept))
        graph.add((term, SKOS.prefLabel, Literal(label, self.options.language)))
        graph.add((term, SKOS.definition, Literal(definition, self.options.language)))
        return graph


class Acronym(Scorer):
    """1 if the values have the same words, or one is the initials of the other."""

    def compare(self, a, b):
        short, long = sorted((re.findall(r"\w+", each.casefold()) for each in (a, b)), key=len)
        return float(bool(short) and short in (long, ["".join(word[0] for word in long)]))


@hookimpl
def register_formats(register):
    register("glossary", Glossary)


@hookimpl
def register_scorers(register):
    register("acronym", Acronym)
