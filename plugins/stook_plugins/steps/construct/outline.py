"""What a query reads and writes, so that it can be given less. In doubt, it is given all."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from rdflib import URIRef, Variable
from rdflib.paths import AlternativePath, InvPath, MulPath, SequencePath
from rdflib.plugins.sparql import algebra
from rdflib.plugins.sparql.parserutils import CompValue

from stook.plugin import is_iri
from stook_plugins.steps.sparql_tree import parsed

_ACROSS_SOLUTIONS = ("SubSelect", "GroupClause", "HavingClause", "LimitOffsetClauses", "Aggregate_", "ValuesClause")
_BINDING = ("TriplesBlock", "GroupOrUnionGraphPattern")


@dataclass(frozen=True)
class Outline:
    read: frozenset[str] | None = None  # predicates; None for any
    written: frozenset[str] | None = None
    is_by_subject: bool = False  # what it says of a subject follows from that subject's own triples
    copies: tuple[tuple[str | None, str | None], ...] = ((None, None),)  # a written predicate has a read one's object


@lru_cache(64)
def outline(query: str, prefixes: tuple[tuple[str, str], ...]) -> Outline:
    try:
        return _outline(query, dict(prefixes))
    except Exception:  # this parser knows less than the one that runs the query, which reports what is wrong
        return Outline()


def _outline(query: str, prefixes: dict[str, str]) -> Outline:
    if "\\u" in query.lower():  # the parsers undo such escapes at different times
        return Outline()
    prologue, tree = parsed(query)
    prefixes |= {each.prefix or "": str(each.iri) for each in prologue if each.name == "PrefixDecl"}
    parts: dict[str, list[Any]] = defaultdict(list)

    def resolved(part: Any) -> Any:
        if isinstance(part, CompValue):
            parts[part.name].append(part)
            if part.name == "pname":
                return URIRef(prefixes[part.prefix or ""] + (part.localname or "").replace("\\", ""))
        return algebra.translatePath(part)

    tree = algebra.traverse(tree, visitPost=resolved)
    patterns = [triple for block in parts["TriplesBlock"] for triple in _triples(block.triples)]
    template = list(_triples(tree.template)) if tree.template else patterns
    subjects = {subject for subject, _, _ in patterns + template}
    openings = [next(p.name for p in [*(g.part or ()), g] if p.name != "Filter") for g in parts["GroupGraphPatternSub"]]
    sees_graphs = bool(parts["GraphGraphPattern"] or parts["DatasetClause"])
    return Outline(
        read=None if sees_graphs else _predicates(path for _, path, _ in patterns),
        written=_predicates(path for _, path, _ in template),
        is_by_subject=(
            len(subjects) == 1
            and all(isinstance(s, Variable) and isinstance(p, URIRef | Variable) for s, p, _ in patterns)
            and bool(patterns)
            and all(name in _BINDING for name in openings)
            and not sees_graphs
            and not any(found and name.startswith(_ACROSS_SOLUTIONS) for name, found in parts.items())
        ),
        copies=tuple(
            (_term(written), _term(read))
            for _, written, value in template
            for _, read, source in patterns
            if isinstance(value, Variable) and source == value
        ),
    )


def _triples(runs: Iterable[list[Any]]) -> Iterator[tuple[Any, Any, Any]]:
    for run in runs:
        yield from zip(run[::3], run[1::3], run[2::3], strict=True)


def _term(path: Any) -> str | None:
    return f"<{path}>" if isinstance(path, URIRef) and is_iri(path) else None


def _predicates(paths: Iterable[Any]) -> frozenset[str] | None:
    found, waiting = set(), list(paths)
    for path in waiting:  # it grows meanwhile
        if isinstance(path, SequencePath | AlternativePath):
            waiting += path.args
        elif isinstance(path, InvPath):
            waiting.append(path.arg)
        elif isinstance(path, MulPath) and not path.zero:  # a path of no length matches every node there is
            waiting.append(path.path)
        elif term := _term(path):
            found.add(term)
        else:
            return None
    return frozenset(found)
