"""A mapping in Turtle, as nodes whose properties go by their local names in any of the mapping vocabularies."""

import re
from collections import defaultdict
from typing import Any

import pyoxigraph as ox

from stook.plugin import PREFIXES, suggest
from stook_plugins.formats.rml.expressions import MappingError

NO_BASE = "http://mapping.invalid/"
STRICT = "http://w3id.org/rml/"
_VOCABULARY = re.compile(
    r"http://(?:www\.w3\.org/ns/(?:r2rml|csvw)#|w3id\.org/rml/|semweb\.mmlab\.be/ns/(?:rml|ql|fnml|rml-target)#"
    r"|www\.wiwiss\.fu-berlin\.de/suhl/bizer/D2RQ/0\.1#)(.+)"
)

Node = Any


def word(node: Node) -> str:
    """A term of the mapping vocabularies by its local name."""
    found = _VOCABULARY.fullmatch(node.value)
    return found[1] if found else str(node)


def shown(node: Node) -> str:
    return str(node).replace(NO_BASE, "") if isinstance(node, ox.NamedNode) else "without a name"


class Graph:
    def __init__(self, quads: list[ox.Quad]) -> None:
        self._nodes: dict[Node, dict[str, list[Node]]] = defaultdict(lambda: defaultdict(list))
        self.strict: set[Node] = set()  # the nodes that are described in the vocabulary of w3id.org
        declared = []
        for quad in dict.fromkeys(quads):
            if _VOCABULARY.fullmatch(quad.predicate.value):
                self._nodes[quad.subject][word(quad.predicate)].append(quad.object)
                if quad.predicate.value.startswith(STRICT):
                    self.strict.add(quad.subject)
            elif quad.predicate.value == f"{PREFIXES['rdf']}type" and word(quad.object) == "TriplesMap":
                declared.append(quad.subject)
        self.numbers = {node: number for number, node in enumerate(self._nodes)}
        signs = {"logicalSource", "logicalTable", "subjectMap", "predicateObjectMap"}
        used = [node for node, properties in self._nodes.items() if not signs.isdisjoint(properties)]
        calls = {call for node in self._nodes for call in self.all(node, "functionValue")}
        self.triples_maps = [node for node in dict.fromkeys(used + declared) if node not in calls]

    def all(self, node: Node, *names: str) -> list[Node]:
        properties = self._nodes.get(node, {})
        return [value for name in names for value in properties.get(name, ())]

    def one(self, node: Node, *names: str) -> Node:
        values = self.all(node, *names)
        if len(values) != 1:
            raise MappingError(f"There must be one {' or '.join(names)}, and there are {len(values)}.")
        return values[0]

    def text(self, node: Node, *names: str) -> str:
        """Empty if there is none."""
        return str(self.one(node, *names).value).removeprefix(NO_BASE) if self.all(node, *names) else ""

    def only(self, node: Node, *names: str) -> None:
        """What is not understood is an error, never fewer triples."""
        for name in self._nodes.get(node, {}):
            if name not in names:
                raise MappingError(f"{name!r} is not supported here. {suggest(name, names)}")
