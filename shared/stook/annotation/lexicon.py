"""Builds the dictionary that ``phrases`` matches against."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from stook.annotation import abbreviations, english, hashes, signatures, words
from stook.annotation.signatures import BROKEN, CASE, DERIVED, LOWERED, PADDED, REORDERED, SCOPE, VETO
from stook.annotation.tokens import Texts, Tokens
from stook.arrays import Arrays
from stook.ontologies.index import BROAD, EXACT, RELATED
from stook.ranges import Array, spread

MOST_WORDS = 40
SHORTEST_TERM = 3
_TERMS_AT_ONCE = 1 << 14
_MOST_REORDERED = 6
_MOST_FILLERS = 4
_SHORTEST_TELLING = 8  # a shorter word has too many senses to stand for a concept that it is only related to
# What terminologies write and prose leaves out.
_UNSAID = re.compile(
    r" morphology\b(?:(?= of)|$)| system(?<=(?:al|ic|ar|us|ry) system)(?= )| \((?:disorder|finding|disease)\)$"
)
_EITHER = re.compile(r"([A-Za-z]{4,})/([A-Za-z]{4,})(?= )")


def in_parts(terms: Any) -> Iterator[tuple[list[str], slice]]:
    """Of an Arrow array."""
    for first in range(0, len(terms) or 1, _TERMS_AT_ONCE):
        part = slice(first, first + _TERMS_AT_ONCE)
        yield terms[part].to_pylist(), part


def build(terms: Any, numbers: Array, scopes: Array, *, has_acronyms: bool) -> Arrays:
    """A match names its term by the number given here."""
    parts = [_entries(some, numbers[part], scopes[part], has_acronyms) for some, part in in_parts(terms)]
    keys, facts, sums, vocabulary, reaches = map(np.concatenate, zip(*parts, strict=True))
    order = keys.argsort(kind="stable")
    reach = hashes.new_table(len(np.unique(vocabulary)))
    np.maximum.at(reach, hashes.slots(reach, vocabulary), reaches)
    return {
        "phrase_keys": keys[order],
        "phrase_sieve": hashes.sieve(keys),
        "phrase_facts": facts[order].ravel(),
        "phrase_signatures": sums[order].ravel(),
        "phrase_reach": reach,
    }


def _variants(term: str) -> list[str]:
    """Of "Aplasia/Hypoplasia of the thumb", its two readings; of "Abnormal hip morphology", "Abnormal hip"."""
    either = _EITHER.search(term) if "/" in term else None
    readings = [term[: either.start()] + word + term[either.end() :] for word in either.groups()] if either else []
    if term.endswith("um") and term.isalpha():  # in a phrase, the stem finds this Latin plural
        readings.append(term[:-2] + "a")
    if "(" in term and (plain := abbreviations.without_definitions(term)) != term:
        readings += [plain, *_variants(plain)]
    shorter = _UNSAID.sub("", term)
    return [*readings, shorter] if shorter != term and (" " in shorter or term.endswith(")")) else readings


def _entries(terms: Sequence[str], given: Array, scopes: Array, has_acronyms: bool) -> tuple[Array, ...]:
    variants = [(number, variant) for number, term in enumerate(terms) for variant in _variants(term)]
    texts = Texts([*terms, *(variant for _, variant in variants)])
    numbers = np.array([*range(len(terms)), *(number for number, _ in variants)], np.int64)
    tokens = Tokens.of(texts)
    bounds = tokens.starts.searchsorted(texts.begins)
    counts = np.diff(bounds)
    usable = ((counts > 0) & (counts <= MOST_WORDS)).nonzero()[0]
    firsts, counts, numbers, is_variant = bounds[usable], counts[usable], numbers[usable], usable >= len(terms)
    lasts, scope = firsts + counts - 1, scopes[numbers]
    sums = signatures.of_phrases(tokens, firsts, counts)
    traits, edges = words.traits(sums), tokens.columns[:, words.EDGE]
    content, lengths = counts - traits[:, words.FILLER], tokens.ends[lasts] - tokens.starts[firsts]

    is_acronym = (counts == 1) & (traits[:, words.ACRONYM] > 0) & has_acronyms
    is_sure = (scope <= EXACT) | ((scope == RELATED) & (lengths >= _SHORTEST_TELLING))
    is_common = words.are_among(tokens.columns[firsts], english.STOP_WORDS)
    is_vague = np.where(counts == 1, ~is_sure | is_common, scope == BROAD) & ~is_acronym
    is_fixed = (traits[:, words.LINK] > 0) | (content > _MOST_REORDERED) | (scope > EXACT)
    refused = BROKEN + CASE * is_acronym + REORDERED * is_fixed + DERIVED * (scope > EXACT)
    is_letter = tokens.ends - tokens.starts == 1
    refused |= LOWERED * ((is_letter[firsts] | is_letter[lasts]) & has_acronyms)
    denials = np.append(0, (words.are_among(tokens.columns, english.DENIALS) & (np.roll(edges, -1) == 0)).cumsum())
    refused |= (PADDED | DERIVED | REORDERED) * (denials[lasts] > denials[firsts]) | (DERIVED | REORDERED) * is_vague
    kept = ((content > 0) & (lengths >= SHORTEST_TERM)).nonzero()[0]
    keys = sums[:, words.STEM] + edges[firsts] + edges[lasts]
    rank = np.where(is_vague, VETO, SCOPE * (scope + (BROAD + 1) * is_variant))
    facts = np.stack([given[numbers], refused, rank], 1).astype(np.int32)

    # How many words a stretch that begins with each word may have.
    owners, members = spread(firsts[kept], counts[kept])
    longest = np.maximum(counts, content + np.minimum(2 * (content - 1), _MOST_FILLERS))[kept][owners]
    may_begin = (edges[members] == 0) | (members == firsts[kept][owners])
    vocabulary = (tokens.columns[members, words.STEM] + edges[members])[may_begin]
    return keys[kept], facts[kept], sums[kept], vocabulary, longest[may_begin].astype(np.uint8)
