"""Reads R2RML, and RML in the vocabulary of w3id.org/rml or the earlier one of semweb.mmlab.be, from Turtle."""

import codecs
import re

import pyoxigraph as ox

from stook.plugin import PREFIXES, SettingsError, suggest
from stook_plugins.formats.rdf.parsing import DEEP_TRIPLE_TERM, TOO_DEEP
from stook_plugins.formats.rml import expressions
from stook_plugins.formats.rml.expressions import (
    MAX_NESTING,
    Call,
    Constant,
    Encoding,
    Expression,
    Fresh,
    MappingError,
    Parent,
    Reference,
)
from stook_plugins.formats.rml.languages.access import column_name
from stook_plugins.formats.rml.languages.graph import NO_BASE, Graph, Node, shown, word
from stook_plugins.formats.rml.languages.turtle_sources import read_source
from stook_plugins.formats.rml.model import Join, Mapping, Source, join
from stook_plugins.formats.rml.terms import RDF_TYPE, TermMap, TermType, term_map
from stook_plugins.functions import RETURNS

_TERM_TYPES: dict[str, tuple[TermType, Encoding]] = {
    "IRI": ("iri", "iri"),
    "URI": ("iri", "uri"),
    "UnsafeIRI": ("iri", ""),
    "UnsafeURI": ("iri", ""),
    "BlankNode": ("blank", ""),
    "Literal": ("literal", ""),
}
_VALUES = ("constant", "template", "reference", "column", "functionValue", "functionExecution", "parentTermMap")
_OF_ANY_MAP = (*_VALUES, "termType", "inverseExpression", "condition", "return", "returnMap")
_MOST_VALUES = 20_000  # functions that each use the next one twice would double the work at every level
_QUALIFIERS = ("datatype", "language", "datatypeMap", "languageMap")
_TEMPLATE_PIECE = re.compile(r"\{((?:\\.|[^{}\\])+)\}|((?:\\.|[^{}\\])+)|(.)", re.DOTALL)


def read(files: dict[str, bytes], mapping: Mapping) -> None:
    quads: list[ox.Quad] = []
    origins: dict[Node, tuple[str, str | None]] = {}  # the file that describes a node, and that file's base
    for name, content in files.items():
        if DEEP_TRIPLE_TERM.search(content):
            raise SettingsError(TOO_DEEP, file=name)
        parser = ox.parse(
            content.removeprefix(codecs.BOM_UTF8), ox.RdfFormat.TURTLE, base_iri=NO_BASE, rename_blank_nodes=True
        )
        try:
            found = list(parser)
        except SyntaxError as error:
            problem = f"This is not valid Turtle: {error.msg.partition(': ')[2]}. A YARRRML file's name ends in .yml."
            raise SettingsError(problem, file=name, line=error.lineno) from None
        if any(isinstance(quad.object, ox.Triple) for quad in found):
            raise SettingsError("Triple terms and annotations are not supported in a mapping. Remove them.", file=name)
        origins |= {quad.subject: (name, None if parser.base_iri == NO_BASE else parser.base_iri) for quad in found}
        quads += found
    graph = Graph(quads)
    if not graph.triples_maps:
        raise SettingsError("The mapping has no triples map. Each needs an rml:logicalSource.", file=name)
    bases = {node: origins[node][1] for node in graph.triples_maps}
    for node in graph.triples_maps:
        try:
            _TriplesMap(graph, node, bases, mapping).add()
        except MappingError as error:
            raise SettingsError(f"In the triples map {shown(node)}: {error}", file=origins[node][0]) from None


