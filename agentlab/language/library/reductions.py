"""NumPy's functions that sum the elements along some axes up."""

import math
import operator
from collections.abc import Callable
from functools import partial

import numpy as np

from agentlab.language.intrinsics import Numbers, cannot_compile, require, type_of
from agentlab.language.library.axes import Axes, OfRow, along, reduced
from agentlab.language.library.registry import STAND_INS, stands_in_for

Binary = Callable[[Numbers, Numbers], Numbers]


def _reduction(function: OfRow, a: Numbers, axis: Axes = None, *, keepdims: bool = False) -> Numbers:
    return reduced(function, a, axis, keepdims)


def _total(row: Numbers) -> Numbers:
    total = 0.0 if type_of(row) is float else 0
    for value in row:
        total = total + value
    return total


def _product(row: Numbers) -> Numbers:
    return math.prod(row, start=1.0 if type_of(row) is float else 1)


def _count(row: Numbers) -> int:
    count = 0
    for value in row:
        count = count + (value != 0)
    return count


def _any(row: Numbers) -> bool:
    found = False
    for value in row:
        found = found | bool(value)
    return found


def _all(row: Numbers) -> bool:
    found = True
    for value in row:
        found = found & bool(value)
    return found


def _mean(row: Numbers) -> float:
    total = 0.0
    for value in row:
        total = total + value
    return total / len(row)


def _extreme(function: Binary, row: Numbers) -> Numbers:
    require(len(row) > 0, "an empty array has no largest or smallest element")
    result = row[0]
    for value in row[1:]:
        result = function(result, value)
    return result


def _range(row: Numbers) -> Numbers:
    return np.subtract(np.max(row), np.min(row))


def _nansum(row: Numbers) -> Numbers:
    return _total(np.where(np.isnan(row), 0, row))


def _nanmean(row: Numbers) -> Numbers:
    return _nansum(row) / _count(row == row)


_OF_ROWS: dict[object, OfRow] = {np.sum: _total, np.prod: _product, np.count_nonzero: _count, np.any: _any}
_OF_ROWS |= {np.all: _all, np.mean: _mean, np.ptp: _range, np.nansum: _nansum, np.nanmean: _nanmean}
for _originals, _better in (((np.max, np.amax), np.maximum), ((np.min, np.amin), np.minimum)):
    _OF_ROWS |= dict.fromkeys(_originals, partial(_extreme, _better))
_OF_ROWS |= {np.nanmax: partial(_extreme, np.fmax), np.nanmin: partial(_extreme, np.fmin)}
STAND_INS.update({original: partial(_reduction, function) for original, function in _OF_ROWS.items()})


def _place_of_extreme(
    function: Binary, beats: Binary, a: Numbers, axis: int | None = None, *, keepdims: bool = False
) -> Numbers:
    def of_row(row: Numbers) -> int:
        """The first, and a NaN before any number."""
        require(len(row) > 0, "an empty array has no largest or smallest element")
        place, extreme = 0, row[0]
        for index in range(1, len(row)):
            place = index if beats(row[index], extreme) else place
            extreme = function(extreme, row[index])
        if np.isnan(extreme):
            for index in range(len(row) - 1, -1, -1):
                place = index if np.isnan(row[index]) else place
        return place

    return reduced(of_row, a, axis if axis is None else operator.index(axis), keepdims)


STAND_INS[np.argmax] = partial(_place_of_extreme, np.maximum, np.greater)
STAND_INS[np.argmin] = partial(_place_of_extreme, np.minimum, np.less)


@stands_in_for(np.var)
def _var(a: Numbers, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Numbers:
    return reduced(lambda row: _total((row - _mean(row)) ** 2) / max(len(row) - ddof, 0), a, axis, keepdims)


@stands_in_for(np.std)
def _std(a: Numbers, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Numbers:
    return np.sqrt(_var(a, axis, ddof=ddof, keepdims=keepdims))


@stands_in_for(np.average)
def _average(a: Numbers, axis: Axes = None, weights: Numbers = None, *, keepdims: bool = False) -> Numbers:
    if weights is None:
        return np.mean(a, axis, keepdims=keepdims)
    weights = np.asarray(weights, float)
    if np.ndim(weights) != np.ndim(a):
        if np.ndim(weights) != 1 or not isinstance(axis, int):
            cannot_compile("its weights have neither the array's shape nor that of one axis")
        require(len(weights) == np.shape(a)[axis], "there must be one weight for each element")
        weights = np.moveaxis(np.expand_dims(weights, tuple(range(1, np.ndim(a)))), 0, axis)
    else:
        require(np.shape(weights) == np.shape(a), "there must be one weight for each element")
    total = np.sum(weights, axis, keepdims=keepdims)
    require(np.all(total != 0), "the weights of an average add up to 0")
    return np.sum(weights * np.asarray(a), axis, keepdims=keepdims) / total


def _running(function: Binary, a: Numbers, axis: int | None = None) -> Numbers:
    def of_row(row: Numbers) -> Numbers:
        totals: Numbers = np.array(row, type_of(row, 0))
        for index in range(1, len(totals)):
            totals[index] = function(totals[index - 1], totals[index])
        return totals

    return along(of_row, a, axis)


STAND_INS[np.cumsum], STAND_INS[np.cumprod] = partial(_running, np.add), partial(_running, np.multiply)


@stands_in_for(np.diff)
def _diff(a: Numbers, n: int = 1, axis: int = -1) -> Numbers:
    if not isinstance(n, int) or n < 1:
        cannot_compile("it takes a number of differences that is not known in advance, or none")
    rows = np.moveaxis(a, axis, 0)
    steps = np.moveaxis(rows[1:] != rows[:-1] if type_of(a) is bool else rows[1:] - rows[:-1], 0, axis)
    return steps if n == 1 else _diff(steps, n - 1, axis)


@stands_in_for(np.linalg.norm)
def _norm(x: Numbers, ord: float | None = None, axis: Axes = None, keepdims: bool = False) -> Numbers:
    sizes = np.asarray(x, float)
    if ord is not None and not (isinstance(axis, int) or (axis is None and np.ndim(x) == 1)):
        cannot_compile("it takes the norm of a matrix")
    if isinstance(axis, tuple) and len(axis) > 2:
        cannot_compile("it takes a norm over more than two axes")

    def of_row(row: Numbers) -> Numbers:
        if ord is None or ord == 2:
            return np.sqrt(sum((value * value for value in row), 0.0))
        if abs(ord) == math.inf:
            return np.max(np.abs(row)) if ord > 0 else np.min(np.abs(row))
        return float(_count(row)) if ord == 0 else np.power(_total(np.abs(row) ** ord), 1 / ord)

    return reduced(of_row, sizes, axis, keepdims)


@stands_in_for(np.bincount)
def _bincount(x: Numbers, /, weights: Numbers = None, minlength: int = 0) -> Numbers:
    if type_of(x) is float or np.ndim(x) != 1 or not isinstance(minlength, int) or minlength < 1:
        cannot_compile("it gives np.bincount floats, or no minlength")
    counts, amounts = np.zeros(minlength, int if weights is None else float), 1 if weights is None else weights
    require(np.shape(x if weights is None else weights) == np.shape(x), "there must be one weight for each element")
    for value in x:
        require(0 <= value < minlength, "compiled, np.bincount counts only from 0 to below minlength, not {}", value)
    np.add.at(counts, np.asarray(x, int), amounts)
    return counts
