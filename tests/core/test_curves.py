"""The report's curves over training and over a life, and its evolved settings."""


import numpy as np
import pytest

import agentlab
from agentlab.report import curves
from agentlab.runs.groups import group_runs
from levers import LEVERS


def drawn(chart):
    """Each panel's mean curve, by the label of its y axis."""
    return {axis.get_ylabel(): axis.lines[0].get_ydata() for axis in chart.figure.axes}


def test_a_shaped_return_is_named_and_has_a_figure_of_its_own():
    design = "affect._noise.reward_weight=0,1", "seed=0,1", "learner.generations=3"
    runs = agentlab.sweep(*LEVERS, *design, "hydra.sweep.dir=sweep").runs
    plain, shaped = map(drawn, curves.learning(group_runs(runs)).items)
    assert plain["best fitness"] == pytest.approx(np.mean([run.metrics["best"] for run in runs[:2]], 0))
    assert shaped["mean shaped return"] == pytest.approx(np.mean([run.metrics["mean"] for run in runs[2:]], 0))
