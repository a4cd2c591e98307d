"""Means with 95% intervals, over independent seeds, agents or trials."""

import math
from typing import NamedTuple

import numpy as np

from agentlab.support.arrays import Array
from agentlab.support.tables import show

# With two values an interval exists, but is too wide and too unstable to print.
FEWEST = 3


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float
    n: int

    def __str__(self) -> str:
        if math.isnan(self.low):
            return show(self.mean)
        digits = 3 if self.high - self.low > 0.003 else 12  # a narrow interval keeps its small digits
        mean, low, high = (show(round(value, digits) + 0.0) for value in self[:3])
        return f"{mean} [{low}, {high}]"


def mean_defined(values: Array, axis: int | None = 0) -> Array:
    """The mean of what is not NaN, or NaN if nothing is."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis, np.float64) / (~np.isnan(values)).sum(axis)


def estimate(values: Array) -> Estimate:
    """Student's interval of the mean, leaving NaNs out. It is NaN with too few values."""
    from scipy.special import stdtrit

    values = np.asarray(values, float).ravel()
    values = values[~np.isnan(values)]
    mean, n = float(values.mean()) if len(values) else math.nan, len(values)
    half = float(stdtrit(n - 1, 0.975) * values.std(ddof=1) / math.sqrt(n)) if n >= FEWEST else math.nan
    return Estimate(mean, mean - half, mean + half, n)


def difference(first: Array, second: Array) -> Estimate:
    """Welch's interval of the difference between the means of two independent samples."""
    from scipy.stats import ttest_ind

    first, second = (np.asarray(values, float) for values in (first, second))
    mean, n = float(first.mean() - second.mean()), min(len(first), len(second))
    if n < FEWEST:
        return Estimate(mean, math.nan, math.nan, n)
    low, high = ttest_ind(first, second, equal_var=False).confidence_interval()
    return Estimate(mean, float(low), float(high), n)
