"""Reads YARRRML: https://rml.io/yarrrml/spec/"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from stook import plugin
from stook.plugin import PREFIXES, suggest, undeclared_prefix
from stook_plugins.formats.rml.model import (
    RDF_TYPE,
    Column,
    Join,
    Mapping,
    MappingError,
    TermMap,
    TermType,
    term_map,
)

_PREFIXES = PREFIXES | {
    "as": "https://www.w3.org/ns/activitystreams#",
    "cc": "http://creativecommons.org/ns#",
    "dc": "http://purl.org/dc/terms/",
    "dc11": "http://purl.org/dc/elements/1.1/",
    "dcat": "http://www.w3.org/ns/dcat#",
    "gr": "http://purl.org/goodrelations/v1#",
    "ldp": "http://www.w3.org/ns/ldp#",
    "oa": "http://www.w3.org/ns/oa#",
    "org": "http://www.w3.org/ns/org#",
    "prov": "http://www.w3.org/ns/prov#",
    "qb": "http://purl.org/linked-data/cube#",
    "rr": "http://www.w3.org/ns/r2rml#",
    "sioc": "http://rdfs.org/sioc/ns#",
    "skosxl": "http://www.w3.org/2008/05/skos-xl#",
    "sosa": "http://www.w3.org/ns/sosa/",
    "ssn": "http://www.w3.org/ns/ssn/",
    "time": "http://www.w3.org/2006/time#",
    "void": "http://rdfs.org/ns/void#",
}
_SPELLINGS = {
    "mappings": ("mapping", "m"),
    "sources": ("source",),
    "subjects": ("subject", "s"),
    "predicateobjects": ("po",),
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
_TYPES: dict[str, TermType] = {"iri": "iri", "literal": "literal", "blank": "blank", "blanknode": "blank"}
_PIECE = re.compile(r"\$\(((?:\\.|\([^()]*\)|[^()\\])+)\)|(\$\()|\\([$():\\])|(.)", re.DOTALL)


class _Item(NamedTuple):
    """A value of the document with its path, for the line in an error."""

    value: Any
    path: tuple[str | int, ...]

    def each(self) -> "list[_Item]":
        if isinstance(self.value, list):
            return [_Item(value, (*self.path, i)) for i, value in enumerate(self.value)]
        return [] if self.value is None else [self]


_NOTHING = _Item(None, ())


def read(content: bytes, name: str) -> Mapping:
    parsed = plugin.yaml.Parsed(content, name, as_text=True)
    reader = _Reader()
    try:
        return reader.read(_Item(parsed.data or {}, ()))
    except MappingError as error:
        raise parsed.error(reader.at, str(error)) from None


class _Reader:
    def __init__(self) -> None:
        self.at: tuple[str | int, ...] = ()  # the path last looked at
        self._mapping = Mapping()

    def read(self, document: _Item) -> Mapping:
        top = self._keys(document, "base", "prefixes", "sources", "mappings", "external", "authors")
        self._prefixes = _PREFIXES | {name: self._text(iri) for name, iri in self._named(top["prefixes"]).items()}
        self._external = {name: self._text(value) for name, value in self._named(top["external"]).items()}
        self._mapping.base = self._text(top["base"]) if top["base"].value else None
        self._sources = self._named(top["sources"])
        self._maps = {
            name: self._keys(item, "sources", "subjects", "predicateobjects", "graphs")
            for name, item in self._named(top["mappings"]).items()
        }
        if not self._maps:
            raise MappingError("There are no 'mappings'.")
        for name, keys in self._maps.items():
            for table, subject in self._entities(name):
                for pair in keys["predicateobjects"].each():
                    self._add(table, subject, pair, keys["graphs"].each())
        return self._mapping

    def _entities(self, name: str) -> Iterator[tuple[str, TermMap]]:
        keys = self._maps[name]
        sources = keys["sources"].each()
        if sources and isinstance(sources[0].value, str) and "~" in sources[0].value and len(sources) == 2:
            sources = sources if "~" in str(sources[1].value) else sources[:1]  # [file~csv, iterator]
        if not sources:
            raise MappingError(f"The mapping {name!r} has no 'sources'. Write sources: [people.csv~csv]")
        subjects = [self._term(item, "iri") for item in keys["subjects"].each()] or [TermMap("blank", ())]
        for source in sources:
            for subject in subjects:
                table = self._table(source)
                yield table, subject if subject.parts else subject._replace(scope=f"{name} {table}")

    def _table(self, item: _Item) -> str:
        if isinstance(item.value, str) and item.value in self._sources:
            item = self._sources[item.value]
        separator = None
        if isinstance(item.value, dict):
            keys = self._keys(item, "access", "referenceFormulation", "delimiter", "iterator")
            file, formulation = self._text(keys["access"]), keys["referenceFormulation"].value or "csv"
            separator = keys["delimiter"].value and self._text(keys["delimiter"]).replace("\\t", "\t")
        else:
            written = self._text((item.each() or [item])[0])
            file, tilde, formulation = written.rpartition("~")
            if not tilde:
                if "." not in written:
                    raise MappingError(f"There is no source {written!r}. {suggest(written, self._sources)}")
                file, formulation = written, "csv"
        if str(formulation).lower() not in ("csv", "tsv"):
            raise MappingError(f"The reference formulation {formulation!r} is not supported; csv is.")
        file = re.sub(r"\$\(_(\w+)\)", lambda found: self._external.get(found[1], found[0]), file)
        return self._mapping.table(file, separator)

    def _add(self, table: str, subject: TermMap, pair: _Item, graphs: list[_Item]) -> None:
        self.at = pair.path
        inverses, qualifier = [], None
        if isinstance(pair.value, list):
            if len(pair.value) not in (2, 3):
                raise MappingError("Write [predicate, object], or [predicate, object, datatype or language~lang].")
            predicates, objects, *rest = pair.each()
            qualifier = self._text(rest[0]) if rest else None
        else:
            keys = self._keys(pair, "predicates", "objects", "graphs", "inversepredicates")
            predicates, objects, graphs = keys["predicates"], keys["objects"], graphs + keys["graphs"].each()
            inverses = [self._term(item, "iri") for item in keys["inversepredicates"].each()]
        if not predicates.each() or not objects.each():
            raise MappingError("Give a predicate and an object.")
        targets = [self._term(item, "iri") for item in graphs]
        for item in predicates.each():
            predicate = RDF_TYPE if item.value == "a" else self._term(item, "iri")
            usual: TermType = "iri" if predicate == RDF_TYPE else "literal"
            values = [value for each in objects.each() for value in self._objects(each, usual, qualifier)]
            self._mapping.add(table, subject, [predicate], values, targets)
            for value in values if inverses else ():
                if isinstance(value, Join):
                    back = Join(table, subject, tuple((parent, child) for child, parent in value.on))
                    self._mapping.add(value.table, value.subject, inverses, [back], targets)
                else:
                    self._mapping.add(table, value, inverses, [subject], targets)

    def _objects(self, item: _Item, usual: TermType, qualifier: str | None) -> list[TermMap | Join]:
        if isinstance(item.value, list) and len(item.value) in (1, 2):
            value, *rest = item.each()
            return [self._term(value, usual, self._text(rest[0]) if rest else qualifier)]
        if not (isinstance(item.value, dict) and "mapping" in item.value):
            return [self._term(item, usual, qualifier)]
        keys = self._keys(item, "mappings", "conditions")
        name = self._text(keys["mappings"])
        if name not in self._maps:
            raise MappingError(f"There is no mapping {name!r}. {suggest(name, self._maps)}")
        on = tuple(self._equality(condition) for condition in keys["conditions"].each())
        return [Join(table, subject, on) for table, subject in self._entities(name)]

    def _equality(self, condition: _Item) -> tuple[str, str]:
        keys = self._keys(condition, "function", "parameters")
        if (function := self._text(keys["function"])) != "equal":
            raise MappingError(f"The function {function!r} is not supported in a join; equal is.")
        sides = {}
        for parameter in keys["parameters"].each():
            if isinstance(parameter.value, dict):
                parts = list(self._keys(parameter, "parameter", "value", "from").values())
            else:
                parts = [*parameter.each(), _NOTHING, _NOTHING]
            side = parts[2].value or {"str1": "s", "str2": "o"}.get(self._text(parts[0]), "?")
            match self._parts(self._text(parts[1])):
                case [Column(name)]:
                    sides[str(side)[0]] = name
                case _:
                    raise MappingError("A join compares plain columns, such as $(id). Templates are not supported.")
        if sorted(sides) != ["o", "s"] or len(keys["parameters"].each()) != 2:
            raise MappingError("A join needs [str1, $(column of this mapping)] and [str2, $(column of the other)].")
        return sides["s"], sides["o"]

    def _term(self, item: _Item, kind: TermType, qualifier: str | None = None) -> TermMap:
        datatype = language = ""
        if isinstance(item.value, dict):
            keys = self._keys(item, "value", "type", "datatype", "language")
            stated, datatype, language = (self._text(keys[key]) if keys[key].value else "" for key in list(keys)[1:])
            if stated and stated not in _TYPES:
                raise MappingError(f"There is no type {stated!r}. {suggest(stated, _TYPES)}")
            kind, item = _TYPES.get(stated, kind), keys["value"]
            if kind == "blank" and item.value is None:
                return TermMap("blank", (), scope=str(self.at))
        elif qualifier and qualifier.endswith("~lang"):
            language = qualifier.removesuffix("~lang")
        elif qualifier:
            datatype = qualifier
        written = self._text(item)
        start, tilde, suffix = written.rpartition("~")
        if tilde and suffix in _TYPES:
            written, kind = start, _TYPES[suffix]
        if "$(" in datatype + language:
            raise MappingError(
                "A datatype or language from a column is not supported. If the value has a comma, put it in quotes."
            )
        parts = self._parts(self._expanded(written, strictly=kind == "iri"))
        if kind == "iri" and any(isinstance(part, str) and "{" in part for part in parts):
            raise MappingError(f"In {written!r}, write a column as $(name), not in braces.")
        is_template = len(parts) > 1
        datatype = datatype and self._expanded(datatype, strictly=True)
        return term_map(kind, parts, is_template=is_template, datatype=datatype, language=language)

    def _expanded(self, written: str, *, strictly: bool) -> str:
        if strictly and (unknown := undeclared_prefix(written, self._prefixes)) is not None:
            raise MappingError(f"The prefix {unknown!r} is not declared. Add it under 'prefixes' in this file.")
        prefix, colon, rest = written.partition(":")
        if colon and prefix in self._prefixes and not rest.startswith(("//", " ")):
            return self._prefixes[prefix] + rest
        return written

    def _parts(self, written: str) -> list[str | Column]:
        parts: list[str | Column] = []
        for column, unclosed, escaped, character in _PIECE.findall(written):
            if unclosed:
                raise MappingError(f"In {written!r}, a '$(' is never closed.")
            if column and not (column[0] == "_" and column[1:] in self._external):
                parts.append(Column(re.sub(r"\\(.)", r"\1", column)))
                continue
            text = self._external[column[1:]] if column else escaped or character
            parts.append(f"{parts.pop()}{text}" if parts and isinstance(parts[-1], str) else text)
        return parts

    def _keys(self, item: _Item, *known: str) -> dict[str, _Item]:
        """The item's values under their long names. What is not understood is an error, never fewer triples."""
        names = {spelling: name for name in known for spelling in (name, *_SPELLINGS.get(name, ()))}
        found = dict.fromkeys(known, _Item(None, item.path))
        for key, value in self._named(item).items():
            self.at = value.path
            if key not in names:
                raise MappingError(f"{key!r} is not supported here. {suggest(key, known)}")
            if value.value is None and names[key] in ("subjects", "graphs"):
                raise MappingError(f"{key!r} has no value. Give it one, or remove it.")
            if found[names[key]].value is not None:
                raise MappingError(f"{key!r} repeats {found[names[key]].path[-1]!r}. Put their values in one list.")
            found[names[key]] = value
        return found

    def _named(self, item: _Item) -> dict[str, _Item]:
        self.at = item.path
        if not isinstance(item.value, dict | None):
            raise MappingError("Write keys and values here.")
        return {key: _Item(value, (*item.path, key)) for key, value in (item.value or {}).items()}

    def _text(self, item: _Item) -> str:
        self.at = item.path or self.at
        if not isinstance(item.value, str):
            raise MappingError("A piece of text is missing here. Put quotes around one that has brackets or commas.")
        return item.value
