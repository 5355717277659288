"""Servers that take SPARQL Update."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import AliasChoices, Field

from stook import plugin
from stook.plugin import ChangeSet, Context, Target
from stook_plugins.endpoints.connections import (
    VIVO_GRAPH,
    Connection,
    SparqlConnection,
    Url,
    VivoConnection,
    address_of,
)

if TYPE_CHECKING:
    import pyoxigraph

_ESCAPES = re.compile(r"(\\\\(?=[uU])|\\u[0-9A-F]{4})([uU]?[0-9A-Fa-f]*)|\\.")
_SUBTAGS = re.compile(r'("@[a-z]{2,})((?:-[a-z0-9]{2,})+)(?=[a-z0-9-]* <\S+> \.\n)')
_BLANK_NODES = re.compile(r"_:|\S+ \S+ _:")


class SparqlOptions(SparqlConnection):
    update_url: Url = Field(validation_alias=AliasChoices("update_url", "url"), description="Where updates are posted.")
    query_url: Url | None = Field(None, description="Where 'stook verify' reads. Default: beside update_url.")
    batch_size: int = Field(1000, gt=0, description="The most triples in a request.")
    batch_bytes: int = Field(500_000, gt=0, description="The most bytes of triples in a request.")

    def url_for(self, kind: Literal["query", "update"]) -> str:
        beside = re.sub(r"/update(?=/?(\?|$))", "/query", re.sub(r"/statements(?=\?|$)", "", self.update_url))
        return self.update_url if kind == "update" else self.query_url or beside


class VivoOptions(VivoConnection):
    # VIVO infers and indexes as it writes, and Tomcat takes a form of 2 MB, where a byte may cost three.
    batch_size: int = Field(250, gt=0, description="The most triples in a request.")
    batch_bytes: int = Field(200_000, gt=0, description="The most bytes of triples in a request.")


class Sparql(Target):
    """Any server that takes SPARQL 1.1 Update."""

    Options: ClassVar[type[Connection]] = SparqlOptions

    def __init__(self, options: SparqlOptions | VivoOptions) -> None:
        super().__init__(options)
        self.batch_size, self.batch_bytes = options.batch_size, options.batch_bytes

    @property
    def addresses(self) -> list[str]:
        return [address_of(self.options.url_for(kind)) for kind in ("update", "query")]

    def publish(self, change_set: ChangeSet, ctx: Context) -> None:
        for verb, files in (("DELETE", change_set.removed()), ("INSERT", change_set.added())):
            for file in files:
                self.options.update(_update(verb, file.read_bytes().decode()), ctx)

    def read(self, graphs: Sequence[str], ctx: Context) -> "Iterable[pyoxigraph.Quad]":
        import pyoxigraph

        from stook_plugins.endpoints.reading import Reader

        with ctx.engine.scope():
            quads = Reader(self.options, ctx).quads(graphs, blank_nodes=False)
            ctx.engine.write_lines(f"SELECT {plugin.terms.statement()} FROM {quads}", file := ctx.engine.new_file())
        return pyoxigraph.parse(path=file, format=pyoxigraph.RdfFormat.N_QUADS, lenient=True)


class Vivo(Sparql):
    """A running VIVO, through its SPARQL Update API."""

    Options = VivoOptions
    graph = VIVO_GRAPH


def _update(verb: str, nquads: str) -> str:
    if "\\u" in nquads or "\\U" in nquads:
        nquads = _ESCAPES.sub(_unmistakable, nquads)
    nquads = _SUBTAGS.sub(_in_usual_case, nquads)
    quads = [line.rsplit(" ", 1) for line in nquads.split(" .\n")[:-1]]
    if not _BLANK_NODES.match(nquads):
        graphs = [(graph, " .\n".join(quad[0] for quad in group)) for graph, group in groupby(quads, itemgetter(1))]
        return f"{verb} DATA {{ " + "".join(f"GRAPH {graph} {{\n{triples} .\n}} " for graph, triples in graphs) + "}"
    # A blank node has no name to remove it by, so its structure is looked for.
    graph, rows = quads[0][1], [triple.split(" ", 2) for triple, _ in quads]
    nodes = {term: f"?{term[2:]}" for row in rows for term in row if term.startswith("_:")}
    pattern = "".join(" ".join(nodes.get(term, term) for term in row) + " .\n" for row in rows)
    found, blank = f"GRAPH {graph} {{\n{pattern}}}", " && ".join(f"isBlank({each})" for each in nodes.values())
    return f"DELETE {{ {found} }} WHERE {{ {found} FILTER({blank}) }}"


def _in_usual_case(tag: re.Match[str]) -> str:
    """Before Jena 5, and so in VIVO, en-us is not en-US: https://www.rfc-editor.org/rfc/rfc5646#section-2.1.1"""
    return tag[1] + "-".join({2: each.upper(), 4: each.capitalize()}.get(len(each), each) for each in tag[2].split("-"))


def _unmistakable(escape: re.Match[str]) -> str:
    r"""Some parsers expand \u before they look for strings, or take eight digits after it, so text that reads like
    an escape is itself escaped: https://www.w3.org/TR/sparql11-query/#codepointEscape"""
    return escape[1] + "".join(f"\\u{ord(each):04X}" for each in escape[2]) if escape[1] else escape[0]
