"""NumPy's functions that work element by element."""

import math
from typing import Any

import numpy as np

from agentlab.language.library.registry import stands_in_for


@stands_in_for(np.round, np.around)
def _around(a: Any, decimals: int = 0) -> Any:
    return np.rint(np.multiply(a, 10.0**decimals)) / 10.0**decimals if decimals else np.rint(a)


@stands_in_for(np.hypot)
def _hypot(x: Any, y: Any) -> Any:
    return np.sqrt(np.square(x) + np.square(y))


@stands_in_for(np.clip)
def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None, out: Any = None) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    a = a if low is None else np.maximum(a, low)
    a = a if high is None else np.minimum(a, high)
    if out is not None:
        out[:] = a
    return a if out is None else out


@stands_in_for(np.square)
def _square(x: Any) -> Any:
    return np.multiply(x, x)


@stands_in_for(np.sign)
def _sign(x: Any) -> Any:
    return np.where(np.greater(x, 0), 1, np.where(np.less(x, 0), -1, np.multiply(x, 0)))


@stands_in_for(np.isnan, math.isnan)
def _isnan(x: Any) -> Any:
    return np.not_equal(x, x)


@stands_in_for(np.isinf, math.isinf)
def _isinf(x: Any) -> Any:
    return np.abs(x) == math.inf


@stands_in_for(np.isfinite, math.isfinite)
def _isfinite(x: Any) -> Any:
    return np.abs(x) < math.inf


@stands_in_for(np.isclose)
def _isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    return np.equal(a, b) | (np.isfinite(b) & (np.abs(np.subtract(a, b)) <= atol + rtol * np.abs(b)))


@stands_in_for(np.allclose)
def _allclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    return np.all(_isclose(a, b, rtol, atol))


@stands_in_for(np.array_equal)
def _array_equal(a: Any, b: Any) -> Any:
    return np.shape(a) == np.shape(b) and np.all(np.equal(a, b))


@stands_in_for(np.radians, np.deg2rad, math.radians)
def _radians(x: Any) -> Any:
    return np.multiply(x, math.pi / 180)


@stands_in_for(np.degrees, np.rad2deg, math.degrees)
def _degrees(x: Any) -> Any:
    return np.multiply(x, 180 / math.pi)


@stands_in_for(np.interp)
def _interp(x: Any, xp: Any, fp: Any) -> Any:
    y = np.where(np.isnan(x), x, fp[0])
    for index in range(1, len(xp)):
        share = np.minimum((x - xp[index - 1]) / (xp[index] - xp[index - 1]), 1)
        y = np.where(x > xp[index - 1], fp[index - 1] + share * (fp[index] - fp[index - 1]), y)
    return y


@stands_in_for(np.nan_to_num)
def _nan_to_num(x: Any, *, nan: float = 0.0, posinf: float = 1.797e308, neginf: float = -1.797e308) -> Any:
    return np.where(np.isnan(x), nan, np.where(np.isinf(x), np.where(np.greater(x, 0), posinf, neginf), x))


@stands_in_for(np.fmax)
def _fmax(a: Any, b: Any) -> Any:
    return np.where(np.isnan(b) | np.greater(a, b), a, b)


@stands_in_for(np.fmin)
def _fmin(a: Any, b: Any) -> Any:
    return np.where(np.isnan(b) | np.less(a, b), a, b)


@stands_in_for(np.heaviside)
def _heaviside(x: Any, at_zero: Any) -> Any:
    return np.where(np.equal(x, 0), at_zero, np.maximum(np.sign(x), 0.0))


@stands_in_for(np.logaddexp)
def _logaddexp(a: Any, b: Any) -> Any:
    return np.maximum(a, b) + np.log1p(np.exp(np.where(np.equal(a, b), 0, -np.abs(np.subtract(a, b)))))


@stands_in_for(np.isin)
def _isin(element: Any, test_elements: Any) -> Any:
    return sum(np.equal(element, other) * 1 for other in np.ravel(test_elements)) > 0


@stands_in_for(np.searchsorted)
def _searchsorted(a: Any, v: Any, side: str = "left") -> Any:
    return sum((np.less(edge, v) if side == "left" else np.less_equal(edge, v)) * 1 for edge in a)


@stands_in_for(np.digitize)
def _digitize(x: Any, bins: Any, right: bool = False) -> Any:
    if bins[0] > bins[-1]:
        return len(bins) - _searchsorted(np.asarray(bins)[::-1], x, "left" if right else "right")
    return _searchsorted(bins, x, "left" if right else "right")
