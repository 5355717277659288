"""Guards against learning that relatives and namesakes are matches, when there are few real ones.

A known record, searched for among the others, shows how well a record does that has no partner. Where incoming
records do no better than these decoys, their likeness is chance.
"""

import numpy as np

from stook.likeness.grades import Grade
from stook.ranges import Array
from stook_services.matcher.linking.comparing import Compared
from stook_services.matcher.linking.model import Model
from stook_services.matcher.linking.pairs import ranked
from stook_services.matcher.linking.samples import Sample, are_copies

_LEAST_DECOYS = 3
_CLEARLY, _CLEARLY_IN_TEXT = 0.1, 0.05  # of the records
_NOISE = 0.001
_ABOVE_EVEN = 0.5
_STEP = 0.25
# If near misses come at random, the share of records with two of them tells the share with one.
_MEANS = np.linspace(0, 12, 1201)
_ONCE_OR_MORE = 1 - np.exp(-_MEANS)
_TWICE_OR_MORE = _ONCE_OR_MORE - _MEANS * np.exp(-_MEANS)


class Decoys:
    def __init__(self, sample: Sample, *, is_within: bool) -> None:
        self._sample = sample
        self.count = len(sample.records)
        known = sample.pairing.known
        for column, frequencies, each in zip(known.columns, known.frequencies, sample.compared, strict=True):
            # A decoy was counted among the known records, and so makes its own values look more common.
            at = np.flatnonzero(each.grades == Grade.EQUAL)
            hashes = column.hashes[each.ours[at]]
            rarity = frequencies.of_values(hashes, less=1)
            each.shared[at] += rarity - frequencies.of_values(hashes)
            each.ceiling[at] = np.maximum(each.ceiling[at], rarity)
        self._copies = are_copies(sample.compared)
        # For some plain copies among the known records, there is one too garbled to be seen as a copy. There
        # are more where copies are just what is looked for.
        self._hidden = len(np.unique(sample.groups[self._copies])) // (2 if is_within else 8)

    def strangers(self, model: Model) -> list[Compared]:
        """The pairs that are taken to be two entities: all but the copies, seen or hidden."""
        log_odds = model.log_odds(self._sample.pairing.known, self._sample.compared)
        at = np.flatnonzero(~self._copies)
        at = at[np.argsort(-log_odds[at], kind="stable")[self._hidden :]]
        return [each[at] for each in self._sample.compared]

    def margin(self, model: Model, incoming: Sample, log_odds: Array) -> float:
        """How much higher the cut must be for most of the links above it to be more than chance."""
        sample = self._sample
        decoys = _best(sample, np.where(self._copies, -np.inf, model.log_odds(sample.pairing.known, sample.compared)))
        decoys = np.sort(decoys)[: len(decoys) - self._hidden]
        if np.count_nonzero(decoys > 0) < _LEAST_DECOYS or not len(log_odds):
            return 0.0
        best = np.sort(_best(incoming, log_odds))
        cuts = np.arange(0, decoys[-1] + 2 * _STEP, _STEP)
        links = len(best) - np.searchsorted(best, cuts)
        rate = 1 - np.searchsorted(decoys, cuts) / len(decoys)
        order, ranks = ranked(incoming.groups, log_odds)
        seconds = order[ranks == 1]
        behind = sum(np.maximum(-each.lead[seconds], 0) for each in incoming.compared)

        def by_chance(runners_up: Array | None) -> Array:
            once = rate
            if runners_up is not None:
                twice = (len(runners_up) - np.searchsorted(np.sort(runners_up), cuts) + 2) / len(best)
                once = np.minimum(rate, np.interp(twice, _TWICE_OR_MORE, _ONCE_OR_MORE))
            # The records below a cut are those of the strangers that chance did not lift above it.
            return np.asarray(np.minimum((len(best) - links) * once / np.maximum(1 - once, 1e-9), links))

        # Known records share a house style, so they can be more alike than an incoming one is to a stranger. The
        # runners-up are fairer but fewer, and are relied on only if the links are clearly more than they explain,
        # even had they led by as much as they now trail.
        clearly = _CLEARLY if sample.pairing.known.leading is None else _CLEARLY_IN_TEXT
        has_matches = (links - by_chance(log_odds[seconds] + 2 * behind)).max() > clearly * len(best)
        if not has_matches:
            return float(cuts[np.argmax(links - 2 * by_chance(None))])
        gain = links - 2 * by_chance(log_odds[seconds] + behind)
        # The lowest cut that is about as good as the best, less the odds that a link takes anyway.
        return max(float(cuts[np.argmax(gain >= gain.max() - _NOISE * links[0])]) - _ABOVE_EVEN, 0)


def _best(sample: Sample, log_odds: Array) -> Array:
    best = np.full(len(sample.records), -np.inf)
    np.maximum.at(best, sample.groups, log_odds)
    return best
