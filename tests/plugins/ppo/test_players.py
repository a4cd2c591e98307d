"""PPO in a world of several players."""

import numpy as np
import pytest

import agentlab
from agentlab import Choice, Controller, Environment, Observation, UserError


@agentlab.register
class Errands(Environment):
    """Each player is paid for naming its own sign, or if it is odd the opposite. Player 0 leaves after two steps."""

    option = "_errands"
    players: int = 3
    opposed: bool = True

    @property
    def max_steps(self):
        return 5

    def channels(self, wiring):
        return [Observation("sign", -1, 1), Choice("answer", 2)]

    def present(self, tick):
        for player in range(self.players):
            tick.sign[player] = 2 * np.random.randint(2) - 1

    def respond(self, tick):
        for player in range(self.players):
            tick.reward[player] = (tick.answer[player] == (tick.sign[player] > 0)) != player % 2 * self.opposed
        tick.terminated[0] = tick.step >= 1


@agentlab.register
class Stubborn(Controller):
    option = "_stubborn"

    def act(self, tick):
        tick.outputs = 1, 0


ERRANDS = "environment=_errands", "learner=ppo", "controller.activation=tanh", "learner.critic_widths=[8]"


def trained(*overrides, **seats):
    lab = agentlab.compose(*ERRANDS, "learner.steps=10000", *overrides).changed(**seats)
    training = lab.learner.start(lab, None)
    metrics = [training.step(index) for index in range(lab.iterations)]
    results = lab.test(training.champions(), 400).measures
    return [results[f"player{player}.fitness"].mean() for player in range(3)], metrics, training


def test_shared_weights_serve_every_seat_and_a_player_that_has_left_adds_no_steps():
    by_seat, metrics, training = trained("environment.opposed=false")
    assert by_seat == [2, 5, 5]
    assert metrics[-1]["mean"] == pytest.approx(4, abs=0.2)
    assert training.state()["agent0.network0.input_moments"][0, 0] == 20 * 512 * 12 / 5


def test_separate_weights_each_learn_from_their_own_reward():
    assert trained("share_weights=false")[0] == [2, 5, 5]
    assert trained()[0] == [2, 0, 5]  # the majority has its way


def test_a_seat_without_weights_is_left_as_it_is():
    by_seat = trained(player1={"controller": {"name": "_stubborn"}})[0]
    assert by_seat == [2, pytest.approx(2.5, abs=0.2), 5]


@pytest.mark.parametrize("engine", ["auto", "python"])
def test_a_group_resumes_exactly(engine):
    sizes = "learner.steps=28", "learner.lanes=2", "learner.horizon=7", "share_weights=false", f"engine={engine}"
    lab = agentlab.compose(*ERRANDS, *sizes)
    whole, resumed = (lab.learner.start(lab, None) for _ in range(2))
    whole.step(0)
    resumed.restore(whole.state())
    assert resumed.step(1) == whole.step(1)
    np.testing.assert_equal(resumed.state(), whole.state())


def test_one_set_of_weights_cannot_serve_two_functions():
    with pytest.raises(UserError, match="share_weights=false"):
        agentlab.compose(*ERRANDS).changed(player1={"lesion": ["hidden.0"]}).check()
    with pytest.raises(UserError, match="trains one player"):
        agentlab.compose("environment=_errands", "learner=ddpg")
