"""Reads YARRRML: https://rml.io/yarrrml/spec/"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from stook import plugin
from stook.plugin import suggest
from stook_plugins.formats.rml.expressions import Expression, Fresh, MappingError, provided, side
from stook_plugins.formats.rml.languages.access import database_url, encoding_named, named_file
from stook_plugins.formats.rml.languages.yarrrml_items import Item, Items
from stook_plugins.formats.rml.languages.yarrrml_values import Values
from stook_plugins.formats.rml.model import Join, Mapping, Source, join, sql_source
from stook_plugins.formats.rml.terms import RDF_TYPE, TermMap, TermType, term_map

_TYPES: dict[str, TermType] = {"iri": "iri", "literal": "literal", "blank": "blank", "blanknode": "blank"}
_ADDRESS = re.compile(r"(https?|ftp)://(?>\$\(.*?\)|\S)+")
_OF_A_FILE = ("access", "referenceFormulation", "iterator", "delimiter", "encoding", "header", "columns", "sheet")
_OF_A_DATABASE = ("table", "query", "queryFormulation", "type", "credentials")


def read(files: dict[str, bytes], mapping: Mapping) -> None:
    """Several files are read as one. The path of a value begins with the name of its file."""
    parsed = {name: plugin.yaml.Parsed(content, name, as_text=True) for name, content in files.items()}
    items = Items()
    try:
        reader = _Reader(items, [Item(each.data or {}, (name,)) for name, each in parsed.items()], mapping)
        reader.read()
    except MappingError as error:
        raise parsed[str(items.at[0])].error(items.at[1:], str(error)) from None
    for (name, *path), written in reader.like_iris.items():
        line = parsed[str(name)].error(path, "").line
        mapping.notes.append(
            f"{name}, line {line}: {written!r} gives a literal, as YARRRML says; Morph-KGC makes it an IRI. "
            "Put ~iri after it for the IRI, or ~literal to keep the text."
        )


class _Reader:
    def __init__(self, items: Items, documents: list[Item], mapping: Mapping) -> None:
        tops = [
            items.keys(each, "base", "prefixes", "sources", "mappings", "external", "authors") for each in documents
        ]
        prefixes, external = (
            {name: items.text(value) for name, value in items.merged(top[key] for top in tops).items()}
            for key in ("prefixes", "external")
        )
        self.like_iris: dict[tuple[str | int, ...], str] = {}  # the objects that are literals only by default
        self._items = items
        self._values = Values(items, prefixes, external)
        self._mapping = mapping
        self._bases = {each.path[0]: items.optional(top["base"]) for each, top in zip(documents, tops, strict=True)}
        self._sources = items.merged(top["sources"] for top in tops)
        self._maps = {
            name: items.keys(item, "sources", "subjects", "predicateobjects", "graphs", "conditions")
            for name, item in items.merged(top["mappings"] for top in tops).items()
        }

    def read(self) -> None:
        if not self._maps:
            raise MappingError("There are no 'mappings'.")
        for name, keys in self._maps.items():
            for source, subject in self._entities(name):
                self._mapping.add(source, subject, [], [], [])
                for pair in keys["predicateobjects"].each():
                    self._add(source, subject, pair, keys["graphs"].each())

    def _entities(self, name: str) -> Iterator[tuple[Source, TermMap]]:
        keys = self._maps[name]
        written = keys["sources"].each()
        if len(written) == 2 and all(isinstance(each.value, str) for each in written):
            first, second = ("~" in each.value or each.value in self._sources for each in written)
            written = [keys["sources"]] if "~" in written[0].value and first and not second else written
        if not written:
            self._items.at = keys["sources"].path
            raise MappingError(f"The mapping {name!r} has no 'sources'. Write sources: [people.csv~csv]")
        for source in map(self._source, written):
            for item in keys["subjects"].each() or [Item({"type": "blank"}, keys["subjects"].path)]:
                yield source, self._term(item, source, "iri", conditions=keys["conditions"].each())

    def _source(self, item: Item) -> Source:
        items = self._items
        if isinstance(item.value, str) and item.value in self._sources:
            item = self._sources[item.value]
        if not isinstance(item.value, dict):
            written, *iterator = (self._values.filled(items.text(each)) for each in item.each() or [item])
            file, tilde, formulation = written.rpartition("~")
            if not tilde and "." not in written:
                raise MappingError(f"There is no source {written!r}. {suggest(written, self._sources)}")
            return named_file(file if tilde else written, formulation if tilde else "", ",".join(iterator))
        keys = items.keys(item, *_OF_A_FILE, *_OF_A_DATABASE)
        login, columns = items.keys(keys.pop("credentials"), "username", "password"), keys.pop("columns").each()
        texts = {key: self._values.filled(items.optional(value)) for key, value in (keys | login).items()}
        items.at = item.path
        if texts["table"] or texts["query"]:
            self._mapping.connect(
                database_url(texts["access"], texts["type"], texts["username"], texts["password"]), texts["password"]
            )
            return sql_source(table=texts["table"], query=texts["query"])
        if texts["type"] not in ("", "localfile"):
            raise MappingError(f"The type of source {texts['type']!r} is not supported without a table or a query.")
        if texts["header"].lower() not in ("", "true", "false") or (columns and texts["header"].lower() == "true"):
            raise MappingError("'header' is true or false, and 'columns' is for a table that has none.")
        file = self._values.filled(items.text(keys["access"]))
        source = named_file(file, texts["referenceFormulation"], texts["iterator"])
        return replace(
            source,
            iterator=texts["sheet"] or source.iterator,
            separator=texts["delimiter"].replace("\\t", "\t") or None,
            encoding=encoding_named(texts["encoding"]),
            names=tuple(map(items.text, columns)) if columns or texts["header"].lower() == "false" else None,
        )

    def _add(self, source: Source, subject: TermMap, pair: Item, graphs: list[Item]) -> None:
        items = self._items
        items.at = pair.path
        inverses, conditions, qualifier = [], [], ""
        if isinstance(pair.value, list):
            if len(pair.value) not in (2, 3):
                raise MappingError("Write [predicate, object], or [predicate, object, datatype or language~lang].")
            predicates, objects, *rest = pair.each()
            qualifier = items.text(rest[0]) if rest else ""
        else:
            keys = items.keys(pair, "predicates", "objects", "graphs", "inversepredicates", "conditions")
            predicates, objects, graphs = keys["predicates"], keys["objects"], graphs + keys["graphs"].each()
            inverses = [self._term(item, source, "iri") for item in keys["inversepredicates"].each()]
            conditions = keys["conditions"].each()
        if not predicates.each() or not objects.each():
            raise MappingError("Give a predicate and an object.")
        targets = [self._term(item, source, "iri") for item in graphs]
        for item in predicates.each():
            predicate = RDF_TYPE if item.value == "a" else self._term(item, source, "iri")
            usual: TermType = "iri" if predicate == RDF_TYPE else "literal"
            values = [v for each in objects.each() for v in self._objects(each, source, usual, qualifier, conditions)]
            self._mapping.add(source, subject, [predicate], values, targets)
            for value in values if inverses else ():
                if not isinstance(value, Join):
                    self._mapping.add(source, value, inverses, [subject], targets)
                    continue
                if value.tests or any(side(term.value) != "neither" for term in inverses + targets):
                    raise MappingError("The inverse of a link is supported with equalities and constant graphs only.")
                back = Join(source, subject, tuple((parent, child) for child, parent in value.on), ())
                self._mapping.add(value.source, value.subject, inverses, [back], targets)

    def _objects(
        self, item: Item, source: Source, usual: TermType, qualifier: str, conditions: list[Item]
    ) -> Iterator[TermMap | Join]:
        if isinstance(item.value, list) and len(item.value) in (1, 2):
            item, *rest = item.each()
            qualifier = self._items.text(rest[0]) if rest else qualifier
        if not item.has("mappings"):
            yield self._term(item, source, usual, qualifier, conditions)
            return
        keys = self._items.keys(item, "mappings", "conditions")
        name = self._items.text(keys["mappings"])
        if name not in self._maps:
            raise MappingError(f"There is no mapping {name!r}. {suggest(name, self._maps)}")
        for parent, subject in self._entities(name):
            tests = [self._values.condition(each, source, parent) for each in keys["conditions"].each()]
            yield join(parent, subject, tests + [self._values.condition(each, source) for each in conditions])

    def _term(
        self, item: Item, source: Source, kind: TermType, qualifier: str = "", conditions: Sequence[Item] = ()
    ) -> TermMap:
        items, values = self._items, self._values
        is_long = isinstance(item.value, dict)
        keys = items.keys(
            item if is_long else Item(None, item.path),
            *("value", "type", "datatype", "language", "function", "parameters", "conditions"),
        )
        if (stated := items.optional(keys["type"])) and stated not in _TYPES:
            raise MappingError(f"There is no type {stated!r}. {suggest(stated, _TYPES)}")
        kind, given = _TYPES.get(stated, kind), keys["value"] if is_long else item
        value: Expression
        if item.has("function") or given.has("function"):
            value = values.call(keys, source) if item.has("function") else values.condition(given, source)
        elif kind == "blank" and given.value is None:
            value = Fresh(str(item.path))
        else:
            written = items.text(given)
            start, tilde, suffix = written.rpartition("~")
            if tilde and suffix in _TYPES:
                written, kind = start, _TYPES[suffix]
            value = values.template(written, source, is_iri=kind == "iri")
            is_told = stated or written != given.value or qualifier or keys["datatype"].value or keys["language"].value
            if kind == "literal" and not is_told and _ADDRESS.fullmatch(values.expanded(written, strictly=False)):
                self.like_iris[given.path] = written
        value = provided(value, (values.condition(each, source) for each in [*keys["conditions"].each(), *conditions]))
        if "$(" in qualifier and not qualifier.startswith("xsd:") and not qualifier.endswith(("~lang", "~iri")):
            raise MappingError(
                "If the value has a comma, put it in quotes. For a datatype from a column, add ~iri or use 'datatype:'."
            )
        is_language = qualifier.endswith("~lang")
        datatype = items.optional(keys["datatype"]) or ("" if is_language else qualifier.removesuffix("~iri"))
        language = items.optional(keys["language"]) or (qualifier.removesuffix("~lang") if is_language else "")
        items.at = item.path
        return term_map(
            kind,
            value,
            datatype=values.template(datatype, source, is_iri=True) if datatype else None,
            language=values.template(language, source) if language else None,
            base=self._bases[item.path[0]] or None,
        )
