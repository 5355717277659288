"""Explicit rules: a pair's score is the plain sum of weight times likeness, and a link takes a threshold."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from stook.ranges import Array
from stook_services.matcher.linking.comparing import best_of, once_each, scored, value_pairs
from stook_services.matcher.linking.deciding import decided, gathered
from stook_services.matcher.linking.pairs import Pairing, ranked
from stook_services.matcher.linking.records import Field
from stook_services.matcher.linking.results import Matches, Scored

_ROUNDING = 1e-6  # 0.7 + 0.1 must reach 0.8
_CANDIDATES = 50
_FEW_KNOWN = 100  # up to here, every pair is scored


def ruled(pairing: Pairing, fields: Sequence[Field], threshold: float, one_to_one: bool) -> Matches:
    def score(records: Array) -> Scored:
        pairs = _scored(pairing, fields, threshold, *_candidates(pairing, records))
        return pairs[pairs.score >= pairs.needed]

    return decided(pairing, gathered(pairing, score), _ROUNDING, one_to_one=one_to_one)


def best_by_rule(pairing: Pairing, fields: Sequence[Field], threshold: float, most: int) -> Matches:
    pairs = gathered(pairing, lambda records: _scored(pairing, fields, threshold, *_candidates(pairing, records)))
    outcomes = decided(pairing, pairs[pairs.score >= pairs.needed], _ROUNDING, one_to_one=False).outcomes
    return Matches(pairing, outcomes, pairs[ranked(pairs.incoming, pairs.merit)[1] < most])


def _candidates(pairing: Pairing, records: Array) -> tuple[Array, Array]:
    known = pairing.known
    if known.count > _FEW_KNOWN:
        found = pairing.candidates(records, most=_CANDIDATES, share=0)
        return found.known, records[found.places]
    left, right = np.tile(np.argsort(known.fingerprints), len(records)), np.repeat(records, known.count)
    allowed = ~np.isin(right * known.count + left, pairing.barred)
    return left[allowed], right[allowed]


def _scored(pairing: Pairing, fields: Sequence[Field], threshold: float, left: Array, right: Array) -> Scored:
    weights = np.zeros((len(fields), len(left)))
    our_codes, their_codes = np.zeros((2, len(fields), len(left)), np.int32)
    allowed = np.ones(len(left), bool)
    for f, (field, ours, theirs) in enumerate(zip(fields, pairing.known.columns, pairing.incoming, strict=True)):
        assert field.scorer
        pairs, a, b = value_pairs(ours, left, theirs, right)
        likeness = once_each(partial(scored, field.scorer, ours, theirs), a, b)
        best = best_of(pairs, likeness)
        at = pairs[best]
        our_codes[f], their_codes[f] = ours.nth(left), theirs.nth(right)
        weights[f, at], our_codes[f, at], their_codes[f, at] = field.weight * likeness[best], a[best], b[best]
        if field.scorer.kind == "identifier":
            allowed[at] &= likeness[best] > 0
    total = np.add.accumulate(weights)[-1]
    needed = np.full(len(left), threshold - _ROUNDING)
    found = Scored(
        right, left, total, np.zeros(len(left)), total, needed, weights.astype(np.float32), our_codes, their_codes
    )
    order = ranked(right, total)[0]
    return found[order[(allowed & (total > 0))[order]]]
