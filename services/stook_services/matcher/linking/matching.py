"""Applies a model. A record's result follows from the model, the known side and that record alone."""

from dataclasses import replace

import numpy as np

from stook.likeness.arrays import Array, sums
from stook.likeness.grades import CONTRARY, Grade
from stook_services.matcher.linking.comparing import Compared
from stook_services.matcher.linking.deciding import decided, gathered
from stook_services.matcher.linking.index import Candidates
from stook_services.matcher.linking.kinds import is_given_name
from stook_services.matcher.linking.model import Model
from stook_services.matcher.linking.pairs import Pairing, odds_of, ranked, shares, unclaimed
from stook_services.matcher.linking.results import Matches, Scored

_LINK = 0.7
_LINK_ON_NAMES = 0.98  # namesakes are common, and nothing else in the records could show one up
# When a field differs that links hardly ever differ in, or a name while it is not known how often names change:
_LINK_AGAINST_A_FIELD = 0.9999
_NEVER_VARIES = 0.985
_REVIEW = 0.02
_LEAST_PRIOR = -2.0  # a source of mostly strangers still has its doubtful records looked at
_AGAINST = -0.5
_STRONG_SUPPORT = 2.5
_CHANGING = ["text", "phrase", "email", "tokens"]  # workplaces, addresses and co-authors
_FORGIVEN = 0.25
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
    allowed = np.ones(len(known), bool)
    for field, row, each in zip(model.fields, weights, compared, strict=True):
        log_odds += row
        if field.kind == "identifier":
            allowed &= each.grades != Grade.DIFFERENT
    ours, theirs = np.stack([each.ours for each in compared]), np.stack([each.theirs for each in compared])
    allowed &= ~_are_strangers(model, compared, weights)
    needed = _needed(model, compared, weights)
    unopposed = _unopposed(model, plain) + model.start(pairing.known) - model.bias
    hope = np.maximum(log_odds, unopposed) + max(_LEAST_PRIOR - model.prior, 0)
    score = shares(np.where(allowed, log_odds, -np.inf), places)
    pairs = Scored(records[places], known, log_odds, hope - log_odds, score, needed, weights, ours, theirs)
    order = ranked(places, log_odds)[0]
    return pairs[order[allowed[order]]]


def _unopposed(model: Model, plain: Array) -> Array:
    """An initial and a surname rarely make a link, but while nothing lasting is against them, someone should look."""
    kinds = list(model.kinds.values())
    if "name" in kinds:
        plain = np.where(np.isin(kinds, _CHANGING)[:, None], np.maximum(plain, plain * _FORGIVEN), plain)
        return np.where((plain[~np.isin(kinds, _CHANGING)] > _AGAINST).all(0), sum(plain), -np.inf)
    return np.where((plain > _AGAINST).all(0), sum(plain), -np.inf)


def _needed(model: Model, compared: list[Compared], weights: Array) -> Array:
    needed = np.full(weights.shape[1], _LINK, np.float32)
    contrary = np.zeros(len(needed), bool)
    alone = model.by_names_alone(weights)
    if model.leans_on_names:
        needed[alone] = _LINK_ON_NAMES
    for field, each, row in zip(model.fields, compared, weights, strict=True):
        if field.kind != "identifier" and field.grades[Grade.EQUAL] > np.log(_NEVER_VARIES):
            needed[row < _AGAINST] = _LINK_AGAINST_A_FIELD
        if field.kind == "name":
            contrary |= CONTRARY[each.grades.astype(np.intp)]
    if not model.worth_keeping:
        needed[contrary] = _LINK_AGAINST_A_FIELD
    needed[contrary & alone] = np.inf
    return needed


def _are_strangers(model: Model, compared: list[Compared], weights: Array) -> Array:
    """Their surnames differ, and they have little more in common than a given name."""
    surnames = [
        each.grades
        for field, each in zip(model.fields, compared, strict=True)
        if field.kind == "name" and not is_given_name(field.name)
    ]
    grades = np.reshape(surnames, (len(surnames), weights.shape[1]))
    differ = (grades > Grade.CLOSE).any(0) & ((grades > Grade.CLOSE) | (grades == Grade.MISSING)).all(0)
    return np.asarray(differ & model.by_names_alone(weights, _STRONG_SUPPORT))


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
