"""The hierarchy step: all ancestors, and then the dictionary of what lies below the roots."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from stook.annotation import lexicon, literals
from stook.errors import StookError
from stook.ontologies.index import LABEL, Index
from stook_services.annotator.closure import closure


def build(index: Index, roots: Sequence[str], memory: int) -> dict[str, Any]:
    concepts = index.concepts
    built = closure(concepts["parents_at"], concepts["parents"], memory)
    numbers = np.arange(len(index.term_concepts), dtype=np.int32)
    if roots:
        rows = np.isin(built["ancestors"], [_root(index, name) for name in roots]).nonzero()[0]
        numbers = numbers[np.isin(index.term_concepts, built["ancestors_at"].searchsorted(rows, "right") - 1)]
    terms, scopes = concepts["terms"].take(numbers), index.term_scopes[numbers]
    # Where labels are written in capitals, capitals mark no acronym.
    has_acronyms = (pc.mean(pc.utf8_is_upper(terms.filter(scopes == LABEL))).as_py() or 0) <= 0.5
    phrases = lexicon.build(terms, numbers, scopes, has_acronyms=has_acronyms)
    return {**built, **phrases, **literals.build(terms, numbers)}


def _root(index: Index, name: str) -> int:
    concept = index.find(name)
    if concept is None:
        raise StookError(f"The root {name!r} is not in the ontology. Correct 'roots' in stook.yaml.")
    return concept
