"""NumPy's functions that work element by element."""

import math
import operator
import sys
from collections.abc import Callable
from functools import partial

import numpy as np

from agentlab.language.intrinsics import Numbers, cannot_compile, type_of
from agentlab.language.library.registry import STAND_INS, stands_in_for


def with_out(out: Numbers, function: Callable[..., Numbers], /, *arguments: Numbers, **keywords: Numbers) -> Numbers:
    """What the argument `out` does."""
    result = function(*arguments, **keywords)
    if not isinstance(out, np.ndarray) or type_of(result, out) is not type_of(out) or np.ndim(result) > np.ndim(out):
        cannot_compile("its result does not fit into `out`")
    out[...] = result
    return out


def _outer(function: np.ufunc, a: Numbers, b: Numbers, /) -> Numbers:
    return function(np.reshape(a, np.shape(a) + (1,) * np.ndim(b)), b)


def _at(function: np.ufunc, a: Numbers, indices: Numbers, b: Numbers, /) -> None:
    if np.ndim(indices) != 1 or isinstance(indices, tuple) or type_of(indices) is not int or np.ndim(a) != 1:
        cannot_compile("it gives `at` other indices than one array of whole numbers")
    for index, value in zip(indices, np.broadcast_to(b, len(indices)), strict=True):
        a[index] = function(a[index], value)


for _function in (np.add, np.subtract, np.multiply, np.minimum, np.maximum, np.equal):
    STAND_INS[_function.outer] = partial(_outer, _function)
STAND_INS[np.add.at] = partial(_at, np.add)


@stands_in_for(np.round, np.around)
def _around(a: Numbers, decimals: int = 0) -> Numbers:
    scale = 10.0 ** abs(operator.index(decimals))
    if type_of(a) is not float:
        if type_of(a) is bool or decimals < 0:
            cannot_compile("it rounds truth values, or whole numbers to tens")
        return np.array(a)
    return np.rint(np.multiply(a, scale)) / scale if decimals >= 0 else np.rint(np.divide(a, scale)) * scale


@stands_in_for(np.hypot)
def _hypot(x1: Numbers, x2: Numbers, /) -> Numbers:
    """Scaled by a power of two, which is exact, so that the squares neither overflow nor vanish."""
    larger = np.fmax(np.abs(x1), np.abs(x2))
    scale = np.where(larger > 2.0**500, 2.0**-600, np.where(larger < 2.0**-500, 2.0**600, 1.0))
    return np.where(larger == math.inf, larger, np.sqrt((x1 * scale) ** 2 + (x2 * scale) ** 2) / scale)


@stands_in_for(np.clip)
def _clip(
    a: Numbers, a_min: Numbers = ..., a_max: Numbers = ..., *, min: Numbers = None, max: Numbers = None
) -> Numbers:
    if (a_min is ...) != (a_max is ...) or not (a_min is ... or (min is None and max is None)):
        cannot_compile("it gives np.clip one bound by position, or a bound twice")
    return _clip_method(a, min, max) if a_min is ... else _clip_method(a, a_min, a_max)


@stands_in_for(".clip")
def _clip_method(a: Numbers, min: Numbers = None, max: Numbers = None) -> Numbers:
    if min is None:
        return np.array(a) if max is None else np.minimum(a, max)
    return np.maximum(a, min) if max is None else np.minimum(np.maximum(a, min), max)


@stands_in_for(np.square)
def _square(x: Numbers, /) -> Numbers:
    return np.power(x, 2)


@stands_in_for(np.sign)
def _sign(x: Numbers, /) -> Numbers:
    if type_of(x) is bool:
        cannot_compile("it asks for the sign of a truth value")
    return np.where(np.greater(x, 0), 1, np.where(np.less(x, 0), -1, np.abs(x)))


@stands_in_for(np.isnan)
def _isnan(x: Numbers, /) -> Numbers:
    return np.not_equal(x, x)


@stands_in_for(np.isinf)
def _isinf(x: Numbers, /) -> Numbers:
    return np.abs(x) == math.inf


@stands_in_for(np.isfinite)
def _isfinite(x: Numbers, /) -> Numbers:
    return np.abs(x) < math.inf


@stands_in_for(np.isclose)
def _isclose(a: Numbers, b: Numbers, rtol: float = 1e-5, atol: float = 1e-8) -> Numbers:
    b = np.asarray(b, float)
    return np.equal(a, b) | (np.isfinite(b) & (np.abs(np.subtract(a, b)) <= atol + rtol * np.abs(b)))


@stands_in_for(np.allclose)
def _allclose(a: Numbers, b: Numbers, rtol: float = 1e-5, atol: float = 1e-8) -> Numbers:
    return np.all(_isclose(a, b, rtol, atol))


@stands_in_for(np.array_equal)
def _array_equal(a1: Numbers, a2: Numbers) -> Numbers:
    return np.shape(a1) == np.shape(a2) and np.all(np.equal(a1, a2))


@stands_in_for(np.radians, np.deg2rad)
def _radians(x: Numbers, /) -> Numbers:
    return np.multiply(x, math.pi / 180)


@stands_in_for(np.degrees, np.rad2deg)
def _degrees(x: Numbers, /) -> Numbers:
    return np.multiply(x, 180 / math.pi)


@stands_in_for(np.nan_to_num)
def _nan_to_num(x: Numbers, *, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None) -> Numbers:
    if type_of(x) is not float:
        return np.array(x)
    finite = np.where(np.equal(x, math.inf), sys.float_info.max if posinf is None else posinf, x)
    finite = np.where(np.equal(x, -math.inf), -sys.float_info.max if neginf is None else neginf, finite)
    return np.where(np.isnan(x), nan, finite)


@stands_in_for(np.fmax)
def _fmax(x1: Numbers, x2: Numbers, /) -> Numbers:
    return np.where(np.isnan(x2) | np.greater(x1, x2), x1, x2)


@stands_in_for(np.fmin)
def _fmin(x1: Numbers, x2: Numbers, /) -> Numbers:
    return np.where(np.isnan(x2) | np.less(x1, x2), x1, x2)


@stands_in_for(np.heaviside)
def _heaviside(x1: Numbers, x2: Numbers, /) -> Numbers:
    return np.where(np.equal(x1, 0), x2, np.maximum(np.sign(np.asarray(x1, float)), 0.0))


@stands_in_for(np.logaddexp)
def _logaddexp(x1: Numbers, x2: Numbers, /) -> Numbers:
    gap = np.abs(np.asarray(x1, float) - np.asarray(x2))
    return np.maximum(x1, x2) + np.log1p(np.exp(np.where(np.equal(x1, x2), 0, -gap)))


@stands_in_for(np.isin)
def _isin(element: Numbers, test_elements: Numbers) -> Numbers:
    return np.any(np.equal.outer(element, np.ravel(test_elements)), -1)


@stands_in_for(np.select)
def _select(condlist: Numbers, choicelist: Numbers, default: Numbers = 0) -> Numbers:
    if len(condlist) != len(choicelist) or type_of(*condlist) is not bool:
        cannot_compile("it gives np.select other than one condition for each choice")
    for condition, choice in tuple(zip(condlist, choicelist, strict=True))[::-1]:
        default = np.where(condition, choice, default)
    return default
