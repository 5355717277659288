"""N-Triples terms as rdflib's, spelled as they are: its own parsers would turn "01" into "1"."""

import json
import warnings
from contextlib import AbstractContextManager, nullcontext

import rdflib

from stook.muting import muted

_BOOLEAN = str(rdflib.XSD.boolean)


def quietly() -> AbstractContextManager[None]:
    """rdflib would print a traceback for each literal that its datatype does not allow."""
    return muted("rdflib.term")


def node(term: str) -> rdflib.term.Identifier:
    if term.startswith("<") and not term.startswith("<<"):
        return rdflib.URIRef(term[1:-1])
    if not term.startswith('"'):
        return rdflib.BNode(term.removeprefix("_:"))  # rdflib has no triple terms
    end = term.rindex('"') + 1
    text, rest = json.loads(term[:end], strict=False), term[end:]
    if not rest.startswith("^^"):
        return rdflib.Literal(text, lang=rest[1:].partition("--")[0] or None)
    is_odd = rest[3:-1] == _BOOLEAN and text not in ("true", "false", "1", "0")  # of which it warns too
    with quietly(), warnings.catch_warnings(action="ignore") if is_odd else nullcontext():
        return rdflib.Literal(text, datatype=rest[3:-1], normalize=False)
