"""Settings that differ between agents, by `evolve` or by `vary`, are those that the parts really use."""

import math
from functools import cached_property
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import agentlab
from agentlab import Constant, Field, State, UserError
from doors import DIAL, LIKING, Setter, lives_of
from support import run_in


@agentlab.register
class Copying(Setter):
    option = "_copying"
    _twice: float = 0.0

    def model_post_init(self, context):
        self._twice = 2 * self.level

    def act(self, tick):
        tick.outputs[0] = self._twice / 2


@agentlab.register
class Tabulating(Setter):
    option = "_tabulating"

    @cached_property
    def root(self):
        return math.sqrt(self.level)

    def channels(self, wiring):
        return [Constant("roots", [self.root, self.root])]

    def act(self, tick):
        tick.outputs[0] = tick.roots[0] * self.root


@agentlab.register
class Sized(Setter):
    option = "_sized"
    reach: float | None = Field(None, ge=0, le=1)

    def channels(self, wiring):
        return [State("spare", size=int(10 * self.level))]

    def act(self, tick):
        tick.outputs[0] = 0.0 if self.reach is None else self.reach


NORMAL = "vary={controller.level:{norm:[0.7,0.3]}}"


@pytest.mark.parametrize("engine", ["auto", "python"])
@pytest.mark.parametrize("controller", ["_setter", "_copying", "_tabulating"])
def test_each_agent_acts_on_its_own_value_however_the_part_keeps_it(controller, engine):
    overrides = (*DIAL, f"controller={controller}", f"engine={engine}")
    lab = agentlab.compose(*overrides, NORMAL, "learner=none", "agents=20")
    own = lab.settings_of(lab.origin[None])["controller.level"]
    assert lives_of(lab).measures["dialled"].ravel() == pytest.approx(own)
    lab, genes = agentlab.compose(*overrides, "evolve=[controller.level]"), np.array([[-1.0], [0.0], [2.0]])
    assert lab.outcomes(genes, 0, 2).measures["dialled"][:, 0] == pytest.approx([0.3, 0.5, 0.9])


def test_the_weight_of_a_feeling_in_the_reward_can_vary():
    rewarded = ("affect._liking.reward_on=level", "vary={affect._liking.reward_weight:[0.0,2.0,-1.0]}")
    outcomes = lives_of(agentlab.compose(*LIKING[:-1], *rewarded))
    liking = outcomes.agents.learnt["affect=_liking.memory"]
    assert outcomes.shaped - outcomes.fitness == pytest.approx([[0], [2], [-1]] * (1 + liking))


def test_a_distribution_is_cut_to_the_bounds_and_keyed_by_the_agent():
    many, few = (agentlab.compose(*DIAL, NORMAL, "learner=none", f"agents={count}") for count in (5000, 7))
    values, first = (lab.settings_of(lab.origin[None])["controller.level"] for lab in (many, few))
    assert stats.kstest(values, stats.truncnorm(-0.7 / 0.3, 1, 0.7, 0.3).cdf).pvalue > 0.01
    assert np.array_equal(values[:7], first)


def test_values_from_a_table_stay_with_the_agents_in_tests_records_and_later_runs():
    Path("people.csv").write_bytes("\ufeffController.Level;environment.best\r\n0,25;0,5\r\n\r\n1;0\r\n".encode())
    run = run_in("run", *DIAL, "learner=none", "vary=people.csv")
    Path("people.csv").unlink()
    assert run.test_arrays["fitness"].ravel().tolist() == [-2 * 0.25**2, -2]
    assert run.test_arrays["setting.controller.level"].tolist() == [0.25, 1]
    assert agentlab.record(agentlab.Run("run"), "life")["dialled"].tolist() == [0.25, 1]
    assert agentlab.retest("run").test == run_in("on", *DIAL, "learner=none", "init=run").test == run.test
    assert run_in("set", *DIAL, "learner=none", "init=run", "controller.level=0.5").test["dialled"] == 0.5


@pytest.mark.parametrize("learner", ["es", "ppo", "ddpg"])
def test_the_world_varies_under_every_learner(learner):
    length = {"es": "generations=2", "ppo": "steps=600", "ddpg": "episodes=2"}[learner]
    overrides = (f"learner={learner}", f"learner.{length}", "agents=3", "test.trials=6")
    run = run_in("run", "environment=_dial", "vary={environment.best:{uniform:[0,1]}}", *overrides)
    for arrays in (run.test_arrays, agentlab.retest("run").test_arrays):
        best = arrays["setting.environment.best"].reshape(len(arrays["fitness"]), -1)
        assert len(np.unique(best)) == (6 if learner == "es" else 3)
        assert arrays["fitness"] == pytest.approx(
            -2 * (arrays["dialled"] - best) ** 2, abs=0.05 * (learner == "ppo") + 1e-6
        )


def test_a_setting_that_is_null_can_vary():
    lab = agentlab.compose(*DIAL, "controller=_sized", "learner=none", "vary={controller.reach:[0.1,0.9]}")
    assert lives_of(lab).measures["dialled"].ravel().tolist() == [0.1, 0.9]


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (["vary={controller.levl:{norm:[0,1]}}"], "no setting controller.levl.*controller.level"),
        (["vary={controller.level:{normal:[0,1]}}"], "no distribution 'normal'.*norm"),
        (["vary={controller.level:{beta:[2]}}"], "a, b, loc, scale"),
        (["vary={controller.level:{norm:[9,0.1]}}"], "outside the bounds"),
        (["vary=wrong.csv"], "row 3, column controller.level: 1.5 is not a number of at least 0 and at most 1"),
        (["vary=unknown.csv"], "row 1, column age: there is no such setting"),
        ([NORMAL, "controller=_sized"], "fixes a size"),
        (["learner=cma", "evolve=[controller.idle]"], "nothing reads controller.idle"),
    ],
)
def test_what_cannot_vary_is_refused_before_any_work(overrides, words):
    Path("wrong.csv").write_text("controller.level\n0.5\n1.5\n")
    Path("unknown.csv").write_text("controller.level,age\n0.5,30\n")
    with pytest.raises(UserError, match=words):
        run_in("run", *DIAL, "learner=none", *overrides)
    assert not Path("run").exists()
