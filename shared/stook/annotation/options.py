"""What a caller may ask of the annotator, and what it gets back. The same in Python, JSON and gRPC."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NotRequired

from typing_extensions import TypedDict

Score = Literal["old", "cvalue", "cvalueh"]


@dataclass(frozen=True)
class AnnotateOptions:
    ontologies: Sequence[str] = ()  # acronyms; all if there are none
    exact: bool = False  # letter by letter, as the NCBO Annotator matches
    nested: bool = False  # keep the mentions that lie inside longer ones
    inside_words: bool = False  # implies exact
    labels_only: bool = False
    exclude_numbers: bool = False
    min_length: int = 0
    stop_words: Sequence[str] | None = None  # in place of NCBO's, which exact matching has by default
    semantic_types: Sequence[str] = ()  # UMLS types (T047) or groups (DISO)
    negation: bool = False
    ancestors: int = 0  # how many levels
    mappings: bool = False
    mappings_within: bool = False  # only to concepts of the ontologies in use
    score: Score | None = None
    details: bool = False


class AnnotateKeywords(TypedDict, total=False):
    """The same as keywords, where one name may stand for a list. The singular ones are the command's flags."""

    ontology: str | Sequence[str]
    stop_word: str | Sequence[str]
    semantic_type: str | Sequence[str]
    ontologies: str | Sequence[str]
    exact: bool
    nested: bool
    inside_words: bool
    labels_only: bool
    exclude_numbers: bool
    min_length: int
    stop_words: str | Sequence[str] | None
    semantic_types: str | Sequence[str]
    negation: bool
    ancestors: int
    mappings: bool
    mappings_within: bool
    score: Score | None
    details: bool


class Related(TypedDict):
    """An ancestor, which has a distance; or a mapped concept, which has a predicate."""

    concept: str
    distance: NotRequired[int]
    predicate: NotRequired[str]
    ontology: NotRequired[str]
    iri: NotRequired[str]
    label: NotRequired[str]
    score: NotRequired[float]


class Mention(TypedDict):
    """Offsets count code points from 0, and ``end`` is the first after the mention."""

    start: int
    end: int
    concept: str
    text: NotRequired[str]
    ontology: NotRequired[str]
    iri: NotRequired[str]
    label: NotRequired[str]
    preferred: NotRequired[bool]  # the label matched, not a synonym
    negated: NotRequired[bool]
    score: NotRequired[float]
    ancestors: NotRequired[list[Related]]
    mappings: NotRequired[list[Related]]


def capitals(text: str) -> str:
    """As NCBO spells a term, and a matched stretch."""
    return text.upper().replace("\n", " ").replace("\r", " ").replace("\t", " ")
