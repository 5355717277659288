"""Paths into a page of JSON."""

from collections.abc import Iterator

import msgspec
from msgspec import Raw


def names_in(path: str) -> list[str]:
    """Of a.b, which may be written as the JSONPath $.a.b[*]"""
    return [name for name in path.removeprefix("$").removesuffix("[*]").split(".") if name]


class Node:
    """JSON that is decoded only as far as a path leads, so that records keep every digit."""

    def __init__(self, raw: Raw) -> None:
        self.raw = raw
        is_object = bytes(memoryview(raw)[:1]) == b"{"
        self.fields = msgspec.json.decode(raw, type=dict[str, Raw]) if is_object else {}

    def find(self, path: str) -> Raw | None:
        node, (*above, last) = self, names_in(path) or [""]
        if path in self.fields:  # such as @odata.nextLink
            return self.fields[path]
        for name in above:
            node = Node(node.fields.get(name, Raw(b"null")))
        return node.fields.get(last) if last else self.raw

    def value(self, path: str) -> object:
        found = self.find(path)
        return None if found is None else msgspec.json.decode(found)

    def beside(self, path: str) -> list[str]:
        """The names that there are where a path's last one should be."""
        above = self.find(".".join(names_in(path)[:-1]))
        return list(self.fields if above is None else Node(above).fields)

    def leaves(self, depth: int, above: str = "") -> Iterator[tuple[str, object]]:
        """The paths and values of what is no object or array."""
        for name, raw in self.fields.items():
            start = bytes(memoryview(raw)[:1])
            if start not in b"{[":
                yield above + name, msgspec.json.decode(raw)
            elif depth > 1:
                yield from Node(raw).leaves(depth - 1, f"{above}{name}.")
