"""Evolution among partners, on games whose outcome theory gives."""

import numpy as np
import pytest
from scipy.stats import binom

import agentlab
import doors  # noqa: F401
from agentlab import Action, Observation, UserError
from support import trained

LEARNERS = pytest.mark.parametrize("learner", ["ga", "steady_ga", "es", "cma"])
LEVEL = "controller.level"
GENE = "controller=_setter", f"evolve=[{LEVEL}]", "learner.population=12", "learner.generations=100"


@agentlab.register
class HawkAndDove(agentlab.Environment):
    """The prize is 1, and a fight costs its loser 4. Fighting one time in four is stable."""

    option = "_hawk_and_dove"
    players: int = 2

    @property
    def max_steps(self):
        return 1

    def channels(self, wiring):
        return [Observation("blank", 0, 1), Action("fight", 0, 1)]

    def respond(self, tick):
        other = tick.fight[::-1]
        tick.reward = (1 + tick.fight - other - 4 * tick.fight * other) / 2


def level(*overrides):
    lab = agentlab.compose(*GENE, *overrides)
    return lab.evolved(trained(lab).champions()[0])[LEVEL]


@LEARNERS
def test_giving_spreads_just_past_hamiltons_threshold(learner):
    """The benefit is three times the cost, so the threshold is a third."""
    game = "environment=_commons", f"learner={learner}", "learner.same_trials=true"
    assert level(*game, f"{LEVEL}=0.9", "learner.relatedness=0.3") < 0.1
    assert level(*game, f"{LEVEL}=0.1", "learner.relatedness=0.367") > 0.9


@pytest.mark.parametrize("learner", ["es", "cma"])
@pytest.mark.parametrize("relatedness", [0, 0.5])
def test_one_genome_settles_where_no_mutant_does_better(learner, relatedness):
    """Among relatives the stable share of fights is (1 - r) / (1 + r) times that among strangers (Grafen, 1979)."""
    game = "environment=_hawk_and_dove", f"learner={learner}", f"learner.relatedness={relatedness}"
    found = level(*game, f"{LEVEL}=0.9", "learner.population=60")
    assert found == pytest.approx((1 - relatedness) / (1 + relatedness) / 4, abs=0.03)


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
