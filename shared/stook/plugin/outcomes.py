"""What a format yields."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING

from stook.plugin.documents import Failed, check_keys

if TYPE_CHECKING:
    import pyoxigraph
    import rdflib

_IN_MEMORY_BYTES = 16 << 20


class Quads:
    """A document's statements. Those without a graph go to the source's; Stook labels the blank nodes.

    The statements are consumed at once, so a parser's errors are raised here.
    """

    def __init__(self, key: str, statements: "Iterable[pyoxigraph.Quad] | Iterable[pyoxigraph.Triple]") -> None:
        import pyoxigraph

        check_keys(self, key)
        self.key = key
        self.graph: str | None = None  # the IRI to use in place of the source's graph
        self.nquads: IO[bytes] = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        pyoxigraph.serialize(statements, self.nquads, pyoxigraph.RdfFormat.N_QUADS)
        self.is_empty = not self.nquads.tell()
        self.nquads.seek(0)

    @classmethod
    def from_graph(cls, key: str, graph: "rdflib.Graph") -> "Quads":
        import pyoxigraph
        import rdflib

        if not isinstance(graph, rdflib.Graph):
            raise TypeError(f"parse must return an rdflib.Graph, and gave {type(graph).__name__}.")
        if graph.context_aware and not isinstance(
            graph, rdflib.Dataset
        ):  # its default graph cannot be told from others
            raise TypeError("For named graphs, parse must return an rdflib.Dataset, not a ConjunctiveGraph.")
        written = graph.serialize(format="nquads" if graph.context_aware else "nt", encoding="utf-8")
        try:
            return cls(key, pyoxigraph.parse(written, pyoxigraph.RdfFormat.N_QUADS))
        except SyntaxError as error:  # its line is none of the document's
            statement = written.split(b"\n")[(error.lineno or 1) - 1].decode()[:300]
            raise ValueError(f"{error.msg.partition(': ')[2]}, in {statement}") from None


@dataclass
class QuadQuery:
    """Quads in bulk: a query on ``Context.engine`` for document, graph, subject, predicate, object and n.

    Terms are canonical N-Triples, and n counts the rows behind a quad.
    """

    sql: str
    distinct: bool = False  # each quad stands once here, and in nothing else that this call yields
    relative: bool = False  # n is the signed difference from the documents' previous state


@dataclass
class Retract:
    """The document says that what it asserted is withdrawn. The deletion guard does not count this."""

    key: str
    graph: str | None = None  # where documents name their graphs: the IRI of the one to remove

    def __post_init__(self) -> None:
        check_keys(self, self.key)


@dataclass
class Skip:
    """The document holds nothing for the graph."""

    key: str
    reason: str = ""


@dataclass
class BadValue:
    """A value that gave no triple. The rest of its document counts."""

    key: str
    message: str
    line: int | None = None
    count: int = 1

    def __post_init__(self) -> None:
        check_keys(self, self.key)
        self.message = str(self.message)


Outcome = Quads | QuadQuery | Retract | Skip | BadValue | Failed
