"""The public API: everything that a plugin may import.

The table reader, the HTTP client and the XML parser are imported when first named.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stook.errors import (
    ForbiddenError,
    InputError,
    PluginError,
    RefusedError,
    SettingsError,
    StookError,
    plural,
    suggest,
)
from stook.ontologies.prefixes import ONTOLOGY_PREFIXES
from stook.plugin.base import (
    ChangeSet,
    Extent,
    Fetcher,
    Format,
    Function,
    Listing,
    Offer,
    Options,
    ProjectFile,
    Scorer,
    Step,
    Target,
    Unverified,
)
from stook.plugin.context import Context
from stook.plugin.documents import Deleted, Document, Failed, Selection, plain_name
from stook.plugin.functions import Checked, Integer, Test, Tests, Text, Texts, declaration_of, functions_of
from stook.plugin.hooks import Register, hookimpl
from stook.plugin.outcomes import BadValue, Outcome, QuadQuery, Quads, Retract, Skip
from stook.plugin.streams import MESSAGE_NAME, Backlog, Message, Stream
from stook.project.prefixes import PREFIXES, iri_of, is_iri, undeclared_prefix
from stook.project.shapes import listed

if TYPE_CHECKING:
    from stook import likeness
    from stook.artifacts import s3
    from stook.plugin import http, xml
    from stook.project import yaml
    from stook.quads import blank_nodes, constructing, nodes, terms
    from stook.tables import database_url, values
    from stook.tables import engine as sql
    from stook.tables import reader as tables

_MODULES = {
    "blank_nodes": "stook.quads.blank_nodes",
    "constructing": "stook.quads.constructing",
    "database_url": "stook.tables.database_url",
    "http": "stook.plugin.http",
    "likeness": "stook.likeness",
    "nodes": "stook.quads.nodes",
    "s3": "stook.artifacts.s3",
    "sql": "stook.tables.engine",
    "tables": "stook.tables.reader",
    "terms": "stook.quads.terms",
    "values": "stook.tables.values",
    "xml": "stook.plugin.xml",
    "yaml": "stook.project.yaml",
}

__all__ = [
    "MESSAGE_NAME",
    "ONTOLOGY_PREFIXES",
    "PREFIXES",
    "Backlog",
    "BadValue",
    "ChangeSet",
    "Checked",
    "Context",
    "Deleted",
    "Document",
    "Extent",
    "Failed",
    "Fetcher",
    "ForbiddenError",
    "Format",
    "Function",
    "InputError",
    "Integer",
    "Listing",
    "Message",
    "Offer",
    "Options",
    "Outcome",
    "PluginError",
    "ProjectFile",
    "QuadQuery",
    "Quads",
    "RefusedError",
    "Register",
    "Retract",
    "Scorer",
    "Selection",
    "SettingsError",
    "Skip",
    "Step",
    "StookError",
    "Stream",
    "Target",
    "Test",
    "Tests",
    "Text",
    "Texts",
    "Unverified",
    "blank_nodes",
    "constructing",
    "database_url",
    "declaration_of",
    "functions_of",
    "hookimpl",
    "http",
    "iri_of",
    "is_iri",
    "likeness",
    "listed",
    "nodes",
    "plain_name",
    "plural",
    "s3",
    "sql",
    "suggest",
    "tables",
    "terms",
    "undeclared_prefix",
    "values",
    "xml",
    "yaml",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(name)
    module = globals()[name] = import_module(_MODULES[name])
    return module
