"""Reads RML, in the vocabulary of w3id.org/rml or the earlier one of semweb.mmlab.be, from Turtle."""

import codecs
import re
from collections import defaultdict
from typing import Any

import pyoxigraph as ox

from stook.plugin import PREFIXES, SettingsError, suggest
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

_VOCABULARY = re.compile(
    r"http://(?:www\.w3\.org/ns/(?:r2rml|csvw)#|w3id\.org/rml/|semweb\.mmlab\.be/ns/(?:rml|ql|fnml|rml-target)#)(.+)"
)
_NO_BASE = "http://mapping.invalid/"
_TERM_TYPES: dict[str, TermType] = {"IRI": "iri", "BlankNode": "blank", "Literal": "literal"}
_VALUES = ("constant", "template", "reference", "column")
_TEMPLATE_PIECE = re.compile(r"\{((?:\\.|[^{}\\])+)\}|((?:\\.|[^{}\\])+)|(.)", re.DOTALL)

Node = Any


def read(content: bytes, name: str) -> Mapping:
    try:
        parser = ox.parse(content.removeprefix(codecs.BOM_UTF8), ox.RdfFormat.TURTLE, base_iri=_NO_BASE)
        reader = _Reader(list(parser), None if parser.base_iri == _NO_BASE else parser.base_iri)
    except SyntaxError as error:
        problem = f"This is not valid Turtle: {error.msg.partition(': ')[2]}. A YARRRML file's name ends in .yml."
        raise SettingsError(problem, file=name, line=error.lineno) from None
    for node in reader.triples_maps:
        try:
            reader.add(node)
        except MappingError as error:
            title = str(node).replace(_NO_BASE, "") if isinstance(node, ox.NamedNode) else "without a name"
            raise SettingsError(f"In the triples map {title}: {error}", file=name) from None
    if not reader.mapping.tables:
        raise SettingsError("The mapping has no triples map. Each needs an rml:logicalSource.", file=name)
    return reader.mapping


def _word(node: Node) -> str:
    """A term of the mapping vocabularies by its local name."""
    found = _VOCABULARY.fullmatch(node.value)
    return found[1] if found else str(node)


