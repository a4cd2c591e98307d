"""Maximum likelihood from several starts, with intervals from the profile likelihood."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from agentlab import Array, Arrays
from agentlab_fit.estimating.climbing import Surface, climb, curvature_at
from agentlab_fit.estimating.links import PROBIT, Links, Parameter
from agentlab_fit.estimating.profiles import Profiles
from agentlab_fit.estimating.surfaces import Likelihood, heights_of, linked, spread_evenly

# Two climbs that end this near in log-likelihood have found the same maximum.
AGREEMENT = 0.01
OPTIMA_KEPT = 3
_CANDIDATES_FOR_A_START = 8
_FURTHER_STARTS = 3  # times as many, for a person whose first starts disagree
_LEAPS, _CANDIDATES_FOR_A_LEAP = 12, 16
# Settings lie on a ridge if the Hessian, scaled to a unit diagonal, has an eigenvalue below this.
_RIDGE = 1e-4


class Maximiser:
    """Fits each person alone. Everyone gets the same candidates, so a result does not depend on who else is fitted."""

    def __init__(
        self, likelihood: Likelihood, parameters: Sequence[Parameter], starts: int, rng: np.random.Generator
    ) -> None:
        self.likelihood, self.starts = likelihood, starts
        self.links = Links.for_search(parameters)
        self.low, self.high = self.links.box()
        cube = spread_evenly(starts * (1 + _FURTHER_STARTS) * _CANDIDATES_FOR_A_START, len(parameters), rng)
        spread = np.where(self.links.kind == PROBIT, self.low + cube * (self.high - self.low), 1.5 * ndtri(cube))
        spread[0] = self.links.inverse(np.array([each.typical for each in parameters]))
        self.candidates = np.clip(spread, self.low, self.high).reshape(-1, _CANDIDATES_FOR_A_START, len(parameters))
        shape = (_LEAPS, starts * _FURTHER_STARTS, _CANDIDATES_FOR_A_LEAP, len(parameters))
        self.leaps = rng.normal(size=shape) * 10 ** rng.uniform(-1.5, 0.5, shape)
        self.leaps[:, :, 0] = 0

    def fit(self, people: Array) -> Arrays:
        """For each person: `estimate`, `low`, `high` and `log_likelihood`, the best `optima`, and what is amiss."""
        points, heights = self.search(people)
        best = np.arange(len(people)), heights.argmax(1)
        point, height = points[best], heights[best]
        profiles, ridge = self._profile(people, point, height)
        ends, (met, met_height) = profiles.ends(), profiles.highest()
        # A profile can cross into a higher valley than any start found.
        if len(again := np.flatnonzero(met_height > height + AGREEMENT)):
            top = climb(linked(self.likelihood, self.links, people[again]), met[again], self.low, self.high)
            profiles, ridge[again] = self._profile(people[again], top.point, top.height)
            point[again], height[again], ends[again] = top.point, top.height, profiles.ends()
        low, high = np.sort(self._settings(ends, open_ended=True), axis=1).swapaxes(0, 1)
        anywhere = (ends[:, 0] <= self.low) & (ends[:, 1] >= self.high)
        return {
            "estimate": self._settings(point),
            "low": low,
            "high": high,
            "log_likelihood": height,
            "optima": self._settings(_distinct(np.hstack([point[:, None], points]), np.c_[height, heights])),
            "at_bound": ((point <= self.low) | (point >= self.high)) & ~anywhere,
            "unidentified": anywhere | ridge,
            "agreeing_starts": (heights >= height[:, None] - AGREEMENT).sum(1),
        }

    def search(self, people: Array) -> tuple[Array, Array]:
        """Where each start ends, and how high, as (person, start)."""
        points = np.zeros((len(people), len(self.candidates), len(self.low)))
        heights = np.full(points.shape[:2], -np.inf)
        first, further = slice(self.starts), slice(self.starts, None)
        points[:, first], heights[:, first] = self._climb(people, self._best(people, self.candidates[None, first]))
        agreeing = (heights > heights.max(1, keepdims=True) - AGREEMENT).sum(1)
        if len(unsure := np.flatnonzero(agreeing < 0.7 * self.starts)):
            starts = self._best(people[unsure], self.candidates[None, further])
            # Random leaps cross what a gradient cannot, such as the steps that a greedy choice puts in a likelihood.
            for leaps in self.leaps:
                starts = self._best(people[unsure], np.clip(starts[:, :, None] + leaps, self.low, self.high))
            points[unsure, further], heights[unsure, further] = self._climb(people[unsure], starts)
        return points, heights

    def refit(self, likelihood: Likelihood, people: Array, optima: Array) -> Array:
        """The best settings under the likelihood of fewer trials, from the `optima` of all of them."""
        surface = linked(likelihood, self.links, people.repeat(optima.shape[1]))
        top = climb(surface, self.links.inverse(optima).reshape(-1, len(self.low)), self.low, self.high, tolerance=1e-5)
        best = top.height.reshape(optima.shape[:2]).argmax(1)
        return self._settings(top.point.reshape(optima.shape)[np.arange(len(people)), best])

    def _best(self, people: Array, candidates: Array) -> Array:
        """Of each start's own few, from (person, start, candidate, parameter). The best of all would crowd together."""
        shape = (len(people), *candidates.shape[1:])
        values = np.broadcast_to(self.links(candidates), shape).reshape(len(people), -1, shape[3])
        chosen = heights_of(self.likelihood, people, values).reshape(shape[:3]).argmax(2)
        return np.take_along_axis(candidates, chosen[:, :, None, None], 2)[:, :, 0]

    def _climb(self, people: Array, starts: Array) -> tuple[Array, Array]:
        surface = linked(self.likelihood, self.links, people.repeat(starts.shape[1]))
        top = climb(surface, starts.reshape(-1, starts.shape[2]), self.low, self.high)
        return top.point.reshape(starts.shape), top.height.reshape(starts.shape[:2])

    def _settings(self, z: Array, open_ended: bool = False) -> Array:
        """The edge of the search is exactly the bound. Where there is none, it is infinite if `open_ended`."""
        rising = self.links.scale > 0
        bound = np.where((z <= self.low) == rising, self.links.low, self.links.high)
        at_edge = ((z <= self.low) | (z >= self.high)) & (open_ended | np.isfinite(bound))
        return np.where(at_edge, bound, self.links(z))

    def _profile(self, people: Array, point: Array, height: Array) -> tuple[Profiles, Array]:
        def surface_of(rows: Array) -> Surface:
            return linked(self.likelihood, self.links, people[rows])

        curvature = curvature_at(linked(self.likelihood, self.links, people), point, self.high)
        box = np.array([self.low, self.high])
        return Profiles(surface_of, point, height, curvature, box, self.candidates[0, 0]), _on_a_ridge(curvature)


def _distinct(points: Array, heights: Array) -> Array:
    """The best few of each person's optima that differ in height. The best stands in for those that are lacking."""
    rows, kept, left = np.arange(len(points)), list[Array](), heights.copy()
    for _ in range(OPTIMA_KEPT):
        best = left.argmax(1)
        kept.append(points[rows, best])
        left[left > left[rows, best, None] - AGREEMENT] = -np.inf
    return np.stack(kept, axis=1)


def _on_a_ridge(curvature: Array) -> Array:
    """Which settings can change together, as the factors of a product can, and leave the likelihood as it is."""
    own = np.abs(np.diagonal(curvature, axis1=1, axis2=2))
    # One without curvature of its own may be flat only between steps. Its profile tells.
    scale, is_flat = np.sqrt(np.where(own < 1e-6, np.inf, own)), own[:, None] < 1e-6
    values, vectors = np.linalg.eigh(curvature / scale[:, :, None] / scale[:, None] + is_flat * np.eye(own.shape[1]))
    return ((np.abs(vectors) > 0.1) & (np.abs(values) < _RIDGE)[:, None]).any(2)
