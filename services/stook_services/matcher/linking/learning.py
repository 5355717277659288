"""Learns a model without labels: Fellegi and Sunter's, in which each incoming record is one known record or none."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from stook.likeness.arrays import distinct, sums
from stook.likeness.grades import CONTRARY, GRADES, Grade
from stook.ranges import Array
from stook_services.matcher.linking import priors
from stook_services.matcher.linking.comparing import pair_hashes
from stook_services.matcher.linking.decoys import Decoys
from stook_services.matcher.linking.kinds import GRADED
from stook_services.matcher.linking.model import BY_RARITY, MOST_KNOWN, FieldModel, Model
from stook_services.matcher.linking.pairs import Pairing, shares, unclaimed
from stook_services.matcher.linking.records import Field
from stook_services.matcher.linking.refit import refit
from stook_services.matcher.linking.samples import Sample

_SAMPLE = 6000, 24_000  # records, at least and at most
_DECOYS = 3000
_ROUNDS = 8
_ASSUMED_MATCHES = 20  # the priors count for as much as this many observed pairs
_ASSUMED_OTHERS = 100
_ASSUMED_RECORDS = 4
_SURE = 0.9
_MOST_CONTRARY = 0.1
_OFTEN = 0.15
_MOST_ALIASES = 500
_LEAST_ALIAS_LINKS = 4


def learned(pairing: Pairing, fields: Sequence[Field]) -> Model:
    known = pairing.known
    size = int(np.clip(pairing.count // 10, *_SAMPLE))
    sample = Sample.of(pairing, size)
    weights = {field.name: field.weight for field in fields}
    model = Model(
        fields=[FieldModel(name=name, kind=kind) for name, kind in known.kinds.items()], records=len(sample.records)
    )
    decoys = Decoys(Sample.of(Pairing.of(known, None, fields), _DECOYS), is_within=pairing.is_within)
    chance = sample.by_chance()
    probability = np.zeros(len(sample.groups))
    for turn in range(_ROUNDS):
        if turn == _ROUNDS // 2:
            _find_aliases(model, sample, probability)
            for compared in (sample.compared, chance):
                model.mark_aliases(known, pairing.incoming, compared)
        if turn in (0, _ROUNDS // 2):
            by_chance = [_tally(each.grades) for each in chance]
            tallies = [_tally(each.grades) for each in sample.compared]
        for f, (field, random, seen) in enumerate(zip(model.fields, by_chance, tallies, strict=True)):
            matches = _tally(sample.compared[f].grades, probability)
            losers = (seen - matches) / max(known.count * len(sample.records), 1) if turn else np.zeros(GRADES)
            losers *= known.count >= _ASSUMED_OTHERS and f != known.leading
            field.grades = _weights(field, matches, random, losers)
        evidence = model.plain_weights(known, sample.compared).sum(0)
        _settle_prior(model, sample, evidence + model.start(known))
        log_odds = evidence + model.start(known)
        log_odds -= decoys.margin(model, sample, log_odds)
        if turn and _is_one_to_one(sample, probability):
            log_odds += unclaimed(log_odds, sample.groups, sample.known)
        probability = shares(log_odds, sample.groups)
        model.links = int((probability > _SURE).sum())
    if model.worth_keeping:
        # The matrices are small. On a busy machine, BLAS's threads wait for each other ten times longer than they work.
        with threadpool_limits(1, "blas"):
            refit(model, sample, probability, decoys)
    final = model.weights(model.plain_weights(known, sample.compared), sample.compared)
    log_odds = final.sum(0) + model.start(known)
    margin = decoys.margin(model, sample, log_odds)
    model.bias = round(model.bias - margin, 4)
    probability = shares(log_odds - margin, sample.groups)
    model.links = int((sums(sample.groups, probability, 0) > _SURE).sum())
    on_names = probability[model.by_names_alone(final)].sum() / (probability.sum() + 1)
    model.leans_on_names = bool(on_names > _OFTEN) or not model.worth_keeping
    for field in model.fields:
        field.weight = weights.get(field.name, 1.0)
    return model


def _settle_prior(model: Model, sample: Sample, log_odds: Array) -> None:
    """Find the share of known records that best explains the weights. A step a round would take hundreds."""
    ratios = sums(sample.groups, np.exp(np.clip(log_odds - model.prior, -60, 60)), len(sample.records))
    low, high = 0.0, 1.0
    for _ in range(20):
        share = (low + high) / 2
        expected = (share * ratios / (share * ratios + 1 - share)).sum() + _ASSUMED_RECORDS / 2
        low, high = (share, high) if expected > share * (len(ratios) + _ASSUMED_RECORDS) else (low, share)
    share = min(share, MOST_KNOWN)
    model.prior = round(float(np.log(share / (1 - share))), 4)


def _is_one_to_one(sample: Sample, probability: Array) -> bool:
    """If the source seldom names an entity twice, a second claim on one is an error, and not to be learned from."""
    claimed = sample.known[probability > _SURE]
    return len(sample.records) == sample.pairing.count and len(np.unique(claimed)) > 0.95 * len(claimed)


def _tally(grades: Array, weights: Array | float = 1.0) -> Array:
    below = grades.astype(np.intp)
    beyond = (grades - below) * weights
    return (sums(below, weights - beyond, GRADES + 1) + sums(below + 1, beyond, GRADES + 1))[:GRADES]


def _weights(field: FieldModel, matches: Array, random: Array, losers: Array) -> list[float]:
    """The weight of each grade, from how often it stands among matches, random pairs and losing candidates."""
    assumed_matches, assumed_others = priors.assumed(field.kind)
    matches, random = matches.copy(), random.copy()
    matches[list(priors.FIXED)] = random[list(priors.FIXED)] = 0
    m = (matches + _ASSUMED_MATCHES * assumed_matches) / (matches.sum() + _ASSUMED_MATCHES)
    if field.kind == "name":
        # Or else, where surnames recur, "everyone is known, and given names mean nothing" explains the data as well.
        m[CONTRARY] *= min(_MOST_CONTRARY / m[CONTRARY & (m > 1e-6)].sum(), 1)
    u = (random + _ASSUMED_OTHERS * assumed_others) / (random.sum() + _ASSUMED_OTHERS)
    # Random pairs are too few to show how rare a close likeness is. The candidates that lost show it.
    u = np.maximum(u, losers if losers.any() else assumed_others * (random == 0))
    u[BY_RARITY] = 1
    m[Grade.EQUAL] = max(m[Grade.EQUAL], m[Grade.ALIAS], m[Grade.ONE_EDIT : Grade.FAINT].max())
    weights = np.log(m / u)
    rungs = slice(Grade.ONE_EDIT, None, 1 if field.kind in GRADED else 2)
    if field.kind != "tokens":
        weights[rungs] = _falling(weights[rungs], m[rungs])
    for grade, weight in priors.FIXED.items():
        weights[grade] = weight
    if field.kind != "name":
        weights[Grade.OTHER_INITIAL] = weights[Grade.DIFFERENT]
    return [round(float(weight), 4) for weight in weights]


def _falling(values: Array, support: Array) -> Array:
    """The nearest sequence that never rises: less likeness cannot be more evidence."""
    pools: list[tuple[float, float, int]] = []
    for value, weight in zip(values, support, strict=True):
        size = 1
        while pools and pools[-1][0] < value:
            before, its_weight, its_size = pools.pop()
            value = (before * its_weight + value * weight) / (its_weight + weight)
            weight, size = weight + its_weight, size + its_size
        pools.append((value, weight, size))
    return np.repeat([value for value, _, _ in pools], [size for _, _, size in pools])


def _find_aliases(model: Model, sample: Sample, probability: Array) -> None:
    """Unlike values that meet in many sure links, of different entities, stand for one another."""
    sure = np.flatnonzero(probability > _SURE)
    sure = sure[np.unique(sample.known[sure], return_index=True)[1]]
    sides = zip(model.fields, sample.pairing.known.columns, sample.pairing.incoming, sample.compared, strict=True)
    for field, ours, theirs, compared in sides:
        if field.kind in ("name", "phrase", "text"):
            links = compared[sure]
            _, values = distinct(theirs.hashes[links.theirs])
            pairs, places = distinct(pair_hashes(ours, theirs, links))
            together = np.bincount(places)[places]
            usual = (together >= _LEAST_ALIAS_LINKS) & (2 * together > np.bincount(values)[values])
            found = np.unique(pairs[places[usual & (links.grades > Grade.OTHER_INITIAL)]])
            field.aliases = found[:_MOST_ALIASES].tolist()
