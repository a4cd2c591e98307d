"""People's rows, replayed through a model's own parts, against plain loops."""

import math
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import agentlab
from agentlab import Choice, Controller, Environment, Field, Likelihood, Observation, Trait, UserError
from slots import FIT, KEYS, Puller, Slots, by_hand, lives_in, made_up
from support import outside_data

SETTINGS = np.array([[0.2, 3, 1, 0.4, 0.2], [0.6, 1, -2, 0.1, 0.5], [0.4, 5, 0.5, 0.7, 0.3]])
PEOPLE, TABLE = np.arange(3), made_up(SETTINGS, 24, missed=0.1)


def likelihood_of(*overrides, table=TABLE):
    return Likelihood(agentlab.compose(*overrides, data=table))


def assert_is(likelihood, reference, settings=SETTINGS):
    """`reference` gives each person's log-likelihood for a table of settings."""
    people, steps = np.arange(len(settings)), 1e-6 * np.eye(settings.shape[1])
    slopes = np.transpose(
        [np.subtract(reference(settings + step), reference(settings - step)) / 2e-6 for step in steps]
    )
    np.testing.assert_allclose(likelihood(people, settings), reference(settings), rtol=0, atol=1e-9)
    heights, gradients = likelihood.with_gradient(people, settings)
    np.testing.assert_allclose(heights, reference(settings), rtol=0, atol=1e-9)
    np.testing.assert_allclose(gradients, slopes, rtol=1e-5, atol=1e-5)
    assert not likelihood.failure


def plain(settings, lives=None):
    return [by_hand(rows, *own)[0] for rows, own in zip(lives or lives_in(TABLE), settings, strict=True)]


@agentlab.register
class InPython(Puller):
    option = "_puller_in_python"
    compiles = False


@agentlab.register
class SlotsInPython(Slots):
    option = "_slots_in_python"
    compiles = False

    def respond(self, tick):
        if stats.bernoulli.rvs(0.5):
            tick.won = 1
        tick.reward = 2 * tick.won - 1


@agentlab.register
class Copying(Puller):
    option = "_copying_puller"
    _half: float = 0.0

    def model_post_init(self, context):
        self._half = self.rate / 2

    def learn(self, tick):
        room = int(tick.room)
        tick.values[room, tick.lever] += 2 * self._half * (tick.reward - tick.values[room, tick.lever])


def test_the_compiled_likelihood_and_its_derivatives():
    likelihood = likelihood_of(*FIT)
    assert likelihood.has_derivatives
    assert_is(likelihood, plain)
    np.testing.assert_allclose(
        likelihood.for_each_of(PEOPLE)(SETTINGS)[1], likelihood.with_gradient(PEOPLE, SETTINGS)[1]
    )
    early = [rows[: math.ceil(0.8 * len(rows))] for rows in lives_in(TABLE)]
    assert_is(likelihood.early(), lambda settings: plain(settings, early))
    many = np.random.default_rng(0).integers(3, size=100)
    np.testing.assert_allclose(likelihood(many, SETTINGS[many]), np.array(plain(SETTINGS))[many])


@pytest.mark.parametrize(
    "other", ["controller=_puller_in_python", "environment=_slots_in_python", "controller=_copying_puller"]
)
def test_python_and_copied_settings_give_the_same_by_differences(other):
    likelihood = likelihood_of(*FIT, other)
    assert not likelihood.has_derivatives
    assert_is(likelihood, plain)


def test_sessions_start_afresh_and_a_setting_can_differ_by_condition():
    table = TABLE.assign(day=(TABLE.groupby("subject").cumcount() >= 13).astype(int))
    likelihood = likelihood_of(*FIT, "data.session=day", "data.by={controller.rate:block}", table=table)
    assert likelihood.names == ["controller.rate[block=a]", "controller.rate[block=b]", *KEYS[1:]]

    def reference(settings):
        each = zip(lives_in(table, "day"), settings.repeat(2, 0), strict=True)
        return np.reshape([by_hand(rows, {"a": a, "b": b}, *rest)[0] for rows, (a, b, *rest) in each], (3, 2)).sum(1)

    assert_is(likelihood, reference, settings := np.c_[[0.9, 0.1, 0.5], SETTINGS])
    np.testing.assert_allclose(likelihood.for_each_of(PEOPLE)(settings)[0], reference(settings))


