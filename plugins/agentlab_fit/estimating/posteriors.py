"""Integrates over each person's settings, given their group, by adaptive importance sampling.

Laplace's approximation alone would bias a group's spread wherever a posterior is skewed, as a learning rate's often is.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv, logsumexp, ndtri

from agentlab import Array, Arrays
from agentlab_fit.estimating.climbing import at_least, climb, curvature_at
from agentlab_fit.estimating.hierarchy import Hierarchy
from agentlab_fit.estimating.surfaces import heights_of, spread_evenly

# The proposal mixes Student's distributions around the two best modes, the last posterior and the group.
_COMPONENTS, _FREEDOM = 4, 6.0
# People take turns at this many sets of draws, so that their errors cancel in a sum.
_SETS = 16
_FRESH_STARTS = 3
QUANTILES = (0.5, 0.025, 0.975)


class Sample(NamedTuple):
    """Draws in deviations from the group's mean, as (person, draw, coordinate).

    A draw's `ratio` is the logarithm of its likelihood over its chance of being proposed.
    """

    standard: Array
    ratio: Array
    mode: Array

    def log_weights(self) -> Array:
        """Their exponentials sum to the person's marginal likelihood."""
        squares = np.einsum("pdk,pdk->pd", self.standard, self.standard)
        return self.ratio - squares / 2 - self.standard.shape[2] * math.log(2 * math.pi) / 2


