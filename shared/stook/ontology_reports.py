"""What the operations on ontologies report."""

from typing import Literal

from stook.reports import Report


class OntologyReport(Report):
    """``status`` is NCBO's code for the ``stage``."""

    acronym: str
    source: str
    kind: Literal["ontology", "mappings"]
    status: int
    stage: str
    version: int | None  # of the source, when the ontology last changed
    release: str | None  # the ontology's own name for that
    submission: int | None  # a portal's number for it
    serving: int | None  # the version whose index answers
    concepts: int
    terms: int
    relations: int
    ancestors: int  # pairs of a concept and an ancestor
    mappings: int
    errors: int
    warning: str | None


class OntologiesReport(Report):
    ontologies: list[OntologyReport]


class Named(Report):
    concept: str
    iri: str
    label: str


class Mapped(Named):
    ontology: str
    predicate: str


class ConceptReport(Named):
    ontology: str
    definition: str | None
    synonyms: dict[str, str]  # each with its scope
    obsolete: bool
    semantic_types: list[str]
    cuis: list[str]
    parents: list[str]
    has_children: bool
    mappings: list[Mapped]  # to the concepts of indexed ontologies


class Relative(Named):
    distance: int


class RelativesReport(Named):
    """Nearest first."""

    ontology: str
    relatives: list[Relative]
    total: int  # on all pages


class PathsReport(Named):
    """Each path begins with the concept."""

    ontology: str
    paths: list[list[str]]
    labels: dict[str, str]
    next_offset: int | None


class OfferReport(Report):
    """An ontology of a portal. ``new`` is not loaded, ``outdated`` has a later submission, and ``gone`` has left."""

    source: str
    acronym: str
    state: Literal["new", "outdated", "current", "gone"]
    followed: bool
    submission: int | None
    release: str | None
    loaded_submission: int | None


class OffersReport(Report):
    offers: list[OfferReport]
