"""A control or a lesion reaches everything in the agent that acts on it, and one that reaches nothing says so."""

import numpy as np
import pytest

import agentlab
from agentlab import Affect, Control, Feeling, Measure, State, Trait, UserError
from doors import DIAL, LIKING, LIVES, lives_of, mean_return
from support import run_in

CHANCE = pytest.approx(0.5, abs=0.08)
LEARNT = pytest.approx(0.95, abs=0.01)  # only the first of ten trials is a guess
LIT = ("environment=_doors", "environment.lit=true", "controller=_chooser", "controller.source=lamp", *LIVES)


@agentlab.register
class Spirits(Affect):
    """One `learn` both moves the feeling and acts on it."""

    option = "_spirits"

    def channels(self, wiring):
        return [Feeling("spirits"), Trait("total"), Measure("acted_on")]

    def learn(self, tick):
        tick.spirits += 1
        tick.total += tick.spirits
        tick.acted_on = tick.total


@agentlab.register
class Delay(Control):
    option = "_delay"

    def channels(self, wiring):
        return [State("last", size=len(wiring.felt))]

    def relay(self, tick):
        tick.felt = tick.last
        tick.last = tick.feelings[tick.routes]


@pytest.mark.parametrize("source", ["felt", "liking", "noted"])
def test_a_control_reaches_every_way_of_reading_a_feeling(source):
    own = (*LIKING, f"controller.source={source}")
    assert mean_return(*own) == LEARNT  # for `noted`, only if `learn` gets the feeling from after the outcome
    assert mean_return(*own, "control=yoked") == CHANCE
    assert mean_return(*own, "control=constant") == CHANCE


def test_a_control_replaces_only_the_feelings_that_it_names_and_those_that_are_no_input():
    assert mean_return(*LIKING, "control=constant", "control.feelings=[warmth]") == LEARNT
    assert mean_return(*LIKING, "control=constant", "control.feelings=[liking]") == CHANCE
    assert (
        mean_return(*LIKING, "control=constant", "controller.source=liking", "affect._liking.to_input=false") == CHANCE
    )
    with pytest.raises(UserError, match=r"no feeling 'likng'.*liking"):
        agentlab.compose(*LIKING, "control=yoked", "control.feelings=[likng]")


def test_the_reward_keeps_the_true_feeling():
    rewarded = ("affect._liking.reward_weight={warmth:2}", "affect._liking.reward_on=level", "control=constant")
    outcomes = lives_of(agentlab.compose(*LIKING, *rewarded))
    assert outcomes.shaped - outcomes.fitness == pytest.approx(2)


@pytest.mark.parametrize("engine", ["auto", "python"])
def test_a_learn_that_makes_a_feeling_keeps_it_true_and_acts_on_the_replacement(engine):
    overrides = (*DIAL, "affect=_spirits", "learner=none", f"engine={engine}")
    for control, acted_on in (("none", 1 + 2), ("constant", 0.5 + 0.5)):
        lab = agentlab.compose(*overrides, f"control={control}")
        seen = lab.record(lab.origin[None], 1, ["spirits", "acted_on"])
        assert (seen["spirits"][-1], seen["acted_on"][-1]) == (2, acted_on)


def test_a_control_of_ones_own_relays_once_a_step_at_each_moment():
    lab = agentlab.compose(*LIKING, "environment.steps=3", "controller.source=noted", "control=_delay")
    seen = lab.record(lab.origin[None], 8, ["noted", "liking"])
    assert np.array_equal(seen["noted"][1:], seen["liking"][:-1])


@pytest.mark.parametrize("lifetime", ["null", 10])
def test_a_learner_is_yoked_to_another_life_of_the_same_age(lifetime):
    lab = agentlab.compose(*LIKING, "control=yoked", f"lifetime={lifetime}", "learner=ppo", "learner.steps=0")
    cohort, felt = lab.cohort(range(300)), []
    for episode in range(3):
        cohort.begin(episode)
        cohort.perceive()
        felt.append(cohort["felt"])
        cohort.act()
        cohort.respond()
    assert felt[0].tolist() == [[0, 1]] * 300  # the other life is newborn too, and the first trial is not left empty
    assert felt[2][:, 0].mean() == CHANCE
    assert (felt[2][:, 0] == cohort["paying"]).mean() == CHANCE


@pytest.mark.parametrize("lesion", ["lamp", "sensed_lamp"])
@pytest.mark.parametrize("engine", ["auto", "python"])
def test_a_lesion_of_an_observation_reaches_the_agent_and_not_the_world(lesion, engine):
    outcomes = lives_of(agentlab.compose(*LIT, f"lesion=[{lesion}]", f"engine={engine}"))
    assert mean_return(*LIT) == 1
    assert outcomes.fitness.mean() == CHANCE
    assert np.array_equal(outcomes.measures["lamp_was"], 1 - outcomes.fitness)


def test_a_lesion_at_the_mean_takes_it_from_the_intact_test():
    intact = run_in("intact", *LIKING)
    lesioned = agentlab.retest("intact", "lesion=[liking:mean]")
    paying = agentlab.record(intact, "life")["paying"].mean()
    assert lesioned.result["held_at"] == {"liking": pytest.approx(0.9 * paying)}
    assert agentlab.record(lesioned, trials=2)["liking"].tolist() == pytest.approx([0.9 * paying] * 20)
    with pytest.raises(UserError, match="not trained yet"):
        run_in("untrained", "environment=_doors", "lesion=[hidden:mean]")


@pytest.mark.parametrize("engine", ["auto", "python"])
@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (["control=yoked"], None),
        (["lesion=[liking]"], None),
        (["lesion=[memory]"], None),
        (["control=yoked", "control.feelings=[warmth]", "controller.source=warmth"], "changed no value"),
        (["lesion=[lamp]", "controller.source=lamp"], "changed no value"),
        (["lesion=[warmth:0.5]", "controller.source=warmth"], None),
    ],
)
def test_an_empty_manipulation_is_known_for_one(overrides, words, engine):
    lab = agentlab.compose(*LIKING, "agents=8", f"engine={engine}", *overrides)
    said = lab.why_empty(lives_of(lab))
    assert words in said if words else said is None


@pytest.mark.parametrize("manipulation", ["control=yoked", "lesion=[warmth]"])
def test_a_run_says_that_nothing_reads_what_was_changed(manipulation):
    with pytest.warns(UserWarning, match="Nothing reads"):
        run = run_in("run", *LIKING, "controller.source=nothing", manipulation)
    assert manipulation in run.result["empty_manipulation"]
