"""Finds the genes and diseases that reports name, and their labels, in other sources."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from pyoxigraph import Literal, NamedNode

from stook.plugin import PREFIXES, BadValue, Context, iri_of, plural
from stook_plugins.formats.clingen import HGNC_IRI
from stook_plugins.formats.clingen.messages import Report

_OBO = PREFIXES["obo"]
_OMIM_SPELLINGS = (
    *(f"{_OBO}OMIM_", "OMIM:"),
    *(f"{scheme}://{place}" for scheme in ("http", "https") for place in ("omim.org/entry/", "identifiers.org/omim/")),
    "https://identifiers.org/mim:",
)
Askers = Mapping[str, Iterable[str]]  # for each id, the keys of the documents that have it


class Named(NamedTuple):
    node: NamedNode
    label: str


class Naming:
    """What is unknown, or could be several things, keeps the id that the report gave it."""

    def __init__(self, reports: Mapping[str, Report], ctx: Context) -> None:
        self.bad_values: list[BadValue] = []
        self._ctx = ctx
        genes, diseases = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
        for key, report in reports.items():
            for each in [*report.conditions, *report.assertions]:
                genes[each.gene].add(key)
                diseases[each.iri].add(key)
        self.genes = self._genes(genes)
        self.diseases = self._diseases(diseases)

    def _genes(self, askers: Askers) -> dict[str, Named]:
        found = self._ask("owl:sameAs", askers, lambda gene: [NamedNode(gene)], inverse=True)
        chosen = self._sole(found, askers, "gene")
        nodes = {gene: chosen.get(gene) or NamedNode(HGNC_IRI + gene.removeprefix("HGNC:")) for gene in askers}
        labels = self._labels("skos:prefLabel", nodes, askers)
        self._tell("gene", {gene for gene in found if not found[gene]})
        return {gene: Named(node, labels.get(gene, gene)) for gene, node in nodes.items()}

    def _diseases(self, askers: Askers) -> dict[str, Named]:
        omim = {iri: keys for iri, keys in askers.items() if iri.startswith(f"{_OBO}OMIM_")}
        sides = [self._ask("skos:exactMatch", omim, _spellings, inverse=inverse) for inverse in (False, True)]
        found = {iri: {each for side in sides for each in side[iri] if _is_mondo(each)} for iri in omim}
        several = {iri: keys for iri, keys in omim.items() if len(found[iri]) > 1}
        obsolete = self._answers("owl:deprecated", several, found.__getitem__)
        for iri in several:
            current = {each for each in found[iri] if "true" not in _texts(obsolete[each])}
            found[iri] = current or found[iri]
        chosen = self._sole(found, omim, "MONDO disease")
        nodes = {iri: chosen.get(iri) or NamedNode(iri) for iri in askers}
        labels = self._labels("rdfs:label", nodes, askers)
        self._tell("MONDO match", {_curie(iri) for iri in omim if not found[iri]})
        self._tell(
            "label", {_curie(node.value) for iri, node in nodes.items() if _is_mondo(node) and iri not in labels}
        )
        return {iri: Named(node, labels.get(iri) or _curie(node.value)) for iri, node in nodes.items()}

    def _labels(self, predicate: str, nodes: Mapping[str, NamedNode], askers: Askers) -> dict[str, str]:
        """A label in another language counts only where there is no English or plain one."""
        texts = {}
        for name, found in self._ask(predicate, askers, lambda name: [nodes[name]]).items():
            english = [each for each in found if (getattr(each, "language", None) or "en").partition("-")[0] == "en"]
            texts[name] = _texts(english or found)
        return self._sole(texts, askers, "label")

    def _answers(
        self, predicate: str, askers: Askers, terms: Callable[[str], Iterable[NamedNode]], *, inverse: bool = False
    ) -> Mapping[Any, list[Any]]:
        values = defaultdict[str, list[NamedNode]](list)
        for name, keys in askers.items():
            asked = list(terms(name))
            for key in keys:
                values[key] += asked
        return self._ctx.lookup(iri_of(predicate, PREFIXES), values, inverse=inverse)

    def _ask(
        self, predicate: str, askers: Askers, terms: Callable[[str], Iterable[NamedNode]], *, inverse: bool = False
    ) -> dict[str, set[Any]]:
        """For each id, the answers about any of its terms. Another source's blank node means nothing here."""
        answers = self._answers(predicate, askers, terms, inverse=inverse)
        return {
            name: {each for term in terms(name) for each in answers[term] if isinstance(each, NamedNode | Literal)}
            for name in askers
        }

    def _sole(self, found: Mapping[str, set[Any]], askers: Askers, what: str) -> dict[str, Any]:
        for name, candidates in found.items():
            if len(candidates) > 1:
                shown = ", ".join(sorted(repr(getattr(each, "value", each)) for each in candidates)[:5])
                problem = f"{_curie(name)} has more than one {what} ({shown}), so none is used. Correct their source."
                self.bad_values += [BadValue(key, problem) for key in sorted(askers[name])]
        return {name: next(iter(candidates)) for name, candidates in found.items() if len(candidates) == 1}

    def _tell(self, what: str, ids: set[str]) -> None:
        if ids:
            shown = ", ".join(sorted(ids)[:5]) + (", ..." if len(ids) > 5 else "")
            self._ctx.warn(
                f"No {what} was found for {plural(len(ids), 'id')}: {shown}. "
                "The id stands in until a source that this one runs after has it."
            )


def _spellings(omim: str) -> list[NamedNode]:
    return [NamedNode(start + omim.rpartition("_")[2]) for start in _OMIM_SPELLINGS]


def _is_mondo(term: object) -> bool:
    return isinstance(term, NamedNode) and term.value.startswith(f"{_OBO}MONDO_")


def _curie(iri: str) -> str:
    return iri.removeprefix(_OBO).replace("_", ":")


def _texts(terms: Iterable[object]) -> set[str]:
    return {each.value for each in terms if isinstance(each, Literal)}
