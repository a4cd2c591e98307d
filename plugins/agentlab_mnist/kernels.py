"""Compiled loops that join a convolution with its 2 x 2 pooling and ReLU, on images of (image, y, x, channel).

Pooling passes on one value of four, and after the ReLU and dropout most of those have no gradient. Torch's backward
pass multiplies all those zeros; these loops skip them. A `corner` says which of the four won, row by row.
"""

from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np

from agentlab import Array

_compile = numba.njit(nogil=True, error_model="numpy", fastmath={"contract"}, no_cfunc_wrapper=True)
_ZERO = np.float32(0)


@numba.njit(inline="always")
def _pooled(first: float, second: float, third: float, fourth: float) -> tuple[Any, int]:
    """The largest after the ReLU, and its corner. As in torch, the earliest wins a tie."""
    upper, lower = max(first, second), max(third, fourth)
    largest = max(upper, lower)
    corner = 2 + (fourth > third) if lower > upper else 0 + (second > first)
    return _ZERO if largest < 0 else largest, corner


class Kernels(NamedTuple):
    """The loops for one network. Each is compiled at its first call."""

    first_forward: Any
    first_backward: Any
    pool: Any
    second_backward: Any


@cache
def kernels(side: int, channels: int, first: int, second: int) -> Kernels:
    """For filters of `side` x `side`, and these counts of channels. As constants, they let short loops use vectors."""

    def first_forward(images: Array, weights: Array, bias: Array, out: Array, corners: Array) -> None:
        """The weights are (y, x, channel, filter)."""
        sums = np.empty(4 * first, np.float32)
        for image, y, x in np.ndindex(out.shape[:3]):
            for unit in range(first):
                sums[unit] = sums[first + unit] = sums[2 * first + unit] = sums[3 * first + unit] = bias[unit]
            for down in range(side):
                for across in range(side):
                    for channel in range(channels):
                        top, left = 2 * y + down, 2 * x + across
                        a, b = images[image, top, left, channel], images[image, top, left + 1, channel]
                        c, d = images[image, top + 1, left, channel], images[image, top + 1, left + 1, channel]
                        for unit in range(first):
                            weight = weights[down, across, channel, unit]
                            sums[unit] += weight * a
                            sums[first + unit] += weight * b
                            sums[2 * first + unit] += weight * c
                            sums[3 * first + unit] += weight * d
            for unit in range(first):
                out[image, y, x, unit], corners[image, y, x, unit] = _pooled(
                    sums[unit], sums[first + unit], sums[2 * first + unit], sums[3 * first + unit]
                )

    def first_backward(images: Array, out: Array, corners: Array, gradient: Array, weights: Array, bias: Array) -> None:
        """Adds to the gradients `weights` and `bias`. The images need none."""
        shares = np.empty(4 * first, np.float32)
        for image, y, x in np.ndindex(out.shape[:3]):
            for unit in range(first):
                own, corner = gradient[image, y, x, unit], corners[image, y, x, unit]
                own = own if out[image, y, x, unit] > 0 else _ZERO
                bias[unit] += own
                for each in range(4):
                    shares[each * first + unit] = own if corner == each else _ZERO
            for down in range(side):
                for across in range(side):
                    for channel in range(channels):
                        top, left = 2 * y + down, 2 * x + across
                        a, b = images[image, top, left, channel], images[image, top, left + 1, channel]
                        c, d = images[image, top + 1, left, channel], images[image, top + 1, left + 1, channel]
                        for unit in range(first):
                            upper = shares[unit] * a + shares[first + unit] * b
                            lower = shares[2 * first + unit] * c + shares[3 * first + unit] * d
                            weights[down, across, channel, unit] += upper + lower

    def pool(drive: Array, out: Array, corners: Array) -> None:
        for image, y, x in np.ndindex(out.shape[:3]):
            for unit in range(second):
                a, b = drive[image, 2 * y, 2 * x, unit], drive[image, 2 * y, 2 * x + 1, unit]
                c, d = drive[image, 2 * y + 1, 2 * x, unit], drive[image, 2 * y + 1, 2 * x + 1, unit]
                out[image, y, x, unit], corners[image, y, x, unit] = _pooled(a, b, c, d)

    def second_backward(
        inputs: Array, weights: Array, corners: Array, gradient: Array, for_inputs: Array, for_weights: Array
    ) -> None:
        """Adds to the last two. A row of inputs, or of a filter, has its x and its channel in one dimension.

        The gradient is (image, filter, y, x), and zero wherever the ReLU gave zero.
        """
        for image, unit, y, x in np.ndindex(gradient.shape):
            own = gradient[image, unit, y, x]
            if own == 0:
                continue
            corner = corners[image, y, x, unit]
            top, left = 2 * y + corner // 2, np.uint64((2 * x + corner % 2) * first)  # unsigned, so it cannot wrap
            for down in range(side):
                for at in range(side * first):
                    for_weights[unit, down, at] += own * inputs[image, top + down, left + np.uint64(at)]
                    for_inputs[image, top + down, left + np.uint64(at)] += own * weights[unit, down, at]

    return Kernels(*map(_compile, (first_forward, first_backward, pool, second_backward)))
