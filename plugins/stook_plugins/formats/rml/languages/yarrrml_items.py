"""A YARRRML document's values, under the long names of their keys."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from stook.plugin import suggest
from stook_plugins.formats.rml.expressions import MappingError

_SPELLINGS = {
    "mappings": ("mapping", "m"),
    "sources": ("source",),
    "subjects": ("subject", "s"),
    "predicateobjects": ("po", "predicateobject"),
    "predicates": ("predicate", "p"),
    "inversepredicates": ("inversepredicate", "i"),
    "objects": ("object", "o"),
    "graphs": ("graph", "g"),
    "conditions": ("condition", "c"),
    "function": ("fn", "f"),
    "parameters": ("pms",),
    "parameter": ("pm",),
    "value": ("v",),
    "authors": ("author",),
}


class Item(NamedTuple):
    """A value of the document with its path, for the line in an error."""

    value: Any
    path: tuple[str | int, ...]

    def each(self) -> "list[Item]":
        if isinstance(self.value, list):
            return [Item(value, (*self.path, i)) for i, value in enumerate(self.value)]
        return [] if self.value is None else [self]

    def has(self, name: str) -> bool:
        return isinstance(self.value, dict) and not self.value.keys().isdisjoint([name, *_SPELLINGS.get(name, ())])


class Items:
    def __init__(self) -> None:
        self.at: tuple[str | int, ...] = ()  # the path last looked at

    def keys(self, item: Item, *known: str) -> dict[str, Item]:
        """What is not understood is an error, never fewer triples."""
        names = {spelling: name for name in known for spelling in (name, *_SPELLINGS.get(name, ()))}
        found = dict.fromkeys(known, Item(None, item.path))
        for key, value in self.named(item).items():
            self.at = value.path
            if key not in names:
                raise MappingError(f"{key!r} is not supported here. {suggest(key, known)}")
            if value.value is None and names[key] in ("subjects", "graphs", "conditions"):
                raise MappingError(f"{key!r} has no value. Give it one, or remove it.")
            if found[names[key]].value is not None:
                raise MappingError(f"{key!r} repeats {found[names[key]].path[-1]!r}. Put their values in one list.")
            found[names[key]] = value
        return found

    def named(self, item: Item) -> dict[str, Item]:
        self.at = item.path or self.at
        if not isinstance(item.value, dict | None):
            raise MappingError("Write keys and values here.")
        return {key: Item(value, (*item.path, key)) for key, value in (item.value or {}).items()}

    def merged(self, sections: Iterable[Item]) -> dict[str, Item]:
        found: dict[str, Item] = {}
        for name, item in (each for section in sections for each in self.named(section).items()):
            if found.setdefault(name, item).value != item.value:
                self.at = item.path
                raise MappingError(f"{name!r} is another thing in {found[name].path[0]}. Rename one.")
        return found

    def text(self, item: Item) -> str:
        self.at = item.path or self.at
        if not isinstance(item.value, str):
            raise MappingError("A piece of text is missing here. Put quotes around one that has brackets or commas.")
        return item.value

    def optional(self, item: Item) -> str:
        return "" if item.value is None else self.text(item)
