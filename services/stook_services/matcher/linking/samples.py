"""The pairs that a model is learned from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stook.likeness.arrays import mix
from stook.likeness.grades import Grade
from stook.ranges import Array, bounds_of
from stook_services.matcher.linking.columns import fingerprints, in_parallel
from stook_services.matcher.linking.comparing import Compared
from stook_services.matcher.linking.pairs import Pairing

_RANDOM_PAIRS = 12_000
_COPY = 0.75


@dataclass(frozen=True)
class Sample:
    pairing: Pairing
    records: Array
    groups: Array  # for each pair, its incoming record's place in ``records``
    known: Array
    compared: list[Compared]

    @classmethod
    def of(cls, pairing: Pairing, most: int) -> "Sample":
        """Some records with their candidates, weak ones too."""
        records = _chosen(fingerprints(pairing.incoming, pairing.count), most)

        def part(batch: Array) -> tuple[Array, Array, list[Compared]]:
            found = pairing.candidates(batch, share=0)
            return found.places, found.known, pairing.compare_candidates(batch, found)

        batches = [half for batch in pairing.batches(records) for half in np.array_split(batch, 2)]
        places, known, compared = zip(*in_parallel(part, batches), strict=True)
        starts = bounds_of(np.array([len(batch) for batch in batches]))
        groups = np.concatenate([each + start for each, start in zip(places, starts, strict=False)])
        return cls(pairing, records, groups, np.concatenate(known), list(map(_joined, zip(*compared, strict=True))))

    def by_chance(self) -> list[Compared]:
        """Comparisons of the same records with known ones that are not their first candidates."""
        count, known = len(self.records), self.pairing.known
        pool = _chosen(known.fingerprints, _RANDOM_PAIRS)
        steps = np.arange(min(count * len(pool), _RANDOM_PAIRS))
        if len(steps) == _RANDOM_PAIRS:
            steps = (mix(steps.view(np.uint64)) % np.uint64(count * len(pool))).view(np.int64)
        places, left = steps % max(count, 1), pool[steps // max(count, 1)]
        first = np.full(count, -1)
        first[self.groups[::-1]] = self.known[::-1]
        kept = first[places] != left
        if self.pairing.is_within:
            kept &= self.records[places] != left
        return self.pairing.compare(left[kept], self.records[places[kept]])


def are_copies(compared: Sequence[Compared]) -> Array:
    """Whether pairs agree in nearly all the fields that both records have, but for slips."""
    grades = np.stack([each.grades for each in compared])
    near = (grades <= Grade.TWO_EDITS - 0.5) | (grades == Grade.TWO_EDITS)
    near &= ~np.isin(grades, [Grade.MISSING, Grade.OTHER_INITIAL, Grade.OVERLAP, Grade.SAME_DOMAIN])
    return np.asarray(near.sum(0) > _COPY * np.count_nonzero(grades, 0))


def _chosen(prints: Array, most: int) -> Array:
    first = np.flatnonzero(prints <= np.partition(prints, most)[most]) if len(prints) > most else np.arange(len(prints))
    return first[np.argsort(prints[first], kind="stable")][:most]


def _joined(parts: Sequence[Compared]) -> Compared:
    return Compared(*map(np.concatenate, zip(*(vars(each).values() for each in parts), strict=True)))
