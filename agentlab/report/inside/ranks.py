"""A rank-sum test that holds for a unit that is mostly silent, and for a class that is rare.

The usual normal approximation fails there: if a unit is active in one trial, which falls by a chance of 1 in 50 in the
rare class, it gives p = 1e-12.
"""

import math
from functools import lru_cache

import numpy as np

from agentlab.support.arrays import Array

# The test is exact unless the smaller class expects this many trials in which the unit is off its commonest value.
_ENOUGH_TO_APPROXIMATE, _LEVELS = 10, 24


def rank_sum_test(own: Array, others: Array) -> tuple[float, float]:
    """2 AUC - 1, and the chance that trials dealt at random would put `own` at least so far above `others`."""
    from scipy.stats import pearson3, rankdata, skew

    ranks, size = rankdata(np.concatenate([own, others]).astype(float)), len(own)
    count, (levels, ties) = len(ranks), np.unique(ranks, return_counts=True)
    excess = ranks[:size].sum() - size * ranks.mean()
    strength = 2 * excess / (size * len(others))
    if len(levels) == 1:
        return 0.0, 1.0
    if min(size, len(others)) * (count - ties.max()) / count < _ENOUGH_TO_APPROXIMATE:
        scores = np.rint((_LEVELS - 1) * (ranks - levels[0]) / np.ptp(levels)).astype(int)
        # That the larger class is high is that the smaller is low, and the smaller is quicker to deal.
        scores, dealt = (scores, slice(size)) if size <= len(others) else (_LEVELS - 1 - scores, slice(size, None))
        chances = _sums(tuple(np.bincount(scores).tolist()), len(scores[dealt]))
        return strength, min(float(chances[scores[dealt].sum() :].sum()), 1.0)
    # A gamma distribution with the sum's first three moments, as in Mielke's permutation tests.
    spread = ranks.std() * math.sqrt(size * len(others) / (count - 1))
    lean = skew(ranks) * (count - 2 * size) / (count - 2) * ranks.std() / spread
    return strength, float(pearson3.sf((excess - np.diff(levels).min() / 2) / spread, max(lean, 0.0)))


@lru_cache(64)
def _sums(counts: tuple[int, ...], size: int) -> Array:
    """The chance of each sum of `size` scores that are dealt from a pack with `counts[score]` of each."""
    from scipy.stats import hypergeom

    commonest, total = int(np.argmax(counts)), sum(counts)
    others = [score for score, count in enumerate(counts) if score != commonest for _ in range(count)]
    most = min(size, len(others))
    ways = np.zeros((most + 1, (len(counts) - 1) * most + 1))  # by how many of `others` are dealt, and their sum
    ways[0, 0] = 1
    for score in others:
        ways[1:, score:] += ways[:-1, : ways.shape[1] - score].copy()
    chances = np.zeros((len(counts) - 1) * size + ways.shape[1])
    for dealt, (row, share) in enumerate(
        zip(ways, hypergeom.pmf(range(most + 1), total, len(others), size), strict=True)
    ):
        chances[commonest * (size - dealt) :][: len(row)] += share * row / row.sum()
    return chances