class _Reader:
    def __init__(self, quads: list[ox.Quad], base: str | None) -> None:
        self.mapping = Mapping(base)
        self._nodes: dict[Node, dict[str, list[Node]]] = defaultdict(lambda: defaultdict(list))
        declared = []
        for quad in dict.fromkeys(quads):
            if _VOCABULARY.fullmatch(quad.predicate.value):
                self._nodes[quad.subject][_word(quad.predicate)].append(quad.object)
            elif quad.predicate.value == RDF_TYPE.start and _word(quad.object) == "TriplesMap":
                declared.append(quad.subject)
        signs = {"logicalSource", "logicalTable", "subjectMap", "predicateObjectMap"}
        used = [node for node, properties in self._nodes.items() if not signs.isdisjoint(properties)]
        self.triples_maps = list(dict.fromkeys(used + declared))

    def add(self, node: Node) -> None:
        self._only(node, "logicalSource", "subjectMap", "subject", "predicateObjectMap")
        table, subject = self._table(node), self._subject(node)
        graphs = []
        for subject_map in self._all(node, "subjectMap"):
            graphs = self._terms(subject_map, "graph")
            classes = [self._constant(each) for each in self._all(subject_map, "class")]
            if any(each.type != "iri" for each in classes):
                raise MappingError("A class must be an IRI.")
            self.mapping.add(table, subject, [RDF_TYPE], classes, graphs)
        for pair in self._all(node, "predicateObjectMap"):
            self._only(pair, "predicate", "predicateMap", "object", "objectMap", "graph", "graphMap")
            predicates = self._terms(pair, "predicate")
            objects: list[TermMap | Join] = [self._constant(each) for each in self._all(pair, "object")]
            for each in self._all(pair, "objectMap"):
                objects.append(self._join(each) if self._all(each, "parentTriplesMap") else self._term(each, "object"))
            if not predicates or not objects:
                raise MappingError("A predicateObjectMap needs a predicate and an object.")
            self.mapping.add(table, subject, predicates, objects, graphs + self._terms(pair, "graph"))

    def _table(self, node: Node) -> str:
        logical = self._one(node, "logicalSource")
        self._only(logical, "source", "referenceFormulation", "iterator")
        for formulation in self._all(logical, "referenceFormulation"):
            if _word(formulation) != "CSV":
                raise MappingError(f"The reference formulation {_word(formulation)} is not supported; CSV is.")
        source = self._one(logical, "source")
        if isinstance(source, ox.Literal):
            return self.mapping.table(source.value)
        self._only(source, "path", "root", "url", "dialect")
        separator = None
        for dialect in self._all(source, "dialect"):
            self._only(dialect, "delimiter")
            separator = self._one(dialect, "delimiter").value
        return self.mapping.table(self._one(source, "path", "url").value, separator)

    def _subject(self, node: Node) -> TermMap:
        subject = self._one(node, "subjectMap", "subject")
        term = self._term(subject, "subject") if self._all(node, "subjectMap") else self._constant(subject)
        return term if term.parts else term._replace(scope=str(self.triples_maps.index(node)))

    def _join(self, node: Node) -> Join:
        self._only(node, "parentTriplesMap", "joinCondition")
        parent = self._one(node, "parentTriplesMap")
        if parent not in self.triples_maps:
            raise MappingError(f"The parentTriplesMap {str(parent).replace(_NO_BASE, '')} is not a triples map.")
        pairs = []
        for condition in self._all(node, "joinCondition"):
            self._only(condition, "child", "parent", "childMap", "parentMap")
            pairs.append((self._join_column(condition, "child"), self._join_column(condition, "parent")))
        return Join(self._table(parent), self._subject(parent), tuple(pairs))

    def _join_column(self, condition: Node, side: str) -> str:
        value = self._one(condition, side, f"{side}Map")
        if not isinstance(value, ox.Literal):
            self._only(value, "reference")
            value = self._one(value, "reference")
        return str(value.value)

    def _terms(self, node: Node, role: str) -> list[TermMap]:
        shortcuts = [self._constant(each) for each in self._all(node, role)]
        return shortcuts + [self._term(each, role) for each in self._all(node, f"{role}Map")]

    def _term(self, node: Node, role: str) -> TermMap:
        more = {
            "subject": ("class", "graph", "graphMap"),
            "object": ("datatype", "language", "datatypeMap", "languageMap"),
        }
        self._only(node, *_VALUES, "termType", "inverseExpression", *more.get(role, ()))
        stated = _word(self._one(node, "termType")) if self._all(node, "termType") else None
        if stated and stated not in _TERM_TYPES:
            raise MappingError(f"The term type {stated} is not supported. {suggest(stated, _TERM_TYPES)}")
        if stated == "BlankNode" and not self._all(node, *_VALUES):
            return TermMap("blank", (), scope=f"object {list(self._nodes).index(node)}")
        value = self._one(node, *_VALUES)
        datatype, language = self._fixed(node, "datatype"), self._fixed(node, "language")
        if self._all(node, "constant"):
            constant = self._constant(value)
            kind = _TERM_TYPES[stated] if stated else constant.type
            if not (datatype or language) and kind == "literal":
                datatype, language = constant.datatype, constant.language
            return term_map(kind, constant.parts, is_template=False, datatype=datatype, language=language)
        is_template = bool(self._all(node, "template"))
        literal = role == "object" and (not is_template or datatype or language)
        kind = _TERM_TYPES[stated] if stated else "literal" if literal else "iri"
        parts = _template(value.value) if is_template else [Column(value.value)]
        return term_map(kind, parts, is_template=is_template, datatype=datatype, language=language)

    def _fixed(self, node: Node, name: str) -> str:
        if not self._all(node, name, f"{name}Map"):
            return ""
        value = self._one(node, name, f"{name}Map")
        if self._all(node, f"{name}Map"):
            if not self._all(value, "constant"):
                raise MappingError(f"A {name}Map is supported only with a constant.")
            value = self._one(value, "constant")
        if name == "datatype" and not isinstance(value, ox.NamedNode):
            raise MappingError(f"The datatype {value} must be an IRI. Write it without quotes.")
        return str(value.value)

    def _constant(self, value: Node) -> TermMap:
        if isinstance(value, ox.NamedNode):
            return term_map("iri", [value.value.removeprefix(_NO_BASE)], is_template=False)
        if not isinstance(value, ox.Literal):
            raise MappingError("A constant must be an IRI or a literal.")
        datatype = "" if value.datatype.value == f"{PREFIXES['rdf']}langString" else value.datatype.value
        return term_map("literal", [value.value], is_template=False, datatype=datatype, language=value.language or "")

    def _all(self, node: Node, *names: str) -> list[Node]:
        properties = self._nodes.get(node, {})
        return [value for name in names for value in properties.get(name, ())]

    def _one(self, node: Node, *names: str) -> Node:
        values = self._all(node, *names)
        if len(values) != 1:
            raise MappingError(f"There must be one {' or '.join(names)}, and there are {len(values)}.")
        return values[0]

    def _only(self, node: Node, *names: str) -> None:
        """What is not understood is an error, never fewer triples."""
        for name in self._nodes.get(node, {}):
            if name not in names:
                raise MappingError(f"{name!r} is not supported here. {suggest(name, names)}")


def _template(template: str) -> list[str | Column]:
    """https://www.w3.org/TR/r2rml/#from-template"""
    parts: list[str | Column] = []
    for column, text, stray in _TEMPLATE_PIECE.findall(template):
        if stray:
            raise MappingError(f"The template {template!r} has a stray {stray!r}. Put a backslash before it.")
        plain = re.sub(r"\\([{}\\])", r"\1", column or text)
        if re.search(r"\$\(\w+\)", text):
            raise MappingError(f"In the template {template!r}, write a column as {{name}}, not as $(name).")
        parts.append(Column(plain) if column else plain)
    return parts