class _TriplesMap:
    def __init__(self, graph: Graph, node: Node, bases: dict[Node, str | None], mapping: Mapping) -> None:
        graph.only(node, "logicalSource", "logicalTable", "subjectMap", "subject", "predicateObjectMap", "baseIRI")
        self.source: Source = read_source(graph, node, mapping)
        self._graph, self._node, self._bases, self._mapping = graph, node, bases, mapping
        self._base = graph.text(node, "baseIRI") or bases[node]
        self._parent: _TriplesMap | None = None  # while a join is being read
        self._depth = self._values = 0

    def add(self) -> None:
        graph, subject, graphs = self._graph, self.subject(), []
        self._mapping.add(self.source, subject, [], [], [])
        for subject_map in graph.all(self._node, "subjectMap"):
            graphs = self._terms(subject_map, "graph")
            classes = [self._constant(each) for each in graph.all(subject_map, "class")]
            if any(each.type != "iri" for each in classes):
                raise MappingError("A class must be an IRI.")
            self._mapping.add(self.source, subject, [RDF_TYPE], classes, graphs)
        for pair in graph.all(self._node, "predicateObjectMap"):
            graph.only(pair, "predicate", "predicateMap", "object", "objectMap", "graph", "graphMap")
            predicates = self._terms(pair, "predicate")
            objects: list[TermMap | Join] = [self._constant(each) for each in graph.all(pair, "object")]
            for each in graph.all(pair, "objectMap"):
                objects.append(self._join(each) if graph.all(each, "parentTriplesMap") else self._term(each, "object"))
            if not predicates or not objects:
                raise MappingError("A predicateObjectMap needs a predicate and an object.")
            self._mapping.add(self.source, subject, predicates, objects, graphs + self._terms(pair, "graph"))

    def subject(self) -> TermMap:
        self._graph.one(self._node, "subjectMap", "subject")
        return self._terms(self._node, "subject")[0]

    def _join(self, node: Node) -> Join:
        graph = self._graph
        graph.only(node, "parentTriplesMap", "joinCondition", "termType")
        if (other := graph.one(node, "parentTriplesMap")) not in graph.triples_maps:
            raise MappingError(f"The parentTriplesMap {shown(other)} is not a triples map.")
        self._parent = parent = _TriplesMap(graph, other, self._bases, self._mapping)
        conditions = []
        for condition in graph.all(node, "joinCondition"):
            if graph.all(condition, "functionValue", "functionExecution"):
                conditions.append(self._input(condition))
            else:
                graph.only(condition, "child", "parent", "childMap", "parentMap")
                conditions.append(
                    expressions.equal(self._key(condition, "child"), Parent(parent._key(condition, "parent")))
                )
        self._parent = None
        return join(parent.source, parent.subject(), conditions)

    def _key(self, condition: Node, side: str) -> Expression:
        value = self._graph.one(condition, side, f"{side}Map")
        return self._reference(value.value) if isinstance(value, ox.Literal) else self._input(value)

    def _terms(self, node: Node, role: str) -> list[TermMap]:
        shortcuts = [self._constant(each) for each in self._graph.all(node, role)]
        return shortcuts + [self._term(each, role) for each in self._graph.all(node, f"{role}Map")]

    def _term(self, node: Node, role: str) -> TermMap:
        graph = self._graph
        graph.only(
            node, *_OF_ANY_MAP, *{"subject": ("class", "graph", "graphMap"), "object": _QUALIFIERS}.get(role, ())
        )
        value, stated = self._value(node), self._term_type(node)
        datatype, language = self._qualifier(node, "datatype"), self._qualifier(node, "language")
        is_text = role == "object" and bool(not graph.all(node, "template") or datatype or language)
        usual: TermType = "literal" if is_text else "iri"
        for each in graph.all(node, "constant"):
            usual = "literal" if isinstance(each, ox.Literal) and (role == "object" or node in graph.strict) else "iri"
            if stated and stated[0] != usual and node in graph.strict:
                raise MappingError(f"The constant {each} is not of the term type that it is given.")
            if not (datatype or language) and (stated or [usual])[0] == "literal":
                datatype, language = _qualifiers(each)
        kind, encoding = stated or (usual, "iri")
        return term_map(kind, value, datatype=datatype, language=language, encoding=encoding, base=self._base)

    def _term_type(self, node: Node) -> tuple[TermType, Encoding] | None:
        if not self._graph.all(node, "termType"):
            return None
        if (stated := word(self._graph.one(node, "termType"))) not in _TERM_TYPES:
            raise MappingError(f"The term type {stated} is not supported. {suggest(stated, _TERM_TYPES)}")
        return _TERM_TYPES[stated]

    def _qualifier(self, node: Node, name: str) -> Expression | None:
        if not self._graph.all(node, name, f"{name}Map"):
            return None
        value = self._graph.one(node, name, f"{name}Map")
        if self._graph.all(node, f"{name}Map"):
            return self._input(value)
        if name == "datatype" and not isinstance(value, ox.NamedNode):
            raise MappingError(f"The datatype {value} must be an IRI. Write it without quotes.")
        return Constant(value.value)

    def _input(self, node: Node) -> Expression:
        """A map whose value is used as text."""
        self._graph.only(node, *_OF_ANY_MAP, *_QUALIFIERS)
        return expressions.encoded(self._value(node), (self._term_type(node) or ("", ""))[1])

    def _value(self, node: Node) -> Expression:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise MappingError(f"Functions are nested past the limit of {MAX_NESTING} levels, or one uses itself.")
        self._values += 1
        if self._values > _MOST_VALUES:
            raise MappingError(f"Its term maps, counted at each use, are past the limit of {_MOST_VALUES:,}.")
        value = expressions.provided(self._plain_value(node), map(self._input, self._graph.all(node, "condition")))
        self._depth -= 1
        return value

    def _plain_value(self, node: Node) -> Expression:
        graph = self._graph
        if not graph.all(node, *_VALUES) and self._term_type(node) == _TERM_TYPES["BlankNode"]:
            return Fresh(str(graph.numbers[node]))
        value = graph.one(node, *_VALUES)
        match next(name for name in _VALUES if graph.all(node, name)):
            case "constant":
                return _text_of(value)
            case "template":
                return self._template(value.value)
            case "reference" | "column":
                return self._reference(value.value)
            case "parentTermMap":
                return Parent((self._parent or self)._input(value))
            case "functionValue":
                graph.only(value, "logicalSource", "logicalTable", "subjectMap", "predicateObjectMap")
                self._check_source(value)
                pairs = [(each, "predicate", "object") for each in graph.all(value, "predicateObjectMap")]
            case _:
                graph.only(value, "function", "functionMap", "input")
                pairs = [(each, "parameter", "inputValue") for each in graph.all(value, "input")]
        arguments = [(self._name(each, key), given) for each, key, name in pairs for given in self._given(each, name)]
        called = [given for name, given in arguments if expressions.local_name(name) == "executes"]
        match called or self._given(value, "function"):
            case [Constant(function)]:
                arguments = [each for each in arguments if expressions.local_name(each[0]) != "executes"]
                self._check_return(node, Call(function, ()).builtin)
                return expressions.call(function, arguments, str(graph.numbers[node]))
        raise MappingError("A function call must name one function, by a constant.")

    def _check_source(self, call: Node) -> None:
        if self._graph.all(call, "logicalSource", "logicalTable"):
            own = read_source(self._graph, call, self._mapping)
            if own != self.source:
                raise MappingError(
                    "A function's own logicalSource is not supported where it differs from that of its triples map. "
                    f"Remove it, or give {own.name} a triples map and join that."
                )

    def _check_return(self, node: Node, builtin: str) -> None:
        """A plugin's function has one result too, but does not name it."""
        if builtin and self._graph.all(node, "return", "returnMap"):
            name = expressions.local_name(self._name(node, "return", "A return map must name one result"))
            if name not in RETURNS:
                raise MappingError(f"The function {builtin} has no return {name!r}. {suggest(name, RETURNS)}")

    def _given(self, node: Node, name: str) -> list[Expression]:
        return [*map(_text_of, self._graph.all(node, name)), *map(self._input, self._graph.all(node, f"{name}Map"))]

    def _name(self, node: Node, key: str, rule: str = "Each input of a function must name one parameter") -> str:
        match self._given(node, key):
            case [Constant(name)]:
                return name
        raise MappingError(f"{rule}, by a constant.")

    def _constant(self, value: Node) -> TermMap:
        datatype, language = _qualifiers(value)
        kind: TermType = "literal" if isinstance(value, ox.Literal) else "iri"
        return term_map(kind, _text_of(value), datatype=datatype, language=language, base=self._base)

    def _reference(self, path: str) -> Reference:
        return Reference(column_name(path) if self.source.kind == "sql" else path)

    def _template(self, template: str) -> Expression:
        """https://www.w3.org/TR/r2rml/#from-template"""
        parts: list[str | Reference] = []
        for path, text, stray in _TEMPLATE_PIECE.findall(template):
            if stray:
                raise MappingError(f"The template {template!r} has a stray {stray!r}. Put a backslash before it.")
            if re.search(r"\$\(\w+\)", text):
                raise MappingError(f"In the template {template!r}, write a column as {{name}}, not as $(name).")
            plain = re.sub(r"\\([{}\\])", r"\1", path or text)
            parts.append(self._reference(plain) if path else plain)
        return expressions.template(parts)


def _text_of(constant: Node) -> Constant:
    if not isinstance(constant, ox.NamedNode | ox.Literal):
        raise MappingError("A constant must be an IRI or a literal.")
    return Constant(constant.value.removeprefix(NO_BASE))


def _qualifiers(constant: Node) -> tuple[Constant | None, Constant | None]:
    """A constant's own datatype and language."""
    if not isinstance(constant, ox.Literal) or constant.datatype.value == f"{PREFIXES['xsd']}string":
        return None, None
    return Constant(constant.datatype.value), Constant(constant.language) if constant.language else None
