"""ClinGen's actionability curations, in the SEPIO model."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from pyoxigraph import BlankNode, Literal, NamedNode, Triple

from stook.plugin import (
    PREFIXES,
    BadValue,
    Context,
    Document,
    Failed,
    Format,
    InputError,
    Outcome,
    Quads,
    Retract,
    Skip,
    iri_of,
    plain_name,
    suggest,
)
from stook_plugins.formats.clingen import messages
from stook_plugins.formats.clingen.messages import Report, Retraction
from stook_plugins.formats.clingen.naming import Naming

_PREFIXES = PREFIXES | {"cg": "http://dataexchange.clinicalgenome.org/terms/"}
_AGENTS = {"Adult AWG": "cg:AdultActionabilityWorkingGroup", "Pediatric AWG": "cg:PediatricActionabilityWorkingGroup"}
_VERDICTS = {
    "Definitive Actionability": "obo:SEPIO_0003535",
    "Strong Actionability": "obo:SEPIO_0003536",
    "Moderate Actionability": "obo:SEPIO_0003537",
    "Limited Actionability": "obo:SEPIO_0003538",
    "Insufficient Actionability": "obo:SEPIO_0003539",
    "Insufficient Evidence": "obo:SEPIO_0003539",
    "N/A - Insufficient evidence: early rule-out": "obo:SEPIO_0003539",
    "No Actionability": "obo:SEPIO_0003540",
    "Assertion Pending": "obo:SEPIO_0003541",
    "N/A - Insufficient evidence: expert review": "obo:SEPIO_0003542",
}
_APPROVER, _SEARCHER = "obo:SEPIO_0000155", "obo:SEPIO_0000148"
Value = NamedNode | BlankNode | Literal | str | None  # a text is a literal; None gives no triple


class Actionability(Format):
    """ClinGen's actionability messages, each of which replaces its report's graph."""

    names_graphs = True
    looks_up = True

    def wants(self, document: Document, ctx: Context) -> bool:
        return plain_name(document.name).lower().endswith((".json", *messages.LINES))

    def split(self, document: Document, ctx: Context) -> Iterable[Document]:
        return messages.split(document)

    def transform(self, documents: Sequence[Document], ctx: Context) -> Iterator[Outcome]:
        reports: dict[str, Report] = {}
        for document in documents:
            try:
                message = messages.read(document)
            except InputError as error:
                yield Failed.of(document.key, error)
                continue
            if isinstance(message, Report):
                reports[document.key] = message
            else:
                yield Retract(document.key, message.iri) if isinstance(message, Retraction) else Skip(document.key)
        naming = Naming(reports, ctx)
        yield from naming.bad_values
        for key, report in reports.items():
            yield from _unknown_verdicts(key, report)
            quads = Quads(key, _triples(report, naming))
            quads.graph = report.iri
            yield quads
        for group in sorted({_group(report) for report in reports.values()} - _AGENTS.keys()):
            ctx.warn(f"Reports whose first affiliation has the id {group!r} get no agent. {suggest(group, _AGENTS)}")


def _triples(report: Report, naming: Naming) -> Iterator[Triple]:
    root = NamedNode(report.iri)
    yield from _about(
        root,
        ("rdf:type", _named("obo:SEPIO_0003010")),
        ("rdfs:label", report.title),
        ("dcterms:hasVersion", report.version),
        ("dcterms:source", report.score_details),
        *(("cg:has_total_actionability_score", total) for total in _totals(report)),
    )
    agent = _named(_AGENTS.get(_group(report)))
    for role, date in dict.fromkeys([(_APPROVER, report.date), *((_SEARCHER, each) for each in report.search_dates)]):
        said = ("obo:SEPIO_0000160", date), ("obo:BFO_0000055", _named(role)), ("obo:SEPIO_0000017", agent)
        yield from _part(root, "obo:SEPIO_0000159", *said)
    for gene, disease in dict.fromkeys((naming.genes[c.gene], naming.diseases[c.iri]) for c in report.conditions):
        yield from _part(
            root,
            "obo:SEPIO_0000276",
            ("rdf:type", _named("obo:SEPIO_0000219")),
            ("rdf:type", _named("cg:ActionabilityGeneticCondition")),
            ("rdfs:subClassOf", disease.node),
            ("obo:SEPIO_0000278", gene.node),
            ("rdfs:label", f"{disease.label}, {gene.label}"),
        )
    preferred = {(each.gene, each.iri) for each in report.preferred_conditions}
    for gene_id, disease_id, verdict in _verdicts(report):
        is_preferred = (gene_id, disease_id) in preferred
        yield from _part(
            root,
            "obo:BFO_0000051",
            ("rdf:type", _named("obo:SEPIO_0003003")),
            ("rdf:type", _named("cg:ActionabilityAssertionForPreferredCondition") if is_preferred else None),
            ("obo:SEPIO_0000388", naming.genes[gene_id].node),
            ("obo:SEPIO_0000389", _named(_VERDICTS.get(verdict))),
            ("obo:SEPIO_0000390", naming.diseases[disease_id].node),
        )


def _verdicts(report: Report) -> Iterable[tuple[str, str, str]]:
    implied = "Insufficient Evidence" if report.early_rule_out == "Failed" else "Assertion Pending"
    stated = [(each.gene, each.iri, _spelled(each.assertion or "")) for each in report.assertions]
    return dict.fromkeys(stated or [(each.gene, each.iri, implied) for each in report.conditions])


def _spelled(verdict: str) -> str:
    """Letter case does not matter, and "Strong" is "Strong Actionability"."""
    written = " ".join(verdict.lower().split())
    return next((name for name in _VERDICTS if name.lower() in (written, f"{written} actionability")), verdict)


def _unknown_verdicts(key: str, report: Report) -> Iterator[BadValue]:
    for gene, _, verdict in _verdicts(report):
        if verdict not in _VERDICTS:
            problem = f"The assertion about {gene} gets no verdict, as {verdict[:80]!r} is none."
            yield BadValue(key, f"{problem} {suggest(verdict[:80], _VERDICTS)}")


def _totals(report: Report) -> list[Literal]:
    groups = [group for score in report.scores for group in score.groups]
    totals = [total for g in groups for each in g.interventions for last in each.groups for total in last.totals]
    numbers = (found[0].lstrip("0") if (found := re.search("[0-9]+", total)) else "" for total in totals)
    return [Literal(number or "0", datatype=_named("xsd:integer")) for number in dict.fromkeys(numbers)]


def _group(report: Report) -> str:
    return (report.affiliations[0].id or "")[:80] if report.affiliations else ""


def _part(root: NamedNode, link: str, *said: tuple[str, Value]) -> Iterator[Triple]:
    node = BlankNode()
    yield from _about(root, (link, node))
    yield from _about(node, *said)


def _about(subject: NamedNode | BlankNode, *said: tuple[str, Value]) -> Iterator[Triple]:
    for predicate, value in said:
        if value and (node := _named(predicate)):
            yield Triple(subject, node, Literal(value) if isinstance(value, str) else value)


@cache
def _named(name: str | None) -> NamedNode | None:
    return NamedNode(iri_of(name, _PREFIXES)) if name else None
