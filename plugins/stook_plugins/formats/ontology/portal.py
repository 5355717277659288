"""What the ``ontoportal`` fetcher brings: each ontology goes to a graph of its own, which says what it is."""

from urllib.parse import quote, unquote

from stook.plugin import ONTOLOGY_PREFIXES, Context, Document, InputError, Offer, Outcome, Quads
from stook_plugins.formats.ontology import Ontology

MAPPINGS = "mappings"
_OMV, _PORTAL = ONTOLOGY_PREFIXES["omv"], ONTOLOGY_PREFIXES["portal"]
_ABOUT = (f"{_OMV}acronym", f"{_PORTAL}submissionId", f"{_OMV}version")


def name_for(offer: Offer) -> str:
    """A document's name carries its submission, so that the two are accepted or refused together."""
    return f"{offer.name}/{offer.number}/{quote(offer.release, safe='')}/ontology"


class Portal(Ontology):
    """The documents of the ontoportal fetcher, with a graph for each ontology."""

    def wants(self, document: Document, ctx: Context) -> bool:
        return True

    def read(self, document: Document, graph: str | None, ctx: Context) -> list[Outcome]:
        from pyoxigraph import Literal, NamedNode, Triple

        about = [unquote(part) for part in document.name.split("/")[:-1]]
        if not about:
            raise InputError("This format reads only what the ontoportal fetcher brings. Remove 'format'.")
        own = NamedNode(f"{graph}/{about[0]}")
        outcomes = super().read(document, own.value, ctx)
        if len(about) == len(_ABOUT):
            facts = (Triple(own, NamedNode(name), Literal(value)) for name, value in zip(_ABOUT, about, strict=True))
            outcomes.append(quads := Quads(document.key, facts))
            quads.graph = own.value
        return outcomes
