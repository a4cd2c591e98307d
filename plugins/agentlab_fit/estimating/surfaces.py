"""What the estimators know of a model, and that function on a link's scale."""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np
from scipy.stats import qmc

from agentlab import Array
from agentlab_fit.estimating.climbing import Surface
from agentlab_fit.estimating.links import Links


class Likelihood(Protocol):
    """Log-likelihoods of candidates: row `i` of `values` holds settings for the person `people[i]`.

    It is fastest when each person's candidates follow one another. Several threads may call it at once.
    """

    def __call__(self, people: Array, values: Array) -> Array: ...

    def with_gradient(self, people: Array, values: Array) -> tuple[Array, Array]: ...

    def for_each_of(self, people: Array) -> Callable[[Array], tuple[Array, Array]]: ...


def linked(likelihood: Likelihood, links: Links, people: Array) -> Surface:
    """The log-likelihood on the scale of `links`, where problem `i` belongs to `people[i]`."""

    def surface(problems: Array, z: Array) -> tuple[Array, Array]:
        values, slopes = links.with_slopes(z)
        heights, gradients = likelihood.with_gradient(people[problems], values)
        return heights, gradients * slopes

    return surface


def heights_of(likelihood: Likelihood, people: Array, values: Array) -> Array:
    """The log-likelihoods of `values` as (person, candidate, parameter). What is not a number is impossible."""
    heights = likelihood(people.repeat(values.shape[1]), values.reshape(-1, values.shape[2]))
    return np.where(np.isfinite(heights), heights, -np.inf).reshape(values.shape[:2])


def spread_evenly(count: int, size: int, rng: np.random.Generator) -> Array:
    """Points inside the unit cube that leave no large gap: the first of a scrambled Sobol sequence."""
    return qmc.Sobol(size, rng=rng).random_base2(math.ceil(math.log2(count)))[:count] + 2.0**-31
