"""NumPy's functions that sum arrays up, order them or multiply them."""

import math
from typing import Any

import numpy as np

from agentlab.language.library.registry import cannot_compile, stands_in_for


def _along(function: Any, a: Any, axis: int | None) -> Any:
    if np.ndim(a) == 0:
        return function([a])
    if axis is None or np.ndim(a) == 1:
        return function(np.ravel(a))
    if np.ndim(a) > 2:
        cannot_compile("it reduces an array of over two axes along one of them")
    return np.array([function(row) for row in (np.transpose(a) if axis % 2 == 0 else np.asarray(a))])


@stands_in_for(np.sum)
def _sum(a: Any, axis: int | None = None) -> Any:
    return _along(sum, a, axis)


@stands_in_for(np.prod)
def _prod(a: Any, axis: int | None = None) -> Any:
    return _along(math.prod, a, axis)


@stands_in_for(np.count_nonzero)
def _count_nonzero(a: Any, axis: int | None = None) -> Any:
    return _along(sum, np.not_equal(a, 0), axis)


@stands_in_for(np.any)
def _array_any(a: Any, axis: int | None = None) -> Any:
    return _count_nonzero(a, axis) > 0


@stands_in_for(np.all)
def _array_all(a: Any, axis: int | None = None) -> Any:
    return _count_nonzero(np.equal(a, 0), axis) == 0


@stands_in_for(np.mean)
def _mean(a: Any, axis: int | None = None) -> Any:
    return _along(lambda values: sum(values) / len(values), a, axis)


@stands_in_for(np.var)
def _var(a: Any, axis: int | None = None, *, ddof: int = 0) -> Any:
    return _along(lambda values: sum(np.square(values - np.mean(values))) / (len(values) - ddof), a, axis)


@stands_in_for(np.std)
def _std(a: Any, axis: int | None = None, *, ddof: int = 0) -> Any:
    return np.sqrt(_var(a, axis, ddof=ddof))


def _fold(function: Any, values: Any) -> Any:
    result = values[0]
    for index in range(1, len(values)):
        result = function(result, values[index])
    return result


@stands_in_for(np.max, np.amax)
def _array_max(a: Any, axis: int | None = None) -> Any:
    return _along(lambda values: _fold(np.maximum, values), a, axis)


@stands_in_for(np.min, np.amin)
def _array_min(a: Any, axis: int | None = None) -> Any:
    return _along(lambda values: _fold(np.minimum, values), a, axis)


def _place_of_largest(values: Any) -> int:
    """The first, and a NaN before any number."""
    place, largest = 0, values[0]
    for index in range(1, len(values)):
        place = index if values[index] > largest else place
        largest = np.maximum(largest, values[index])
    if np.isnan(largest):
        for index in range(len(values) - 1, -1, -1):
            place = index if np.isnan(values[index]) else place
    return place


@stands_in_for(np.argmax)
def _argmax(a: Any, axis: int | None = None) -> Any:
    return _along(_place_of_largest, a, axis)


@stands_in_for(np.argmin)
def _argmin(a: Any, axis: int | None = None) -> Any:
    return _along(_place_of_largest, np.multiply(a, -1), axis)


@stands_in_for(np.argsort)
def _argsort(a: Any) -> Any:
    order = np.empty(len(a), int)
    for index in range(len(a)):
        place = index
        while place > 0 and a[order[place - 1]] > a[index]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = index
    return order


@stands_in_for(np.sort)
def _sort(a: Any) -> Any:
    return np.asarray(a)[_argsort(a)]


@stands_in_for(np.median)
def _median(a: Any) -> Any:
    values = _sort(np.ravel(a))
    return (values[len(values) // 2] + values[(len(values) - 1) // 2]) / 2


@stands_in_for(np.cumsum)
def _cumsum(a: Any) -> Any:
    totals = np.ravel(a) * 1
    for index in range(1, len(totals)):
        totals[index] += totals[index - 1]
    return totals


@stands_in_for(np.diff)
def _diff(a: Any) -> Any:
    return np.asarray(a)[..., 1:] - np.asarray(a)[..., :-1]


def dot(a: Any, b: Any) -> Any:
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return np.multiply(a, b)
    if np.ndim(a) == 1 and np.ndim(b) == 1:
        assert len(a) == len(b), "a dot product needs two arrays of one length"
        return sum(a[index] * b[index] for index in range(len(a)))
    if np.ndim(a) == 1:
        return np.dot(np.transpose(b), a)
    out = np.empty((len(a), *np.shape(b)[1:]))
    for row in range(len(a)):
        out[row] = np.dot(a[row], b)
    return out


@stands_in_for(np.outer)
def _outer(a: Any, b: Any) -> Any:
    return np.ravel(a)[:, None] * np.ravel(b)


@stands_in_for(np.linalg.norm)
def _norm(x: Any, ord: float | None = None, axis: int | None = None) -> Any:
    if ord is None:
        return np.sqrt(np.sum(np.square(x), axis))
    if np.ndim(x) > 1 and axis is None:
        cannot_compile("it takes the norm of a matrix")
    return np.max(np.abs(x), axis) if ord == math.inf else np.sum(np.abs(x) ** ord, axis) ** (1 / ord)


@stands_in_for(np.average)
def _average(a: Any, *, weights: Any = None) -> Any:
    return np.mean(a) if weights is None else np.sum(np.multiply(a, weights)) / np.sum(weights)


@stands_in_for(np.nansum)
def _nansum(a: Any, axis: int | None = None) -> Any:
    return np.sum(np.where(np.isnan(a), 0, a), axis)


@stands_in_for(np.nanmean)
def _nanmean(a: Any, axis: int | None = None) -> Any:
    return _nansum(a, axis) / np.sum(~np.isnan(a), axis)


@stands_in_for(np.ptp)
def _ptp(a: Any, axis: int | None = None) -> Any:
    return np.max(a, axis) - np.min(a, axis)


@stands_in_for(np.cross)
def _cross(a: Any, b: Any) -> Any:
    (x, y, z), (u, v, w) = a, b
    return np.array([y * w - z * v, z * u - x * w, x * v - y * u])


def with_its_axis(reduced: Any, a: Any, axis: int | None) -> Any:
    """What `keepdims=True` gives."""
    shape = [1 if axis is None or place == axis % np.ndim(a) else size for place, size in enumerate(np.shape(a))]
    return np.reshape(np.ravel(reduced), shape)


def dense(out: Any, bias: Any, weights: Any, inputs: Any, *second: Any) -> None:
    total = bias + np.dot(weights, inputs)
    out[:] = total + np.dot(second[0], second[1]) if second else total
