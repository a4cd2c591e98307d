"""Each person's most probable settings under a fixed prior, with Laplace's approximation around them."""

import math

import numpy as np
from scipy.special import ndtri

from agentlab import Array, Arrays
from agentlab_fit.estimating.climbing import Surface, at_least, climb, curvature_at
from agentlab_fit.estimating.priors import Priors
from agentlab_fit.estimating.profiles import Z95
from agentlab_fit.estimating.surfaces import Likelihood, heights_of, linked, spread_evenly

# A posterior is taken to be at most this many times as wide as its prior, whatever the Hessian says.
_WIDEST = 3.0
_FARTHEST_START, _FARTHEST = 2.5, 1e3  # in deviations of the prior


class Laplace:
    def __init__(self, likelihood: Likelihood, priors: Priors, starts: int, rng: np.random.Generator) -> None:
        self.likelihood, self.priors = likelihood, priors
        self.fresh = ndtri(spread_evenly(starts, len(priors.centre), rng))
        self.fresh[0] = 0

    def fit(self, people: Array, optima: Array) -> Arrays:
        """`estimate`, `low`, `high`, `log_likelihood` and `evidence`. The likelihood's `optima` are further starts."""
        starts = np.clip(self._standard(optima), -_FARTHEST_START, _FARTHEST_START)
        starts = np.hstack([starts, np.broadcast_to(self.fresh, (len(people), *self.fresh.shape))])
        mode, height = self._best(self.likelihood, people, starts, natural=False)
        curvature = at_least(curvature_at(self._posterior(self.likelihood, people, False), mode), _WIDEST**-2)
        half = Z95 * np.sqrt(np.diagonal(np.linalg.inv(curvature), axis1=1, axis2=2))
        low, high = np.sort([self._settings(mode - half), self._settings(mode + half)], axis=0)
        volume = np.log(self.priors.deviation * math.sqrt(2 * math.pi)).sum() - np.linalg.slogdet(curvature)[1] / 2
        estimate = self._settings(self._best(self.likelihood, people, mode[:, None], natural=True)[0])
        return {
            "estimate": estimate,
            "low": np.minimum(low, estimate),
            "high": np.maximum(high, estimate),
            "log_likelihood": heights_of(self.likelihood, people, estimate[:, None])[:, 0],
            "evidence": height + volume,
        }

    def refit(self, likelihood: Likelihood, people: Array, estimate: Array) -> Array:
        """The most probable settings under the likelihood of fewer trials."""
        start = np.clip(self._standard(estimate), -_FARTHEST_START, _FARTHEST_START)
        return self._settings(self._best(likelihood, people, np.stack([start, 0 * start], axis=1), natural=True)[0])

    def _standard(self, values: Array) -> Array:
        return (self.priors.links.inverse(values) - self.priors.centre) / self.priors.deviation

    def _settings(self, standard: Array) -> Array:
        return self.priors.links(self.priors.centre + self.priors.deviation * standard)

    def _posterior(self, likelihood: Likelihood, people: Array, natural: bool) -> Surface:
        """Its points are in deviations from the prior's centre."""
        data = linked(likelihood, self.priors.links, people)

        def surface(problems: Array, standard: Array) -> tuple[Array, Array]:
            z = self.priors.centre + self.priors.deviation * standard
            (height, gradient), (density, slope) = data(problems, z), self.priors(z, natural)
            return height + density, (gradient + slope) * self.priors.deviation

        return surface

    def _best(self, likelihood: Likelihood, people: Array, starts: Array, natural: bool) -> tuple[Array, Array]:
        count, each, size = starts.shape
        surface = self._posterior(likelihood, people.repeat(each), natural)
        top = climb(surface, starts.reshape(-1, size), np.array(-_FARTHEST), np.array(_FARTHEST))
        best = np.arange(count) * each + top.height.reshape(count, each).argmax(1)
        return top.point[best], top.height[best]
