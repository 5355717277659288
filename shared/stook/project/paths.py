"""Property paths, as an automaton over predicates: https://www.w3.org/TR/sparql11-query/#propertypaths"""

import graphlib
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from stook.project.prefixes import PREFIXES, iri_of

MOST_PARTS = 100
_MOST_STATES = 1000
_TOKEN = re.compile(r"<[^<>\s]*>|[\w.-]*:(?:\\.|[^\s/|^()*+?<>\\])*|\w+|\S")


class Edge(NamedTuple):
    predicate: str  # as a term
    inverse: bool


Move = tuple[int, Edge, int]  # from a state, to a state


@dataclass(frozen=True)
class Automaton:
    """Several paths at once, so that a start which they share is walked once. A walk begins in state 0."""

    moves: list[Move]
    ends: list[tuple[int, int]]  # a state, and the number of a path that ends in it

    @classmethod
    def of(cls, paths: Sequence[str], prefixes: Mapping[str, str] = PREFIXES) -> "Automaton":
        """Raises ValueError for a path that is not valid."""
        positions = _Positions(prefixes)
        parts = [positions.read(path) for path in paths]
        states, moves = [frozenset({0})], []
        for number, state in enumerate(states):  # it grows meanwhile
            onward = defaultdict(set)
            for position in sorted(set().union(*(positions.following[each] for each in state))):
                onward[positions.edges[position]].add(position)
            for edge, reached in onward.items():
                if reached not in states:
                    states.append(frozenset(reached))
                moves.append((number, edge, states.index(frozenset(reached))))
            if len(states) > _MOST_STATES:
                raise ValueError(
                    "Together, the paths are too long or repeat in too many ways. Use fewer or simpler ones"
                )
        return cls(
            moves, [(s, p) for s, state in enumerate(states) for p, part in enumerate(parts) if state & part.last]
        )


def repeats(moves: Iterable[Move]) -> bool:
    """Whether a walk can come to a state again."""
    order = graphlib.TopologicalSorter[int]()
    for state, _, onward in moves:
        order.add(onward, state)
    try:
        order.prepare()
    except graphlib.CycleError:
        return True
    return False


def in_full(path: str, prefixes: Mapping[str, str]) -> str:
    """The path, checked, and without prefixes. Raises ValueError."""
    Automaton.of([path], prefixes)
    return "".join(token if token in "/|^()*+?" else _predicate(token, prefixes) for token in _tokens(path))


class _Part(NamedTuple):
    first: frozenset[int]
    last: frozenset[int]
    optional: bool


class _Positions:
    """Glushkov's construction: a position for each predicate written, and which positions may follow which."""

    def __init__(self, prefixes: Mapping[str, str]) -> None:
        self.edges = [Edge("", False)]
        self.following: dict[int, set[int]] = defaultdict(set)
        self._prefixes = prefixes
        self._unread: list[str] = []

    def read(self, path: str) -> _Part:
        self._unread = _tokens(path)[::-1]
        part = self._choice(inverse=False)
        if self._unread:
            raise ValueError(f"{self._unread[-1]!r} is out of place. Put '/' between the steps of a path")
        self._join([0], part.first)
        return part

    def _take(self, *marks: str) -> str:
        return self._unread.pop() if self._unread and self._unread[-1] in marks else ""

    def _join(self, before: Iterable[int], after: frozenset[int]) -> None:
        for position in before:
            self.following[position] |= after

    def _choice(self, *, inverse: bool) -> _Part:
        a = self._sequence(inverse)
        while self._take("|"):
            b = self._sequence(inverse)
            a = _Part(a.first | b.first, a.last | b.last, a.optional or b.optional)
        return a

    def _sequence(self, inverse: bool) -> _Part:
        whole = self._step(inverse)
        while self._take("/"):
            a, b = (self._step(inverse), whole) if inverse else (whole, self._step(inverse))
            self._join(a.last, b.first)
            first, last = a.first | b.first if a.optional else a.first, a.last | b.last if b.optional else b.last
            whole = _Part(first, last, a.optional and b.optional)
        return whole

    def _step(self, inverse: bool) -> _Part:
        inverse ^= bool(self._take("^"))
        if self._take("("):
            part = self._choice(inverse=inverse)
            if not self._take(")"):
                raise ValueError("A ')' is missing. Add it")
        elif self._unread:
            position = frozenset({len(self.edges)})
            self.edges.append(Edge(_predicate(self._unread.pop(), self._prefixes), inverse))
            part = _Part(position, position, False)
        else:
            raise ValueError("The path ends too early. Write predicates with '/' between them")
        times = self._take("?", "*", "+")
        if times in ("*", "+"):
            self._join(part.last, part.first)
        return part._replace(optional=part.optional or times in ("?", "*"))


def _tokens(path: str) -> list[str]:
    if re.fullmatch(r"\s*\w+://((?!://)\S)*\s*", path):  # a bare IRI
        return [f"<{path.strip()}>"]
    tokens = [each[0] for each in islice(_TOKEN.finditer(path), MOST_PARTS + 1)]
    if len(tokens) > MOST_PARTS:
        raise ValueError(f"The path is past the limit of {MOST_PARTS} parts. Divide it among fields")
    return tokens


def _predicate(token: str, prefixes: Mapping[str, str]) -> str:
    if token in ("http:", "https:"):
        raise ValueError("Within a path, write a full IRI between '<' and '>'")
    name = "rdf:type" if token == "a" else re.sub(r"\\(.)", r"\1", token)
    return f"<{iri_of(name, prefixes)}>"
