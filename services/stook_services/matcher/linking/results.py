"""What matching gives: an outcome for each incoming record, and candidates with their reasons."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pyarrow as pa

from stook.likeness.arrays import Strings
from stook.ranges import Array
from stook_services.matcher.linking.pairs import Pairing


class Outcome(IntEnum):
    NEW = 0
    REVIEW = 1
    LINK = 2


@dataclass
class Scored:
    """Pairs, grouped by incoming record and with the best first. The last three have a row for each field."""

    incoming: Array
    known: Array
    merit: Array  # log odds, or a rule's sum
    benefit: Array  # of the doubt: added to the merit when a review is in question
    score: Array  # a probability, or a rule's sum
    needed: Array  # the score that a link takes
    weights: Array
    ours: Array
    theirs: Array

    def __getitem__(self, chosen: Array) -> "Scored":
        places = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return Scored(*(each.take(places, -1) for each in vars(self).values()))

    @classmethod
    def joined(cls, parts: Sequence["Scored"]) -> "Scored":
        return cls(*(np.concatenate(each, -1) for each in zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(frozen=True)
class Evidence:
    """For each pair, the two values that were compared, as written, and the weight that they added."""

    known: Strings
    incoming: Strings
    weight: Array


class Matches:
    """``outcomes`` has an entry for each incoming record. The other arrays have one for each pair.

    A link has one pair, a review one or more with the best first, and a new record none.
    """

    def __init__(self, pairing: Pairing, outcomes: Array, pairs: Scored) -> None:
        self.fields = pairing.known.names
        self.outcomes = outcomes
        self.incoming, self.known, self.score = pairs.incoming, pairs.known, pairs.score
        self._pairs = pairs
        self._written = [(a.written, b.written) for a, b in zip(pairing.known.columns, pairing.incoming, strict=True)]

    @property
    def settled(self) -> Array:
        """For each record, whether it is surely one of its candidates, even if not which."""
        needed = np.full(len(self.outcomes), np.inf)
        needed[self.incoming[::-1]] = self._pairs.needed[::-1]
        return np.asarray(np.bincount(self.incoming, self.score, len(needed)) >= needed)

    def pairs_of(self, outcome: Outcome) -> Array:
        """The places of the pairs whose record has this outcome."""
        return np.flatnonzero(self.outcomes[self.incoming] == outcome)

    def evidence(self, field: str, pairs: Array | slice = slice(None)) -> Evidence:
        """A side that has no value gives null."""
        f = self.fields.index(field)
        known, incoming = (
            written.take(pa.array(codes, mask=codes < 0))
            for written, codes in zip(
                self._written[f], (self._pairs.ours[f, pairs], self._pairs.theirs[f, pairs]), strict=True
            )
        )
        return Evidence(known, incoming, self._pairs.weights[f, pairs])
