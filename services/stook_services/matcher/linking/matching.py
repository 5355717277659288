"""Applies a model. A record's result follows from the model, the known side and that record alone."""

from dataclasses import replace

import numpy as np

from stook.likeness.arrays import sums
from stook.ranges import Array
from stook_services.matcher.linking import cautions
from stook_services.matcher.linking.deciding import decided, gathered
from stook_services.matcher.linking.index import Candidates
from stook_services.matcher.linking.model import Model
from stook_services.matcher.linking.pairs import Pairing, odds_of, ranked, shares, unclaimed
from stook_services.matcher.linking.results import Matches, Scored

_REVIEW = 0.02
_LEAST_PRIOR = -2.0  # a source of mostly strangers still has its doubtful records looked at
_MOST_LIFT = 2.0
_TIE = 0.4
_FAR_BEHIND = 4.0


def matched(model: Model, pairing: Pairing, one_to_one: bool) -> Matches:
    def score(records: Array) -> Scored:
        found = pairing.candidates(records)
        pairs = _scored(model, pairing, records, found)
        return pairs[_worth_a_look(pairs, keep_losers=one_to_one)]

    pairs = gathered(pairing, score)
    if one_to_one:
        pairs = _exclusive(pairs)
        pairs = pairs[_worth_a_look(pairs)]
    return decided(pairing, pairs, _TIE, one_to_one=one_to_one)


def best_candidates(model: Model, pairing: Pairing, most: int) -> Matches:
    def score(records: Array) -> Scored:
        found = pairing.candidates(records, most=max(2 * most, 20), share=0)
        return _scored(model, pairing, records, found)

    pairs = gathered(pairing, score)
    pairs = pairs[ranked(pairs.incoming, pairs.merit)[1] < most]
    return Matches(pairing, matched(model, pairing, False).outcomes, pairs)


def _scored(model: Model, pairing: Pairing, records: Array, found: Candidates) -> Scored:
    places, known = found.places, found.known
    compared = pairing.compare_candidates(records, found)
    model.mark_aliases(pairing.known, pairing.incoming, compared)
    plain = model.plain_weights(pairing.known, compared)
    weights = model.weights(plain, compared)
    log_odds = np.full(len(known), model.start(pairing.known))
    for row in weights:  # in a fixed order, so that rounding does not depend on the batch
        log_odds += row
    ours, theirs = np.stack([each.ours for each in compared]), np.stack([each.theirs for each in compared])
    allowed, needed = cautions.allowed(model, compared, weights), cautions.needed(model, compared, weights)
    if not model.worth_keeping:
        at_stake = model.by_names_alone(weights) & (log_odds > 0)
        needed[cautions.may_be_other_names(model, pairing, compared, at_stake)] = np.inf
    unopposed = cautions.unopposed(model, plain) + model.start(pairing.known) - model.bias
    lift = max(_LEAST_PRIOR - model.prior, 0)
    hope = np.maximum(log_odds + min(lift, _MOST_LIFT), unopposed + lift)
    score = shares(np.where(allowed, log_odds, -np.inf), places)
    pairs = Scored(records[places], known, log_odds, hope - log_odds, score, needed, weights, ours, theirs)
    order = ranked(places, log_odds)[0]
    return pairs[order[allowed[order]]]


def _worth_a_look(pairs: Scored, *, keep_losers: bool = False) -> Array:
    starts = np.flatnonzero(np.diff(pairs.incoming, prepend=-1))
    groups = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(pairs.merit)))
    merit = pairs.merit + pairs.benefit
    plausible = sums(groups, odds_of(merit), len(starts))[groups] >= _REVIEW
    close = merit >= np.maximum.reduceat(merit, starts)[groups] - _FAR_BEHIND
    close[starts] = True
    return np.asarray(plausible & (close | (keep_losers & (merit > np.log(_REVIEW)))))


def _exclusive(pairs: Scored) -> Scored:
    merit = pairs.merit + unclaimed(pairs.merit, pairs.incoming, pairs.known)
    return replace(pairs, merit=merit, score=shares(merit, pairs.incoming))[ranked(pairs.incoming, merit)[0]]
