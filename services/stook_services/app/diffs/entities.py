"""Turns a page of an arranged change into a report."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from stook import reports
from stook.quads.terms import RDF_TYPE
from stook_services.app.diffs.arranging import Arrangement
from stook_services.app.names import Names, Naming, World

PAGE = 100
"""Up to this many entities are a page, on which each has up to this many facts, and as many parts."""


class _Node(NamedTuple):
    term: str
    parent: str | None
    change: Any
    link: str | None  # the predicate by which it is referred to
    parts: int
    facts: int
    listed: list[list[str]] | None


def most_for(limit: int | None) -> int | None:
    return limit and (PAGE if limit <= PAGE else 10 * limit)


def by_entity(
    compared: str, world: World, prefixes: Mapping[str, str], limit: int | None
) -> tuple[list[reports.EntityChange], int]:
    """The first ``limit`` entities, and the number left out."""
    return page(Arrangement(compared, world), world, prefixes, limit, 0)


def page(
    arranged: Arrangement, world: World, prefixes: Mapping[str, str], limit: int | None, offset: int
) -> tuple[list[reports.EntityChange], int]:
    wanted, left_out = places(arranged.count, limit, offset)
    rows = world.engine.rows(f"SELECT content FROM ({arranged.listed(wanted, most_for(limit))}) ORDER BY place, number")
    return described((content for [content] in rows), world.naming, prefixes, limit), left_out


def places(count: int, limit: int | None, offset: int) -> tuple[str, int]:
    """The condition for a page, and the number of entities after it."""
    stop = min(count, offset + (limit or count))
    return f"place >= {min(offset, count)} AND place < {stop}", count - stop


def described(
    contents: Iterable[str], naming: Naming, prefixes: Mapping[str, str], limit: int | None
) -> list[reports.EntityChange]:
    """An entity's parts are listed until they have as many facts together as it may have itself."""
    parts: dict[str | None, list[_Node]] = defaultdict(list)
    terms, most, spent = set(), most_for(limit), 0
    for node in (_Node(*json.loads(content)) for content in contents):
        if node.parent and most and spent >= most:
            continue
        spent = spent + len(node.listed or ()) if node.parent else 0
        parts[node.parent].append(node)
        terms |= {node.term, node.link or node.term, *(term for fact in node.listed or () for term in fact[:2])}
    names = Names(terms, naming, prefixes)

    def facts(node: _Node, wanted: str) -> list[reports.Fact]:
        return [
            reports.Fact(
                predicate=predicate,
                object=value,
                graph=graph,
                name=names.word(predicate),
                text=names.short(value) if predicate == RDF_TYPE else names.text(value),
            )
            for predicate, value, graph, sign in node.listed or ()
            if sign == wanted
        ]

    def entity(node: _Node) -> reports.EntityChange:
        return reports.EntityChange(
            term=node.term,
            short=names.short(node.term),
            label=names.label(node.term),
            kind=names.kind(node.term) or (node.link and names.word(node.link)),
            change=node.change,
            added=facts(node, "+"),
            removed=facts(node, "-"),
            parts=sorted(
                map(entity, parts[node.term]),
                key=lambda part: (part.change != "removed", part.label or "", part.term),
            ),
            facts_left_out=node.facts - len(node.listed or ()),
            parts_left_out=node.parts - len(parts[node.term]),
        )

    return list(map(entity, parts[None]))
