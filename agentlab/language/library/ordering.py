"""NumPy's functions that sort, or search in what is sorted. A NaN counts as larger than any number."""

from collections.abc import Callable

import numpy as np

from agentlab.language.intrinsics import Numbers, cannot_compile, require, type_of
from agentlab.language.library.axes import Axes, along, each, reduced
from agentlab.language.library.registry import stands_in_for


def order_by(count: int, precedes: Callable[[int, int], bool]) -> Numbers:
    """A stable order. It counts each item's rank, so all trials make the same comparisons and stay in step."""
    ranks, order = np.zeros(count, int), np.empty(count, int)
    for later in range(count):
        for earlier in range(later):
            overtakes = precedes(later, earlier)
            ranks[earlier] += overtakes
            ranks[later] += not overtakes
    for index in range(count):
        order[ranks[index]] = index
    return order


def _is_less(a: Numbers, b: Numbers) -> bool:
    return bool((a < b) | ((b != b) & (a == a)))


def _order(row: Numbers) -> Numbers:
    return order_by(len(row), lambda i, j: _is_less(row[i], row[j]))


def _sorted(row: Numbers) -> Numbers:
    return row[_order(row)]


def _any_algorithm(kind: str | None) -> None:
    if kind not in (None, "stable", "quicksort", "mergesort", "heapsort"):
        cannot_compile("it names no kind of sort")


@stands_in_for(np.argsort)
def _argsort(a: Numbers, axis: int | None = -1, kind: str | None = None) -> Numbers:
    _any_algorithm(kind)
    return along(_order, a, axis)


@stands_in_for(np.sort)
def _sort(a: Numbers, axis: int | None = -1, kind: str | None = None) -> Numbers:
    _any_algorithm(kind)
    return along(_sorted, a, axis)


@stands_in_for(".sort")
def _sort_in_place(a: Numbers, axis: int = -1) -> None:
    a[...] = np.sort(a, +axis)


@stands_in_for(np.median)
def _median(a: Numbers, axis: Axes = None, *, keepdims: bool = False) -> Numbers:
    def of_row(row: Numbers) -> float:
        if not len(row):
            return np.nan
        values, middle = _sorted(np.asarray(row, float)), len(row) // 2
        if np.isnan(values[-1]):
            return np.nan
        return values[middle] if len(row) % 2 else (values[middle - 1] + values[middle]) / 2

    return reduced(of_row, a, axis, keepdims)


@stands_in_for(np.quantile)
def _quantile(a: Numbers, q: Numbers, axis: Axes = None, *, keepdims: bool = False) -> Numbers:
    if type_of(a) is bool:
        cannot_compile("it takes a quantile of truth values")

    def of_row(share: float, row: Numbers) -> float:
        require(0 <= share <= 1, "a quantile is between 0 and 1, and a percentile between 0 and 100")
        values, place = _sorted(np.asarray(row, float)), share * (len(row) - 1)
        low, high, part = values[int(place)], values[min(int(place) + 1, len(row) - 1)], place % 1
        found = high - (high - low) * (1 - part) if part >= 0.5 else low + (high - low) * part
        return np.nan if np.isnan(values[-1]) else found

    if type_of(q) is not float:
        cannot_compile("it asks for a quantile that is a whole number")
    return each(lambda share: reduced(lambda row: of_row(share, row), a, axis, keepdims), q)


@stands_in_for(np.percentile)
def _percentile(a: Numbers, q: Numbers, axis: Axes = None, *, keepdims: bool = False) -> Numbers:
    return np.quantile(a, np.divide(q, 100), axis, keepdims=keepdims)


@stands_in_for(np.searchsorted)
def _searchsorted(a: Numbers, v: Numbers, side: str = "left") -> Numbers:
    if side not in ("left", "right") or np.ndim(a) != 1:
        cannot_compile("it searches a table, or on no side")
    edges = np.asarray(a)

    def place_of(value: Numbers) -> int:
        low, high = 0, len(edges)
        while low < high:
            middle = (low + high) // 2
            if _is_less(edges[middle], value) if side == "left" else not _is_less(value, edges[middle]):
                low = middle + 1
            else:
                high = middle
        return low

    return each(place_of, v)


@stands_in_for(np.digitize)
def _digitize(x: Numbers, bins: Numbers, right: bool = False) -> Numbers:
    edges = np.asarray(bins, float)
    falls = np.any(edges[1:] < edges[:-1])
    require(not (falls and np.any(edges[1:] > edges[:-1])), "the bins must only rise or only fall")
    places = np.searchsorted(np.where(falls, edges[::-1], edges), x, "left" if right else "right")
    return np.where(falls, len(edges) - places, places)


@stands_in_for(np.interp)
def _interp(x: Numbers, xp: Numbers, fp: Numbers, left: float | None = None, right: float | None = None) -> Numbers:
    if np.ndim(xp) != 1 or np.ndim(fp) != 1:
        cannot_compile("it interpolates in a table")
    xs, ys = np.asarray(xp, float), np.asarray(fp, float)
    require(len(xs) == len(ys) > 0, "np.interp needs as many values as points, and at least one")

    def at(value: float) -> float:
        if value > xs[-1]:
            return ys[-1] if right is None else float(right)
        if value < xs[0]:
            return ys[0] if left is None else float(left)
        if np.isnan(value) and len(xs) > 1:
            return np.nan
        last = max(int(np.searchsorted(xs, value, "right")) - 1, 0)
        if last == len(xs) - 1 or value == xs[last]:
            return ys[last]
        slope = (ys[last + 1] - ys[last]) / (xs[last + 1] - xs[last])
        found = slope * (value - xs[last]) + ys[last]
        # With an infinite end, the line is drawn from the other.
        found = slope * (value - xs[last + 1]) + ys[last + 1] if np.isnan(found) else found
        return ys[last] if np.isnan(found) and ys[last] == ys[last + 1] else found

    return each(at, x)
