"""Functions of NumPy and of Python, written in the language of parts so that the compiler can read them."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from agentlab import ops

F = TypeVar("F", bound=Callable[..., Any])
STAND_INS: dict[Any, Callable[..., Any]] = {}
METHODS: dict[str, Callable[..., Any]] = {}


def _for(*originals: Any) -> Callable[[F], F]:
    def register(function: F) -> F:
        for original in originals:
            (METHODS if isinstance(original, str) else STAND_INS)[original] = function
        return function

    return register


def cannot_compile(reason: str) -> Any:
    """Has the part run in Python instead."""
    raise NotImplementedError(reason)


def _along(function: Any, a: Any, axis: int | None) -> Any:
    if np.ndim(a) == 0:
        return function([a])
    if axis is None or np.ndim(a) == 1:
        return function(np.ravel(a))
    if np.ndim(a) > 2:
        cannot_compile("it reduces an array of over two axes along one of them")
    return np.array([function(row) for row in (np.transpose(a) if axis % 2 == 0 else np.asarray(a))])


@_for(sum, math.fsum)
def _total(iterable: Any, start: Any = 0) -> Any:
    for item in iterable:
        start = start + item
    return start


@_for(math.prod)
def _product(iterable: Any, start: Any = 1) -> Any:
    for item in iterable:
        start = start * item
    return start


@_for(any)
def _any(iterable: Any) -> bool:
    for item in iterable:  # noqa: SIM110
        if item:
            return True
    return False


@_for(all)
def _all(iterable: Any) -> bool:
    for item in iterable:  # noqa: SIM110
        if not item:
            return False
    return True


def _best(arguments: Any, key: Any, beats: Any) -> Any:
    items = list(arguments[0]) if len(arguments) == 1 else arguments
    best = items[0]
    score = best if key is None else key(best)
    for index in range(1, len(items)):
        own = items[index] if key is None else key(items[index])
        if beats(own, score):
            best, score = items[index], own
    return best


@_for(max)
def _max(*arguments: Any, key: Any = None) -> Any:
    return _best(arguments, key, lambda own, best: own > best)


@_for(min)
def _min(*arguments: Any, key: Any = None) -> Any:
    return _best(arguments, key, lambda own, best: own < best)


@_for(divmod)
def _divmod(a: Any, b: Any) -> Any:
    return a // b, a % b


@_for(round)
def _round(number: Any, ndigits: int | None = None) -> Any:
    return int(np.rint(number)) if ndigits is None else _around(number, ndigits)


@_for(np.round, np.around)
def _around(a: Any, decimals: int = 0) -> Any:
    return np.rint(np.multiply(a, 10.0**decimals)) / 10.0**decimals if decimals else np.rint(a)


@_for(np.sum)
def _sum(a: Any, axis: int | None = None) -> Any:
    return _along(sum, a, axis)


@_for(np.prod)
def _prod(a: Any, axis: int | None = None) -> Any:
    return _along(math.prod, a, axis)


@_for(np.count_nonzero)
def _count_nonzero(a: Any, axis: int | None = None) -> Any:
    return _along(sum, np.not_equal(a, 0), axis)


@_for(np.any)
def _array_any(a: Any, axis: int | None = None) -> Any:
    return _count_nonzero(a, axis) > 0


@_for(np.all)
def _array_all(a: Any, axis: int | None = None) -> Any:
    return _count_nonzero(np.equal(a, 0), axis) == 0


@_for(np.mean)
def _mean(a: Any, axis: int | None = None) -> Any:
    return _along(lambda values: sum(values) / len(values), a, axis)


@_for(np.var)
def _var(a: Any, axis: int | None = None, *, ddof: int = 0) -> Any:
    return _along(lambda values: sum(np.square(values - np.mean(values))) / (len(values) - ddof), a, axis)


@_for(np.std)
def _std(a: Any, axis: int | None = None, *, ddof: int = 0) -> Any:
    return np.sqrt(_var(a, axis, ddof=ddof))


def _fold(function: Any, values: Any) -> Any:
    result = values[0]
    for index in range(1, len(values)):
        result = function(result, values[index])
    return result


@_for(np.max, np.amax)
def _array_max(a: Any, axis: int | None = None) -> Any:
    return _along(lambda values: _fold(np.maximum, values), a, axis)


@_for(np.min, np.amin)
def _array_min(a: Any, axis: int | None = None) -> Any:
    return _along(lambda values: _fold(np.minimum, values), a, axis)


def _place_of_largest(values: Any) -> int:
    """The first, and a NaN before any number."""
    place, largest = 0, values[0]
    for index in range(1, len(values)):
        if (values[index] > largest) | (np.isnan(values[index]) & ~np.isnan(largest)):
            place, largest = index, values[index]
    return place


@_for(np.argmax)
def _argmax(a: Any, axis: int | None = None) -> Any:
    return _along(_place_of_largest, a, axis)


@_for(np.argmin)
def _argmin(a: Any, axis: int | None = None) -> Any:
    return _along(_place_of_largest, np.multiply(a, -1), axis)


@_for(np.argsort)
def _argsort(a: Any) -> Any:
    order = np.empty(len(a), int)
    for index in range(len(a)):
        place = index
        while place > 0 and a[order[place - 1]] > a[index]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = index
    return order


@_for(np.sort)
def _sort(a: Any) -> Any:
    return np.asarray(a)[_argsort(a)]


@_for(np.median)
def _median(a: Any) -> Any:
    values = _sort(np.ravel(a))
    return (values[len(values) // 2] + values[(len(values) - 1) // 2]) / 2


@_for(np.cumsum)
def _cumsum(a: Any) -> Any:
    totals = np.ravel(a) * 1
    for index in range(1, len(totals)):
        totals[index] += totals[index - 1]
    return totals


@_for(np.diff)
def _diff(a: Any) -> Any:
    return np.asarray(a)[..., 1:] - np.asarray(a)[..., :-1]


@_for(np.flatnonzero)
def _flatnonzero(a: Any) -> Any:
    flat = np.ravel(a)
    return np.array([index for index in range(len(flat)) if flat[index]], int)


@_for(np.nonzero)
def nonzero(a: Any) -> Any:
    return (_flatnonzero(a),) if np.ndim(a) == 1 else cannot_compile("it lists the places in a table")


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


@_for(np.outer)
def _outer(a: Any, b: Any) -> Any:
    return np.ravel(a)[:, None] * np.ravel(b)


@_for(np.linalg.norm)
def _norm(x: Any, ord: float | None = None, axis: int | None = None) -> Any:
    if ord is None:
        return np.sqrt(np.sum(np.square(x), axis))
    if np.ndim(x) > 1 and axis is None:
        cannot_compile("it takes the norm of a matrix")
    return np.max(np.abs(x), axis) if ord == math.inf else np.sum(np.abs(x) ** ord, axis) ** (1 / ord)


@_for(math.hypot)
def _length(*coordinates: float) -> float:
    return float(np.sqrt(sum(each * each for each in coordinates)))


@_for(math.dist)
def _dist(p: Any, q: Any) -> Any:
    return _norm(np.subtract(p, q))


@_for(np.hypot)
def _hypot(x: Any, y: Any) -> Any:
    return np.sqrt(np.square(x) + np.square(y))


@_for(np.clip)
def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None, out: Any = None) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    a = a if low is None else np.maximum(a, low)
    a = a if high is None else np.minimum(a, high)
    if out is not None:
        out[:] = a
    return a if out is None else out


@_for(np.square)
def _square(x: Any) -> Any:
    return np.multiply(x, x)


@_for(np.sign)
def _sign(x: Any) -> Any:
    return np.where(np.greater(x, 0), 1, np.where(np.less(x, 0), -1, np.multiply(x, 0)))


@_for(np.isnan, math.isnan)
def _isnan(x: Any) -> Any:
    return np.not_equal(x, x)


@_for(np.isinf, math.isinf)
def _isinf(x: Any) -> Any:
    return np.abs(x) == math.inf


@_for(np.isfinite, math.isfinite)
def _isfinite(x: Any) -> Any:
    return np.abs(x) < math.inf


@_for(np.isclose)
def _isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    return np.equal(a, b) | (np.isfinite(b) & (np.abs(np.subtract(a, b)) <= atol + rtol * np.abs(b)))


@_for(np.allclose)
def _allclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    return np.all(_isclose(a, b, rtol, atol))


@_for(math.isclose)
def _close(a: float, b: float, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    return a == b or (math.isfinite(a - b) and abs(a - b) <= max(rel_tol * max(abs(a), abs(b)), abs_tol))


@_for(np.array_equal)
def _array_equal(a: Any, b: Any) -> Any:
    return np.shape(a) == np.shape(b) and np.all(np.equal(a, b))


@_for(np.radians, np.deg2rad, math.radians)
def _radians(x: Any) -> Any:
    return np.multiply(x, math.pi / 180)


@_for(np.degrees, np.rad2deg, math.degrees)
def _degrees(x: Any) -> Any:
    return np.multiply(x, 180 / math.pi)


@_for(np.interp)
def _interp(x: Any, xp: Any, fp: Any) -> Any:
    y = np.where(np.isnan(x), x, fp[0])
    for index in range(1, len(xp)):
        share = np.minimum((x - xp[index - 1]) / (xp[index] - xp[index - 1]), 1)
        y = np.where(x > xp[index - 1], fp[index - 1] + share * (fp[index] - fp[index - 1]), y)
    return y


@_for(np.roll)
def _roll(a: Any, shift: int) -> Any:
    flat = np.ravel(a)
    return flat[(np.arange(len(flat)) - shift) % len(flat)].reshape(np.shape(a))


@_for(np.concatenate, np.hstack)
def _concatenate(arrays: Any) -> Any:
    if any(np.ndim(each) > 1 for each in arrays):
        cannot_compile("it joins tables")
    items: list[float] = []
    for each in tuple(arrays):
        items.extend(np.ravel(each))
    return np.array(items)


@_for(np.append)
def _append(arr: Any, values: Any) -> Any:
    return np.array([*np.ravel(arr), *np.ravel(values)])


@_for(np.stack)
def _stack(arrays: Any) -> Any:
    return np.array(arrays)


@_for(np.ravel)
def _ravel(a: Any) -> Any:
    return np.reshape(np.array([a]) if np.ndim(a) == 0 else a, (-1,))


@_for("flatten")
def _flatten(a: Any) -> Any:
    return np.copy(np.ravel(a))


@_for("reshape")
def _reshape(a: Any, *shape: Any) -> Any:
    return np.reshape(a, shape[0] if len(shape) == 1 else shape)


@_for("astype")
def _astype(a: Any, dtype: Any) -> Any:
    return np.array(a, dtype)


@_for("fill")
def _fill(a: Any, value: float) -> None:
    a[...] = value


@_for("tolist")
def _tolist(a: Any) -> Any:
    return [_tolist(row) for row in a] if np.ndim(a) else a


@_for("item")
def _item(a: Any) -> Any:
    (only,) = np.ravel(a)
    return only


def put_where(a: Any, mask: Any, value: Any) -> None:
    if np.ndim(value) == 0 and np.shape(mask) == np.shape(a):
        a[...] = np.where(mask, value, a)
    else:
        assert len(mask) == len(a), "a mask must be as long as its array"
        put_at(a, nonzero(mask)[0], value)


def put_at(a: Any, indices: Any, value: Any) -> None:
    if np.ndim(a) > 1 or np.ndim(indices) > 1:
        cannot_compile("it indexes a table with an array")
    values = np.zeros_like(indices) + value
    for place in range(len(indices)):
        a[indices[place]] = values[place]


@_for(ops.take)
def _take(table: Any, index: Any) -> Any:
    flat = np.ravel(table)
    return flat[np.floor(np.where(index > 0, np.minimum(index, len(flat) - 1), 0))]


def dense(out: Any, bias: Any, weights: Any, inputs: Any, *second: Any) -> None:
    total = bias + np.dot(weights, inputs)
    out[:] = total + np.dot(second[0], second[1]) if second else total
