"""Finds the mentions of concepts in many texts at once."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from stook.annotation import english, signatures
from stook.annotation.batches import Batch, in_batches
from stook.annotation.literals import Literals
from stook.annotation.options import AnnotateOptions
from stook.annotation.phrases import Phrases
from stook.annotation.tokens import Texts
from stook.ontologies import semantic_types
from stook.ontologies.index import LABEL, Index
from stook.project.environment import threads
from stook.ranges import Array, changes

_MOST_THREADS = 3  # a third of the work holds the interpreter's lock
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_START, _END, _TERM, _DOUBT, _READING = range(5)


class Mentions(NamedTuple):
    """Columns, in the order of the texts and of the places in each."""

    text: Array  # which of the texts
    start: Array
    end: Array
    ontology: Array  # which of the indexes
    concept: Array  # its number there: a position in ``Index.iris`` and ``Index.curies``
    preferred: Array
    negated: Array  # all 0 unless the options ask


def find_mentions(texts: Any, indexes: Sequence[Index], options: AnnotateOptions = AnnotateOptions()) -> Mentions:  # noqa: B008 (it is frozen)
    """``texts`` is an Arrow array of strings, in which null counts as empty, or a sequence of strings."""
    types = semantic_types.chosen(options.semantic_types)
    batches = list(in_batches(texts.to_pylist() if hasattr(texts, "to_pylist") else texts))

    def search(batch: Batch) -> Array:
        return batch.placed(_in_batch(batch.texts, indexes, options, types))

    if len(batches) == 1:
        return Mentions(*search(batches[0]))
    with ThreadPoolExecutor(min(threads(), _MOST_THREADS)) as pool:
        return Mentions(*np.concatenate(list(pool.map(search, batches)), axis=1))


def _in_batch(batch: list[str], indexes: Sequence[Index], options: AnnotateOptions, types: list[int]) -> Array:
    if not (indexes and any(batch)):
        return np.empty((len(Mentions._fields), 0), np.int64)
    texts, exact = Texts(batch), options.exact or options.inside_words
    matcher = (
        Literals(texts, whole_words=not options.inside_words) if exact else Phrases(texts, reads_lists=options.nested)
    )
    parts = []
    for number, index in enumerate(indexes):
        matches = _filtered(matcher.match(index.dictionary), texts, index, options, types, exact)
        if not exact:
            matches = _best(matches, index, options.nested)
        starts, ends, terms = matches[:3]
        concepts, scopes = index.term_concepts[terms], index.term_scopes[terms]
        parts.append(np.array([starts, ends, np.full(len(terms), number), concepts, scopes == LABEL]))
    found = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)
    if exact or options.nested or len(parts) > 1:
        found = found[:, np.lexsort((-found[4], found[3], found[2], -found[1], found[0]))]
        found = found[:, changes(found[0]) | changes(found[1]) | changes(found[2]) | changes(found[3])]
    if not options.nested:
        is_first = changes(found[0]) | changes(found[1])
        found = found.compress(changes(np.maximum.accumulate(found[1]))[is_first][is_first.cumsum() - 1], 1)
    result = np.zeros((len(Mentions._fields), found.shape[1]), np.int64)
    if options.negation:
        from stook.annotation.negation import negated

        result[-1] = negated(texts.whole, found[0], found[1])
    owners = texts.owners(found[0])
    found[:2] -= texts.begins[owners]
    result[0], result[1:-1] = owners, found
    return result


def _filtered(
    matches: Array, texts: Texts, index: Index, options: AnnotateOptions, types: list[int], exact: bool
) -> Array:
    """Filters come first, so that a match that is not wanted hides no other."""
    if options.labels_only:
        matches = matches[:, index.term_scopes[matches[_TERM]] == LABEL]
    if options.min_length:
        matches = matches[:, matches[_END] - matches[_START] >= options.min_length]
    if types:
        matches = matches[:, index.have_types(index.term_concepts[matches[_TERM]], types)]
    given = options.stop_words
    stop_words = (english.STOP_WORDS if exact else ()) if given is None else {word.lower() for word in given}
    if stop_words or options.exclude_numbers:
        spans = (texts.whole[start:end].lower() for start, end in zip(*matches[:2].tolist(), strict=True))
        wanted = [
            span not in stop_words and not (options.exclude_numbers and _NUMBER.fullmatch(span)) for span in spans
        ]
        matches = matches[:, np.array(wanted, bool)]
    return matches


def _best(matches: Array, index: Index, nested: bool) -> Array:
    """The least doubtful concept of each stretch, in the order of the text."""
    matches = matches.take(
        np.lexsort((matches[_TERM], matches[_DOUBT], matches[_READING], -matches[_END], matches[_START])), 1
    )
    is_best = changes(matches[_START]) | changes(matches[_END]) | changes(matches[_READING])
    if nested:
        # Words that are one concept's synonym may be another's label, differently put.
        # A part of a label, such as one half of "Aplasia/Hypoplasia", has no such claim.
        is_label = matches[_DOUBT] % signatures.REORDERED // signatures.SCOPE == LABEL
        is_best |= is_label & ~is_label[is_best][is_best.cumsum() - 1]
    return matches.compress(is_best, 1)
