"""Hierarchical MCMC, by nutpie's No-U-Turn sampler.

It samples in coordinates that EM has shown to be nearly independent standard normals. A setting that a person's data
pin down is then centred, one that they leave open is non-centred, and the sampler meets no funnel in either.
"""

import math
import warnings
from types import ModuleType

import numpy as np

from agentlab import Array, Arrays
from agentlab_fit.estimating.climbing import at_least
from agentlab_fit.estimating.hierarchy import Hierarchy
from agentlab_fit.estimating.links import apply_links, compiled
from agentlab_fit.estimating.priors import look_up

STATISTICS = ("diverging", "energy", "n_steps")


def libraries() -> tuple[ModuleType, ModuleType]:
    """nutpie and ArviZ, which announces its next version when it is imported."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        import arviz
        import nutpie.compiled_pyfunc
    return nutpie, arviz


class Posterior:
    """The joint density of a group and its `people`.

    Args:
        plausible: Draws of the group from EM, whose people had the posterior `mean` and `covariance` in `expected`
            when it was at `group`.
    """

    def __init__(self, hierarchy: Hierarchy, people: Array, group: Array, plausible: Array, expected: Arrays) -> None:
        self.hierarchy, self.people, size = hierarchy, people, hierarchy.size
        deviation = np.exp(group[size:])
        scale = np.outer(deviation, deviation)
        # What a person's data alone say, as a normal's precision and that times its mean.
        precision = at_least(np.linalg.inv(expected["covariance"] / scale) - np.eye(size), 0) / scale
        pull = (precision @ expected["mean"][..., None])[..., 0] + (expected["mean"] - group[:size]) / deviation**2
        self.spread = np.linalg.cholesky(np.cov(plausible.T) + 0.01 * np.diag(plausible.var(0) + 1e-12))
        self.frame = plausible.mean(0), self.spread, precision, pull, hierarchy.rotation, hierarchy.priors.links.arrays
        self.fixed = self.spread, hierarchy.rotation, hierarchy.priors.table, hierarchy.spread
        self.likelihood = hierarchy.likelihood.for_each_of(people)
        self.size = (2 + len(people)) * size

    def __call__(self, position: Array) -> tuple[float, Array]:
        group, u, centres, roots, values, slopes = _unpack(position, *self.frame)
        heights, gradients = self.likelihood(values)
        return _density(position, group, u, centres, roots, heights, gradients, slopes, *self.fixed)

    def run_chain(self, warmup: int, draws: int, accept: float, seed: int) -> Arrays:
        """One chain's `groups` as (draw, entry), `people` as (draw, person, coordinate), and `STATISTICS`."""
        nutpie, _ = libraries()

        def expand(position: Array) -> Arrays:
            group, u, *_ = _unpack(position, *self.frame)
            return {"groups": group, "people": u.ravel()}

        sizes = [(2 * self.hierarchy.size,), (len(self.people) * self.hierarchy.size,)]
        model = nutpie.compiled_pyfunc.from_pyfunc(
            self.size, lambda: self, lambda *_: expand, [np.dtype(float)] * 2, sizes, ["groups", "people"]
        )
        trace = nutpie.sample(
            model, draws=draws, tune=warmup, chains=1, cores=1, seed=seed, target_accept=accept, progress_bar=False,
            save_warmup=False,
        )  # fmt: skip
        chain = {name: trace.sample_stats[name].to_numpy()[0] for name in STATISTICS}
        chain["groups"] = trace.posterior["groups"].to_numpy()[0]
        return chain | {"people": trace.posterior["people"].to_numpy().reshape(draws, len(self.people), -1)}


