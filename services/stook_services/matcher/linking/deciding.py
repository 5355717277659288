"""Turns scored pairs into links, reviews and new records."""

from collections.abc import Callable

import numpy as np

from stook.ranges import Array, firsts
from stook_services.matcher.linking.columns import in_parallel
from stook_services.matcher.linking.pairs import Pairing, ranked
from stook_services.matcher.linking.results import Matches, Outcome, Scored


def gathered(pairing: Pairing, score: Callable[[Array], Scored]) -> Scored:
    return Scored.joined(in_parallel(score, pairing.batches(np.arange(pairing.count))))


def decided(pairing: Pairing, pairs: Scored, tie: float, *, one_to_one: bool) -> Matches:
    """``pairs`` are those worth a review at least. Two whose merits are within ``tie`` are rivals."""
    best = firsts(pairs.incoming)
    is_link = np.zeros(len(pairs.incoming), bool)
    is_link[best] = ((pairs.score >= pairs.needed) & ~_has_rival(pairs.incoming, pairs.merit, tie))[best]
    if one_to_one:
        links = np.flatnonzero(is_link)
        order, ranks = ranked(pairs.known[links], pairs.merit[links])
        links = links[order]
        is_link[links] = (ranks == 0) & ~_has_rival(pairs.known[links], pairs.merit[links], tie)
    outcomes = np.zeros(pairing.count, np.uint8)
    outcomes[pairs.incoming] = Outcome.REVIEW
    outcomes[pairs.incoming[is_link]] = Outcome.LINK
    kept = is_link | (outcomes[pairs.incoming] == Outcome.REVIEW)
    return Matches(pairing, outcomes, pairs if kept.all() else pairs[kept])


def _has_rival(groups: Array, merit: Array, tie: float) -> Array:
    """Whether the next pair is of the same group, and about as good."""
    rival = np.zeros(len(groups), bool)
    rival[:-1] = (groups[1:] == groups[:-1]) & (merit[:-1] - merit[1:] <= tie)
    return rival