def test_lesions_and_controls_reach_the_likelihood():
    def felt(settings, given):
        each = enumerate(zip(lives_in(TABLE), settings, strict=True))
        return [by_hand(rows, *own, felt=given(person, own))[0] for person, (rows, own) in each]

    assert_is(likelihood_of(*FIT, "lesion=[cheer:0.4]"), lambda settings: felt(settings, lambda *_: [(0.4, 0.4)] * 99))
    blind = lives_in(TABLE.assign(room=1))
    assert_is(likelihood_of(*FIT, "lesion=[room:1]"), lambda settings: plain(settings, blind))

    table = made_up(SETTINGS, 12, missed=0).groupby("subject").head(12)
    lives = lives_in(table)

    def yoked(settings):
        courses = [[0, *by_hand(lives[(person + 1) % 3], *own)[1]] for person, own in enumerate(settings)]
        each = zip(lives, settings, courses, strict=True)
        return [by_hand(rows, *own, felt=list(pairwise(course)))[0] for rows, own, course in each]

    assert_is(likelihood_of(*FIT, "control=yoked", table=table), yoked)


@agentlab.register
class TwoStages(Environment):
    """The first choice mostly leads to its own planet, where the second may pay."""

    option = "_two_stages"

    @property
    def max_steps(self):
        return 2

    def channels(self, wiring):
        return [Observation("state", 0, 2, levels=3), Choice("key", 2)]

    def respond(self, tick):
        if tick.step == 0:
            tick.state = 1 + (tick.key if np.random.random() < 0.7 else 1 - tick.key)
        else:
            tick.reward = np.random.random() < 0.5


@agentlab.register
class Planner(Controller):
    """It learns from where it landed, and weighs its features by a matrix product."""

    option = "_planner"
    rate: float = Field(0.3, ge=0, le=1)

    def channels(self, wiring):
        return [Trait("values", size=(2, 3)), Trait("left")]

    def act(self, tick):
        tick.left = tick.state
        tick.choose(np.exp(3 * tick.values @ (np.arange(3) == tick.state)))

    def learn(self, tick):
        target = tick.reward if tick.terminated else tick.values[:, int(tick.state)].max()
        tick.values[tick.key, int(tick.left)] += self.rate * (target - tick.values[tick.key, int(tick.left)])


def test_trials_of_several_steps():
    rng = np.random.default_rng(1)
    trials = [(int(rng.integers(1, 3)), *rng.integers(2, size=3).tolist()) for _ in range(30)]
    rows = [("p", 0, 0, None, None)]  # The first choice was missed, and that ended the trial.
    for trial, (planet, first, second, pay) in enumerate(trials, 1):
        rows += [("p", trial, 0, first, 0), ("p", trial, planet, second, pay)]
    table = pd.DataFrame(rows, columns=["subject", "round", "state", "key", "reward"])

    def reference(settings):
        values, total, rate = np.zeros((3, 2)), 0.0, settings[0, 0]
        for planet, first, second, pay in trials:
            for state, key, target in ((0, first, values[planet].max()), (planet, second, pay)):
                total += special.log_softmax(3 * values[state])[key]
                values[state, key] += rate * (target - values[state, key])
        return [total]

    model = ("environment=_two_stages", "learner=fit", "fit=[controller.rate]", "data.trial=round")
    likelihood = likelihood_of(*model, "controller=_planner", table=table)
    assert likelihood.has_derivatives
    assert_is(likelihood, reference, np.array([[0.4]]))
    tabular = (
        "controller=tabular",
        "controller.policy=softmax",
        f"controller.temperature={1 / 3}",
        "controller.discount=1",
    )
    assert_is(likelihood_of(*model, *tabular, table=table), reference, np.array([[0.4]]))
    agentlab.compose(*model, "controller=_planner", data=table).prepare()  # No draw reaches it.


