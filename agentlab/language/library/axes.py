"""Applies a function of one row to any axes of an array."""

from collections.abc import Callable

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from agentlab.language.intrinsics import Numbers, stacked

Axes = int | tuple[int, ...] | None
OfRow = Callable[[Numbers], Numbers]


def by_rows(function: OfRow, a: Numbers, depth: int) -> Numbers:
    """`function` of what is left after each index into the first `depth` axes."""
    if depth == 0:
        return function(a)
    return stacked(by_rows(function, row, depth - 1) for row in a)


def reduced(function: OfRow, a: Numbers, axis: Axes, keepdims: bool) -> Numbers:
    """`function` gets the elements along those axes as one flat array, and gives a number."""
    if axis is None:
        result = function(np.ravel(a))
        return np.reshape(result, (1,) * np.ndim(a)) if keepdims else result
    axes = normalize_axis_tuple(axis, np.ndim(a))
    kept = [each for each in range(np.ndim(a)) if each not in axes]
    result = by_rows(lambda rest: function(np.ravel(rest)), np.transpose(a, (*kept, *axes)), len(kept))
    return np.expand_dims(result, axes) if keepdims else result


def along(function: OfRow, a: Numbers, axis: int | None) -> Numbers:
    """`function` gets each row that lies along the axis, and gives the row that takes its place."""
    if axis is None:
        return function(np.ravel(a))
    axis = normalize_axis_index(axis, np.ndim(a))
    return np.moveaxis(by_rows(function, np.moveaxis(a, axis, -1), np.ndim(a) - 1), -1, axis)


def each(function: OfRow, values: Numbers) -> Numbers:
    """`function` of a number, or of every element of an array."""
    return by_rows(function, np.asarray(values), np.ndim(values))
