"""The estimators, on likelihoods whose answers are known in closed form or by quadrature."""

import math
import zlib

import numpy as np
import pytest
from scipy import optimize, special, stats

from agentlab_fit.estimating.climbing import climb
from agentlab_fit.estimating.estimation import Estimation, Problem
from agentlab_fit.estimating.links import Parameter
from agentlab_fit.estimating.mcmc import Posterior
from agentlab_fit.estimating.priors import Priors
from agentlab_fit.method import Method
from agentlab_fit.selection import select
from support import outside_data

FREE, SHARE = Parameter("free", -math.inf, math.inf, 0.0), Parameter("share", 0.0, 1.0, 0.5)


class Formula:
    """A likelihood from a function that also takes complex numbers, which gives its exact gradient."""

    def __init__(self, function):
        self.function = function

    def __call__(self, people, values):
        return self.function(people, *values.T)

    def with_gradient(self, people, values):
        steps = 1e-30j * np.eye(values.shape[1])
        return self(people, values), np.stack([self(people, values + step).imag * 1e30 for step in steps], axis=1)

    def for_each_of(self, people):
        return lambda values: self.with_gradient(people, values)


def coins(heads, tosses):
    heads = np.array(heads)
    return Formula(lambda who, p: heads[who] * np.log(p + 1e-300) + (tosses - heads[who]) * np.log(1 - p + 1e-300))


def estimation(likelihood, parameters, people, stated=None, threads=1, early=None, **method):
    priors = Priors(parameters, stated or [None] * len(parameters))
    groups, rotation = np.zeros(people, int), np.eye(len(parameters))
    problem = Problem(likelihood, early or likelihood, parameters, priors, groups, rotation, priors.deviation)
    return Estimation(
        problem, Method(**method), threads, lambda *key: np.random.default_rng(zlib.crc32(repr(key).encode()))
    )


def estimate(*arguments, **options):
    fit = estimation(*arguments, **options)
    for index in range(len(fit.stages)):
        fit.step(index)
    return fit


def test_climbs_end_where_scipy_s_do_in_a_box():
    def surface(_, points):
        return -optimize.rosen(points.T), -np.array([optimize.rosen_der(point) for point in points])

    rng = np.random.default_rng(0)
    high = rng.uniform(0.3, 1.5, (20, 3))
    found = climb(surface, rng.uniform(0, 1, (20, 3)), np.zeros(3), high)
    for height, top in zip(found.height, high, strict=True):
        bounds = [(0, each) for each in top]
        theirs = optimize.minimize(optimize.rosen, top / 2, jac=optimize.rosen_der, bounds=bounds, tol=1e-14)
        assert height == pytest.approx(-theirs.fun, abs=1e-5)


def test_maximum_likelihood_has_profile_intervals_and_says_what_is_at_a_bound():
    found = estimate(coins([0, 3, 20], 20), [SHARE], 3, early=coins([0, 1, 10], 10), method="mle").people
    np.testing.assert_allclose(found["estimate"][:, 0], [0, 0.15, 1], atol=1e-4)
    assert found["maximum.at_bound"][:, 0].tolist() == [True, False, True]
    drops = found["log_likelihood"][:2] - coins([0, 3], 20)(np.arange(2), found["high"][:2])
    np.testing.assert_allclose(drops, stats.chi2(1).ppf(0.95) / 2, atol=0.01)
    assert found["low"][0, 0] == 0
    assert found["held_out"][1] == pytest.approx(2 * math.log(0.1) + 8 * math.log(0.9), abs=0.01)


def test_a_likelihood_in_steps_is_climbed_by_leaps():
    def stairs(_, a, b):
        return -np.floor(30 * np.hypot(a.real - 0.83, b.real - 0.21)) + 0 * a

    found = estimate(Formula(stairs), [SHARE, SHARE], 1, method="mle").people
    assert found["log_likelihood"][0] == 0
    assert not found["maximum.unidentified"].any()


def test_an_interval_follows_a_long_valley_back():
    """The maximum is far out, where only the product counts. Ordinary values are not much worse."""

    def valley(_, rate, gain):
        return -20 * (rate * gain - 0.5) ** 2 - 20 * rate**2

    found = estimate(Formula(valley), [SHARE, Parameter("gain", 0, math.inf, 1.0)], 1, method="mle").people
    assert found["high"][0] == pytest.approx([math.sqrt(1.92 / 20), math.inf], abs=0.005)


def test_the_higher_of_two_peaks_is_kept():
    def two_peaks(_, p):
        return np.log(np.exp(-(((p - 0.5) / 0.2) ** 2)) + 3 * np.exp(-(((p - 0.04) / 0.01) ** 2)))

    for method in ("mle", "map", "em"):
        found = estimate(Formula(lambda who, p: 4 * two_peaks(who, p)), [SHARE], 3, method=method).people
        np.testing.assert_allclose(found["estimate"], 0.04, atol=0.003)