@agentlab.register
class Naive(Puller):
    option = "_naive_puller"

    def act(self, tick):
        tick.choose([1.0, math.exp(1000 * self.beta * tick.cheer)])


def test_settings_at_which_a_part_overflows_are_impossible_and_spoil_no_others():
    likelihood = likelihood_of(*FIT, "controller=_naive_puller")
    settings = np.tile(SETTINGS[0], (20, 1))
    settings[:, 1] = np.where(np.arange(20) == 13, 20, 0.001)
    heights = likelihood(np.zeros(20, int), settings)
    assert not np.isfinite(heights[13])
    assert np.ptp(np.delete(heights, 13)) == 0


@agentlab.register
class Drawing(Puller):
    option = "_drawing_puller"
    habit: str = "noise"

    def act(self, tick):
        if self.habit == "noise":
            tick.choose(np.exp(self.beta * tick.values[0] + self.lure * np.random.normal(size=2)))
        elif self.habit == "twice":
            tick.choose([1, 1 + tick.choose([1, self.beta])])
        else:
            tick.outputs[0] = np.random.random()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["data.columns={won:null}"], "the task draws .*won.*, for which the data have no column"),
        (["data.columns={room:null}", "environment=_slots_in_python"], "the task draws room"),
        (["controller=_drawing_puller"], "A random draw in the act of controller=_drawing_puller"),
        (["controller=_drawing_puller", "controller.habit=twice"], "calls tick.choose twice"),
        (["fit=[affect._cheer.noise]", "data.columns={smile:null}"], "No setting in fit changes the likelihood"),
    ],
)
def test_a_model_without_a_likelihood_is_refused_before_it_has_a_folder(tmp_path, overrides, message):
    with pytest.raises(UserError, match=message):
        agentlab.run(*FIT, *overrides, "hydra.run.dir=run", data=TABLE)
    assert not (tmp_path / "run").exists()


def test_the_authors_log_likelihoods_of_the_choices():
    folder = outside_data("people")
    stored = pd.read_csv(folder / "happiness_fits.csv")
    keys = "fit=[controller.rate,controller.sharpness,controller.reliance]"
    for file in ("happiness.csv", "Blain_MoodTracksLearning_data.mat"):
        likelihood = Likelihood(agentlab.compose("+experiment=mood", "affect=none", keys, f"data.file={folder / file}"))
        ours = likelihood(np.arange(75), stored[["alpha", "beta", "phi"]].to_numpy())
        np.testing.assert_allclose(ours, stored["log_likelihood"], rtol=0, atol=1e-9)


def test_the_flexible_fear_of_the_withdrawal_study():
    rng = np.random.default_rng(2)
    rows = np.c_[rng.integers(1, 5, 60), rng.integers(2, size=60), -rng.integers(2, size=60)]
    table = pd.DataFrame(rows, columns=["cue", "keyPressed", "outcome"]).assign(subjID=1)

    def reference(settings):
        (beta, rate, bias, gain, uncertainty, slowing), q, v, total = settings[0], np.zeros((5, 2)), np.zeros(5), 0
        for cue, went, outcome in rows:
            weight = min(1, gain * uncertainty)
            odds = beta * ((1 - weight) * (q[cue, 1] - q[cue, 0]) + bias + weight * v[cue])
            total += special.log_expit(odds if went else -odds)
            q[cue, went] += rate * (outcome - q[cue, went])
            v[cue] += rate * (outcome - v[cue])
            uncertainty += rate * slowing * (abs(outcome - q[cue, went]) - uncertainty)
        return [total]

    assert_is(likelihood_of("+experiment=withdrawal", table=table), reference, np.array([[2, 0.5, 0.2, 0.4, 4, 0.1]]))
