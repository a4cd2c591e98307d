"""The report's curves over training and over a life, and its evolved settings."""

import numpy as np
import pytest

import agentlab
from agentlab.cli.main import main
from agentlab.report import curves, lives
from agentlab.runs.comparing.groups import group_runs
from levers import LEVERS
from levers import table as saved


def drawn(chart):
    """Each panel's mean curve, by the label of its y axis."""
    return {axis.get_ylabel(): axis.lines[0].get_ydata() for axis in chart.figure.axes}


def test_a_shaped_return_is_named_and_has_a_figure_of_its_own():
    design = "affect._noise.reward_weight=0,1", "seed=0,1", "learner.generations=3"
    runs = agentlab.sweep(*LEVERS, *design, "hydra.sweep.dir=sweep").runs
    plain, shaped = map(drawn, curves.learning(group_runs(runs)).items)
    assert plain["best fitness"] == pytest.approx(np.mean([run.metrics["best"] for run in runs[:2]], 0))
    assert shaped["mean shaped return"] == pytest.approx(np.mean([run.metrics["mean"] for run in runs[2:]], 0))


@pytest.fixture
def runs():
    return agentlab.sweep(*LEVERS, "seed=range(3)", "learner.generations=3", "hydra.sweep.dir=sweep").runs


@pytest.mark.parametrize(("agents", "unit"), [(1, "seeds"), (4, "agents")])
def test_the_curve_over_a_life_is_over_seeds_or_over_a_cohorts_agents(runs, agents, unit):
    courses = np.random.default_rng(0).normal(np.arange(20), size=(len(runs), agents, 20))
    for run, own in zip(runs, courses, strict=True):
        run.config |= {"lifetime": 20, "agents": agents}
        run.test_arrays |= {"life.shocks": own, "fitness": np.zeros((agents, 1))}
    chart, table = lives.section(group_runs(runs)).items
    assert drawn(chart)["shocks"] == pytest.approx(courses.mean((0, 1)))
    assert f"over {unit}" in table.note
    _, first, last, shocks = table.rows[-1]
    assert (first, last, *shocks) == pytest.approx((19, 20, *agentlab.estimate(courses[..., 18:].mean(2))))


def test_evolved_settings_are_shown_over_generations_and_seeds(runs):
    courses, key = np.random.default_rng(0).uniform(size=(len(runs), 3)), "affect.unease.Rate"
    for run, course in zip(runs, courses, strict=True):
        run.metrics[f"evolved.{key}"], run.result["evolved"] = course, {key: course[-1]}
    over_generations, dots, table = curves.evolved(group_runs(runs)).items
    assert drawn(over_generations)["unease Rate"] == pytest.approx(courses.mean(0))
    assert dots.figure.axes[0].lines[0].get_xdata() == pytest.approx(courses[:, -1])
    assert table.rows == [["all", key, 3, agentlab.estimate(courses[:, -1])]]


def test_a_report_has_what_real_lives_and_genes_gave():
    design = "lifetime=2", "evolve=[affect._unease.height]", "seed=range(3)", "learner.generations=3"
    runs = agentlab.sweep(*LEVERS, *design, "hydra.sweep.dir=sweep").runs
    assert main(["report", "sweep"]) == 0
    by_age = [row["fitness mean"] for row in saved("sweep/report", "results-by-age")]
    assert np.mean(by_age) == pytest.approx(np.mean([run.test["fitness"] for run in runs]), abs=1e-5)
    (row,) = saved("sweep/report", "evolved-settings")
    assert row["value mean"] == pytest.approx(np.mean([run.result["evolved"][row["setting"]] for run in runs]))


def test_a_learner_that_searches_nothing_has_no_learning_curve(runs, monkeypatch):
    assert curves.learning(group_runs(runs)).items
    monkeypatch.setattr(type(runs[0].lab.learner), "searches", False)
    assert not curves.learning(group_runs(runs)).items
