"""The size of a difference or a trend, and its p-value. The tests are those of SciPy and statsmodels."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agentlab.support.arrays import Array
from agentlab.support.intervals import FEWEST, Estimate, defined, difference, estimate, welch

ALPHA = 0.05
# The share of a result by which rounding alone can move it, where sums were made in that precision.
DOUBLE_ROUNDING, SINGLE_ROUNDING = 1e-11, 1e-5


class Effect(NamedTuple):
    """A difference in the measure's own units, the same in standard deviations (Cohen's d), and a two-sided p-value.

    `size` and `p` are NaN where there is nothing to test: with too few values, or if none of them changed.
    """

    change: Estimate
    size: float = math.nan
    p: float = math.nan


def gaps(changed: Array, intact: Array, rounding: float = DOUBLE_ROUNDING) -> Array:
    """`changed` less `intact`, and exactly 0 where they differ by no more than `rounding` of their size.

    Two infinite values have no difference, and give NaN.
    """
    with np.errstate(invalid="ignore"):
        found = changed - intact
        sizes = np.fmax(np.abs(changed), np.abs(intact))
        # A return near 0 may be what is left of large rewards, whose rounding it keeps.
        usual = np.median(finite) if (finite := sizes[np.isfinite(sizes)]).size else 0
        are_counts = (changed % 1 == 0) & (intact % 1 == 0)
        return np.where(
            np.isfinite(found) & ~are_counts & (np.abs(found) <= rounding * np.fmax(sizes, usual)), 0, found
        )


def paired(differences: Array) -> Effect:
    """The paired t test of the pairs' differences, or the sign test if one is infinite. Its size is d_z."""
    from scipy.stats import binomtest

    values, change = defined(differences), estimate(differences)
    if change.n >= FEWEST and np.isinf(values).any():
        return Effect(change, p=float(binomtest(int((values > 0).sum()), np.count_nonzero(values)).pvalue))
    return from_interval(change)


def from_interval(change: Estimate) -> Effect:
    """The paired t test, from the `estimate` of the pairs' differences."""
    from scipy.special import stdtr, stdtrit

    if not math.isfinite(change.low) or change.low == change.high == 0:
        return Effect(change)
    if change.exact:
        # With no spread there is no t. The sign test says how often chance gives so many differences of one sign.
        return Effect(change, p=0.5 ** (change.n - 1))
    t = change.mean / ((change.high - change.low) / 2 / stdtrit(change.n - 1, 0.975))
    return Effect(change, float(t / math.sqrt(change.n)), float(2 * stdtr(change.n - 1, -abs(t))))


def unpaired(first: Array, second: Array, rounding: float = DOUBLE_ROUNDING) -> Effect:
    """Welch's t test of two independent samples, or Mann and Whitney's where t is undefined.

    Its size is over the root of their mean variance.
    """
    from scipy.stats import mannwhitneyu

    one, other, change = defined(first), defined(second), difference(first, second)
    both = np.concatenate([one, other])
    if change.n < FEWEST:
        return Effect(change)
    if not gaps(both, both[:1], rounding).any():
        return Effect(Estimate(0.0, 0.0, 0.0, change.n))
    if np.isinf(both).any():
        return Effect(change, p=float(mannwhitneyu(one, other).pvalue))
    if change.low == change.high:  # the two ways to keep the samples apart, of all the ways to deal them
        return Effect(change, p=2 / math.comb(len(both), len(one)) if change.mean else math.nan)
    spread = math.sqrt((one.var(ddof=1) + other.var(ddof=1)) / 2)
    return Effect(change, change.mean / spread, float(welch(one, other).pvalue))


def paired_terms(design: Array, values: Array, rounding: float = DOUBLE_ROUNDING) -> list[Effect]:
    """Each term of a linear model of (condition, unit), where every unit met every condition.

    The model is fitted to each unit, and a term's coefficients get the t test. Unlike a repeated-measures ANOVA, that
    assumes nothing of the conditions' variances.
    """
    from statsmodels.regression.linear_model import OLS

    values = values[:, np.isfinite(values).all(0) & ~np.isinf(values).any()]
    if not values.size:
        return [paired(np.zeros(0))] * design.shape[1]
    terms = np.reshape(OLS(values, design).fit().params, (design.shape[1], -1))
    return [paired(np.where(np.abs(own) <= rounding * np.abs(values).max(0), 0, own)) for own in terms]


def unpaired_terms(design: Array, samples: Sequence[Array], rounding: float = DOUBLE_ROUNDING) -> list[Effect]:
    """Each term of a linear model of independent samples, with standard errors that allow unequal variances (HC3)."""
    from statsmodels.regression.linear_model import OLS

    samples = [defined(sample) for sample in samples]
    values, sizes = np.concatenate(samples), [len(sample) for sample in samples]
    if min(sizes) < FEWEST or np.isinf(values).any() or not gaps(values, values[:1], rounding).any():
        return paired_terms(design, np.array([[estimate(sample).mean] for sample in samples]), rounding)
    fit, least = OLS(values, design.repeat(sizes, 0)).fit(cov_type="HC3", use_t=True), rounding * np.abs(values).max()
    return [
        Effect(Estimate(term, low, high, min(sizes)), p=p if abs(term) > least else math.nan)
        for term, (low, high), p in zip(fit.params.tolist(), fit.conf_int().tolist(), fit.pvalues.tolist(), strict=True)
    ]


def rank_correlation(first: Array, second: Array) -> Effect:
    """Spearman's ρ, with Bonett and Wright's interval. It is NaN if either side never varies."""
    from scipy.stats import spearmanr

    both = ~np.isnan(first) & ~np.isnan(second)
    first, second, n = first[both], second[both], int(both.sum())
    if n <= 2 * FEWEST or not (gaps(first, first[:1]).any() and gaps(second, second[:1]).any()):
        return Effect(Estimate(math.nan, math.nan, math.nan, n))
    rho, p = map(float, spearmanr(first, second))
    half = 1.959964 * math.sqrt((1 + rho**2 / 2) / (n - 3))
    low, high = np.tanh(_fishers_z(rho) + np.array([-half, half])).tolist()
    return Effect(Estimate(rho, low, high, n), p=max(p, 2 / math.factorial(min(n, 170))))


def mean_correlation(correlations: Sequence[float]) -> Effect:
    """The t test of independent correlations, on Fisher's scale. Beside others, one of a constant counts as 0."""
    change, _, p = paired(_fishers_z(np.nan_to_num(correlations, nan=0 if defined(correlations).size else np.nan)))
    mean, low, high = np.tanh(change[:3]).tolist()
    return Effect(Estimate(mean, low, high, change.n), p=p)


def _fishers_z(correlation: Array | float) -> Array:
    return np.arctanh(np.clip(correlation, -1 + 1e-12, 1 - 1e-12))


def corrected(effects: Sequence[Effect]) -> list[float]:
    """Each p-value after Holm's correction for all the tests among `effects`; NaN where there was no test."""
    from statsmodels.stats.multitest import multipletests

    p = np.array([effect.p for effect in effects], float)
    tested = ~np.isnan(p)
    if tested.any():
        p[tested] = multipletests(p[tested], method="holm")[1]
    return p.tolist()
