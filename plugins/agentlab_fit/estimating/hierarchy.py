"""The model of a group: on the links' scale, its people's settings are normal around a mean."""

import math
from dataclasses import dataclass

import numpy as np

from agentlab import Array
from agentlab_fit.estimating.climbing import Surface
from agentlab_fit.estimating.priors import Priors
from agentlab_fit.estimating.surfaces import Likelihood, linked


@dataclass(frozen=True)
class Hierarchy:
    """A person's coordinates `u` are independent, and their settings are the links of `rotation @ u`.

    A group is one vector: the means of the coordinates, and then the logarithms of their deviations. The means have the
    `priors`, and each deviation is half-normal with the scale `spread`.

    The rotation turns a setting that differs by condition into its average and its contrasts. People differ much in the
    first and perhaps little in the rest, and the test of a condition's effect must know that.
    """

    likelihood: Likelihood
    priors: Priors
    rotation: Array
    spread: Array

    @property
    def size(self) -> int:
        return len(self.spread)

    def first_group(self) -> Array:
        return np.r_[self.priors.centre @ self.rotation, np.log(self.spread)]

    def settings(self, u: Array) -> Array:
        return self.priors.links(u @ self.rotation.T)

    def deviations(self, log_deviations: Array) -> Array:
        """Those of the settings on their links' scale, from those of the coordinates."""
        return np.sqrt(np.exp(2 * log_deviations) @ self.rotation.T**2)

    def coordinates(self, values: Array, group: Array, within: float) -> Array:
        """Those of some settings, which may lie on a bound, brought `within` some deviations of the group's mean."""
        mean, reach = group[: self.size], within * np.exp(group[self.size :])
        z = np.nan_to_num(self.priors.links.inverse(values), posinf=8, neginf=-8)
        return np.clip(z @ self.rotation, mean - reach, mean + reach)

    def posterior(self, people: Array, group: Array) -> Surface:
        """People's posteriors, up to a constant. Its points are in deviations from the group's mean."""
        mean, deviation = group[: self.size], np.exp(group[self.size :])
        data, turn = linked(self.likelihood, self.priors.links, people), self.rotation * deviation

        def surface(problems: Array, standard: Array) -> tuple[Array, Array]:
            height, gradient = data(problems, standard @ turn.T + self.rotation @ mean)
            return height - (standard**2).sum(1) / 2, gradient @ turn - standard

        return surface

    def group_prior(self, groups: Array) -> tuple[Array, Array]:
        """The log-density of each row, and its gradient."""
        density, slope = self.priors(groups[:, : self.size] @ self.rotation.T)
        scaled = np.exp(groups[:, self.size :]) / self.spread
        density += (np.log(scaled * math.sqrt(2 / math.pi)) - scaled**2 / 2).sum(1)
        return density, np.c_[slope @ self.rotation, 1 - scaled**2]
