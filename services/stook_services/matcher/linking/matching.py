"""Applies a model. A record's result follows from the model, the known side and that record alone."""

from dataclasses import replace

import numpy as np

from stook.likeness.arrays import Array, sums
from stook.likeness.grades import Grade
from stook_services.matcher.linking.comparing import Compared
from stook_services.matcher.linking.deciding import decided, gathered
from stook_services.matcher.linking.model import Model
from stook_services.matcher.linking.pairs import Pairing, odds_of, ranked, shares
from stook_services.matcher.linking.results import Matches, Scored

_LINK = 0.65
_LINK_ON_NAMES = 0.98  # namesakes are common, and nothing else in the records could show one up
_LINK_AGAINST_A_NAME = 0.9999  # while the model has not seen how often names change
_REVIEW = 0.02
_LEAST_PRIOR = -2.0  # a source of mostly strangers still has its doubtful records looked at
_TIE = 0.4
_FAR_BEHIND = 4.0
_EXCHANGES = 10


def matched(model: Model, pairing: Pairing, one_to_one: bool) -> Matches:
    def score(records: Array) -> Scored:
        found = pairing.candidates(records)
        pairs = _scored(model, pairing, records, found.places, found.known)
        return pairs[_worth_a_look(model, pairs, keep_losers=one_to_one)]

    pairs = gathered(pairing, score)
    if one_to_one:
        pairs = _exclusive(pairs)
        pairs = pairs[_worth_a_look(model, pairs)]
    return decided(pairing, pairs, _TIE, one_to_one=one_to_one)


def best_candidates(model: Model, pairing: Pairing, most: int) -> Matches:
    def score(records: Array) -> Scored:
        found = pairing.candidates(records, most=max(2 * most, 20), share=0)
        return _scored(model, pairing, records, found.places, found.known)

    pairs = gathered(pairing, score)
    pairs = pairs[ranked(pairs.incoming, pairs.merit)[1] < most]
    return Matches(pairing, matched(model, pairing, False).outcomes, pairs)


def _scored(model: Model, pairing: Pairing, records: Array, places: Array, known: Array) -> Scored:
    compared = pairing.compare(known, records[places])
    model.mark_aliases(pairing.known, pairing.incoming, compared)
    weights = model.weights(pairing.known, compared)
    log_odds = np.full(len(known), model.start(pairing.known))
    allowed = np.ones(len(known), bool)
    for field, row, each in zip(model.fields, weights, compared, strict=True):
        log_odds += row
        if field.kind == "identifier":
            allowed &= each.grades != Grade.DIFFERENT
    log_odds[~allowed] = -np.inf
    ours, theirs = np.stack([each.ours for each in compared]), np.stack([each.theirs for each in compared])
    needed = _needed(model, compared, weights)
    pairs = Scored(records[places], known, log_odds, shares(log_odds, places), needed, weights, ours, theirs)
    order = ranked(places, log_odds)[0]
    return pairs[order[allowed[order]]]


def _needed(model: Model, compared: list[Compared], weights: Array) -> Array:
    needed = np.full(weights.shape[1], _LINK, np.float32)
    if model.leans_on_names:
        needed[model.by_names_alone(weights)] = _LINK_ON_NAMES
    if not model.worth_keeping:
        for grades in (each.grades for field, each in zip(model.fields, compared, strict=True) if field.kind == "name"):
            contrary = (grades > Grade.CLOSE) | (grades == Grade.OTHER_INITIAL) | (grades == Grade.OVERLAP)
            needed[contrary] = _LINK_AGAINST_A_NAME
    return needed


def _worth_a_look(model: Model, pairs: Scored, *, keep_losers: bool = False) -> Array:
    starts = np.flatnonzero(np.diff(pairs.incoming, prepend=-1))
    groups = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(pairs.merit)))
    merit = pairs.merit + max(_LEAST_PRIOR - model.prior, 0)
    plausible = sums(groups, odds_of(merit), len(starts))[groups] >= _REVIEW
    close = merit >= merit[starts][groups] - _FAR_BEHIND
    return np.asarray(plausible & (close | (keep_losers & (merit > np.log(_REVIEW)))))


def _exclusive(pairs: Scored) -> Scored:
    """Let the records that want one known record compete for it, by belief propagation."""
    odds = odds_of(np.minimum(pairs.merit, 25 + np.log1p(np.maximum(pairs.merit - 25, 0))))
    free = np.ones(len(odds))
    for _ in range(_EXCHANGES):
        claim = odds / (1 + _of_the_others(pairs.incoming, odds * free))
        free = 1 / (1 + _of_the_others(pairs.known, claim))
    merit = pairs.merit + np.log(free)
    return replace(pairs, merit=merit, score=shares(merit, pairs.incoming))[ranked(pairs.incoming, merit)[0]]


def _of_the_others(groups: Array, values: Array) -> Array:
    return np.asarray(np.maximum(sums(groups, values, 0)[groups] - values, 0))
