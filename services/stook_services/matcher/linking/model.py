"""What is learned, and how it turns comparisons into weights. A weight is a natural logarithm of odds."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, ConfigDict

from stook.likeness.grades import GRADES, RUNGS, Grade
from stook.ranges import Array
from stook_services.matcher.linking.columns import Column
from stook_services.matcher.linking.comparing import Compared, pair_hashes
from stook_services.matcher.linking.frequencies import Frequencies
from stook_services.matcher.linking.kinds import GRADED
from stook_services.matcher.linking.known import FORMAT, Known
from stook_services.matcher.linking.records import Kind

ENOUGH_LINKS = 50
MOST_KNOWN = 0.98  # even if all records so far were known, the next may be new
BY_RARITY = [Grade.EQUAL, Grade.CROSSED, Grade.PART, Grade.ABBREVIATED, Grade.INITIAL, Grade.OVERLAP]
"""The grades at which the chance of agreeing is known for each pair of values, and need not be learned."""

SUPPORT = 1.0  # the least weight at which a field speaks for a match
_SAME_IDENTIFIER = 30.0
_OTHER_IDENTIFIER = -60.0


class FieldModel(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    kind: Kind
    weight: float = 1.0
    grades: list[float] = [0.0] * GRADES  # the weight of each grade, apart from rarity
    aliases: list[int] = []  # hashes of pairs of values
    # The refit's corrections:
    scale: float = 1.0
    shifts: list[float] = [0.0] * GRADES
    overlaps: dict[str, tuple[float, float]] = {}  # with another field: when both speak for a match, and against


class Model(BaseModel):
    """Kept with ``model_dump_json``, and read back with ``model_validate_json``."""

    model_config = ConfigDict(extra="forbid")

    format: int = FORMAT
    fields: list[FieldModel]
    prior: float = 0.0  # the log odds that an incoming record is known at all
    bias: float = 0.0
    leans_on_names: bool = True  # whether many links have nothing but names to go by
    records: int = 0  # how many it was learned from
    links: int = 0  # how many of those were sure to be known

    @property
    def kinds(self) -> dict[str, Kind]:
        return {field.name: field.kind for field in self.fields}

    @property
    def worth_keeping(self) -> bool:
        """Otherwise it is mostly assumptions, and should be learned again when there is more data."""
        return self.links >= ENOUGH_LINKS

    def start(self, known: Known) -> float:
        """The log odds of a pair, before any field is seen."""
        return self.prior + self.bias - float(np.log(max(known.count, 1)))

    def by_names_alone(self, weights: Array, support: float = SUPPORT) -> Array:
        """The pairs for which no other field speaks."""
        is_name = np.array([field.kind == "name" for field in self.fields])
        return np.asarray(is_name.any() & ~(weights[~is_name] > support).any(0))

    def mark_aliases(self, known: Known, incoming: Sequence[Column], compared: Sequence[Compared]) -> None:
        for field, ours, theirs, each in zip(self.fields, known.columns, incoming, compared, strict=True):
            if field.aliases:
                at = np.flatnonzero(each.grades > Grade.OTHER_INITIAL)
                aliases, hashes = np.array(field.aliases, np.uint64), pair_hashes(ours, theirs, each[at])
                found = aliases[np.minimum(np.searchsorted(aliases, hashes), len(aliases) - 1)] == hashes
                each.grades[at[found]] = Grade.ALIAS

    def log_odds(self, known: Known, compared: Sequence[Compared]) -> Array:
        return np.asarray(self.weights(self.plain_weights(known, compared), compared).sum(0) + self.start(known))

    def plain_weights(self, known: Known, compared: Sequence[Compared]) -> Array:
        """By field and pair, as if fields were independent."""
        return np.stack(
            [
                plain_weight(field, frequencies, each)
                for field, frequencies, each in zip(self.fields, known.frequencies, compared, strict=True)
            ]
        )

    def weights(self, plain: Array, compared: Sequence[Compared]) -> Array:
        """The plain weights, corrected. With ``start``, they add up to the pair's log odds."""
        weights = np.stack(
            [
                row * field.scale + np.array(field.shifts, np.float32)[each.grades.astype(np.intp)]
                for field, row, each in zip(self.fields, plain, compared, strict=True)
            ]
        )
        places = {field.name: place for place, field in enumerate(self.fields)}
        for f, field in enumerate(self.fields):
            for name, (agreeing, differing) in field.overlaps.items():
                both_for, both_against = overlap(plain[f], plain[places[name]])
                half = agreeing / 2 * both_for + differing / 2 * both_against
                weights[f] += half
                weights[places[name]] += half
        return np.asarray(weights * np.array([[field.weight] for field in self.fields], np.float32))


def overlap(a: Array, b: Array) -> tuple[Array, Array]:
    """The weight that two fields both add, and that which they both take away."""
    return np.maximum(np.minimum(a, b), 0), np.minimum(np.maximum(a, b), 0)


def at_grade(table: Sequence[float], grades: Array) -> Array:
    """A similarity between two rungs takes from both."""
    values = np.array([*table, table[-1]], np.float32)
    below = grades.astype(np.intp)
    return np.asarray(values[below] + np.diff(values)[below] * (grades - np.floor(grades)))


def plain_weight(field: FieldModel, frequencies: Frequencies, compared: Compared) -> Array:
    grades = compared.grades
    if field.kind == "identifier":
        cases = [grades == Grade.EQUAL, grades == Grade.DIFFERENT]
        return np.select(cases, [_SAME_IDENTIFIER, _OTHER_IDENTIFIER]).astype(np.float32)
    rung = grades.astype(np.intp)
    equal = np.maximum(equal_weight(field, frequencies, compared), 0)
    descent = np.maximum(grades - Grade.ONE_EDIT + 0.5, 0) / RUNGS
    if field.kind in GRADED:
        most = np.where(compared.ceiling >= frequencies.rarest, equal, equal * np.maximum(1 - descent, 0))
        weights = np.where(grades == Grade.EQUAL, equal, np.minimum(at_grade(field.grades, grades), most))
        return np.asarray(weights + compared.lead)
    weights = np.array(field.grades, np.float32)[rung] + _RARITY_COUNTS[rung] * compared.shared
    weights += _NEAR[rung] * (compared.ceiling - frequencies.typical)
    weights = np.where(_CAPPED[rung], np.minimum(weights, equal * (1 - descent / 2)), weights)
    return np.asarray(np.maximum(weights + compared.lead, np.minimum(weights, 0)))


def equal_weight(field: FieldModel, frequencies: Frequencies, compared: Compared) -> Array:
    """What the known value would add if it were met exactly."""
    weights = compared.ceiling + np.float32(field.grades[Grade.EQUAL])
    if field.kind in GRADED:
        unique = compared.ceiling >= frequencies.rarest
        weights[unique] = np.maximum(weights[unique], field.grades[Grade.ONE_EDIT] + 0.5)
    return np.asarray(weights)


_RARITY_COUNTS = np.isin(np.arange(GRADES), BY_RARITY).astype(np.float32)
_NEAR = np.isin(np.arange(GRADES), [Grade.ALIAS, Grade.PREFIX, Grade.ONE_EDIT]).astype(np.float32) * 0.8
_CAPPED = ~np.isin(np.arange(GRADES), [Grade.MISSING, Grade.EQUAL, Grade.INITIAL, Grade.ABBREVIATED])
