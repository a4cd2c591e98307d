"""The strategy's leaps, on a task where a little heed of the feeling costs and only a lot of it pays."""

import numpy as np
import pytest

import agentlab
from agentlab import Action, Feeling, Observation, Signal
from agentlab_evolution import leaps
from support import assert_same_run, run_in, trained

TASK = "environment=_tide", "affect=_hope", "controller.hidden=4", "learner.generations=100", "learner.trials=8"


@agentlab.register
class Tide(agentlab.Environment):
    """Staying in earns 0. Rowing out hard while the fish are there, which is one step in five, earns 2 in all."""

    option = "_tide"

    @property
    def max_steps(self):
        return 10

    def channels(self, wiring):
        return [Observation("waves", -1, 1, size=2), Action("row", 0, 1), Signal("fish", 0, 1)]

    def present(self, tick):
        tick.waves, tick.fish = np.random.uniform(-1, 1, 2), np.random.random() < 0.2

    def respond(self, tick):
        tick.reward = 2 * (tick.fish and tick.row > 0.9) - tick.row


@agentlab.register
class Hope(agentlab.Affect):
    option = "_hope"

    def channels(self, wiring):
        return [Feeling("hope", 0, 1)]

    def attend(self, tick):
        tick.hope = 0.3 * tick.fish


def earned(*overrides):
    lab = agentlab.compose(*TASK, *overrides)
    return lab.test(trained(lab).champions(), 2000).fitness.mean()


@pytest.mark.parametrize("network", ["controller=ann", "controller.activation=tanh", "controller=rnn"])
def test_a_leap_finds_the_use_of_a_feeling_that_small_steps_miss(network):
    assert earned(network, "learner.leaps=0") < 0.1
    assert earned(network) > 1.8


def test_leaps_are_paid_for_within_the_budget(monkeypatch):
    lab, rows = agentlab.compose(*TASK), []
    outcomes = lab.outcomes
    monkeypatch.setattr(lab, "outcomes", lambda weights, *more: rows.append(len(weights)) or outcomes(weights, *more))
    trained(lab)
    assert 9_800 < sum(rows) <= 100 * 100


def test_a_run_resumes_exactly_after_a_leap():
    task = *TASK, "schedule_length=100", "test.trials=10"
    whole = run_in("whole", *task)
    assert run_in("resumed", *task, "learner.generations=60").metrics["best"].iloc[-1] > 1
    agentlab.resume("resumed", "learner.generations=100")
    assert_same_run(whole.folder, "resumed")


@pytest.mark.parametrize(
    ("leap", "average", "share_taken"),
    [(0, 0, 0), (2, 0, 1), (2, -5, 0), (2, 2, 0)],
    ids=["luck alone", "a true gain", "the search is still climbing", "its average is as good"],
)
def test_a_leap_is_taken_only_for_a_true_gain(leap, average, share_taken):
    rng = np.random.default_rng(0)

    def noisy(rows, fellows, residents):
        return rows[:, 0] + rng.normal(0, 0.5, len(rows))

    proposed = np.array([[0.0]] * 99 + [[leap]])
    taken = [leaps.choose(proposed, np.zeros(1), np.array([average]), noisy) is not None for _ in range(200)]
    assert np.mean(taken) == pytest.approx(share_taken, abs=0.03)
