"""Evolution among partners, on games whose outcome theory gives."""

import numpy as np
import pytest
from scipy.stats import binom

import agentlab
import doors  # noqa: F401
from agentlab import UserError
from support import trained

LEARNERS = pytest.mark.parametrize("learner", ["ga", "steady_ga", "es", "cma"])
LEVEL = "controller.level"
GENE = "controller=_setter", f"evolve=[{LEVEL}]", "learner.population=12", "learner.generations=100"


def level(*overrides):
    lab = agentlab.compose(*GENE, *overrides)
    return lab.evolved(trained(lab).champions()[0])[LEVEL]


@LEARNERS
def test_giving_spreads_just_past_hamiltons_threshold(learner):
    """The benefit is three times the cost, so the threshold is a third."""
    game = "environment=_commons", f"learner={learner}", "learner.same_trials=true"
    assert level(*game, f"{LEVEL}=0.9", "learner.relatedness=0.3") < 0.1
    assert level(*game, f"{LEVEL}=0.1", "learner.relatedness=0.367") > 0.9


def test_each_partner_is_a_clone_on_its_own_account():
    lab = agentlab.compose("environment=_commons", "environment.players=4", *GENE)
    population = np.array([[2.5], *[[-2.5]] * 99])
    givers = lab.outcomes(population, 0, 1000, relatedness=0.25).measures["pot"][0] / 4 - 1
    assert np.bincount(givers.round().astype(int)) / 1000 == pytest.approx(binom.pmf(range(4), 3, 0.25), abs=0.04)


def test_a_relatedness_that_cannot_hold_is_refused():
    with pytest.raises(UserError, match="_doors has none"):
        agentlab.compose("environment=_doors", "learner.relatedness=0.5")
    with pytest.raises(UserError, match=r"would act as 0\.5"):
        agentlab.compose("environment=_commons", "learner.relatedness=0.4", "learner.trials=2")
