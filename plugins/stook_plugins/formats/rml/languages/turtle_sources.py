"""Reads a triples map's logical source or logical table."""

from dataclasses import replace

import pyoxigraph as ox

from stook_plugins.formats.rml.expressions import MappingError
from stook_plugins.formats.rml.languages.access import database_url, encoding_named, named_file
from stook_plugins.formats.rml.languages.graph import Graph, Node, word
from stook_plugins.formats.rml.model import Mapping, Source, sql_source

_OF_A_DATABASE = ("jdbcDSN", "jdbcDriver", "username", "password")


def read_source(graph: Graph, triples_map: Node, mapping: Mapping) -> Source:
    logical = graph.one(triples_map, "logicalSource", "logicalTable")
    graph.only(
        logical, "source", "referenceFormulation", "iterator", "tableName", "sqlQuery", "query", "sqlVersion", "null"
    )
    formulation, namespaces = _formulation(graph, logical)
    iterator = graph.text(logical, "iterator")
    table = graph.text(logical, "tableName") or (iterator if formulation == "SQL2008Table" else "")
    query = graph.text(logical, "sqlQuery", "query") or (iterator if formulation == "SQL2008Query" else "")
    access = graph.all(logical, "source")
    if table or query or graph.all(triples_map, "logicalTable"):
        for each in access:
            graph.only(each, *_OF_A_DATABASE, "null")
            address, _, user, password = (graph.text(each, name) for name in _OF_A_DATABASE)
            mapping.connect(database_url(address, user=user, password=password), password)
        source = sql_source(table=table, query=query)
    else:
        source = replace(_file(graph, graph.one(logical, "source"), formulation, iterator), namespaces=namespaces)
    nulls = [each.value for node in (logical, *access) for each in graph.all(node, "null") if each.value]
    return replace(source, nulls=tuple(sorted(nulls)), is_strict=logical in graph.strict)


def _formulation(graph: Graph, logical: Node) -> tuple[str, tuple[tuple[str, str], ...]]:
    if not graph.all(logical, "referenceFormulation"):
        return "", ()
    node = graph.one(logical, "referenceFormulation")
    if not (isinstance(node, ox.BlankNode) or graph.all(node, "namespace")):
        return word(node), ()
    graph.only(node, "namespace")
    pairs = (
        (graph.text(each, "namespacePrefix"), graph.text(each, "namespaceURL")) for each in graph.all(node, "namespace")
    )
    return "XPath", tuple(sorted(pair for pair in pairs if all(pair)))


def _file(graph: Graph, node: Node, formulation: str, iterator: str) -> Source:
    if isinstance(node, ox.Literal):
        return named_file(node.value, formulation, iterator)
    graph.only(node, "path", "root", "url", "dialect", "encoding", "compression", "null")
    file = graph.one(node, "path", "url").value
    roots = [each.value for each in graph.all(node, "root") if isinstance(each, ox.Literal)]
    source = named_file("/".join([*roots, file]), formulation, iterator)
    source = replace(source, encoding=encoding_named("".join(map(_encoding, graph.all(node, "encoding")))))
    for dialect in graph.all(node, "dialect"):
        graph.only(dialect, "delimiter", "encoding", "header", "headerRowCount", "quoteChar", "doubleQuote")
        for name, usual in {"quoteChar": ('"',), "doubleQuote": ("true",), "headerRowCount": ("0", "1")}.items():
            if (value := graph.text(dialect, name)) not in ("", *usual):
                raise MappingError(f"The {name} {value!r} is not supported.")
        has_header = graph.text(dialect, "header") != "false" and graph.text(dialect, "headerRowCount") != "0"
        source = replace(
            source,
            separator=graph.text(dialect, "delimiter").replace("\\t", "\t") or None,
            encoding=encoding_named(graph.text(dialect, "encoding")) or source.encoding,
            names=None if has_header else (),
        )
    return source


def _encoding(node: Node) -> str:
    return str(node.value) if isinstance(node, ox.Literal) else word(node)
