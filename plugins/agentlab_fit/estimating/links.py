"""Links: smooth maps from the scale on which an estimator works to a setting's own."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numba
import numpy as np
from scipy.special import ndtri

from agentlab import Array

IDENTITY, LOG, PROBIT, SINH = range(4)
NAMES = ("none", "log", "probit")
compiled = numba.njit(cache=True, nogil=True, error_model="numpy")
# A search's link overshoots each bound by this share of the range, so that the bound is a finite step away.
_OVERSHOOT = 0.004
# How far a search follows a setting that has no bound, as a natural logarithm of its scale.
_FARTHEST = 10.0


class Parameter(NamedTuple):
    """One number to estimate for each person. `typical` is the setting's value in the config."""

    name: str
    low: float
    high: float
    typical: float


@dataclass(frozen=True)
class Links:
    """A setting is `offset + scale * f(z)`, within `low` and `high`. Each array has an entry for each parameter."""

    kind: Array
    offset: Array
    scale: Array
    low: Array
    high: Array

    @classmethod
    def unbounded(cls, parameters: Sequence[Parameter]) -> "Links":
        """Links whose scale is the whole line, as priors and hierarchies need."""

        def link(low: float, high: float) -> tuple[int, float, float]:
            if math.isfinite(high - low):
                return PROBIT, low, high - low
            return (LOG, low, 1.0) if low > -math.inf else (LOG, high, -1.0) if high < math.inf else (IDENTITY, 0, 1)

        return cls._of([link(each.low, each.high) for each in parameters], parameters)

    @classmethod
    def for_search(cls, parameters: Sequence[Parameter]) -> "Links":
        """Links that straighten the valleys of a likelihood as the others do, but on which a bound can be reached."""

        def link(low: float, high: float, typical: float) -> tuple[int, float, float]:
            if math.isfinite(high - low):
                return PROBIT, low - _OVERSHOOT * (high - low), (1 + 2 * _OVERSHOOT) * (high - low)
            if low == -math.inf and high == math.inf:
                return SINH, typical, max(1.0, abs(typical))
            bound, sign = (low, 1) if low > -math.inf else (high, -1)
            scale = sign * (abs(typical - bound) or 1.0)
            return LOG, bound - 5 * _OVERSHOOT * scale, scale

        return cls._of([link(*each[1:]) for each in parameters], parameters)

    @classmethod
    def _of(cls, links: Sequence[tuple[int, float, float]], parameters: Sequence[Parameter]) -> "Links":
        kind, offset, scale = np.array(links, float).T.copy()
        low, high = np.array([(each.low, each.high) for each in parameters], float).T.copy()
        return cls(kind.astype(np.int64), offset, scale, low, high)

    @property
    def arrays(self) -> tuple[Array, ...]:
        return self.kind, self.offset, self.scale, self.low, self.high

    def with_slopes(self, z: Array) -> tuple[Array, Array]:
        """The settings at `z`, whose last axis is the parameter, and their derivatives."""
        values, slopes = apply_links(np.ascontiguousarray(z, float).reshape(-1, len(self.kind)), *self.arrays)
        return values.reshape(np.shape(z)), slopes.reshape(np.shape(z))

    def __call__(self, z: Array) -> Array:
        return self.with_slopes(z)[0]

    def inverse(self, values: Array) -> Array:
        unit = (values - self.offset) / self.scale
        with np.errstate(all="ignore"):
            return np.choose(self.kind, [unit, np.log(unit), ndtri(unit), np.arcsinh(unit)])

    def box(self) -> tuple[Array, Array]:
        """The least and the greatest `z` of a search."""
        low, high = np.sort(np.clip(self.inverse(np.array([self.low, self.high])), -_FARTHEST, _FARTHEST), axis=0)
        return low, high


@compiled
def apply_links(z: Array, kind: Array, offset: Array, scale: Array, low: Array, high: Array) -> tuple[Array, Array]:
    values, slopes = np.empty(z.shape), np.empty(z.shape)
    for row in range(z.shape[0]):
        for k in range(z.shape[1]):
            at = z[row, k]
            if kind[k] == PROBIT:
                value, slope = 0.5 * math.erfc(-at / math.sqrt(2)), math.exp(-0.5 * at * at) / math.sqrt(2 * math.pi)
            elif kind[k] == LOG:
                value = slope = math.exp(at)
            elif kind[k] == SINH:
                value, slope = math.sinh(at), math.cosh(at)
            else:
                value, slope = at, 1.0
            values[row, k] = min(max(offset[k] + scale[k] * value, low[k]), high[k])
            slopes[row, k] = scale[k] * slope
    return values, slopes
