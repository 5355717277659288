"""Finds the duplicates within one set of records.

Likeness is not passed on: "J Smith" must not make one person of John and Jane. So only records that all choose each
other are merged. The merged ones are then compared again, with the values of all their members.
"""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from stook.likeness.arrays import mix, sums
from stook.ranges import Array
from stook_services.matcher.linking import Excluded, Known, Matches, Outcome, Side, Values
from stook_services.matcher.sides import pairs_of

Matcher = Callable[[Side, Excluded], tuple[Known, Matches]]


def duplicates(side: Side, together: Excluded, apart: Excluded, match: Matcher) -> tuple[pa.Table, Array]:
    """The pairs, and for each record the first of its group. Those that are ``together`` have no pair to say why."""
    heads = _joined(np.arange(side.count), *together)
    found = []
    while True:
        leaders, groups = np.unique(heads, return_inverse=True)
        merged = {name: Values(each.values, groups[each.records]) for name, each in side.fields.items()}
        known, matches = match(Side(len(leaders), merged), (groups[apart[0]], groups[apart[1]]))
        firsts = _chosen_together(known, matches)
        # Copies that were told apart would still meet through a third.
        torn = firsts[groups[apart[0]]][(firsts[groups[apart[0]]] == firsts[groups[apart[1]]])]
        firsts = np.where(np.isin(firsts, torn), np.arange(len(firsts)), firsts)
        moving = firsts != np.arange(len(firsts))
        if moving.any():
            best = np.unique(matches.incoming, return_index=True)[1]
            chosen = best[moving[matches.incoming[best]]]
        else:
            chosen = _once_each(matches)
        pairs = pairs_of(matches, known.kinds, chosen).drop_columns(["incoming", "known", "sure"])
        ends = leaders[matches.incoming[chosen]], leaders[matches.known[chosen]]
        for name, column in zip(
            ("incoming", "known", "sure"), (*ends, np.full(len(chosen), moving.any())), strict=True
        ):
            pairs = pairs.append_column(name, pa.array(column))
        found.append(pairs)
        if not moving.any():
            return pa.concat_tables(found), heads
        heads = leaders[firsts[groups]]


def _joined(heads: Array, records: Array, targets: Array) -> Array:
    """Each record follows its target. Of a ring, the first leads."""
    heads[records] = targets
    least = np.minimum(np.arange(len(heads)), heads)
    for _ in range(len(records).bit_length()):
        least, heads = np.minimum(least, least[heads]), heads[heads]
    return np.asarray(least[heads])


def _chosen_together(known: Known, matches: Matches) -> Array:
    """For each record, the first of those that it is merged with."""
    count, incoming = known.count, matches.incoming
    records, sure = np.arange(count), matches.settled
    marks = mix(records.astype(np.uint64) + np.uint64(1))
    circles = marks.copy()
    np.add.at(circles, incoming, marks[matches.known])
    _, firsts, circle, members = np.unique(
        np.where(sure, circles, marks), return_index=True, return_inverse=True, return_counts=True
    )
    leads = np.where(members[circle] == np.bincount(incoming, minlength=count) + 1, firsts[circle], records)
    # A record has only so many candidates, so that many copies of one never all choose each other.
    prints = known.fingerprints
    has_copy = sure & (sums(incoming, prints[incoming] == prints[matches.known], count) > 0) & (leads == records)
    has_copy[leads[leads != records]] = False
    _, firsts, copies = np.unique(prints[has_copy], return_index=True, return_inverse=True)
    leads[has_copy] = records[has_copy][firsts[copies]]
    return leads


def _once_each(matches: Matches) -> Array:
    """What is left goes to review: a pair that both its records name, under the later one."""
    count = len(matches.outcomes)
    incoming, known = (each.astype(np.int64) for each in (matches.incoming, matches.known))
    is_mirrored = np.isin(known * count + incoming, incoming * count + known)
    return np.flatnonzero((matches.outcomes[incoming] != Outcome.NEW) & ~(is_mirrored & (incoming < known)))