def test_a_product_and_an_idle_setting_are_not_identified():
    likelihood = Formula(lambda _, a, b, idle, known: -50 * (a * b - 0.3) ** 2 - 50 * (known - 7) ** 2 + 0 * idle)
    found = estimate(likelihood, [SHARE, SHARE, FREE, FREE], 1, method="mle").people
    assert found["maximum.unidentified"][0].tolist() == [True, True, True, False]
    assert (found["low"][0, 2], found["high"][0, 2]) == (-math.inf, math.inf)


def test_a_stated_prior_gives_the_conjugate_mode_and_evidence():
    heads = np.array([0, 30, 55])
    found = estimate(coins(heads, 60), [SHARE], 3, [stats.beta(3, 5)], method="map").people
    np.testing.assert_allclose(found["estimate"][:, 0], (heads + 2) / 66, atol=1e-4)
    exact = special.betaln(heads + 3, 65 - heads) - special.betaln(3, 5)
    np.testing.assert_allclose(found["evidence"], exact, atol=0.03)


@pytest.mark.parametrize("method", ["em", "mcmc"])
def test_hierarchies_agree_with_quadrature(method):
    heads = np.array([0, 1, 2, 2, 3, 4, 4, 5, 7, 11])
    z, means, deviations = np.linspace(-6, 6, 601), np.linspace(-3, 2, 101)[:, None], np.linspace(0.02, 4, 200)
    data = np.exp(coins(heads, 12).function(np.arange(10)[:, None], special.ndtr(z)))
    within = stats.norm.pdf(z, means[..., None], deviations[:, None]) * 0.02
    marginals = within @ data.T
    joint = marginals.prod(2) * stats.norm.pdf(means) * stats.halfnorm.pdf(deviations) * 0.05 * 0.02
    others = joint[..., None] / marginals
    cumulative = (np.tensordot(others, within, ([0, 1], [0, 1])) * data / joint.sum()).cumsum(1)

    fit = estimate(coins(heads, 12), [SHARE], 10, method=method, chains=2, draws=1500, warmup=150)
    assert fit.groups[0].state["evidence"] == pytest.approx(math.log(joint.sum()), abs=0.05)
    np.testing.assert_allclose(fit.people["held_out"], np.log(joint.sum() / others.sum((0, 1))), rtol=0.05)
    for name, share in (("low", 0.025), ("estimate", 0.5), ("high", 0.975)):
        reached = [
            np.interp(special.ndtri(p), z + 0.01, row)
            for p, row in zip(fit.people[name][:, 0], cumulative, strict=True)
        ]
        np.testing.assert_allclose(reached, share, atol=0.04 if name == "estimate" else 0.015)
    plausible = fit.groups[0].state["plausible"]
    assert plausible[:, 0].mean() == pytest.approx((joint * means).sum() / joint.sum(), abs=0.03)
    assert np.exp(plausible[:, 1]).mean() == pytest.approx((joint * deviations).sum() / joint.sum(), abs=0.03)


def test_the_sampler_s_gradient_is_that_of_its_density():
    likelihood = Formula(lambda who, a, b, c: -((a + 3 * b - who) ** 2) - (a * c - 1) ** 2)
    fit = estimate(likelihood, [FREE, SHARE, FREE], 4, [stats.t(4), stats.beta(2, 3), None], rounds=3, samples=128)
    group, rng = fit.groups[0], np.random.default_rng(0)
    fit.hierarchy.rotation[:] = stats.ortho_group.rvs(3, random_state=rng)
    density = Posterior(fit.hierarchy, group.people, group.state["group"], group.state["plausible"], group.expected)
    at = rng.normal(size=density.size)
    differences = [(density(at + step)[0] - density(at - step)[0]) / 2e-6 for step in 1e-6 * np.eye(len(at))]
    np.testing.assert_allclose(density(at)[1], differences, rtol=1e-5, atol=1e-5)


def test_threads_and_resuming_change_nothing():
    arguments = coins(np.arange(40) % 9, 12), [SHARE], 40
    whole, state = estimate(*arguments, rounds=3), {}
    for index in range(len(whole.stages)):
        resumed = estimation(*arguments, rounds=3, threads=3)
        resumed.restore(state)
        resumed.step(index)
        state = resumed.state()
    np.testing.assert_equal(state, whole.state())


def test_selection_among_equal_and_unequal_models():
    assert select(np.zeros((20, 2))).protected == pytest.approx([0.5, 0.5])
    sure = select(np.array([[0, -99.0]] * 9 + [[-99.0, 0]] * 3))
    risk = 0.5**12 / (0.5**12 + special.beta(10, 4))
    assert sure.risk == pytest.approx(risk)
    assert sure.protected[0] == pytest.approx((1 - risk) * stats.beta(10, 4).sf(0.5) + risk / 2, abs=1e-4)


def test_selection_gives_the_published_probabilities():
    table = np.genfromtxt(outside_data("people") / "gonogo_fits.csv", delimiter=",", skip_header=1)
    found = select(-table[:, -3:] / 2)
    np.testing.assert_allclose(found.counts, [2.356, 17.152, 13.491], atol=2e-3)
    assert found.risk == pytest.approx(0.02496, abs=2e-5)
    np.testing.assert_allclose(found.protected, [0.008, 0.738, 0.254], atol=1e-3)
