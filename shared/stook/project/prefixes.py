"""The prefixes that every project has, and going between IRIs and their short forms."""

import re
from collections.abc import Mapping

from stook.errors import suggest

PREFIXES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "foaf": "http://xmlns.com/foaf/0.1/",
    "dcterms": "http://purl.org/dc/terms/",
    "schema": "http://schema.org/",
    "obo": "http://purl.obolibrary.org/obo/",
    "vivo": "http://vivoweb.org/ontology/core#",
    "bibo": "http://purl.org/ontology/bibo/",
    "vcard": "http://www.w3.org/2006/vcard/ns#",
}
_SCHEMES = {"urn", "mailto", "tel", "tag", "doi", "info", "geo", "did", "data", "file"}  # those without "//"


def expand(name: str, prefixes: Mapping[str, str]) -> str:
    """``foaf:Person``, ``<http://...>`` or a bare IRI, as a bare IRI."""
    if name.startswith("<") and name.endswith(">"):
        return name[1:-1]
    prefix, colon, rest = name.partition(":")
    return prefixes[prefix] + rest if colon and prefix in prefixes else name


def undeclared_prefix(name: str, prefixes: Mapping[str, str]) -> str | None:
    """``fof:name`` is a valid IRI too, but far more likely a slip."""
    found = re.match(r"([A-Za-z][\w.-]*|):(?!//)", name)
    return found[1] if found and found[1] not in prefixes and found[1].lower() not in _SCHEMES else None


def iri_of(name: str, prefixes: Mapping[str, str]) -> str:
    """As ``expand``, but raises ValueError for what is no IRI."""
    if (prefix := undeclared_prefix(name, prefixes)) is not None:
        raise ValueError(f"The prefix {prefix!r} is not declared in 'prefixes'. {suggest(prefix, prefixes)}"[:-1])
    if not is_iri(iri := expand(name, prefixes)):
        raise ValueError(f"{name!r} is no IRI. Write an absolute one, or use a prefix, as in foaf:name")
    return iri


def term_of(name: str, prefixes: Mapping[str, str]) -> str:
    """The entity that a user names, as a term. What no query could hold is in no term either."""
    iri = expand(re.sub("[\0\ud800-\udfff]", "\ufffd", name.strip()), prefixes)
    return iri if iri.startswith("_:") else f"<{iri}>"


def bare(term: str) -> str:
    """An IRI without its angle brackets. Any other term stays as it is."""
    return term[1:-1] if term.startswith("<") and not term.startswith("<<") else term


def terms_of(names: str) -> list[str]:
    """Names under the built-in prefixes, as terms. Both spellings of schema.org are in use."""
    iris = [expand(name, PREFIXES) for name in names.split()]
    return [
        f"<{each}>" for iri in iris for each in dict.fromkeys([iri, iri.replace("http://schema", "https://schema")])
    ]


def shorten(iri: str, prefixes: Mapping[str, str]) -> str:
    """An IRI under the longest prefix that fits, or else in angle brackets."""
    fitting = [(len(start), prefix) for prefix, start in prefixes.items() if iri.startswith(start)]
    if not fitting:
        return f"<{iri}>"
    length, prefix = max(fitting)
    return f"{prefix}:{iri[length:]}"


def is_iri(text: str) -> bool:
    from pyoxigraph import NamedNode

    try:
        NamedNode(text)
    except ValueError:
        return False
    return True
