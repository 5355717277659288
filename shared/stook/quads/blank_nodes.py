"""Gives blank nodes labels that depend on what is said about them, not on their order in a file.

Each connected component is labelled on its own, so an edit relabels only the component that it touches.
Trees, the usual case, are hashed from the leaves inwards in linear time; what is left (cycles) is told
apart by colour refinement. Two nodes never share a label, however alike they are.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from hashlib import blake2b

Statement = tuple[str, str, str, str]  # graph, subject, predicate, object
Edges = dict[str, dict[str, list[str]]]  # node -> neighbour -> how they are linked

# Work allowed per node of a cyclic core. Past it, ties are broken by order in the file: still right,
# but a reordered file may then show a change.
_REFINEMENTS = 64


def label(statements: Iterable[Statement], scope: str) -> dict[str, str]:
    """New labels for the blank nodes of distinct statements. ``scope`` keeps documents apart."""
    facts: dict[str, list[str]] = defaultdict(list)
    edges: Edges = defaultdict(dict)
    for statement in statements:
        nodes = [term for term in statement if term[0] == "_"]
        for node in dict.fromkeys(nodes):
            view = " ".join(["." if term == node else "_" if term[0] == "_" else term for term in statement])
            facts[node].append(view)
            for other in nodes:
                if other != node:
                    edges[node].setdefault(other, []).append(f"{statement.index(other)}{view}")
    colours = {node: _hash(*sorted(views)) for node, views in facts.items()}
    labels: dict[str, str] = {}
    occurrences: Counter[str] = Counter()
    for node in facts:
        if node not in labels:
            _label_component(_component(node, edges), colours, edges, scope, occurrences, labels)
    return {node: f"_:b{name}" for node, name in labels.items()}


def _hash(*parts: str) -> str:
    return blake2b("\n".join(parts).encode(), digest_size=16).hexdigest()


def _component(start: str, edges: Edges) -> list[str]:
    found, seen = [start], {start}
    for node in found:
        for other in edges[node]:
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found


def _label_component(
    nodes: list[str],
    colours: dict[str, str],
    edges: Edges,
    scope: str,
    occurrences: Counter[str],
    labels: dict[str, str],
) -> None:
    def name(node: str, *place: str) -> None:
        key = _hash(*place, colours[node])
        occurrences[key] += 1
        labels[node] = _hash(key, str(occurrences[key]))

    core, peeled = _peel(nodes, colours, edges)
    if len(core) > 1:
        _tell_apart(core, colours, edges)
    shape = _hash(scope, *sorted(colours[node] for node in core))
    occurrences[shape] += 1
    for node in core:
        name(node, shape, str(occurrences[shape]))
    for node, parent in reversed(peeled):
        name(node, labels[parent], *sorted(edges[node][parent]))


def _peel(nodes: list[str], colours: dict[str, str], edges: Edges) -> tuple[list[str], list[tuple[str, str]]]:
    """Fold leaves into their parents' colours, round by round. Returns the core, and each leaf with its parent."""
    peeled = []
    remaining = len(nodes)
    leaves = [node for node in nodes if len(edges[node]) == 1]
    while leaves and remaining > 2:
        below = defaultdict(list)
        for leaf in leaves:
            [(parent, links)] = edges[leaf].items()
            del edges[parent][leaf]
            below[parent].append(_hash(colours[leaf], *sorted(links)))
            peeled.append((leaf, parent))
        for parent, children in below.items():
            colours[parent] = _hash(colours[parent], *sorted(children))
        remaining -= len(leaves)
        leaves = [parent for parent in below if len(edges[parent]) == 1]
    gone = {leaf for leaf, _ in peeled}
    return [node for node in nodes if node not in gone], peeled


def _tell_apart(core: list[str], colours: dict[str, str], edges: Edges) -> None:
    """Refine colours by those of the neighbours; when that stalls, single out one of the smallest tie."""
    distinct = len({colours[node] for node in core})
    for _ in range(_REFINEMENTS):
        refined = {
            node: _hash(
                colours[node],
                *sorted(colours[other] + link for other, links in edges[node].items() for link in links),
            )
            for node in core
        }
        colours.update(refined)
        sizes = Counter(refined.values())
        if len(sizes) == len(core):
            return
        if len(sizes) == distinct:
            _, tied = min((size, colour) for colour, size in sizes.items() if size > 1)
            chosen = next(node for node in core if colours[node] == tied)
            colours[chosen] = _hash(tied, "chosen")
        distinct = len(sizes) + (len(sizes) == distinct)
