"""Compares pairs of records, field by field. Of a field's many values, the two that agree best count."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from stook.likeness import dates, emails, grams, names, numbers
from stook.likeness.arrays import distinct, mix, sums
from stook.likeness.grades import GRADES, Grade, by_edits, on_ladder
from stook.plugin.base import Scorer
from stook.plugin.blame import blaming, origin_of
from stook.ranges import Array, firsts, spread
from stook_services.matcher.linking.columns import Column
from stook_services.matcher.linking.frequencies import Frequencies
from stook_services.matcher.linking.known import Known

_MOST_VALUES = 8  # of one record, compared for likeness; all are compared for equality
_GRADERS = {"date": dates.grade, "email": emails.grade, "code": by_edits, "number": numbers.grade}
_IS_UNLIKE = np.isin(np.arange(GRADES), [Grade.MISSING, Grade.OTHER_INITIAL, *range(Grade.CLOSE, GRADES)])
# Lower grades are better, but for these.
_MERIT = -10 * np.isin(np.arange(GRADES), [Grade.OTHER_INITIAL, Grade.OVERLAP, Grade.SAME_DOMAIN]).astype(np.float32)


@dataclass
class Compared:
    """One field of some pairs."""

    grades: Array
    shared: Array  # the rarity of what agrees
    ceiling: Array  # the rarity of the known value: agreeing in part cannot say more than that
    lead: Array  # the weight of being more like the record than its other candidates are
    ours: Array  # the code of the known value
    theirs: Array

    def __getitem__(self, chosen: Array) -> "Compared":
        return Compared(*(each[chosen] for each in vars(self).values()))


def compare(
    known: Known, incoming: Sequence[Column], scorers: Sequence[Scorer | None], left: Array, right: Array
) -> list[Compared]:
    found = [_field(known, field, column, scorers[field], left, right) for field, column in enumerate(incoming)]
    _regrade_crossed(known, incoming, found)
    return found


def pair_hashes(ours: Column, theirs: Column, compared: Compared) -> Array:
    """The same for two values whichever side each is on."""
    return mix(ours.hashes[compared.ours] + theirs.hashes[compared.theirs]) >> np.uint64(12)


def scored(scorer: Scorer, ours: Column, theirs: Column, a: Array, b: Array) -> Array:
    """What a plugin says of the values as they were written."""
    if not len(a):
        return np.zeros(0)
    with blaming(origin := origin_of(scorer)):
        scores = np.asarray(scorer.score(ours.written.take(a), theirs.written.take(b)), np.float64)
    if scores.shape != a.shape or not np.isfinite(scores).all():
        raise origin.breach("must give one finite number for each pair of values.")
    if not origin.is_built_in and len(odd := scores[np.abs(scores - 0.5) > 0.5001]):  # it would pass any threshold
        raise origin.breach(f"gave {odd[0]:g}. Give a number from 0 to 1: divide a percentage by 100.")
    return scores


def value_pairs(ours: Column, left: Array, theirs: Column, right: Array) -> tuple[Array, Array, Array]:
    """The values to compare: the pair of records that they belong to, and their two codes."""
    if max(ours.most, theirs.most) <= 1:
        a, b = ours.nth(left), theirs.nth(right)
        pairs = np.flatnonzero((a >= 0) & (b >= 0))
        return pairs, a[pairs], b[pairs]
    our_sizes, their_sizes = ours.sizes(left), theirs.sizes(right)
    width = np.minimum(their_sizes, _MOST_VALUES)
    pairs, step = spread(np.zeros(len(left), np.int64), np.minimum(our_sizes, _MOST_VALUES) * width)
    i, j = np.divmod(step, width[pairs])
    a, b = ours.codes[ours.bounds[left][pairs] + i], theirs.codes[theirs.bounds[right][pairs] + j]
    crowded = np.flatnonzero(np.maximum(our_sizes, their_sizes) > _MOST_VALUES)
    more, more_a, more_b = _equal_values(ours, left[crowded], theirs, right[crowded])
    return np.append(pairs, crowded[more]), np.append(a, more_a), np.append(b, more_b)


def best_of(pairs: Array, *merits: Array) -> Array:
    """For each pair of records, the place of its best pair of values. The last merit weighs most."""
    if (pairs[1:] > pairs[:-1]).all():
        return np.arange(len(pairs))
    order = np.lexsort((*(-each for each in merits), pairs))
    return order[firsts(pairs[order])]


def once_each(work: Callable[[Array, Array], Array], a: Array, b: Array) -> Array:
    """Departments and cities meet in the same pairs again and again."""
    pairs, places = distinct(a.astype(np.int64) << 32 | b)
    return work(pairs >> 32, pairs & 0xFFFFFFFF)[..., places]


def _field(known: Known, field: int, theirs: Column, scorer: Scorer | None, left: Array, right: Array) -> Compared:
    ours, frequencies = known.columns[field], known.frequencies[field]
    grades, shared, ceiling, lead = np.zeros((4, len(left)), np.float32)
    found = Compared(grades, shared, ceiling, lead, ours.nth(left), theirs.nth(right))
    if frequencies.kind in ("identifier", "tokens"):
        found.grades[(found.ours >= 0) & (found.theirs >= 0)] = Grade.DIFFERENT
        pairs, a, b = _equal_values(ours, left, theirs, right)
    else:
        pairs, a, b = value_pairs(ours, left, theirs, right)
    grades, shared = _graded(ours, a, theirs, b, frequencies, scorer)
    best = best_of(pairs, shared, _MERIT[grades.astype(np.intp)] - grades)
    at = pairs[best]
    found.grades[at], found.shared[at], found.ours[at], found.theirs[at] = grades[best], shared[best], a[best], b[best]
    found.ceiling = frequencies.rarity[found.ours]
    if frequencies.kind == "tokens":
        # Co-authors come in groups, so further shared tokens count for less and less.
        further = np.maximum(sums(pairs, shared, len(left)) - found.shared, 0)
        found.shared += np.sqrt(further, dtype=np.float32)
        found.ceiling = found.shared.copy()
    if max(ours.most, theirs.most) > 1:
        # Two long lists have more chances to share a value.
        chances = np.log(np.maximum(ours.sizes(left) * theirs.sizes(right).astype(np.float32), 1), dtype=np.float32)
        found.shared = np.maximum(found.shared - chances / 2, 0)
    return found


def _graded(
    ours: Column, a: Array, theirs: Column, b: Array, frequencies: Frequencies, scorer: Scorer | None = None
) -> tuple[Array, Array]:
    """For pairs of values, the grade and the rarity of what agrees."""
    kind = frequencies.kind
    grades, shared = np.full(len(a), Grade.EQUAL, np.float32), frequencies.rarity[a]
    is_equal = ours.hashes[a] == theirs.hashes[b]
    if scorer and kind == "scorer":
        grades = on_ladder(once_each(partial(scored, scorer, ours, theirs), a, b))
        grades[is_equal & (grades == Grade.ONE_EDIT)] = Grade.EQUAL
        return grades, shared

    def unequal(a: Array, b: Array) -> Array:
        if kind in ("name", "phrase"):
            forms = ours.forms.take(a), theirs.forms.take(b)
            return np.stack(names.grade(*forms, frequencies.of_words, whole=frequencies.are_whole))
        if kind == "text":
            similarity = grams.cosine(ours.forms, a, theirs.forms, b, frequencies.grams)
            if frequencies.with_another_word < 1:
                similarity[grams.replaced(ours.forms.take(a), theirs.forms.take(b))] *= frequencies.with_another_word
            grades = on_ladder(similarity)
        else:
            grades = _GRADERS[kind](ours.forms.take(a), theirs.forms.take(b))
        return np.stack([grades, np.zeros_like(grades)])

    at = np.flatnonzero(~is_equal)
    if len(at):
        grades[at], shared[at] = once_each(unequal, a[at], b[at])
    return grades, shared


def _equal_values(ours: Column, left: Array, theirs: Column, right: Array) -> tuple[Array, Array, Array]:
    """As ``value_pairs``, but only the equal ones, at a cost that follows the number of values."""
    if max(ours.most, theirs.most) <= 1:
        pairs, a, b = value_pairs(ours, left, theirs, right)
        equal = ours.hashes[a] == theirs.hashes[b]
        return pairs[equal], a[equal], b[equal]
    (pairs, a), (their_pairs, b) = ours.every(left), theirs.every(right)
    if not len(b):
        return their_pairs, b, b
    keys, their_keys = ours.hashes[a] + pairs.view(np.uint64), theirs.hashes[b] + their_pairs.view(np.uint64)
    order = np.argsort(their_keys, kind="stable")
    at = order[np.minimum(np.searchsorted(their_keys[order], keys), len(b) - 1)]
    equal = their_keys[at] == keys
    return pairs[equal], a[equal], b[at[equal]]


def _regrade_crossed(known: Known, incoming: Sequence[Column], found: Sequence[Compared]) -> None:
    """A given name in the place of the family name, or the lines of an address in another order."""
    kinds = known.index.plan.kinds
    fields = [field for field, kind in enumerate(kinds) if kind in ("name", "phrase")]
    # A value that agrees where it stands is not counted a second time.
    free = {f: _IS_UNLIKE[found[f].grades.astype(np.intp)] for f in fields}
    for f, g in combinations(fields, 2):
        if kinds[f] != kinds[g]:
            continue
        at = np.flatnonzero(free[f] & free[g])
        ours = {h: known.columns[h].hashes[found[h].ours[at]] for h in (f, g)}
        theirs = {h: incoming[h].hashes[found[h].theirs[at]] for h in (f, g)}
        at = at[((ours[f] == theirs[g]) & (ours[f] != 0)) | ((ours[g] == theirs[f]) & (ours[g] != 0))]
        if not len(at):
            continue
        free[f][at] = free[g][at] = False
        for here, there in ((f, g), (g, f)):
            each, other = found[here], known.frequencies[there]
            each.grades[at] = Grade.MISSING
            both = at[(each.ours[at] >= 0) & (found[there].theirs[at] >= 0)]
            a, b = each.ours[both], found[there].theirs[both]
            grades, shared = _graded(known.columns[here], a, incoming[there], b, known.frequencies[here])
            # Robert is rare as a family name, but it may be this record that has its names the wrong way round.
            rarity = other.of_values(known.columns[here].hashes[a])
            each.ceiling[both] = np.minimum(each.ceiling[both], rarity)
            each.grades[both] = np.where(grades == Grade.EQUAL, Grade.CROSSED, grades)
            each.shared[both] = np.minimum(shared, rarity)
