"""Paths through a hierarchy, made as they are asked for: there may be far more of them than of concepts."""

from collections.abc import Callable, Iterator

from stook.ontologies.index import Index

Neighbours = Callable[[int], list[int]]


def paths(index: Index, concept: int, *, upwards: bool) -> Iterator[list[int]]:
    """To each root or each leaf. No path has a concept twice; in a cycle with no way out, it ends where it closes."""
    neighbours = index.parents if upwards else index.children
    path: dict[int, None] = {}
    choices = [iter([concept])]
    while choices:
        step = next(choices[-1], None)
        if step is None:
            choices.pop()
            if path:
                path.popitem()
            continue
        path[step] = None
        onward = [each for each in neighbours(step) if each not in path]
        if len(onward) > 1:
            onward = [each for each in onward if _leads_out(index, neighbours, each, path)] or onward
        if not onward:
            yield list(path)
        choices.append(iter(onward))


def _leads_out(index: Index, neighbours: Neighbours, start: int, path: dict[int, None]) -> bool:
    """Whether the cycles can be left from here, without coming back to the path."""
    seen, waiting = {start}, [start]
    while waiting:
        concept = waiting.pop()
        if not index.is_on_cycle(concept):
            return True
        fresh = [each for each in neighbours(concept) if each not in seen and each not in path]
        seen.update(fresh)
        waiting += fresh
    return False
