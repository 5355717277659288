"""Reads shapes, and applies them to a graph."""

import logging
import re
import threading
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import pyoxigraph as ox
import rdflib
from pyshacl.constraints import CONSTRAINT_PARAMETERS_MAP
from pyshacl.errors import ConstraintLoadWarning, ReportableRuntimeError, ShapeRecursionWarning
from pyshacl.functions import apply_functions, gather_functions, unapply_functions
from pyshacl.graph_abstraction import DataGraph
from pyshacl.helper import get_query_helper_cls
from pyshacl.helper.path_helper import shacl_path_to_sparql_path
from pyshacl.pytypes import SHACLExecutor
from pyshacl.rdfutil.stringify import stringify_blank_node
from pyshacl.shapes_graph import ShapesGraph
from pyshacl.target import apply_target_types, gather_target_types
from rdflib import OWL, RDF, RDFS, SH

from stook.plugin import Context, Document, Quads, SettingsError, nodes, suggest
from stook_plugins.formats.rdf import Rdf, RdfOptions
from stook_plugins.steps.shacl.graph import Graph, prepared

_MOST_KEPT = 16
_MAX_DEPTH = 100  # of shapes within shapes
_KNOWN = {str(each) for each in dir(SH)}
_NAMING_PREDICATES = (SH.targetSubjectsOf, SH.targetObjectsOf, SH.equals, SH.disjoint, SH.lessThan, SH.lessThanOrEquals)
_LOGGER = logging.Logger(__name__, logging.CRITICAL)  # whatever pySHACL logs, it raises too
_TURN = threading.Lock()  # pySHACL keeps functions and caches in globals
_read: dict[object, "Shapes"] = {}
warnings.simplefilter("ignore", ShapeRecursionWarning)


class Finding(NamedTuple):
    focus: Any
    text: str
    is_violation: bool


def read(files: Mapping[str, bytes], ctx: Context) -> "Shapes":
    """A stream validates many small batches, so what was read is kept."""
    key = tuple(files.items()), tuple(sorted(ctx.prefixes.items())), ctx.base
    with _TURN:
        if key not in _read:
            if len(_read) >= _MOST_KEPT:
                _read.clear()
            _read[key] = Shapes(files, ctx)
        return _read[key]


