"""Hierarchical expectation maximisation, with Louis's (1982) information to speed it up and to give its errors."""

import numpy as np

from agentlab import Array, Arrays
from agentlab_fit.estimating.climbing import at_least, curvature_at
from agentlab_fit.estimating.hierarchy import Hierarchy
from agentlab_fit.estimating.posteriors import Sample, normalised, student_density, student_draws

# A step is at most this many times that of plain EM, and moves a mean by a deviation or a deviation by a factor of 2.
_MOST_SPEEDUP, _LONGEST_STEP = 100.0, 0.7


def first_guess(hierarchy: Hierarchy, optima: Array) -> tuple[Array, Arrays]:
    """A group to start from, and what `Sampler.sample` needs of its people."""
    group = hierarchy.first_group()
    wide = np.r_[group[: hierarchy.size], np.log(hierarchy.priors.deviation)]
    group[: hierarchy.size] = np.median(hierarchy.coordinates(optima[:, 0], wide, within=2), axis=0)
    start = hierarchy.coordinates(optima[:, 0], group, within=2)
    covariance = np.tile(np.diag(hierarchy.spread**2), (len(optima), 1, 1))
    return group, {"optima": optima, "mode": start, "mean": start.copy(), "covariance": covariance}


def expect(sample: Sample, group: Array) -> Arrays:
    """Each person's posterior moments, and their `marginal` log-likelihood's `score` and `information`.

    Those two are with respect to the group, whose means count in its deviations.
    """
    size = sample.standard.shape[2]
    weights, marginal = normalised(sample.log_weights())
    scores = np.concatenate([sample.standard, sample.standard**2 - 1], axis=2)
    score = (weights[:, None] @ scores)[:, 0]
    scores -= score[:, None]
    missing = (scores * weights[..., None]).mT @ scores
    complete, k = np.zeros_like(missing), np.arange(size)
    complete[:, k, k], complete[:, size + k, size + k] = 1, 2 * (score[:, size:] + 1)
    complete[:, k, size + k] = complete[:, size + k, k] = 2 * score[:, :size]
    deviation = np.exp(group[size:])
    return {
        "mode": sample.mode,
        "mean": group[:size] + deviation * score[:, :size],
        "covariance": (missing[:, :size, :size] + 1e-6 * np.eye(size)) * np.outer(deviation, deviation),
        "marginal": marginal,
        "score": score,
        "information": complete - missing,
    }


class Maximisation:
    """The group's posterior near `group`, from what `expect` gave for all of its people."""

    def __init__(self, hierarchy: Hierarchy, group: Array, expected: Arrays) -> None:
        self.size, self.group, self.count = hierarchy.size, group, len(expected["score"])
        self.units = np.r_[np.exp(group[self.size :]), np.ones(self.size)]
        bend = curvature_at(lambda _, groups: hierarchy.group_prior(groups), group[None])[0]
        self.prior = at_least(bend * np.outer(self.units, self.units), 0)
        self.score = expected["score"].sum(0) + hierarchy.group_prior(group[None])[1][0] * self.units
        self.information = expected["information"].sum(0) + self.prior

    def step(self) -> tuple[Array, float]:
        """How to change the group, and how much the log-posterior has left to gain."""
        values, vectors = np.linalg.eigh(self.information)
        values, pull = np.maximum(np.abs(values), self.count / _MOST_SPEEDUP), self.score @ vectors
        # A strong pull on a mean, which plain EM would follow too, needs no holding back.
        longest = _LONGEST_STEP + np.r_[np.abs(self.score[: self.size]) / self.count, np.zeros(self.size)]
        damping = 0.0
        while (np.abs(step := vectors @ (pull / (values + damping))) > longest).any():
            damping = 1.5 * damping + self.count / _MOST_SPEEDUP
        return step * self.units, float((pull**2 / values).sum() / 2)

    def propose(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Groups from around Laplace's approximation, and the logarithm of each one's density."""
        # Data never leave a group less certain than its prior does, though the noise of sampling may suggest so.
        floor = np.sqrt(np.diag(self.prior) + np.repeat([1e-9, 0.5], self.size))
        root = np.linalg.cholesky(at_least(self.information / np.outer(floor, floor), 1.0)) * floor[:, None]
        spread, draws = np.linalg.inv(root) * self.units, student_draws(1, count, len(self.group), rng)[0]
        densities = student_density((draws**2).sum(1), len(self.group))
        return self.group + draws @ spread, np.log(densities) - np.linalg.slogdet(spread)[1]
