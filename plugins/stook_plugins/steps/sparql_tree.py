"""rdflib's SPARQL parser, which adapts its grammar as it goes, and so must not run on two threads."""

import threading
from typing import Any

from rdflib.plugins.sparql import parser

_TURN = threading.Lock()


def parsed(query: str) -> Any:
    """The prologue, and the rest."""
    with _TURN:
        return parser.parseQuery(query)
