"""Corrects the weights for fields that say the same thing twice, such as an employer and its city.

A candidate that lost to a better one is known not to match, and is just the kind of near miss that matters. A
logistic regression on the model's own probabilities prices those in.
"""

from itertools import combinations

import numpy as np

from stook.likeness.arrays import Array, sums
from stook.likeness.grades import GRADES, Grade
from stook_services.matcher.linking.comparing import compare
from stook_services.matcher.linking.decoys import Decoys
from stook_services.matcher.linking.kinds import GRADED
from stook_services.matcher.linking.model import MOST_KNOWN, Model, overlap
from stook_services.matcher.linking.pairs import ranked, shares
from stook_services.matcher.linking.samples import Sample, are_copies

_ROUNDS = 6
_MOST_FIELDS = 12
_SHARPNESS = 1.5  # labels as soft as the fit itself would teach it nothing
# How firmly each sort of correction is held at zero.
_SHIFT, _SCALE, _OVERLAP, _BIAS = 1.0, 10.0, 10.0, 0.1


def refit(model: Model, sample: Sample, probability: Array, decoys: Decoys) -> None:
    known = sample.pairing.known
    plain = model.plain_weights(known, sample.compared)
    evidence = np.maximum(plain, 0) @ probability
    fields = [f for f, field in enumerate(model.fields) if field.kind != "identifier"]
    is_text = [model.fields[f].kind in GRADED for f in fields]
    # In free text, a loser is often more like the record than another record's winner is.
    if len(fields) < 3 or evidence[fields] @ is_text > evidence[fields].sum() / 2:
        return
    log_odds = plain.sum(0) + model.start(known)
    rows = np.flatnonzero(~_copies_of_winners(sample, log_odds) & (log_odds > -100))
    groups, plain, log_odds = sample.groups[rows], plain[:, rows], log_odds[rows]
    strongest = sorted(sorted(fields, key=lambda f: -evidence[f])[:_MOST_FIELDS])
    grades = {f: sample.compared[f].grades[rows] for f in strongest if model.fields[f].kind not in GRADED}
    shifts = [
        (f, grade)
        for f, each in grades.items()
        for grade in np.flatnonzero(np.bincount(each.astype(np.intp), minlength=GRADES))
        if grade != Grade.MISSING
    ]
    overlaps = list(combinations(strongest, 2))
    features = np.array(
        [
            *(grades[f] == grade for f, grade in shifts),
            *plain[strongest],
            *(each for f, g in overlaps for each in overlap(plain[f], plain[g])),
            np.ones(len(rows)),
        ],
        np.float32,
    )
    firmness = np.repeat([_SHIFT, _SCALE, _OVERLAP, _BIAS], [len(shifts), len(strongest), 2 * len(overlaps), 1])
    # An identifier labels the pairs that have one, and the other fields must explain that label.
    certain = log_odds - plain[fields].sum(0) - model.start(known)
    margin = decoys.margin(model, sample, model.log_odds(known, sample.compared))
    # The regression gives the odds of a pair on its own. Those of a record's choice are higher by 1 / (1 - share).
    share = 1 / (1 + np.exp(-model.prior))
    start = np.log(share / known.count)
    fitted, coefficients = plain[fields].sum(0) + start, np.zeros(len(features))
    for turn in range(_ROUNDS):
        labels = shares((fitted + certain - np.log1p(-share) - margin * (turn == 0)) * _SHARPNESS, groups)
        # Counted, not summed: weak pairs must not feed themselves.
        linked = np.count_nonzero(sums(groups, labels * (labels > 0.25), 0) > 0.5)
        share = min((linked + 1) / (len(sample.records) + 2), MOST_KNOWN)
        for _ in range(1 if turn else 4):
            fitted, coefficients = _newton_step(features, labels, firmness, fitted, coefficients)
    found = iter(coefficients.round(3).tolist())
    for f, grade in shifts:
        model.fields[f].shifts[grade] = next(found)
    for f in strongest:
        model.fields[f].scale = round(1 + next(found), 3)
    for f, g in overlaps:
        model.fields[f].overlaps[model.fields[g].name] = next(found), next(found)
    model.prior = round(float(np.log(share / (1 - share))), 4)
    model.bias = round(float(next(found) + start - np.log(share / known.count)), 4)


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


def _newton_step(features: Array, labels: Array, firmness: Array, fitted: Array, now: Array) -> tuple[Array, Array]:
    def loss(fitted: Array, coefficients: Array) -> float:
        softplus = np.maximum(fitted, 0) + np.log1p(np.exp(-np.abs(fitted)))
        return float((softplus - labels * fitted).sum() + (firmness * coefficients**2).sum() / 2)

    expected = 1 / (1 + np.exp(-np.clip(fitted, -30, 30), dtype=np.float64))
    spread = expected * (1 - expected)
    live = np.flatnonzero((spread > 1e-3) | (np.abs(labels - expected) > 1e-3))
    near = features.take(live, 1).astype(np.float64)
    slope = near @ (labels - expected)[live] - firmness * now
    near *= np.sqrt(spread[live])
    direction = np.linalg.solve(near @ near.T + np.diag(firmness), slope).round(6)
    change = direction.astype(np.float32) @ features
    step, before = 1.0, loss(fitted, now)
    while step > 1e-3 and loss(fitted + step * change, now + step * direction) > before:
        step /= 2
    return fitted + step * change, now + step * direction
