"""Classes as NCBO describes them, and replies in its formats."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

import msgspec
from fastapi import Response

from stook.errors import UsageError, suggest
from stook.ontologies.prefixes import ONTOLOGY_PREFIXES
from stook.ontology_reports import ConceptReport
from stook.project.prefixes import PREFIXES
from stook_services.app import Stook
from stook_services.gateway.ncbo.calls import Call

FIELDS = ("prefLabel", "synonym", "definition", "notation", "cui", "semanticType", "properties")
METADATA = ONTOLOGY_PREFIXES["portal"]
VIEWS = ("children", "parents", "descendants", "ancestors", "paths_to_root", "mappings")
_CONTEXT = {
    "@vocab": METADATA,
    **{name: f"{PREFIXES['skos']}{name}" for name in ("prefLabel", "definition", "notation")},
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Classes:
    """Describes classes with the fields and links that a call asks for."""

    def __init__(self, project: Stook, call: Call, default: Iterable[str] = (), more: Iterable[str] = ()) -> None:
        valid = [*FIELDS, *more]
        self._fields = call.items("display", "include") or list(default)
        if more and self._fields == ["all"]:
            self._fields = valid
        for name in self._fields:
            if name not in valid:
                raise UsageError(f"A class has no field {name!r} to display. {suggest(name, valid)}")
        self._project, self._base = project, call.base
        self._has_links = call.flag("display_links", "include_links", default=True)
        self._has_context = call.flag("display_context", "include_context", default=True)
        self._described: dict[str, dict[str, dict[str, Any]]] = {}

    def of(self, ontology: str, iri: str) -> dict[str, Any]:
        """Its fields come with ``fill``, for all classes at once."""
        known = self._described.setdefault(ontology, {})
        if iri not in known:
            about = known.setdefault(iri, {"@id": iri, "@type": f"{PREFIXES['owl']}Class"})
            if self._has_links:
                home = f"{self._base}/ontologies/{ontology}"
                own = f"{home}/classes/{quote(iri, safe='')}"
                about["links"] = {
                    "self": own,
                    "ontology": home,
                    **{view: f"{own}/{view}" for view in VIEWS},
                    "ui": own,
                }
            if self._has_context:
                about["@context"] = _CONTEXT
        return known[iri]

    def fill(self) -> None:
        for ontology, known in self._described.items() if self._fields else ():
            for report in self._project.concepts(list(known), ontology, current=False):
                values = _values(report)
                known[report.iri].update((name, values[name]) for name in self._fields)


def _values(report: ConceptReport) -> dict[str, object]:
    definitions = [report.definition] if report.definition else []
    properties = {
        f"{PREFIXES['skos']}prefLabel": [report.label],
        f"{PREFIXES['skos']}altLabel": list(report.synonyms),
        f"{PREFIXES['skos']}definition": definitions,
        f"{PREFIXES['rdfs']}subClassOf": report.parents,
    }
    return {
        "prefLabel": report.label or report.concept,
        "synonym": list(report.synonyms),
        "definition": definitions,
        "notation": report.concept,
        "cui": report.cuis,
        "semanticType": [f"http://purl.bioontology.org/ontology/STY/{code}" for code in report.semantic_types],
        "properties": {name: values for name, values in properties.items() if any(values)},
        "obsolete": report.obsolete,
        "hasChildren": report.has_children,
    }


def failure(status: int, message: str) -> dict[str, object]:
    return {"status": status, "error": message} if status == 401 else {"errors": [message], "status": status}


def written(content: object, call: Call | None, status: int = 200) -> Response:
    accepted = call.request.headers.get("Accept", "") if call else ""
    wants_xml = accepted.startswith(("application/xml", "text/xml"))
    form = ((call and call.text("format")) or ("xml" if wants_xml else "json")).lower()
    if form == "xml":
        from lxml import etree

        return Response(
            etree.tostring(_element("response", content), encoding="utf-8"), status, media_type="application/xml"
        )
    if form not in ("json", "jsonp"):
        raise UsageError(f"There is no format {form!r}. Choose from: json, jsonp, xml.")
    encoded = msgspec.json.encode(content)
    if form == "json":
        return Response(encoded, status, media_type="application/json")
    callback = (call and call.text("callback")) or "callback"
    if not re.fullmatch(r"[A-Za-z_$][\w.$]{0,200}", callback, re.ASCII):
        raise UsageError("The parameter 'callback' must be the name of a function.")
    return Response(b"%s(%s)" % (callback.encode(), encoded), status, media_type="application/javascript")


def _element(name: str, content: object) -> Any:
    from lxml import etree

    plain = name.removeprefix("@")
    element = etree.Element(plain) if plain.isidentifier() else etree.Element("property", name=name)
    if isinstance(content, dict):
        element.extend([_element(key, value) for key, value in content.items()])
    elif isinstance(content, list):
        element.extend([_element("item", value) for value in content])
    elif content is not None:
        element.text = _NOT_XML.sub(" ", content) if isinstance(content, str) else str(content).lower()
    return element
