"""Scores a query's candidates, and says whether the first may be taken without a look."""

from collections.abc import Sequence

import numpy as np

from stook.ranges import Array
from stook_services.app.reconciling.directory import Directory
from stook_services.app.reconciling.finder import Found
from stook_services.app.reconciling.shapes import Candidate, Feature
from stook_services.matcher.linking.pairs import shares

# The engine allows for namesakes outside the graph. Whoever types a name as the graph has it seldom means one.
_EXACT = 6.0
_SUPPORT = 1.0
_LEAST_OWN = 3.0  # in a tiny graph, any value is rare
_AGAINST = -0.5
_SURE = 0.95


def ranked(found: Found, pids: Sequence[str], limit: int, directory: Directory) -> list[Candidate]:
    by_name, is_exact = found.weights[0], found.is_exact
    lag = by_name[~is_exact].max(initial=-np.inf) - by_name[is_exact].min(initial=np.inf)
    weights = np.vstack([found.weights, (_EXACT + max(lag, 0)) * is_exact])
    total = weights.sum(0)
    scores = shares(found.start + total, np.zeros(len(total), np.int64))
    order = np.lexsort((found.numbers, -total))
    return [
        candidate(
            found.numbers[place],
            scores[place],
            rank == 0 and _is_match(found, place, scores),
            dict(zip(["query", *pids, "exact name"], weights[:, place], strict=True)),
            directory,
        )
        for rank, place in enumerate(order[total[order] > 0][:limit])
    ]


def candidate(number: int, score: float, match: bool, weights: dict[str, float], directory: Directory) -> Candidate:
    return Candidate(
        **dict(directory.named(number)),
        score=round(100 * float(score), 2),
        match=match,
        type=directory.types_of(number),
        features=[Feature(id=name, value=round(float(weight), 2)) for name, weight in weights.items()],
    )


def _is_match(found: Found, best: int, scores: Array) -> bool:
    """An exact name is enough unless it is shared or contradicted. A similar one needs a rare value as well."""
    properties = found.weights[1:, best]
    if found.is_exact[best] and len(found.bearers) == 1 and (properties > _AGAINST).all():
        return bool(np.count_nonzero(scores > scores[best] / 2) == 1)
    if not (found.is_link and best == 0 and scores[best] >= _SURE):
        return False
    # Namesakes differ in weight by their other names too, which says nothing of who is meant.
    support = found.weights[1:].sum(0)
    namesakes = np.delete(support, best)[np.delete(found.is_exact, best)]
    if support[best] <= namesakes.max(initial=0) + _SUPPORT:
        return False
    is_as_rare_as_the_entity = properties >= max(-found.start - _SUPPORT, _LEAST_OWN)
    return bool(found.is_exact[best] or is_as_rare_as_the_entity.any())
