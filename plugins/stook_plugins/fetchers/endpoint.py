"""What a SPARQL server or VIVO holds, less what Stook has put there."""

from collections.abc import Generator
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, AliasChoices, BeforeValidator, Field

from stook import plugin
from stook.plugin import Context, Document, Fetcher, Listing, Target, is_iri
from stook_plugins.endpoints.connections import (
    VIVO_GRAPH,
    Connection,
    SparqlConnection,
    Url,
    VivoConnection,
    address_of,
)


def _graphs(iris: list[str]) -> list[str]:
    if not (iris and all(map(is_iri, iris))):
        raise ValueError("Write absolute IRIs without spaces")
    return list(dict.fromkeys(iris))


Graphs = Annotated[
    list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value), AfterValidator(_graphs)
]


class SparqlOptions(SparqlConnection):
    url: Url = Field(validation_alias=AliasChoices("url", "query_url"), description="Where queries are posted.")
    graphs: Graphs | None = Field(
        None, validation_alias=AliasChoices("graphs", "graph"), description="The graphs to read. Default: all."
    )

    def url_for(self, kind: Literal["query", "update"]) -> str:
        return self.url


class VivoOptions(VivoConnection):
    # The graph of inferences would bring back what follows from Stook's own triples.
    graphs: Graphs = Field(
        [VIVO_GRAPH], validation_alias=AliasChoices("graphs", "graph"), description="Default: VIVO's main graph."
    )


class Sparql(Fetcher):
    """The graphs of a SPARQL endpoint, without what Stook has published there."""

    Options: ClassVar[type[Connection]] = SparqlOptions
    format = "rdf"
    reads_back = True

    def reads_from(self, target: Target) -> bool:
        return address_of(self.options.url_for("query")) in target.addresses

    def fetch(self, cursor: Any, ctx: Context) -> Generator[Document, None, Listing]:
        from stook_plugins.endpoints.reading import Reader

        terms = plugin.terms
        quads = ctx.foreign(Reader(self.options, ctx).quads(self.options.graphs))
        # An edit then costs one document in 256. Blank nodes belong to their document, and so share one.
        part = f"if({terms.has_blank_node()}, 'blank-nodes', md5(subject)[:2])"
        lines = f"SELECT {part} AS part, {terms.statement()} AS line FROM {quads}"
        table, _ = ctx.engine.table(f"{lines} ORDER BY part")
        texts = f"SELECT part, string_agg(line, chr(10) ORDER BY line) FROM {table} WHERE part[1] = ? GROUP BY part"
        for digit in "0123456789abcdef":  # so that only a share is in memory at once
            for name, content in ctx.engine.rows(texts, [digit]):
                yield Document(f"{name}.nq", f"{content}\n".encode())
        return Listing(complete=True)


class Vivo(Sparql):
    """A running VIVO, through its SPARQL Query API, without what Stook has published there."""

    Options = VivoOptions
