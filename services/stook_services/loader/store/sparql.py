"""Answers SPARQL queries from a generation. Updates and SERVICE are refused."""

from collections.abc import Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import pyoxigraph as ox

from stook.errors import UsageError, suggest
from stook.project.prefixes import PREFIXES
from stook.proto.v1.loader_pb2 import QueryRequest
from stook.quads.sparql import has_keyword, refusal, refuse_unsafe, with_room_for

RESULT_FORMATS = {
    "json": ox.QueryResultsFormat.JSON,
    "csv": ox.QueryResultsFormat.CSV,
    "tsv": ox.QueryResultsFormat.TSV,
    "xml": ox.QueryResultsFormat.XML,
}
GRAPH_FORMATS = {
    "turtle": ox.RdfFormat.TURTLE,
    "ntriples": ox.RdfFormat.N_TRIPLES,
    "json": ox.RdfFormat.JSON_LD,
    "xml": ox.RdfFormat.RDF_XML,
}


def open_store(generation: Path | None) -> ox.Store:
    return ox.Store.read_only(str(generation)) if generation else ox.Store()


class Written(NamedTuple):
    format: str
    media_type: str


def answer(store: ox.Store, apart: str | None, request: QueryRequest, output: IO[bytes]) -> Written:
    return with_room_for(request.query, lambda: _answer(store, apart, request, output))


def _answer(store: ox.Store, apart: str | None, request: QueryRequest, output: IO[bytes]) -> Written:
    query, prefixes = request.query, {**PREFIXES, **request.prefixes}
    refuse_unsafe(query, prefixes)
    dataset: dict[str, Any] = {}
    if request.default_graphs or request.named_graphs:
        dataset["default_graph"] = list(map(ox.NamedNode, request.default_graphs))
        dataset["named_graphs"] = list(map(ox.NamedNode, request.named_graphs))
    elif apart and not has_keyword(query, "from", prefixes):
        has_copies = next(store.quads_for_pattern(None, None, None, ox.DefaultGraph()), None) is not None
        dataset["default_graph"] = [ox.NamedNode(apart), *[ox.DefaultGraph()] * has_copies]
    try:
        result = store.query(query, prefixes=prefixes, **dataset)
    except SyntaxError as error:
        raise refusal(error, query) from None
    if isinstance(result, ox.QueryTriples):
        form = _chosen(request.formats or ["turtle"], GRAPH_FORMATS, "CONSTRUCT or DESCRIBE")
        statements = islice(result, request.most) if request.most else result
        ox.serialize(statements, output, GRAPH_FORMATS[form], prefixes=prefixes if form == "turtle" else None)
        return Written(form, GRAPH_FORMATS[form].media_type)
    form = _chosen(request.formats or ["json"], RESULT_FORMATS, "SELECT or ASK")
    if request.most and form == "tsv" and isinstance(result, ox.QuerySolutions):
        rows = ("\t".join(map(_cell, row)) for row in chain([result.variables], islice(result, request.most)))
        output.writelines(f"{row}\n".encode() for row in rows)
    else:
        result.serialize(output, RESULT_FORMATS[form])
    return Written(form, RESULT_FORMATS[form].media_type)


def _cell(term: object) -> str:
    return f"<<( {term} )>>" if isinstance(term, ox.Triple) else str(term or "")


def _chosen(wanted: Sequence[str], formats: Mapping[str, object], kind: str) -> str:
    for form in wanted:
        if form in formats:
            return form
    raise UsageError(f"The answer to {kind} cannot be written as {wanted[0]!r}. {suggest(wanted[0], formats)}")
