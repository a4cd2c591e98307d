"""Maximises many small functions at once, so that each round is one call of the batched likelihood.

Each climb is a trust-region method with BFGS curvature, within a box. SciPy's optimisers take one problem at a time,
and their overhead for a step is many times the cost of a person's likelihood.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agentlab import Array
from agentlab_fit.estimating.links import compiled

# Heights and gradients of the numbered problems at some points.
Surface = Callable[[Array, Array], tuple[Array, Array]]
_MOST_ROUNDS = 400
_SHARPEST = 1e12  # Beyond this curvature, rounding would swallow that of the other directions.
_FIRST_RADIUS, _LARGEST_RADIUS, _SMALLEST_RADIUS = 0.5, 2.0, 1e-7


class Summits(NamedTuple):
    """Where each climb ended. A height of minus infinity means that its start had no likelihood."""

    point: Array
    height: Array
    gradient: Array
    curvature: Array


def climb(
    surface: Surface, starts: Array, low: Array, high: Array, curvature: Array | None = None, tolerance: float = 1e-7
) -> Summits:
    """Climbs from each row of `starts` until less than `tolerance` is left to gain.

    `low` and `high` bound all the problems, or each. `curvature` is minus the Hessian, if that is roughly known.
    """
    count, size = starts.shape
    low, high = (np.array(np.broadcast_to(bound, starts.shape), float, order="C") for bound in (low, high))
    trial, active = np.array(np.clip(starts, low, high), order="C"), np.arange(count)
    curvature = np.zeros((count, size, size)) if curvature is None else np.array(curvature, order="C")
    summits = Summits(trial.copy(), np.full(count, -np.inf), np.zeros(starts.shape), curvature)
    radius, promise = np.full(count, _FIRST_RADIUS), np.zeros(count)
    for _ in range(_MOST_ROUNDS):
        if not len(active):
            break
        heights, gradients = surface(active, trial[: len(active)])
        active = active[: _advance(active, trial, heights, gradients, *summits, radius, promise, low, high, tolerance)]
    return summits


def curvature_at(surface: Surface, points: Array, high: Array | float = math.inf) -> Array:
    """Minus the Hessian at each point, from differences of the gradient that stay below `high`."""
    count, size = points.shape
    steps = np.where(points + 1e-5 > high, -1e-5, 1e-5)
    moved = points[:, None] + np.eye(size + 1, size, -1) * steps[:, None]
    gradients = surface(np.arange(count).repeat(size + 1), moved.reshape(-1, size))[1].reshape(moved.shape)
    with np.errstate(invalid="ignore"):
        change = np.nan_to_num((gradients[:, :1] - gradients[:, 1:]) / steps[:, :, None], posinf=0, neginf=0)
    return (change + change.mT) / 2


def at_least(matrices: Array, floor: float) -> Array:
    """Symmetric matrices with no eigenvalue below `floor`. At a bound, a kink or a saddle, a Hessian may have some."""
    values, vectors = np.linalg.eigh(matrices)
    return (vectors * np.clip(values, floor, _SHARPEST)[..., None, :]) @ vectors.mT


@compiled
def _advance(
    active: Array,
    trial: Array,
    heights: Array,
    gradients: Array,
    point: Array,
    height: Array,
    gradient: Array,
    curvature: Array,
    radius: Array,
    promise: Array,
    low: Array,
    high: Array,
    tolerance: float,
) -> int:
    """Takes in the trials. Moves the climbs that go on, with their next trials, to the front and counts them."""
    size, going = point.shape[1], 0
    scratch, factor, free = np.empty((5, size)), np.empty((size, size)), np.empty(size, np.bool_)
    step, fall = scratch[0], scratch[1]
    for place in range(len(active)):
        i = active[place]
        total = heights[place]
        reach = steepest = 0.0
        for k in range(size):
            total += gradients[place, k]
            step[k], fall[k] = trial[place, k] - point[i, k], gradient[i, k] - gradients[place, k]
            reach, steepest = max(reach, abs(step[k])), max(steepest, abs(gradients[place, k]))
        gain = heights[place] - height[i] if math.isfinite(total) else -math.inf
        if height[i] == -math.inf:
            if gain == -math.inf:
                continue
            if curvature[i, 0, 0] == 0:
                for k in range(size):
                    curvature[i, k, k] = max(steepest, 1.0)
        else:
            if gain > -10 * promise[i] - 1:  # A cliff says little about the ground here.
                _learn_curvature(curvature[i], step, fall, scratch[2])
            if gain < 0.1 * promise[i]:
                radius[i] = 0.4 * reach
            elif gain > 0.6 * promise[i]:
                radius[i] = min(max(radius[i], 2.5 * reach), _LARGEST_RADIUS)
        if gain > 0:
            height[i] = heights[place]
            for k in range(size):
                point[i, k], gradient[i, k] = trial[place, k], gradients[place, k]
        slope = 0.0
        for k in range(size):
            free[k] = point[i, k] < high[i, k] if gradient[i, k] > 0 else point[i, k] > low[i, k]
            slope = max(slope, abs(gradient[i, k]) * free[k])
            scratch[3, k] = max(low[i, k], point[i, k] - radius[i])
            scratch[4, k] = min(high[i, k], point[i, k] + radius[i])
            trial[going, k], scratch[1, k] = point[i, k], gradient[i, k]
        promise[i] = _propose(trial[going], scratch[1], curvature[i], scratch[3], scratch[4], free, step, factor)
        # The curvature is only an estimate, so a small promise counts only where the ground is level too.
        level = promise[i] < tolerance and (slope * slope < tolerance or promise[i] < 1e-5 * tolerance)
        if not level and radius[i] > _SMALLEST_RADIUS:
            active[going] = i
            going += 1
    return going


@compiled
def _learn_curvature(curvature: Array, step: Array, fall: Array, expected: Array) -> None:
    """The BFGS update from the gradient's `fall` over a `step`, with Powell's damping to stay positive definite."""
    size = len(step)
    along = seen = 0.0
    for j in range(size):
        expected[j] = 0.0
        for k in range(size):
            expected[j] += curvature[j, k] * step[k]
        along += expected[j] * step[j]
        seen += fall[j] * step[j]
    if not along > 1e-30:
        return
    if seen < 0.2 * along:
        share = 0.8 * along / (along - seen)
        for k in range(size):
            fall[k] = share * fall[k] + (1 - share) * expected[k]
        seen = 0.2 * along
    for j in range(size):
        for k in range(size):
            curvature[j, k] += fall[j] * fall[k] / seen - expected[j] * expected[k] / along


@compiled
def _propose(
    point: Array, gradient: Array, curvature: Array, low: Array, high: Array, free: Array, step: Array, factor: Array
) -> float:
    """Moves `point` up the quadratic model, holding each coordinate that meets a wall. Returns the gain."""
    size, gain = len(point), 0.0
    for _ in range(size):
        _solve(curvature, gradient, free, step, factor)
        share, wall = 1.0, -1
        for k in range(size):
            room = (high[k] if step[k] > 0 else low[k]) - point[k]
            if abs(step[k]) * share > abs(room):
                share, wall = room / step[k], k
        for j in range(size):
            gain += share * (1 - share / 2) * gradient[j] * step[j]
            point[j] = min(max(point[j] + share * step[j], low[j]), high[j])
            for k in range(size):
                gradient[j] -= share * curvature[j, k] * step[k]
        if wall < 0:
            break
        point[wall], free[wall] = high[wall] if step[wall] > 0 else low[wall], False
    return gain


@compiled
def _solve(matrix: Array, vector: Array, free: Array, solution: Array, factor: Array) -> None:
    """Solves for the `free` coordinates by Cholesky's method. The others are 0."""
    size = len(vector)
    for j in range(size):
        rest = vector[j] * free[j]
        for k in range(j + 1):
            entry = matrix[j, k] if free[j] and free[k] else 1.0 * (j == k)
            for m in range(k):
                entry -= factor[j, m] * factor[k, m]
            if k < j:
                factor[j, k] = entry / factor[k, k]
                rest -= factor[j, k] * solution[k]
            else:
                factor[j, j] = math.sqrt(max(entry, 1e-12))
        solution[j] = rest / factor[j, j]
    for j in range(size - 1, -1, -1):
        for k in range(j + 1, size):
            solution[j] -= factor[k, j] * solution[k]
        solution[j] /= factor[j, j]
