"""The promises of a scorer."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np

from stook.likeness.arrays import strings
from stook.plugin.base import Scorer
from stook.plugin.context import Context
from stook.plugin.testing.bench import AWKWARD, Settings, bench

_PLAIN = ("Ada Lovelace", "Lovelace, A.", "Grace Hopper", "1815-12-10", "0000-0002-1825-0097")


def check_scorer(
    plugin: type[Scorer] | str,
    samples: Sequence[str] = _PLAIN,
    *,
    options: Settings = None,
    ctx: Context | None = None,
) -> None:
    """``samples`` are values of the sort that it is for. It must cope with any other text too."""
    with bench(Scorer, plugin, options, ctx) as b:
        scorer, pairs = b.new(), list(product(samples, samples))
        pairs += [pair for odd in AWKWARD for pair in ((odd, odd), (odd, samples[0]), (samples[0], odd))]

        def scores(batch: Sequence[tuple[str, str]]) -> dict[tuple[str, str], float]:
            what = f"the pair {batch[0]}" if len(batch) == 1 else f"a batch of {len(batch)} pairs"
            with b.trying(what, "A value may be any text: give 0 for one that it cannot read."):
                left, right = (strings(["unused", *(pair[side] for pair in batch)])[1:] for side in (0, 1))
                found = np.asarray(scorer.score(left, right), np.float64)
            b.expect(found.shape == (len(batch),), f"gives {found.size} scores for {what}. Give one for each pair.")
            for pair, score in zip(batch, found, strict=True):
                b.expect(0 <= score <= 1, f"gives {score} for {pair}. Give a number from 0 to 1.")
            return dict(zip(batch, found.round(5).tolist(), strict=True))

        alone = {pair: scores([pair])[pair] for pair in pairs}
        steady = "Let a score depend only on its two values."
        b.same(alone, scores(pairs), f"scores a pair otherwise in a batch than alone. {steady}")
        b.same(alone, scores(pairs[::-1]), f"scores a pair otherwise in another order. {steady}")
        scores([])
        with ThreadPoolExecutor(4) as threads:
            for found in threads.map(scores, [pairs, pairs[::-1]] * 2):
                b.same(alone, found, "gives other scores on several threads at once. Keep no state in a call.")
        with b.trying("compare"):
            compared = {pair: round(float(scorer.compare(*pair)), 5) for pair in product(samples, samples)}
        b.same({pair: alone[pair] for pair in compared}, compared, "must give the same by compare as by score.")
        for a, other in compared:
            b.expect(
                alone[a, a] >= alone[a, other],
                f"finds {a!r} more like {other!r} than like itself. Give 1 for alike and 0 for unlike, not a distance.",
            )
