"""The size of a difference and its p-value. The tests are SciPy's, and the correction is statsmodels'."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from agentlab.support.intervals import FEWEST, Estimate, defined, difference, estimate, welch

ALPHA = 0.05


class Effect(NamedTuple):
    """A difference in the measure's own units, the same in standard deviations (Cohen's d), and a two-sided p-value.

    `size` and `p` are NaN where there is nothing to test: with too few values, or if none of them changed.
    """

    change: Estimate
    size: float = math.nan
    p: float = math.nan


def paired(change: Estimate) -> Effect:
    """The paired t test, from the `estimate` of the pairs' differences. Its size is d_z."""
    from scipy.special import stdtr, stdtrit

    if change.n < FEWEST or change.low == change.high == 0:
        return Effect(change)
    if change.exact:
        # With no spread there is no t. The sign test says how often chance gives so many differences of one sign.
        return Effect(change, p=0.5 ** (change.n - 1))
    t = change.mean / ((change.high - change.low) / 2 / stdtrit(change.n - 1, 0.975))
    return Effect(change, float(t / math.sqrt(change.n)), float(2 * stdtr(change.n - 1, -abs(t))))


def unpaired(first: ArrayLike, second: ArrayLike) -> Effect:
    """Welch's t test of two independent samples. Its size is over the root of their mean variance."""
    from scipy.stats import mannwhitneyu

    one, other, change = defined(first), defined(second), difference(first, second)
    if change.n < FEWEST or change.low == change.high == 0:
        return Effect(change)
    if estimate(one).exact and estimate(other).exact:
        return Effect(change, p=float(mannwhitneyu(one, other, method="exact").pvalue))
    spread = math.sqrt((one.var(ddof=1) + other.var(ddof=1)) / 2)
    return Effect(change, change.mean / spread, float(welch(one, other).pvalue))


def corrected(effects: Sequence[Effect]) -> list[float]:
    """Each p-value after Holm's correction for all the tests among `effects`; NaN where there was no test."""
    from statsmodels.stats.multitest import multipletests

    p = np.array([effect.p for effect in effects], float)
    tested = ~np.isnan(p)
    if tested.any():
        p[tested] = multipletests(p[tested], method="holm")[1]
    return p.tolist()
