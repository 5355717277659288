"""Corrects the weights for fields that say the same thing twice, such as an employer and its city.

A candidate that lost to a better one is known not to match, as is a decoy, and these are just the near misses that
matter. A logistic regression on the model's own probabilities prices them in.
"""

from itertools import combinations

import numpy as np

from stook.likeness.arrays import sums
from stook.likeness.grades import GRADES, Grade
from stook.ranges import Array
from stook_services.matcher.linking.comparing import compare
from stook_services.matcher.linking.decoys import Decoys
from stook_services.matcher.linking.kinds import GRADED
from stook_services.matcher.linking.model import MOST_KNOWN, Model, overlap
from stook_services.matcher.linking.pairs import ranked, shares
from stook_services.matcher.linking.regression import Regression
from stook_services.matcher.linking.samples import Sample, are_copies

# What a decoy counts for in each round. At first it must outweigh the relatives that the model takes for matches.
_DECOY_WEIGHTS = (3, 3, 0.5, 0.5, 0.5, 0.5)
_MOST_FIELDS = 12
_SHARPNESS = 1.5  # labels as soft as the fit itself would teach it nothing
# How firmly each sort of correction is held at zero.
_SHIFT, _SCALE, _OVERLAP, _BIAS = 1.0, 10.0, 10.0, 0.1


def refit(model: Model, sample: Sample, probability: Array, decoys: Decoys) -> None:
    known = sample.pairing.known
    plain = model.plain_weights(known, sample.compared)
    evidence = np.maximum(plain, 0) @ probability
    fields = [f for f, field in enumerate(model.fields) if field.kind != "identifier"]
    if not _can_help(model, fields, evidence):
        return
    log_odds = plain.sum(0) + model.start(known)
    margin = decoys.margin(model, sample, log_odds)
    # An identifier labels the pairs that have one, and the other fields must explain that label.
    certain = plain.sum(0) - plain[fields].sum(0)
    rows = np.flatnonzero(~_copies_of_winners(sample, log_odds))
    groups, certain, others = sample.groups[rows], certain[rows], decoys.strangers(model)
    plain = np.concatenate([plain.take(rows, 1), model.plain_weights(known, others)], 1)
    grades = [np.append(each.grades[rows], more.grades) for each, more in zip(sample.compared, others, strict=True)]
    terms = _Terms(model, sorted(sorted(fields, key=lambda f: -evidence[f])[:_MOST_FIELDS]), grades)
    # The regression gives the odds of a pair on its own. Those of a record's choice are higher by 1 / (1 - share).
    share = 1 / (1 + np.exp(-model.prior))
    start = np.log(share / known.count)
    fit = Regression(terms.features(plain), terms.firmness, plain[fields].sum(0) + start)
    labels, counts = np.zeros(plain.shape[1]), np.ones(plain.shape[1])
    for turn, decoy_weight in enumerate(_DECOY_WEIGHTS):
        log_odds = fit.fitted[: len(rows)] + certain - np.log1p(-share) - margin * (turn == 0)
        labels[: len(rows)] = chosen = shares(log_odds * _SHARPNESS, groups)
        # Counted, not summed: weak pairs must not feed themselves.
        linked = np.count_nonzero(sums(groups, chosen * (chosen > 0.25), 0) > 0.5)
        share = min((linked + 1) / (len(sample.records) + 2), MOST_KNOWN)
        counts[len(rows) :] = decoy_weight * (1 - share) * len(sample.records) / max(decoys.count, 1)
        for _ in range(1 if turn else 4):
            fit.step(labels, counts)
    bias = terms.write(model, fit.coefficients)
    model.prior = round(float(np.log(share / (1 - share))), 4)
    model.bias = round(float(bias + start - np.log(share / known.count)), 4)


def _can_help(model: Model, fields: list[int], evidence: Array) -> bool:
    """In free text, a loser is often more like the record than another record's winner is."""
    is_text = np.array([model.fields[f].kind in GRADED for f in fields])
    is_name = np.array([model.fields[f].kind == "name" for f in fields])
    if len(fields) < 3:
        return False
    if is_name.any():
        return model.prior < 0 or not (is_text.any() and (is_name | is_text).all())
    return bool(evidence[fields] @ is_text <= evidence[fields].sum() / 2)


class _Terms:
    """The corrections to find: a shift for each grade, a scale for each field, two for each two fields, a bias."""

    def __init__(self, model: Model, fields: list[int], grades: list[Array]) -> None:
        self._fields, self._grades = fields, grades
        self._shifts = [
            (f, grade)
            for f in fields
            if model.fields[f].kind not in GRADED
            for grade in np.flatnonzero(np.bincount(grades[f].astype(np.intp), minlength=GRADES)).tolist()
            if grade != Grade.MISSING
        ]
        self._overlaps = list(combinations(fields, 2))
        sizes = [len(self._shifts), len(fields), 2 * len(self._overlaps), 1]
        self.firmness = np.repeat([_SHIFT, _SCALE, _OVERLAP, _BIAS], sizes)

    def features(self, plain: Array) -> Array:
        found = np.ones((len(self.firmness), plain.shape[1]), np.float32)
        rows = iter(found)
        for f, grade in self._shifts:
            next(rows)[:] = self._grades[f] == grade
        for f in self._fields:
            next(rows)[:] = plain[f]
        for f, g in self._overlaps:
            next(rows)[:], next(rows)[:] = overlap(plain[f], plain[g])
        return found

    def write(self, model: Model, coefficients: Array) -> float:
        """Give the fields their corrections, and return the bias."""
        found = iter(coefficients.round(3).tolist())
        for f, grade in self._shifts:
            model.fields[f].shifts[grade] = next(found)
        for f in self._fields:
            model.fields[f].scale = round(1 + next(found), 3)
        for f, g in self._overlaps:
            model.fields[f].overlaps[model.fields[g].name] = next(found), next(found)
        return float(next(found))


def _copies_of_winners(sample: Sample, log_odds: Array) -> Array:
    """The losers that are a copy of their winner. They did not lose for being someone else."""
    order, ranks = ranked(sample.groups, log_odds)
    at = np.flatnonzero((ranks > 0) & (log_odds[order] > 0))
    losers, winners = order[at], order[at - ranks[at]]
    known = sample.pairing.known
    compared = compare(known, known.columns, sample.pairing.scorers, sample.known[losers], sample.known[winners])
    copies = np.zeros(len(log_odds), bool)
    copies[losers] = are_copies(compared)
    return copies
