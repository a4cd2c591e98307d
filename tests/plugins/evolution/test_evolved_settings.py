"""`evolve=` under each learner, on a task whose best rate is known: the one that learns at once."""

import numpy as np
import pytest

import agentlab
from agentlab import Action, Field, Observation, UserError
from agentlab.report import Chart, curves
from agentlab.runs.comparing.groups import group_runs
from support import assert_same_run, run_in, trained

RATE = "affect.rescorla_wagner.rate"
TASK = ("+experiment=conditioning", f"evolve=[{RATE}]")
SEARCH = (*TASK, "learner.objective={freezing:1}", "learner.population=8", "learner.trials=1", "test.trials=2")


def freezing(rate):
    return np.mean(1 - (1 - rate) ** np.arange(20))


@pytest.mark.parametrize("learner", ["ga", "steady_ga", "es", "cma"])
def test_an_evolved_setting_goes_into_the_test_init_resume_and_the_report(tmp_path, learner):
    length = 50 if learner == "es" else 30  # its steps suit networks, and are short for a lone gene
    search = (*SEARCH, f"learner={learner}", f"schedule_length={length}")
    run = run_in(tmp_path / "run", *search, f"learner.generations={length}")
    rate = run.result["evolved"][RATE]
    assert rate > 0.8
    assert run.test["freezing"] == pytest.approx(freezing(rate), abs=1e-6)
    assert agentlab.retest(run.folder, f"hydra.run.dir={tmp_path / 'test'}").test == run.test
    heir = run_in(tmp_path / "heir", "+experiment=conditioning", f"init={run.folder}")
    assert heir.lab.affects[0].rate == rate
    assert heir.test == pytest.approx(run.test)

    run_in(tmp_path / "resumed", *search, f"learner.generations={length - 3}")
    agentlab.resume(tmp_path / "resumed", f"learner.generations={length}")
    assert_same_run(run.folder, tmp_path / "resumed")
    chart = next(item for item in curves.evolved(group_runs([run])).items if isinstance(item, Chart))
    assert chart.figure.axes[0].lines[0].get_ydata()[-1] == pytest.approx(rate)


@agentlab.register
class Mark(agentlab.Environment):
    """An aim at `best` earns most. Overshooting costs more than falling short."""

    option = "_mark"
    best: float = 0.8
    overshoot: float = 10.0
    wind: float = 0.0

    @property
    def max_steps(self):
        return 1

    def channels(self, wiring):
        return [Observation("blank", 0, 1), Action("aim", 0, 1)]

    def respond(self, tick):
        miss = tick.aim - self.best - self.wind * np.random.normal()
        tick.reward = -(miss**2) * (self.overshoot if miss > 0 else 1)


@agentlab.register
class Archer(agentlab.Controller):
    option = "_archer"
    aim: float = Field(0.2, ge=0, le=1)
    idle: float = Field(0.2, ge=0, le=1)

    def act(self, tick):
        tick.outputs[0] = self.aim + (self.idle > 2)


def aims(*overrides, cases):
    """The evolved aim for each case of (seed, first aim, best aim)."""
    lab = agentlab.compose("environment=_mark", "controller=_archer", "evolve=[controller.aim]", *overrides)
    for seed, first, best in cases:
        controller, environment = lab.config["controller"] | {"aim": first}, lab.config["environment"] | {"best": best}
        own = lab.changed(seed=seed, controller=controller, environment=environment)
        yield own.evolved(trained(own).champions()[0])["controller.aim"]


@pytest.mark.parametrize("learner", ["ga", "steady_ga", "es", "cma"])
def test_a_setting_finds_its_best_value_from_a_bound_at_one_and_beside_one(learner):
    cases = [(0, 0.2, 0.8), (1, 0.0, 1.0), (2, 1.0, 0.04), (3, 0.0, 0.5)]
    found = aims(f"learner={learner}", "learner.generations=100", "learner.trials=1", cases=cases)
    # Eight bits make steps of 0.008.
    assert list(found) == pytest.approx([best for *_, best in cases], abs=0.012 if "ga" in learner else 0.003)


@pytest.mark.parametrize("covariance", ["full", "diagonal"])
def test_cma_stays_sound_long_after_one_setting_has_settled_while_another_drifts(covariance):
    search = "learner=cma", "learner.generations=600", "learner.population=30", f"learner.covariance={covariance}"
    found = aims(*search, "learner.trials=1", "evolve=[controller.aim,controller.idle]", cases=[(0, 0.2, 0.8)])
    assert list(found) == pytest.approx([0.8], abs=1e-4)


def test_luck_does_not_hold_cma_at_a_bound():
    search = "learner=cma", "learner.generations=30", "environment.wind=0.3", "environment.overshoot=1"
    found = aims(*search, cases=[(seed, 0.0, 0.1) for seed in range(8)])
    assert np.mean(list(found)) == pytest.approx(0.1, abs=0.045)


def test_genes_too_narrow_for_a_setting_are_refused():
    with pytest.raises(UserError, match="cannot reach its bounds"):
        agentlab.compose(*TASK, "learner=ga", "learner.weight_limit=2")
    agentlab.compose(*TASK, "learner=ga", "learner.weight_limit=2.5")


def test_a_value_that_is_typed_for_a_test_replaces_the_evolved_one(tmp_path):
    run = run_in(tmp_path / "run", *SEARCH, "learner=cma", "learner.generations=5")
    tested = agentlab.retest(run.folder, f"{RATE}=0.1", f"hydra.run.dir={tmp_path / 'test'}")
    assert tested.test["freezing"] == pytest.approx(freezing(0.1), abs=1e-6)
    usual = agentlab.retest(run.folder, f"{RATE}=0.2,0.3", f"hydra.sweep.dir={tmp_path / 's'}", multirun=True)
    assert [each.test["freezing"] for each in usual.runs][:2] == pytest.approx([freezing(0.2), freezing(0.3)], abs=1e-6)


def test_one_gene_is_enough_for_a_diagonal_covariance():
    found = aims("learner=cma", "learner.covariance=diagonal", "learner.generations=20", cases=[(0, 0.2, 0.8)])
    assert list(found) == pytest.approx([0.8], abs=1e-3)


def test_an_objective_names_results(tmp_path):
    with pytest.raises(UserError, match="no result 'frezing'"):
        run_in(tmp_path / "run", *TASK, "learner=ga", "learner.objective={frezing:1}")


def test_the_genes_of_an_experiment_apply_only_to_a_search():
    assert len(agentlab.compose("+experiment=happiness", "learner=cma").genes) == 6
    assert not agentlab.compose("+experiment=happiness").genes
