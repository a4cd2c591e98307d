"""PettingZoo's parallel interface, in both directions."""

import numpy as np
import pytest
from gymnasium import spaces

import agentlab
import doors  # noqa: F401 (registers the parts)
from agentlab import UserError

pettingzoo = pytest.importorskip("pettingzoo")

from pettingzoo.test import parallel_api_test, parallel_seed_test  # noqa: E402

from agentlab_gym.envs import make_env  # noqa: E402
from agentlab_gym.parallel import make_parallel_env  # noqa: E402

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
COMMONS = ("environment=_commons", "environment.players=3", "environment.stay=2", "affect=_vanity")


class Relay(pettingzoo.ParallelEnv):
    """One agent dies in the first step, one is cut short in the second, and the last joins then and stays till 4."""

    metadata, possible_agents = {"name": "relay"}, ["dies", "tires", "joins"]

    def observation_space(self, agent):
        return spaces.Discrete(5)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.steps = ["dies", "tires"], 0
        return dict.fromkeys(self.agents, 0), {}

    def step(self, actions):
        assert list(actions) == self.agents
        self.steps += 1
        paid, self.agents = (
            dict.fromkeys(self.agents, self.steps),
            [["tires"], ["joins"], ["joins"], []][self.steps - 1],
        )
        ends = {"dies": self.steps == 1}, {"tires": self.steps == 2, "joins": self.steps == 4}
        return dict.fromkeys([*paid, *self.agents], self.steps), paid, *ends, {}


pettingzoo.register("parallel", "tests/relay-v0", Relay)


@pytest.mark.parametrize(
    "overrides", [["+experiment=alarm"], ["+experiment=pettingzoo", "environment.id=mpe/simple_push"]]
)
def test_a_task_that_is_taken_out_passes_pettingzoos_own_tests(overrides):
    parallel_api_test(make_parallel_env(*overrides), 100)
    parallel_seed_test(lambda: make_parallel_env(*overrides))


def test_each_agent_outside_has_its_own_view_reward_and_end():
    env = make_parallel_env(*COMMONS, "affect._vanity.expressed=true", "player2.affect._vanity.reward_on=level")
    seen, _ = env.reset(seed=0)
    assert [own.tolist() for own in seen.values()] == [[0, 1, 2.5], [1, 2, 2], [2, 3, 1.5]]
    gifts = {"player_0": np.ones(1), "player_1": np.zeros(1), "player_2": np.zeros(1)}
    assert env.step(gifts)[1] == {"player_0": -1, "player_1": 3, "player_2": 3}
    seen, _, terminated, _, infos = env.step(gifts)
    assert (list(terminated.values()), env.agents) == ([True, False, False], ["player_1", "player_2"])
    assert (seen["player_1"][2], infos["player_0"]["given"], infos["player_1"]["pot"]) == (3, 2, 2)
    with pytest.raises(UserError, match="no action for player_2"):
        env.step({"player_1": np.zeros(1)})
    with pytest.raises(UserError, match="make_parallel_env"):
        make_env(*COMMONS)


def test_a_task_that_is_brought_in_goes_as_it_does_in_a_loop_of_its_own():
    options = "environment.id=mpe/simple_speaker_listener", "environment.options.max_cycles=6"
    lab = agentlab.compose("+experiment=pettingzoo", *options, "controller.hidden=4")
    weights = np.random.default_rng(0).normal(size=(1, lab.wiring.weight_count))
    names = ["task_seed", "player0.space0_choice", "player1.space1_choice", "player1.observation", "player1.reward"]
    seeds, said, moves, seen, paid, _ = (values[:, 0] for values in lab.record(weights, 1, names).values())
    env = pettingzoo.make("parallel", "mpe/simple_speaker_listener", max_cycles=6)
    env.reset(seed=int(seeds[0]))
    for step in range(6):
        observed, rewards, *_ = env.step({"speaker_0": int(said[step]), "listener_0": int(moves[step])})
        assert (seen[step].tolist(), paid[step]) == (observed["listener_0"].tolist(), rewards["listener_0"])
    assert (len(paid), env.agents) == (6, [])


def test_agents_that_die_tire_and_join_late():
    results = agentlab.run(
        "environment=pettingzoo", "environment.id=tests/relay", "controller=passive", "learner=none"
    ).test
    assert [results[f"player{player}.fitness"] for player in range(3)] == [1, 1 + 2, 3 + 4]
    assert [results[f"player{player}.length"] for player in range(3)] + [results["cut_short"]] == [1, 2, 4, 0]
    with pytest.raises(UserError, match="no parallel task of PettingZoo"):
        agentlab.compose("+experiment=pettingzoo", "environment.id=os.system")