class Shapes:
    def __init__(self, files: Mapping[str, bytes], ctx: Context) -> None:
        self.prefixes = dict(ctx.prefixes)
        self._names = " or ".join(files)
        self._graph = graph = Graph(_triples(files, ctx), self.prefixes)
        for prefix, iri in {"sh": str(SH), **self.prefixes}.items():
            graph.bind(prefix, iri)
        for shape in set(graph.subjects(SH.target)) - set(graph.subjects(SH.path)):  # else pySHACL overlooks it
            graph.add((shape, RDF.type, SH.NodeShape))
        self._executor = SHACLExecutor(advanced_mode=True, allow_warnings=True, max_validation_depth=_MAX_DEPTH)
        with self._blamed():
            self._shapes = ShapesGraph(graph, logger=_LOGGER)
            self._functions = gather_functions(self._executor, self._shapes)
            apply_target_types(gather_target_types(self._shapes))
            for each in self._shapes.shapes:
                each.set_advanced(True)
                self._try_out(each)
        self._targeting = [
            shape
            for shape in self._shapes.shapes
            if not shape.deactivated and (any(map(list, shape.target())) or shape.advanced_target())
        ]
        self.notes = [f"{self._names}: {note}" for note in self._notes()]
        self.are_queries = any((None, each, None) in graph for each in (SH.select, SH.ask, SH.target, SH.expression))
        self.are_closed = (None, SH.closed, None) in graph
        self.forward, self.backward = set[str](), set[str]()
        for path in graph.objects(None, SH.path):
            self._follow(path, is_inverse=False)
        named = [each for predicate in _NAMING_PREDICATES for each in graph.objects(None, predicate)]
        self.mentioned = self.forward | self.backward | {each.n3() for each in (RDF.type, RDFS.subClassOf, *named)}
        self.pointing = {each.n3() for each in graph.objects(None, SH.targetObjectsOf)}

    def findings(self, data: Graph, among: Collection[Any] | None = None) -> list[Finding]:
        """What is amiss with the focus nodes: all, or those ``among`` some."""
        found: set[Finding] = set()
        with _TURN, self._blamed(), self._with_functions(data):
            for shape in self._targeting:
                focus = [each for each in shape.focus_nodes(data) if among is None or each in among]
                found.update(self._finding(each, data) for each in shape.validate(self._executor, data, focus)[1])
            stringify_blank_node.dict_cache.clear()
        return sorted(found, key=lambda each: each.text)

    def _finding(self, result: Any, data: Graph) -> Finding:
        _, own, statements = result
        said = [(p, o[1] if isinstance(o, tuple) else o) for s, p, o in statements if s == own]
        about, short = dict(said), self._short
        focus, value = about[SH.focusNode], about.get(SH.value)
        place = [short(focus)]
        if isinstance(focus, rdflib.BNode):
            ways = [f"the {short(p)} of {short(s)}" for s, p in data.subject_predicates(focus)]
            place = [min(ways or [f"a {short(kind)}" for kind in data.objects(focus, RDF.type)] or place)]
        if (path := about.get(SH.resultPath)) is not None:
            place.append(f"path {short(path) if isinstance(path, rdflib.URIRef) else self._path(path)}")
        if value not in (None, focus):
            place.append(f"value {short(value)}")
        messages = sorted(" ".join(o.split()).partition(" on [ <")[0][:300] for p, o in said if p == SH.resultMessage)
        message = " ".join(messages) or f"It breaks {short(about[SH.sourceConstraintComponent])}"
        text = f"{', '.join(place)}: {message.removesuffix('.')}."
        return Finding(focus, text, about[SH.resultSeverity] not in (SH.Warning, SH.Info))

    def _short(self, term: Any) -> str:
        """An IRI stays whole, so that it can be searched for."""
        if isinstance(term, rdflib.Literal):
            return repr(str(term)[:100])
        return f"<{term}>" if isinstance(term, rdflib.URIRef) else "a blank node"

    def _path(self, path: Any) -> str:
        return str(shacl_path_to_sparql_path(self._shapes, path))

    def _follow(self, path: Any, *, is_inverse: bool) -> None:
        """Note in which directions a path takes its predicates."""
        if isinstance(path, rdflib.URIRef):
            (self.backward if is_inverse else self.forward).add(path.n3())
            return
        for predicate, inner in self._graph.predicate_objects(path):
            if inner != RDF.nil and not isinstance(inner, rdflib.Literal):
                self._follow(inner, is_inverse=is_inverse != (predicate == SH.inversePath))

    def _try_out(self, shape: Any) -> None:
        """pySHACL would find a broken constraint only when some node comes to meet it."""
        path = self._path(shape.path()) if shape.is_property_shape else "<urn:path>"
        for parameter in set(self._graph.predicates(shape.node)) & CONSTRAINT_PARAMETERS_MAP.keys():
            try:
                CONSTRAINT_PARAMETERS_MAP[parameter](shape)
            except ConstraintLoadWarning:
                continue
        owners = [*self._graph.objects(shape.node, SH.sparql), *self._graph.objects(shape.node, SH.target)]
        for component in shape.find_custom_constraints():
            owners.append(component.make_validator_for_shape(shape).validator.node)
        for owner in owners:
            for query in self._graph.objects(owner, SH.select | SH.ask):
                helper = get_query_helper_cls()(shape, owner, str(query))
                helper.collect_prefixes()
                text = re.sub(r"[$?]PATH\b", lambda _: path, str(query))
                prepared(helper.apply_prefixes(text), tuple(self.prefixes.items()))
                if (None, SH.target, owner) not in self._graph:
                    helper.check_invalid_sparql(text)

    def _notes(self) -> Iterator[str]:
        graph = self._graph
        if not self._targeting:
            yield "No shape has a target, so every document passes. Add one, such as sh:targetClass."
        for unknown in sorted({each for each in map(str, graph.predicates()) if each.startswith(str(SH))} - _KNOWN):
            name = unknown.removeprefix(str(SH))
            advice = suggest(name, (each.removeprefix(str(SH)) for each in _KNOWN)).partition("Choose")[0]
            yield f"sh:{name} is not in SHACL, and checks nothing. {advice}".strip()
        declared = set(graph.subjects(RDF.type, OWL.Ontology))
        for imported in sorted(map(str, set(graph.objects(None, OWL.imports)) - declared - {rdflib.URIRef(str(SH))})):
            yield f"The import {imported} is not fetched. If it holds shapes, save it, and list it in 'shapes'."
        for unused in ("rule", "js"):
            if (None, SH[unused], None) in graph:
                yield f"sh:{unused} is not run."

    @contextmanager
    def _with_functions(self, data: Graph) -> Iterator[None]:
        holder: Any = DataGraph.from_rdflib(data) if self._functions else None
        apply_functions(self._executor, self._functions, holder)
        try:
            yield
        finally:
            unapply_functions(self._functions, holder)

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            with nodes.quietly():
                yield
        except SettingsError as error:
            raise SettingsError(error.message, file=self._names) from None
        except (ReportableRuntimeError, re.error) as error:
            cause = str(getattr(error, "message", error)).partition("\n")[0]
            if cause.startswith("Validation path too deep"):
                raise RecursionError from None
            raise SettingsError(
                f"The shapes are not valid: {cause.rstrip('.')}. Mend them.", file=self._names
            ) from None


def _triples(files: Mapping[str, bytes], ctx: Context) -> Iterator[list[str]]:
    for number, (name, content) in enumerate(files.items()):
        document, plugin = Document(name, content), Rdf(RdfOptions.model_validate({}))
        if not plugin.wants(document, ctx):  # as .shacl
            plugin = Rdf(RdfOptions.model_validate({"syntax": "turtle"}))
        for outcome in plugin.transform([document], ctx):
            if not isinstance(outcome, Quads):
                problem: Any = outcome
                raise SettingsError(problem.message, file=name, line=problem.line)
            with outcome.nquads:
                for quad in ox.parse(outcome.nquads, ox.RdfFormat.N_QUADS):
                    yield [f"{term}-{number}" if isinstance(term, ox.BlankNode) else str(term) for term in quad.triple]
