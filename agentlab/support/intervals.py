"""Means with 95% intervals, over independent seeds, agents or trials."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from agentlab.support.arrays import Array
from agentlab.support.digits import decimals, rounded, with_decimals

# With two values an interval exists, but is too wide and too unstable to print.
FEWEST = 3
# A spread below this share of the mean is the rounding of float32, and no measure of precision.
_ROUNDING = 1e-7


class Estimate(NamedTuple):
    """A mean of `n` values and its 95% interval. `low` and `high` are NaN where there is no interval.

    As text it has the digits that the interval warrants: two significant ones of its half-width.
    """

    mean: float
    low: float
    high: float
    n: int

    @property
    def exact(self) -> bool:
        """Whether all the values were alike, so that the interval has no width."""
        return self.high - self.low <= _ROUNDING * abs(self.mean)

    def within(self, least: float, most: float) -> "Estimate":
        """The same, with an interval that is cut to the values that are possible."""
        return self._replace(low=max(self.low, least), high=min(self.high, most))

    def show(self, value: float) -> str:
        """`value` with the digits that this estimate warrants."""
        if self.exact or not math.isfinite(self.high - self.low):
            return rounded(value)
        return with_decimals(value, decimals((self.high - self.low) / 2, 2))

    def __str__(self) -> str:
        if self.exact or math.isnan(self.low):
            return "–" if math.isnan(self.mean) else rounded(self.mean)
        return f"{self.show(self.mean)} [{self.show(self.low)}, {self.show(self.high)}]"


def mean_defined(values: Array, axis: int | None = 0) -> Array:
    """The mean along `axis` of what is not NaN, or NaN if nothing is."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis, np.float64) / (~np.isnan(values)).sum(axis)


def defined(values: ArrayLike) -> Array:
    """The values that are not NaN, as a flat array."""
    flat = np.asarray(values, float).ravel()
    return flat[~np.isnan(flat)]


def estimate(values: ArrayLike) -> Estimate:
    """The mean of independent values with Student's interval, leaving NaNs out. Fewer than three get no interval."""
    from scipy.special import stdtrit

    sample = defined(values)
    mean, n = float(mean_defined(sample)), len(sample)
    has_interval = n >= FEWEST and math.isfinite(mean)
    half = float(stdtrit(n - 1, 0.975) * sample.std(ddof=1) / math.sqrt(n)) if has_interval else math.nan
    return Estimate(mean, mean - half, mean + half, n)


def welch(first: ArrayLike, second: ArrayLike) -> Any:
    """SciPy's result for Welch's t test, leaving NaNs out. One of the samples may be constant."""
    from scipy.stats import ttest_ind

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Precision loss")
        return ttest_ind(defined(first), defined(second), equal_var=False)


def difference(first: ArrayLike, second: ArrayLike) -> Estimate:
    """The mean of `first` less that of `second`, with Welch's interval for independent samples, leaving NaNs out."""
    one, other = estimate(first), estimate(second)
    mean, n = one.mean - other.mean, min(one.n, other.n)
    if n < FEWEST or not math.isfinite(mean):
        return Estimate(mean, math.nan, math.nan, n)
    if one.exact and other.exact:
        return Estimate(mean, mean, mean, n)
    low, high = welch(first, second).confidence_interval()
    return Estimate(mean, float(low), float(high), n)
