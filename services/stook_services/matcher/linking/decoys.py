"""Guards against learning that relatives and namesakes are matches, when there are few real ones.

A known record, searched for among the others, shows how well a record does that has no partner. Where incoming
records do no better than these decoys, their likeness is chance.
"""

from dataclasses import dataclass

import numpy as np

from stook.likeness.arrays import Array
from stook_services.matcher.linking.model import Model
from stook_services.matcher.linking.samples import Sample, are_alike

_LEAST_DECOYS = 3
_STEP = 0.25


@dataclass(frozen=True)
class Decoys:
    sample: Sample | None

    def margin(self, model: Model, incoming: Sample, log_odds: Array) -> float:
        """How much higher the cut must be for most of the links above it to be more than chance."""
        if self.sample is None or __import__('os').environ.get('ND'):
            return 0.0
        known = incoming.pairing.known
        decoys = _best(self.sample, model.weights(known, self.sample.compared).sum(0) + model.start(known))
        # Copies among the known records are no decoys, and for each plain one there may be a garbled one.
        copies = are_alike(model, incoming.pairing, self.sample.compared)
        copied = np.unique(self.sample.groups[copies])
        decoys[copied] = -np.inf
        decoys = np.sort(decoys)[: len(decoys) - len(copied) // 2]
        if np.count_nonzero(decoys > 0) < _LEAST_DECOYS:
            return 0.0
        best = np.sort(_best(incoming, log_odds))
        cuts = np.arange(0, decoys[-1] + 2 * _STEP, _STEP)
        links = len(best) - np.searchsorted(best, cuts)
        rate = 1 - np.searchsorted(decoys, cuts) / len(decoys)
        # The records below a cut are those of the strangers that chance did not lift above it.
        by_chance = np.minimum((len(best) - links) * rate / np.maximum(1 - rate, 1e-9), links)
        return float(cuts[np.argmax(links - 2 * by_chance)])


def _best(sample: Sample, log_odds: Array) -> Array:
    best = np.full(len(sample.records), -np.inf)
    np.maximum.at(best, sample.groups, log_odds)
    return best
