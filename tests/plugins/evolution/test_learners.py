from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import agentlab
from agentlab import Outcomes, Weights, Wiring
from agentlab_evolution.cma import Cma
from agentlab_evolution.genetic import GenerationalGa, SteadyGa
from agentlab_evolution.layers import Fan, find_fans, stretch, whitening
from agentlab_evolution.strategy import EvolutionStrategy, centred_ranks
from support import run_in


def landscape(fitness, size=8):
    """A lab whose fitness is a plain function of the weights."""
    wiring = Wiring(1)
    wiring.weights["matrix"] = Weights("matrix", (2, size // 2))
    return SimpleNamespace(
        wiring=wiring,
        players=None,
        within_bounds=lambda weights: weights,
        origin=np.full(size, np.nan, np.float32),
        evolved=lambda weights: {},
        rng=lambda name, index=0: np.random.default_rng([len(name), index]),
        progress=lambda generation: generation / 200,
        outcomes=lambda weights, *trials: Outcomes(None, None, {}, fitness(weights)[:, None], {}),
    )


def trained(learner, fitness, size=8):
    training = learner.start(landscape(fitness, size), None)
    for generation in range(200):
        training.step(generation)
    return training


@pytest.mark.parametrize(
    "learner",
    [GenerationalGa(mutation=0.02), SteadyGa(), EvolutionStrategy(), Cma(), Cma(covariance="diagonal")],
    ids=str,
)
def test_it_finds_the_top_of_a_hill(learner):
    top = np.linspace(-2, 2, 8)
    training = trained(learner, lambda weights: -np.square(weights - top).sum(1))
    # A random start is about 80 away. Binary genes can stall one carry short of a weight.
    assert np.square(training.champions()[0] - top).sum() < (1.5 if hasattr(learner, "gene_bits") else 0.1)


@pytest.mark.parametrize("seed", range(4))
def test_cma_does_not_diverge_where_one_setting_is_best_at_its_bound_and_the_others_are_loose(seed):
    def folded(weights):
        return 2 - np.abs((weights + 2) % 8 - 4)

    def cost(weights):
        first, others = np.split(folded(weights), [1], axis=1)
        return np.square((others - 1) @ axes).sum(1) + 3 * np.sqrt(first[:, 0] + 2.01)

    axes = np.linalg.qr(np.random.default_rng(seed).normal(size=(5, 5)))[0] * np.logspace(0, -1, 5)
    lab = landscape(lambda weights: -cost(weights), 6)
    lab.within_bounds = folded
    training = Cma(population=16).start(lab, None)
    for generation in range(120):
        training.step(generation)
    assert cost(training.champions()) == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize("size", [2, 8], ids=["one input", "four inputs"])
def test_the_strategy_can_move_all_of_a_units_weights_together(size):
    training = trained(EvolutionStrategy(), lambda weights: -np.square(weights - 2).sum(1), size)
    np.testing.assert_allclose(training.champions(), 2, atol=0.1)


def test_the_knee_brings_large_weights_within_reach():
    def reached(knee):
        return trained(EvolutionStrategy(knee=knee, leaps=0), lambda weights: -abs(weights[:, 0] - 60)).champions()[
            0, 0
        ]

    assert reached(3) == pytest.approx(60, rel=0.05)
    assert reached(None) < 45


def test_a_sensitive_weight_gets_a_smaller_sigma():
    training = trained(EvolutionStrategy(), lambda weights: -np.square(weights[:, 5]))
    assert training.state()["log_spread"].argmin() == 5


def test_whitening_evens_out_the_drive_and_a_stretch_is_one_of_the_inputs():
    rng = np.random.default_rng(0)
    inputs = np.column_stack([np.ones(500), 40 * rng.normal(size=(500, 3)) @ rng.normal(size=(3, 3)) + 90])
    moments = inputs.T @ inputs / len(inputs)
    assert np.linalg.eigvalsh(moments)[-1] > 10_000
    evened = np.linalg.eigvalsh(whitening(moments, 0.5) @ moments @ whitening(moments, 0.5))
    np.testing.assert_allclose(evened[1:], 0.25, 0.01)

    weights, (gains, shifts) = rng.normal(size=8), rng.normal(size=(2, 3))
    changed, moved = weights.copy(), inputs.copy()
    stretch(changed, Fan(np.arange(8).reshape(2, 4), {}), moments, gains, shifts)
    moved[:, 1:] += gains * (inputs - inputs.mean(0))[:, 1:] + shifts * inputs.std(0)[1:]
    np.testing.assert_allclose(inputs @ changed.reshape(2, 4).T, moved @ weights.reshape(2, 4).T, atol=1e-3)


@agentlab.register
class Thermometer(agentlab.Environment):
    """Pays for telling a fever, which is a small difference in a large number."""

    option = "_thermometer"

    @property
    def max_steps(self):
        return 20

    def channels(self, wiring):
        return [agentlab.Observation("reading"), agentlab.Action("alarm", 0, 1)]

    def present(self, tick):
        tick.reading = np.random.uniform(3.6, 4.0)

    def respond(self, tick):
        tick.reward = (tick.alarm if tick.reading > 3.8 else 1 - tick.alarm) / 20


def test_watching_the_inputs_finds_a_fine_threshold():
    def score(name, *more):
        budget = "learner.generations=300", "learner.trials=4", "learner.population=30", "controller.hidden=4"
        return run_in(name, "environment=_thermometer", "learner=es", *budget, *more).score

    assert score("plain", "learner.whitening=0", "learner.stretch=0") < 0.75 < 0.9 < score("default")


def test_a_matrix_that_cannot_read_what_it_names_is_refused():
    wiring = agentlab.compose("environment=_thermometer").wiring
    wiring.weights["output_weights"] = Weights("output_weights", (1, 20), reads="inputs", bias="output_bias")
    with pytest.raises(agentlab.UserError, match="'output_weights' have the shape"):
        find_fans(wiring)


def test_a_hot_run_stays_finite():
    training = trained(
        EvolutionStrategy(learning_rate=50, weight_decay=0, sigma_rate=10), lambda weights: weights[:, 0]
    )
    assert np.isfinite(training.champions()).all()


def test_a_checkpoint_with_only_a_centre_and_its_moments_goes_on_from_those_weights():
    training, centre = EvolutionStrategy().start(landscape(lambda weights: 0 * weights[:, 0]), None), np.arange(8.0)
    training.restore({"centre": centre, "momentum": np.zeros(8), "variance": np.ones(8)})
    training.step(199)
    np.testing.assert_allclose(training.champions()[0], centre, atol=0.01)


def test_the_released_mutation_schedule():
    p = 100
    for generation in range(100):
        assert SteadyGa().mutation_rate(generation) == p / 200
        p = p - 2 if p > 25 else max(p - 1, 2)


def test_genes_decode_and_encode():
    ga, genes = GenerationalGa(), np.arange(256, dtype=np.uint16)
    assert np.array_equal(ga.decode(genes), 5 - 10 * (genes + 1.0) / 256)
    assert np.array_equal(ga.encode(ga.decode(genes)), genes)


@given(st.floats(0, 1))
def test_each_bit_flips_at_the_rate(rate):
    flipped = GenerationalGa().mutate(np.zeros((20, 1000), np.uint16), rate, np.random.default_rng(0))
    shares = [(flipped >> bit & 1).mean() for bit in range(9)]
    assert shares == pytest.approx([rate] * 8 + [0], abs=0.015)


def test_the_best_twenty_have_five_children_each():
    training = GenerationalGa(mutation=0).start(landscape(lambda weights: weights.sum(1)), None)
    training.step(0)
    parents = training.population()[:20]
    training.step(1)
    assert sorted(map(tuple, training.population())) == sorted(map(tuple, np.repeat(parents, 5, axis=0)))


def test_the_steady_ga_keeps_running_means_and_replaces_the_worst():
    scores = iter([np.array([4.0, 2.0, 1.0, 0.0]), np.array([2.0, 1.0, 1.5, 1.0])])
    training = SteadyGa(population=2).start(landscape(lambda weights: next(scores)), None)
    assert training.step(0)["mean"] == 3  # neither child is as good as the worst
    training.step(1)  # the means are 3 and 1.5, and the first child ties with the worse
    assert training.state()["fitness"].tolist() == [3, 1.5]
    assert training.state()["evaluations"].tolist() == [2, 1]


def test_ties_share_a_rank():
    assert centred_ranks(np.array([7.0, 1.0, 7.0, 3.0, 9.0])).tolist() == [0.125, -0.5, 0.125, -0.25, 0.5]