class Sampler:
    """Its draws are the same in every round, so that the rounds settle."""

    def __init__(self, hierarchy: Hierarchy, draws: int, rng: np.random.Generator) -> None:
        self.hierarchy, size = hierarchy, hierarchy.size
        self.draws = student_draws(_SETS * _COMPONENTS, draws // _COMPONENTS, size, rng)
        self.draws = self.draws.reshape(_SETS, _COMPONENTS, -1, size)
        self.fresh = np.r_[np.zeros((1, size)), ndtri(spread_evenly(_FRESH_STARTS, size, rng))]

    def sample(self, people: Array, group: Array, known: Arrays) -> Sample:
        """`known` has their likelihoods' `optima`, and from the last round their `mode`, `mean` and `covariance`."""
        size = self.hierarchy.size
        mean, deviation = group[:size], np.exp(group[size:])
        modes, spreads = self._modes(people, group, known)
        centres = np.hstack([modes, (known["mean"][:, None] - mean) / deviation, np.zeros((len(people), 1, size))])
        last = known["covariance"][:, None] / np.outer(deviation, deviation)
        roots = np.linalg.cholesky(np.hstack([spreads, last, np.broadcast_to(np.eye(size), last.shape)]))
        standard = (centres[:, :, None] + self.draws[people % _SETS] @ roots.mT).reshape(len(people), -1, size)
        heights = heights_of(self.hierarchy.likelihood, people, self.hierarchy.settings(mean + deviation * standard))
        ratio = heights - _log_proposal(standard, centres, roots) - math.log(standard.shape[1])
        return Sample(standard, ratio, mean + deviation * modes[:, 0])

    def _modes(self, people: Array, group: Array, known: Arrays) -> tuple[Array, Array]:
        """Two modes of each posterior, or one twice, and Laplace's covariance at each.

        Climbing only from the last mode would miss another that the group's movement has raised above it.
        """
        count, size = len(people), self.hierarchy.size
        starts = np.hstack([known["mode"][:, None], self.hierarchy.coordinates(known["optima"], group, within=3)])
        starts = (starts - group[:size]) / np.exp(group[size:])
        starts = np.hstack([starts, np.broadcast_to(self.fresh, (count, *self.fresh.shape))])
        surface = self.hierarchy.posterior(people.repeat(starts.shape[1]), group)
        top = climb(surface, starts.reshape(-1, size), np.array(-np.inf), np.array(np.inf), tolerance=1e-4)
        points, heights, rows = top.point.reshape(starts.shape), top.height.reshape(count, -1), np.arange(count)
        best = points[rows, heights.argmax(1)]
        rivals = (np.abs(points - best[:, None]).max(2) > 0.05) & (heights > heights.max(1, keepdims=True) - 8)
        second = np.where(rivals.any(1)[:, None], points[rows, np.where(rivals, heights, -np.inf).argmax(1)], best)
        modes = np.stack([best, second], axis=1)
        curvature = curvature_at(self.hierarchy.posterior(people.repeat(2), group), modes.reshape(-1, size))
        return modes, np.linalg.inv(at_least(curvature, 0.5)).reshape(count, 2, size, size)


def _log_proposal(standard: Array, centres: Array, roots: Array) -> Array:
    whitened = (standard[:, None] - centres[:, :, None]) @ np.linalg.inv(roots).mT
    densities = student_density(np.einsum("pcdk,pcdk->pcd", whitened, whitened), standard.shape[2])
    return np.log((densities / np.diagonal(roots, axis1=2, axis2=3).prod(2)[..., None]).mean(1))


def student_draws(sets: int, count: int, size: int, rng: np.random.Generator) -> Array:
    """Evenly spread draws from Student's distribution, in mirrored pairs, as (set, draw, coordinate)."""
    cube = spread_evenly(sets * (count // 2), size + 1, rng).reshape(sets, -1, size + 1)
    half = ndtri(cube[..., 1:]) / np.sqrt(gammaincinv(_FREEDOM / 2, cube[..., :1]) / (_FREEDOM / 2))
    return np.hstack([half, -half])


def student_density(squared_lengths: Array, size: int) -> Array:
    constant = math.lgamma((_FREEDOM + size) / 2) - math.lgamma(_FREEDOM / 2) - size * math.log(_FREEDOM * math.pi) / 2
    return np.exp(constant - (_FREEDOM + size) / 2 * np.log(1 + squared_lengths / _FREEDOM))


def normalised(log_weights: Array) -> tuple[Array, Array]:
    """Weights that sum to 1 along the second axis, and the logarithm of what they summed to."""
    peak = log_weights.max(1, keepdims=True)
    weights = np.exp(log_weights - peak)
    total = weights.sum(1, keepdims=True)
    return weights / total, (peak + np.log(total))[:, 0]


def weigh(sample: Sample, group: Array, others: Array) -> Iterator[tuple[Array, Array]]:
    """For each person, the draws' weights and the marginal log-likelihood, if the group were each row of `others`."""
    size = sample.standard.shape[2]
    mean, deviation = group[:size], np.exp(group[size:])
    shift, width = (others[:, :size] - mean) / deviation, np.exp(others[:, size:]) / deviation
    constant = -(np.log(width * math.sqrt(2 * math.pi)) + (shift / width) ** 2 / 2).sum(1)
    coefficients = np.c_[shift / width**2, -0.5 / width**2, constant]
    for standard, ratio in zip(sample.standard, sample.ratio, strict=True):
        yield normalised(coefficients @ np.c_[standard, standard**2, np.ones(len(ratio))].T + ratio)


def summarise(hierarchy: Hierarchy, sample: Sample, group: Array, plausible: Array) -> Arrays:
    """People's medians and 95% intervals, when their group is only known to be one of the rows of `plausible`."""
    values = hierarchy.settings(group[: hierarchy.size] + np.exp(group[hierarchy.size :]) * sample.standard)
    quantiles = [
        np.quantile(own, QUANTILES, axis=0, method="inverted_cdf", weights=weights.sum(0))
        for own, (weights, _) in zip(values, weigh(sample, group, plausible), strict=True)
    ]
    return dict(zip(("estimate", "low", "high"), np.swapaxes(quantiles, 0, 1), strict=True))


def left_out(marginals: Array, log_weights: Array) -> Array:
    """The log-probability of each person's trials given only the others', from (person, weighted group)."""
    return logsumexp(log_weights) - logsumexp(log_weights - marginals, axis=1)
