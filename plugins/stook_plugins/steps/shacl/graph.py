"""The graph that pySHACL is given: exact terms, and queries that read nothing else."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

import rdflib
from rdflib.plugins.sparql import algebra
from rdflib.plugins.sparql.sparql import Query

from stook.plugin import SettingsError, nodes
from stook_plugins.steps.sparql_tree import parsed

node: Callable[[str], Any] = lru_cache(1 << 16)(nodes.node)


class Graph(rdflib.Graph):
    def __init__(self, triples: Iterable[Iterable[str]], prefixes: Mapping[str, str]) -> None:
        super().__init__("SimpleMemory", "urn:stook:document", bind_namespaces="none")
        self._prefixes = tuple(prefixes.items())
        add = self.store.add
        for subject, predicate, value in triples:
            add((node(subject), node(predicate), node(value)), self)

    def query(self, query_object: Any, *arguments: Any, **options: Any) -> rdflib.query.Result:
        """pySHACL asks once for each focus node, and parsing costs far more than answering."""
        return super().query(prepared(query_object, self._prefixes), *arguments, **options)


@lru_cache(1024)
def prepared(query: str, prefixes: tuple[tuple[str, str], ...]) -> Query:
    def refuse_fetching(part: object) -> None:
        if getattr(part, "name", "") in ("ServiceGraphPattern", "DatasetClause"):
            raise SettingsError("A shape's query reads only the document. Remove its SERVICE or FROM.")

    try:
        tree = parsed(query)
        algebra.traverse(tree[1], refuse_fetching)
        return algebra.translateQuery(tree, initNs=dict(prefixes))
    except SettingsError:
        raise
    except Exception as error:  # rdflib raises the bare type
        raise SettingsError(f"A shape's query is not valid SPARQL: {error}. Mend it.") from None