@compiled
def _unpack(
    position: Array,
    centre: Array,
    spread: Array,
    precision: Array,
    pull: Array,
    rotation: Array,
    links: tuple[Array, Array, Array, Array, Array],
) -> tuple[Array, Array, Array, Array, Array, Array]:
    """The group, and each person's coordinates, settings and links' slopes.

    Given the group, a person's posterior is about normal, with a centre and the covariance `root.T @ root`. Their part
    of `position` is standard under that.
    """
    count, size = pull.shape
    group, shared, factor = centre.copy(), np.empty(size), np.empty((size, size))
    for j in range(2 * size):
        for k in range(j + 1):
            group[j] += spread[j, k] * position[k]
    for k in range(size):
        shared[k] = math.exp(-2 * group[size + k])
    u, centres, z = np.zeros((count, size)), np.zeros((count, size)), np.zeros((count, size))
    roots = np.zeros((count, size, size))
    for i in range(count):
        for j in range(size):  # Row j of the precision's Cholesky factor, and of its inverse.
            for k in range(j + 1):
                entry = precision[i, j, k] + shared[j] * (j == k)
                for m in range(k):
                    entry -= factor[j, m] * factor[k, m]
                factor[j, k] = entry * roots[i, k, k] if k < j else math.sqrt(entry)
            roots[i, j, j] = 1 / factor[j, j]
            for k in range(j):
                for m in range(k, j):
                    roots[i, j, k] -= factor[j, m] * roots[i, m, k] * roots[i, j, j]
            whitened = 0.0
            for k in range(j + 1):
                whitened += roots[i, j, k] * (pull[i, k] + shared[k] * group[k])
            for k in range(j + 1):
                centres[i, k] += roots[i, j, k] * whitened
                u[i, k] += roots[i, j, k] * (whitened + position[(2 + i) * size + j])
        for j in range(size):
            for k in range(size):
                z[i, j] += rotation[j, k] * u[i, k]
    values, slopes = apply_links(z, *links)
    return group, u, centres, roots, values, slopes


@compiled
def _density(
    position: Array,
    group: Array,
    u: Array,
    centres: Array,
    roots: Array,
    heights: Array,
    gradients: Array,
    slopes: Array,
    spread: Array,
    rotation: Array,
    prior: Array,
    scales: Array,
) -> tuple[float, Array]:
    """The log-density with the Jacobian of `_unpack`, and its gradient back through that."""
    count, size = u.shape
    result, of_group, means, shared = np.zeros(len(position)), np.zeros(2 * size), np.zeros((1, size)), np.empty(size)
    for j in range(size):
        for k in range(size):
            means[0, j] += rotation[j, k] * group[k]
    densities, of_means = look_up(prior, means)
    total = densities[0]
    for k in range(size):
        shared[k] = math.exp(-2 * group[size + k])
        scaled = 1 / (shared[k] * scales[k] ** 2)
        total += (1 - count) * group[size + k] - scaled / 2
        of_group[size + k] = 1 - count - scaled
        for j in range(size):
            of_group[k] += of_means[0, j] * rotation[j, k]
    for i in range(count):
        own, volume = (2 + i) * size, 1.0
        for k in range(size):
            slope = (group[k] - u[i, k]) * shared[k]
            for j in range(size):
                slope += gradients[i, j] * slopes[i, j] * rotation[j, k]
            for j in range(k, size):
                result[own + j] += roots[i, j, k] * slope
            volume *= roots[i, k, k]
        total += heights[i] + math.log(volume)
        for k in range(size):
            through_centre = through_root = variance = 0.0
            for j in range(k, size):
                term = roots[i, j, k] * result[own + j]
                through_root += position[own + j] * roots[i, j, k] * (through_centre + term / 2)
                through_centre += term
                variance += roots[i, j, k] ** 2
            offset = u[i, k] - group[k]
            total -= offset**2 * shared[k] / 2
            of_group[k] += shared[k] * (offset + through_centre)
            moved = through_centre * (centres[i, k] - group[k]) + through_root
            of_group[size + k] += shared[k] * (offset**2 + variance + 2 * moved)
    for j in range(2 * size):
        for k in range(j + 1):
            result[k] += spread[j, k] * of_group[j]
    return total, result
