"""Keyed draws: their distributions, their values, and what is refused. test_library.py has their shapes and errors."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import agentlab
from agentlab import UserError
from agentlab.language.draws import KEYED, running
from probes import ENGINES, define, lab_of, outputs
from seeds import seeds

# `a` is 7 and `v` is [1, -2, 3], and neither is known in advance.
LAWS = {
    "np.random.uniform(2, 5)": stats.uniform(2, 3),
    "random.uniform(a, 5)": stats.uniform(5, 2),
    "np.random.rand(2, 2)[1, 1]": stats.uniform(),
    "np.random.normal(v, 2)[2]": stats.norm(3, 2),
    "random.gauss(1, 3)": stats.norm(1, 3),
    "np.random.lognormal(1, 0.5)": stats.lognorm(0.5, scale=math.e),
    "np.random.multivariate_normal(v[:2], [[2, 1], [1, a]]).sum()": stats.norm(-1, 11**0.5),
    "np.random.exponential(2)": stats.expon(0, 2),
    "random.expovariate(a)": stats.expon(0, 1 / 7),
    "np.random.logistic(1, a)": stats.logistic(1, 7),
    "np.random.gumbel(1, a)": stats.gumbel_r(1, 7),
    "np.random.laplace(1, a)": stats.laplace(1, 7),
    "np.random.triangular(1, 2, a)": stats.triang(1 / 6, 1, 6),
    "np.random.gamma(a, 2)": stats.gamma(7, scale=2),
    "np.random.gamma(1 / a)": stats.gamma(1 / 7),
    "random.gammavariate(1, 3)": stats.expon(0, 3),
    "np.random.beta(a, 0.5)": stats.beta(7, 0.5),
    "np.random.beta(0.02, a)": stats.beta(0.02, 7),
    "np.random.dirichlet([0.3, a, 1])[0]": stats.beta(0.3, 8),
    "np.random.standard_t(a / 2)": stats.t(3.5),
    "np.random.randint(2, a)": stats.randint(2, 7),
    "np.random.randint(2**31) % 2": stats.bernoulli(0.5),
    "np.random.randint(3 * 2**51)": stats.randint(0, 3 * 2**51),
    "np.random.randint(3 * 2**51) % 3": stats.randint(0, 3),
    "random.randrange(1, 8, 2) // 2": stats.randint(0, 4),
    "np.random.binomial(int(a), 0.3)": stats.binom(7, 0.3),
    "np.random.binomial([3, a], [0.5, 0.1])[0]": stats.binom(3, 0.5),
    "np.random.binomial(a * 1e8, 0.3)": stats.binom(7 * 10**8, 0.3),
    "np.random.multinomial(a, [0.2, 0.3, 0.5])[1]": stats.binom(7, 0.3),
    "np.random.poisson(a)": stats.poisson(7),
    "np.random.poisson(a * 200)": stats.poisson(1400),
    "np.random.geometric(1 / a)": stats.geom(1 / 7),
    "np.random.choice(3, p=[0.25, 0.5, 0.25])": stats.binom(2, 0.5),
    "np.random.choice(np.flatnonzero(v > 0)) / 2": stats.bernoulli(0.5),
    "np.random.choice(4, 3, replace=False)[2]": stats.randint(0, 4),
    "random.choice([i for i in range(9) if i < a])": stats.randint(0, 7),
    "random.choices([0, 1], cum_weights=[1, 4])[0]": stats.bernoulli(0.75),
    "sum(each < 2 for each in random.sample(range(6), 3))": stats.hypergeom(6, 2, 3),
    "random.sample(range(6), 3)[2]": stats.randint(0, 6),
    "np.random.permutation(5)[1]": stats.randint(0, 5),
}


def test_draws_follow_their_distributions_and_are_alike_in_every_engine():
    define(f"({', '.join(LAWS)})", len(LAWS))
    for seed in seeds(1):
        lab, count = lab_of("auto", f"seed={seed}"), 20_000
        assert lab.ways[0]["way"] == "lanes"
        drawn = outputs(lab, count)
        np.testing.assert_allclose(outputs(lab_of("python", f"seed={seed}"), 10), drawn[:10], 1e-9)
        for values, (line, law) in zip(drawn.T, LAWS.items(), strict=True):
            edges = np.unique(law.ppf([0.002, 0.02, *np.arange(1, 10) / 10, 0.98, 0.998]))
            edges = edges[law.cdf(edges) < 1]
            counts = np.bincount(np.searchsorted(edges, values), minlength=len(edges) + 1)
            assert stats.chisquare(counts, count * np.diff([0, *law.cdf(edges), 1])).pvalue > 1e-7, line
        assert np.abs(stats.spearmanr(drawn).statistic - np.eye(len(LAWS))).max() < 6 / count**0.5
    assert not np.array_equal(outputs(lab_of("auto", f"seed={seed + 1}")), drawn[:3])


def draw(monkeypatch, function, *arguments, units, **keywords):
    monkeypatch.setattr(running, "tick", SimpleNamespace(_draw=iter(units).__next__), raising=False)
    return KEYED[function](*arguments, **keywords)


@pytest.mark.parametrize("count", [3, 7, 1000, 2**20 + 1, 2**31 - 1, 3 * 2**50 + 1])
def test_every_whole_number_has_as_many_draws_as_any_other(monkeypatch, count):
    share = 2**53 // count
    for value in (1, 2, count // 3, count - 1):
        first_and_last = [(value * share + offset) / 2**53 for offset in (-1, 0, share - 1)]
        found = [draw(monkeypatch, np.random.randint, count, units=[each]) for each in first_and_last]
        assert found == [value - 1, value, value]
    assert draw(monkeypatch, np.random.randint, count, units=[count * share / 2**53, 0.0]) == 0


def test_the_draws_of_stored_runs_keep_their_formulas(monkeypatch):
    for u in np.random.default_rng(0).integers(2**24, size=(50, 60)) / 2**24:
        formulas = [
            (np.random.uniform, (2, 5), 2 + 3 * u[0]),
            (np.random.normal, (1, 2), 1 + 2 * math.sqrt(-2 * math.log(1 - u[0])) * math.cos(2 * math.pi * u[1])),
            (np.random.exponential, (2, 2), -2 * np.log(1 - u[:2])),
            (np.random.randint, (3, 1000), 3 + int(997 * u[0])),
            (np.random.binomial, (5, 0.4, 3), (u[:15].reshape(5, 3) < 0.4).sum(0)),
            (np.random.poisson, (4,), np.searchsorted(np.cumsum(-np.log(1 - u)), 4)),
            (np.random.choice, (5, 2), (5 * u[:2]).astype(int)),
            (np.random.choice, (3, None, True, [0.2, 0.3, 0.5]), np.searchsorted([0.2, 0.5], u[0], "right")),
        ]
        for function, arguments, expected in formulas:
            assert draw(monkeypatch, function, *arguments, units=u) == pytest.approx(expected, 1e-14)


@pytest.mark.parametrize("engine", ["auto", "python"])
def test_a_choice_by_chances_that_are_not_numbers_names_the_controllers_line(engine):
    class Greedy(agentlab.Controller):
        option = "_greedy"

        def act(self, tick):
            odds = np.exp(1000 + tick.outputs)
            tick.choose(odds / odds.sum())

    line = Greedy.act.__code__.co_firstlineno + 2
    lab = agentlab.compose("environment=grid", agentlab.register(Greedy).title(), "learner=none", f"engine={engine}")
    with pytest.raises(UserError, match=f"test_draws.py, line {line}: .* an exp has overflowed"):
        lab.test(np.zeros((1, 0)), 2)


def test_a_key_that_draws_is_called_in_every_trial():
    define("min(range(5), key=noise)", above="def noise(item):\n    return random.random()")
    assert set(outputs(lab_of(), 100)[:, 0]) == set(range(5))


def test_a_range_past_53_bits_is_drawn_by_python():
    define("np.random.randint(2**62) % 2")
    assert lab_of().ways[0]["way"] == "python"
    assert set(outputs(lab_of(), 30)[:, 0]) == {0, 1}


@pytest.mark.parametrize("engine", ["auto", "python"])
@pytest.mark.parametrize(
    "line",
    [
        "np.random.choice(3, p=odds / odds.sum())",
        "random.choices([1, 2, 3], odds)[0]",
        "np.random.binomial(1, odds[2] / odds.sum())",
    ],
)
def test_chances_that_are_not_numbers_stop_the_run_with_the_line_and_the_cause(line, engine):
    place = define(f"odds = np.exp(v * 1000)\n{line}")["last_line"]
    with pytest.raises(UserError, match=f"{place}: .*chance.* an exp has overflowed"):
        outputs(lab_of(engine))


@pytest.mark.parametrize("engine", ENGINES)
def test_a_draw_counts_only_in_the_trials_that_make_it(engine):
    define("[random.random() for _ in range(3)]", 3)
    first, second, third = outputs(lab_of(engine), 40).T
    define("if random.random() < 0.5:\n    random.random()\nrandom.random()")
    assert np.array_equal(outputs(lab_of(engine), 40)[:, 0], np.where(first < 0.5, third, second))


@pytest.mark.parametrize("line", ["np.random.vonmises(0, 2)", "random.weibullvariate(2, 3)", "stats.norm.rvs()"])
def test_draws_that_only_python_makes_are_keyed_too(line):
    define(line, above="from scipy import stats")
    np.random.seed(5)
    drawn = outputs(lab_of(), 20)
    assert len(np.unique(drawn)) == 20
    assert np.array_equal(outputs(lab_of("python"), 4), drawn[:4])
    assert np.random.random() == np.random.RandomState(5).random()


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("line", ["np.random.default_rng().random()", "RNG.random()", "np.random.seed(1) or 0"])
def test_what_cannot_be_keyed_is_refused_with_the_replacement(line, engine):
    define(line, above="RNG = np.random.default_rng(0)")
    with pytest.raises(UserError, match=r"np\.random\.uniform\(\)"):
        outputs(lab_of(engine))
