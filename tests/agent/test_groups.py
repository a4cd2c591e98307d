"""The faults that libraries of several agents have had, one test for each."""

import numpy as np
import pytest

import agentlab
from agentlab import Affect, Choice, Controller, Environment, Feeling, Field, Measure, Observation, State, Trait
from doors import lives_of

ARENA = ("environment=_arena", "controller=_claimant", "affect=_echo", "affect._echo.expressed=true")
LIVES = (*ARENA, "learner=none", "agents=600", "lifetime=3")


@agentlab.register
class Arena(Environment):
    """One claimant wins each step's prize: any of them, or with `favour` the first. Player 0 leaves at random."""

    option = "_arena"
    time_limit = True
    players: int = 3
    favour: float = 0.0
    hazard: float = 0.0

    @property
    def max_steps(self):
        return 6

    def channels(self, wiring):
        return [Observation("badge", 0, 3), Choice("claim", 2)]

    def reset(self, tick):
        tick.badge = 1 + np.arange(self.players)

    def respond(self, tick):
        luck = np.random.random(self.players) + self.favour * (tick.badge == 1)
        tick.reward[np.argmax(tick.claim * luck)] = tick.claim.max()
        tick.terminated[0] = np.random.random() < self.hazard


@agentlab.register
class Claimant(Controller):
    option = "_claimant"
    greed: float = Field(1.0, ge=0, le=1)

    def channels(self, wiring):
        results = ("claims", "counted", "lessons", "born_with", "saw", "was_paid", "ending", "own_greed")
        return [State("count"), Trait("learnt"), Trait("gift"), *map(Measure, results)]

    def birth(self, tick):
        tick.gift = np.random.random()

    def act(self, tick):
        tick.claims += tick.choose([1 - self.greed, self.greed]) * 2**tick.step
        tick.count += 1
        tick.counted, tick.born_with, tick.saw, tick.own_greed = tick.count, tick.gift, tick.inputs[0], self.greed

    def learn(self, tick):
        tick.learnt += 1
        tick.lessons, tick.ending = tick.learnt, tick.terminated + 2 * tick.truncated
        tick.was_paid += tick.reward


@agentlab.register
class Echo(Affect):
    """Feels its `voice` and half of what it last sensed in the others."""

    option = "_echo"
    voice: float = 1.0

    def channels(self, wiring):
        return [Feeling("echo"), Measure("heard")]

    def attend(self, tick):
        tick.echo = self.voice + 0.5 * tick.others_echo

    def learn(self, tick):
        tick.heard = tick.others_echo


def by_seat(*overrides):
    """Each result as (player, group, trial of the life)."""
    by_age = lives_of(agentlab.compose(*LIVES, *overrides)).by_age
    names = (name.removeprefix("player0.") for name in by_age if name.startswith("player0."))
    return {name: np.array([by_age[f"player{player}.{name}"] for player in range(3)]) for name in names}


@pytest.fixture(scope="module")
def perilous():
    return by_seat("environment.hazard=0.3", "controller.greed=0.5")


def test_no_seat_always_wins_a_contested_prize():
    assert by_seat()["fitness"].mean((1, 2)) == pytest.approx([2, 2, 2], abs=0.1)
    # Where the task does favour a seat, evolution gives it to every individual equally often.
    lab = agentlab.compose(*ARENA, "environment.favour=1", "evolve=[controller.greed]")
    assert lab.outcomes(np.full((4, 1), 2.5), 0, 30, relatedness=0.0).fitness.mean(1) == pytest.approx([2] * 4)


def test_the_order_of_the_players_does_not_matter():
    voices = np.array([1.0, 2.0, 7.0])
    heard = np.zeros(3)
    for _ in range(6):
        shown = voices + 0.5 * heard
        heard = (shown.sum() - shown) / 2
    for order in ([0, 1, 2], [2, 0, 1]):
        table = ",".join(f"player{seat}.affect._echo.voice:[{voices[who]}]" for seat, who in enumerate(order))
        assert by_seat(f"vary={{{table}}}", "agents=1")["heard"][:, 0, 0] == pytest.approx(heard[order])


def test_a_player_that_has_left_no_longer_senses_shows_or_learns(perilous):
    assert np.array_equal(perilous["lessons"], perilous["length"].cumsum(2))
    assert np.array_equal(perilous["counted"], perilous["length"])
    at_once = perilous["length"][0] == 1
    assert (perilous["heard"][0][at_once] == 1).all()
    assert (perilous["heard"][1][at_once] == 2 - 0.5**5).all()  # the mean of the one other who is left


def test_a_trial_ends_when_one_has_died_and_the_others_are_cut_short(perilous):
    assert (perilous["length"][1:] == 6).all()
    assert (perilous["ending"][1:] == 2).all()
    assert (perilous["ending"][0][perilous["length"][0] < 6] == 1).all()
    assert set(perilous["ending"][0][perilous["length"][0] == 6]) == {1, 2}


def test_each_player_has_its_own_view_and_reward(perilous):
    assert [set(own.ravel()) for own in perilous["saw"]] == [{1}, {2}, {3}]
    assert np.array_equal(perilous["was_paid"], perilous["fitness"])
    assert (perilous["fitness"].sum(0) <= 6).all()
    assert (perilous["fitness"][perilous["claims"] == 0] == 0).all()


def test_a_group_is_the_same_whichever_worlds_run_beside_it(perilous):
    alone = by_seat("environment.hazard=0.3", "controller.greed=0.5", "agents=3", "engine=python")
    for name, values in alone.items():
        assert values == pytest.approx(perilous[name][:, :3]), name


@pytest.mark.parametrize("relatedness", [0.999, 1.0])
def test_a_clone_has_every_setting_of_its_original(relatedness):
    lab = agentlab.compose(*ARENA, "environment.favour=1", "evolve=[controller.greed]", "affect._echo.voice=3")
    greedy_and_meek = lab.outcomes(np.array([[2.5], [-2.5]]), 0, 30, relatedness=relatedness)
    assert greedy_and_meek.fitness.mean(1) == pytest.approx([2, 0])
    assert greedy_and_meek.measures["heard"] == pytest.approx(np.full((2, 30), 3 * (2 - 0.5**5)))


def test_twins_draw_apart(perilous):
    assert len(np.unique(perilous["born_with"][..., 0])) > 0.999 * 3 * 600
    assert (perilous["claims"][1] == perilous["claims"][2]).mean() == pytest.approx(0.5**6, abs=0.01)
