"""The report's curves over training and over a life, and its evolved settings."""

import numpy as np
import pandas as pd
import pytest

import agentlab
from agentlab.cli.main import main
from agentlab.report import curves, general, lives, training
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


def test_a_genes_starting_value_is_never_shown_as_if_in_force():
    key = "affect._unease.height"
    sweep = agentlab.sweep(
        *LEVERS, f"evolve=[{key}]", f"{key}=0.2,0.9", "learner.generations=2", "hydra.sweep.dir=sweep"
    )
    assert [group.label for group in group_runs(sweep.runs)] == [
        "starting unease height 0.2",
        "starting unease height 0.9",
    ]
    for results in (sweep.results, pd.read_csv("sweep/summary.csv")):
        assert key not in results
        assert results[f"evolved.{key}"].tolist() == pytest.approx([run.result["evolved"][key] for run in sweep.runs])
    assert [key, "evolved from 0.2 | evolved from 0.9"] in general.configuration(sweep.runs).items[1].rows


@pytest.mark.parametrize("count", [5, 8, 20])
def test_seeds_in_two_groups_are_told_from_seeds_that_only_scatter(count):
    rng = np.random.default_rng(count)
    scattered, stuck = rng.normal(15, 2, (300, count)), np.arange(count) < 0.4 * count
    assert np.mean([training.two_groups(values) is not None for values in scattered]) < 0.05
    for values in rng.normal(np.where(stuck, 7, 16), 0.3, (20, count)):
        assert training.two_groups(values).tolist() == stuck.tolist()
    assert training.two_groups(np.where(stuck, 16.0, 16.01)) is None


@pytest.mark.parametrize("length", [40, 1000])
def test_a_rising_curve_is_told_from_one_that_has_levelled_off(length):
    rng, time = np.random.default_rng(0), np.linspace(0, 1, length)
    curves = {
        "straight": time,
        "late": 1.0 * (time > 0.85),
        "level": 1 - np.exp(-8 * time),
        "flat": 0 * time,
        "falling": -time,
    }
    found = {
        name: np.mean([training.is_still_rising(curve + rng.normal(0, 0.03, length)) for _ in range(100)])
        for name, curve in curves.items()
    }
    assert found == pytest.approx({"straight": 1, "late": 1, "level": 0, "flat": 0, "falling": 0}, abs=0.05)


def test_a_report_says_when_training_is_in_doubt():
    runs = agentlab.sweep(*LEVERS, "seed=range(5)", "learner.generations=30", "hydra.sweep.dir=sweep").runs
    for run, fitness in zip(runs, (0.1, 7.0, 0.0, 6.9, 7.1), strict=True):
        run.result["test"]["fitness"], run.metrics["mean"] = fitness, np.arange(30.0)
    split, rising = training.doubts(group_runs(runs))
    assert "two groups by their fitness: 2 near 0.05 and 3 near 7." in split
    assert rising.startswith("Training had not levelled off")


def test_a_learner_that_searches_nothing_has_no_learning_curve(runs, monkeypatch):
    assert curves.learning(group_runs(runs)).items
    monkeypatch.setattr(type(runs[0].lab.learner), "searches", False)
    assert not curves.learning(group_runs(runs)).items
