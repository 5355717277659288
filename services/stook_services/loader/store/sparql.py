"""Answers SPARQL queries from a generation. Updates and SERVICE are refused."""

import re
from collections.abc import Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import IO, Any, NamedTuple

import pyoxigraph as ox

from stook.errors import StookError, UsageError, suggest
from stook.project.prefixes import PREFIXES
from stook.proto.v1.loader_pb2 import QueryRequest

MAX_DEPTH = 200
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
_UPDATE = re.compile(  # only to word the refusal: the query parser accepts no update
    r"(?i)(\s|#[^\n]*|(prefix|base)[^<]*<[^>]*>)*+(insert|delete|load|clear|drop|create|copy|move|add|with)\b"
)


def open_store(generation: Path | None) -> ox.Store:
    return ox.Store.read_only(str(generation)) if generation else ox.Store()


class Written(NamedTuple):
    format: str
    media_type: str


def answer(store: ox.Store, apart: str | None, request: QueryRequest, output: IO[bytes]) -> Written:
    query, prefixes = request.query, {**PREFIXES, **request.prefixes}
    depths = accumulate(1 if bracket in "({[" else -1 for bracket in re.findall(r"[][(){}]", query))
    if max(depths, default=0) > MAX_DEPTH:
        raise StookError(f"The query nests brackets deeper than the limit of {MAX_DEPTH}. Simplify it.")
    if _has_keyword(query, "service", prefixes):
        raise StookError("SERVICE is not allowed: a query reads only this project. Add the other data as a source.")
    dataset: dict[str, Any] = {}
    if request.default_graphs or request.named_graphs:
        dataset["default_graph"] = list(map(ox.NamedNode, request.default_graphs))
        dataset["named_graphs"] = list(map(ox.NamedNode, request.named_graphs))
    elif apart and not _has_keyword(query, "from", prefixes):
        has_copies = next(store.quads_for_pattern(None, None, None, ox.DefaultGraph()), None) is not None
        dataset["default_graph"] = [ox.NamedNode(apart), *[ox.DefaultGraph()] * has_copies]
    try:
        result = store.query(query, prefixes=prefixes, **dataset)
    except SyntaxError as error:
        if _UPDATE.match(query):
            raise StookError("Updates are not allowed: the graph follows its sources. Edit those, and sync.") from None
        raise StookError(f"The query is not valid SPARQL: {_explained(str(error), query)}") from None
    if isinstance(result, ox.QueryTriples):
        form = _chosen(request.formats or ["turtle"], GRAPH_FORMATS, "CONSTRUCT or DESCRIBE")
        ox.serialize(result, output, GRAPH_FORMATS[form], prefixes=prefixes if form == "turtle" else None)
        return Written(form, GRAPH_FORMATS[form].media_type)
    form = _chosen(request.formats or ["json"], RESULT_FORMATS, "SELECT or ASK")
    result.serialize(output, RESULT_FORMATS[form])
    return Written(form, RESULT_FORMATS[form].media_type)


def _explained(complaint: str, query: str) -> str:
    """The parser lists every token that it tried, and names a place a little past the mistake."""
    found = re.match(r"error at (\d+):(\d+): ", complaint)
    if not found:
        return " ".join(complaint.split())[:300]
    line, column = int(found[1]), int(found[2])
    before = query.split("\n")[line - 1][: column - 1]
    place = f"line {line}, at the end of {before[-40:].strip()!r}" if before.strip() else f"the start of line {line}"
    if "Prefix not found" in complaint and (prefixes := re.findall(r"([\w.-]*):", before)):
        return f"the prefix {prefixes[-1]!r} is not declared ({place}). Add a PREFIX line, or declare it in stook.yaml."
    if "variable that is unbound" in complaint:
        return "it selects a variable that is neither in GROUP BY nor aggregated. Add it there."
    return f"it stops making sense near {place}. Check the keywords, dots and brackets up to there."


def _chosen(wanted: Sequence[str], formats: Mapping[str, object], kind: str) -> str:
    for form in wanted:
        if form in formats:
            return form
    raise UsageError(f"The answer to {kind} cannot be written as {wanted[0]!r}. {suggest(wanted[0], formats)}")


def _has_keyword(query: str, keyword: str, prefixes: Mapping[str, str]) -> bool:
    """Ask the parser that will run the query: only a keyword stops it earlier for being misspelled.

    In a name, an IRI, a string or a comment, a consistent misspelling changes nothing. A character that no
    query may end with keeps both parses from being evaluated.
    """
    last = keyword[-1]
    word = re.compile(f"(?<={keyword[:-1]})[{last}q]", re.IGNORECASE | re.ASCII)
    swap = str.maketrans(f"{last}q{last.upper()}Q", f"q{last}Q{last.upper()}")  # so that no two names merge
    if not word.search(query):
        return False

    def stop(text: str, names: Mapping[str, str]) -> str:
        try:
            ox.Store().query(f"{text}\n\0", prefixes=dict(names))
        except SyntaxError as error:
            return str(error).partition(": ")[0]
        raise AssertionError("A query that ends in NUL was parsed.")

    def misspelled(text: str) -> str:
        return word.sub(lambda found: found[0].translate(swap), text)

    renamed = {misspelled(name): iri for name, iri in prefixes.items()}
    return stop(query, prefixes) != stop(misspelled(query), renamed)
