"""Each life has its own birth, agents live on from one run to the next, and a trial ends or is cut short."""

import numpy as np
import pytest

import agentlab
from agentlab import Affect, Choice, Constant, Environment, Feeling, Observation, UserError
from doors import DIAL, LIKING, LIVES, Dial, Doors, lives_of
from support import random_weights, run_in

pytestmark = pytest.mark.filterwarnings("ignore:.*cannot show whether it matters")


@agentlab.register
class Elsewhere(Doors):
    option = "_elsewhere"


@agentlab.register
class Corridor(Environment):
    """One step from cell 0 to cell 1, or from 1 to 1, which pays. Trials begin in either."""

    option = "_corridor"
    time_limit = True

    @property
    def max_steps(self):
        return 1

    def channels(self, wiring):
        return [Observation("cell", 0, 1, levels=2), Choice("walk", 1)]

    def reset(self, tick):
        tick.cell = tick.age % 2

    def respond(self, tick):
        tick.reward, tick.cell = tick.cell, 1


@agentlab.register
class DeadEnd(Corridor):
    option = "_dead_end"
    time_limit = False


@agentlab.register
class Lottery(Dial):
    option = "_lottery"

    def channels(self, wiring):
        draws = [np.random.random(), np.random.default_rng().random()]
        return [*super().channels(wiring), Constant("draws", draws)]

    def respond(self, tick):
        tick.reward = tick.draws.sum()


@agentlab.register
class Diary(Affect):
    option = "_diary"
    compiles = False

    def channels(self, wiring):
        return [Feeling("entries")]

    def attend(self, tick):
        tick.entries = tick.objects["entries"] = tick.objects.get("entries", 0) + 1


@pytest.mark.parametrize("lifetime", ["null", 1])
def test_no_network_can_know_a_coin_that_is_tossed_at_birth(lifetime):
    lab = agentlab.compose("environment=_doors", f"lifetime={lifetime}")
    weights = random_weights(lab)
    assert lab.test(weights, 1000).fitness.mean() == pytest.approx(0.5, abs=0.06)
    assert lab.evaluate(weights, 0, 1000) == pytest.approx(0.5, abs=0.06)
    cohort, tosses = lab.cohort([0]), []
    for episode in range(200):
        cohort.begin(episode)
        tosses.append(cohort["paying"])
    assert np.mean(tosses) == pytest.approx(0.5, abs=0.12)


def test_agents_live_on_with_their_age_what_they_learnt_and_their_world():
    first = run_in("first", *LIKING)
    second = run_in("second", *LIKING[:-1], "lifetime=1", "init=first")
    assert (first.test["fitness"], second.test["fitness"]) == (pytest.approx(0.95, abs=0.01), 1)
    assert second.test_arrays["first_age"].tolist() == [10] * 400
    assert run_in("third", *LIKING, "init=second").test_arrays["first_age"].tolist() == [11] * 400
    for folder, run in (("first", first), ("second", second)):  # a test repeats the lives from where they began
        assert np.array_equal(agentlab.retest(folder).test_arrays["fitness"], run.test_arrays["fitness"])
        assert np.array_equal(agentlab.record(run, "life")["fitness"], run.test_arrays["fitness"].ravel())
    for overrides in (["environment=_elsewhere"], ["control=yoked"], ["lesion=[memory]"]):
        changed = agentlab.run(*LIKING, "lifetime=1", "init=first", *overrides)
        assert changed.test["fitness"] == pytest.approx(0.5, abs=0.08)
    assert np.array_equal(agentlab.record(changed, "life")["fitness"], changed.test_arrays["fitness"].ravel())


def test_agents_whose_memory_is_a_python_object_do_not_live_on_without_it():
    overrides = (*DIAL, "affect=_diary", "learner=none", "agents=2")
    run_in("first", *overrides)
    with pytest.raises(UserError, match="cannot live on"):
        run_in("second", *overrides, "init=first")


def test_the_score_of_agents_that_only_live_comes_from_other_lives():
    run = run_in("run", *LIKING, "agents=100")
    assert run.score != run.test["fitness"]
    assert run.score == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize(("world", "values"), [("_corridor", [1, 2]), ("_dead_end", [0, 1])])
@pytest.mark.parametrize("engine", ["auto", "python"])
def test_only_a_time_limit_lets_a_learner_count_on_where_it_landed(world, values, engine):
    overrides = ("controller=tabular", "controller.discount=0.5", "controller.rate=0.5", "lifetime=200", "learner=none")
    lab = agentlab.compose(f"environment={world}", f"engine={engine}", *overrides)
    assert lives_of(lab).agents.learnt["controller=tabular.q_values"][0] == pytest.approx(values)


def test_what_a_part_draws_as_it_is_built_depends_on_the_seed_of_its_first_run():
    overrides = ("environment=_lottery", "controller=_setter", *LIVES)
    first, again, other = (
        run_in(name, *overrides, f"seed={seed}") for name, seed in zip("abc", (1, 1, 2), strict=True)
    )
    assert first.test == again.test != other.test
    assert first.result["drawn_world"]
    assert agentlab.retest("a", "seed=5").test == first.test
