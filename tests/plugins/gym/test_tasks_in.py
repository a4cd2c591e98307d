"""Gymnasium's tasks as environments."""

import pickle
import random

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import agentlab
from agentlab import Canvas, UserError
from support import assert_same_run, random_weights, refusal, run_in

GYM = "+experiment=gym"


class Probe(gymnasium.Env):
    """Pays the sum of its action, which must be legal, and shows the top of its observation space."""

    open_now = 0
    metadata = {"render_modes": ["rgb_array"], "render_fps": 1}

    def __init__(self, actions, seen, label=None, sizes=None):
        self.action_space, self.observation_space, self.options = actions, seen, (label, sizes)
        Probe.open_now += 1

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        np.random.RandomState(seed)  # takes only 32 bits
        self.steps = 0
        return self.observation_space.high, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        self.steps += 1
        leaves = action.values() if isinstance(action, dict) else [action]
        return self.observation_space.high, float(sum(map(np.sum, leaves))), False, False, {}

    def render(self):
        assert self.render_mode == "rgb_array"
        return np.full((2, 3, 3), self.steps, np.uint8)

    def close(self):
        Probe.open_now -= 1


@pytest.fixture
def offer(monkeypatch):
    def register(maker, steps=5):
        spec = gymnasium.envs.registration.EnvSpec("Own-v0", maker, max_episode_steps=steps)
        monkeypatch.setitem(gymnasium.registry, spec.id, spec)
        return GYM, "environment.id=Own-v0"

    return register


def probe(actions=None, seen=None):
    return lambda **options: Probe(actions or spaces.Discrete(2), seen or spaces.Box(-1, 1, (3,)), **options)


@pytest.mark.parametrize(
    ("actions", "least", "most"),
    [
        (spaces.Box(0, 1, (1,), np.int64), 0, 1),
        (spaces.Box(-300, 200, (1, 1), np.int16), -300, 200),
        (spaces.MultiDiscrete([2, 11], start=[0, 25]), 25, 36),
        (spaces.MultiBinary(3), 0, 3),
        (spaces.Discrete(3, start=-1), -1, 1),
        (spaces.Dict(a=spaces.Discrete(3, start=4), b=spaces.Box(-2, 3, (2,))), 0, 12),
    ],
)
def test_both_ends_of_every_action_are_reached(offer, actions, least, most):
    lab = agentlab.compose(*offer(probe(actions)), "engine=python")
    for level, expected in ((0.0005, least), (0.9995, most)):
        batch = lab.batch(random_weights(lab), 1)
        batch.perceive()
        motors = lab.wiring.of(agentlab.Motor)
        batch["outputs"] = np.concatenate(
            [0.5 + (level - 0.5) * (np.linspace(0, 1, each.rows) if each.choice else np.ones(1)) for each in motors]
        )
        batch.respond()
        assert batch["reward"][0] == pytest.approx(expected, abs=0.01)


def test_evolution_finds_the_best_of_several_choices(offer):
    task = offer(probe(spaces.MultiDiscrete([2, 11], start=[0, 25])))
    run = agentlab.run(*task, "learner.generations=30", "learner.trials=1", "test.trials=2")
    assert run.test["fitness"] == 180


@pytest.mark.parametrize("kind", [np.float32, np.int64])
def test_an_action_as_wide_as_its_type_is_refused_by_name(offer, kind):
    top = np.finfo(kind).max if kind is np.float32 else np.iinfo(kind).max
    with pytest.raises(UserError, match=r"action_1 .* no bounds"):
        agentlab.compose(*offer(probe(spaces.Box(np.array([0, -top], kind), np.array([1, top], kind), dtype=kind))))


def test_each_number_seen_is_scaled_by_its_own_bound(offer):
    seen = spaces.Box(np.float32([0, -1, 0, -1e30]), np.float32([255, 1, 5000, 3]))
    lab = agentlab.compose(*offer(probe(seen=seen)), "engine=python")
    record = lab.record(random_weights(lab), 1, ["inputs", "observation"])
    np.testing.assert_allclose(record["inputs"][0, 0], [1, 1, 1, 3])
    np.testing.assert_equal(record["observation"][0, 0], seen.high)


def test_options_may_be_text_and_lists(offer):
    assert (
        len(agentlab.compose(GYM, "environment.id=FrozenLake-v1", "environment.options.map_name=8x8").wiring.inputs)
        == 64
    )
    lab = agentlab.compose(*offer(probe()), "environment.options={label:a,sizes:[1,[2.5]]}")
    assert lab.environment.task.instance().unwrapped.options == ("a", [1, [2.5]])


def test_a_task_without_a_time_limit_ends(offer):
    lab = agentlab.compose(GYM, "environment.id=Blackjack-v1", "engine=python")
    assert lab.wiring["observation"].one_hot == (32, 11, 2)
    assert not lab.test(random_weights(lab), 5).measures["cut_short"].any()
    lab = agentlab.compose(*offer(probe(), steps=None))
    endless = lab.test(random_weights(lab), 1)
    assert (endless.length.item(), endless.measures["cut_short"].item()) == (1000, 1)


def test_every_instance_is_closed(offer, monkeypatch):
    monkeypatch.setattr(Probe, "open_now", 0)
    lab = agentlab.compose(*offer(probe()), "lifetime=3")
    assert Probe.open_now == 0
    assert lab.test(random_weights(lab), 4).by_age["length"].tolist() == [[5, 5, 5]]
    assert Probe.open_now == 0


def test_the_fingerprint_covers_the_task_and_its_wrappers(offer):
    class Wrapped(gymnasium.Wrapper):
        pass

    lab = agentlab.compose(*offer(lambda: Wrapped(probe()())))
    assert all(each in lab.environment.relies_on() for each in (Probe, Wrapped, {"max_episode_steps": 5}))


def test_a_task_draws_itself(offer):
    def picture(task, steps):
        lab, canvas = agentlab.compose(*task), Canvas()
        batch = lab.batch(random_weights(lab), 1)
        for _ in range(steps):
            batch.step()
        lab.environment.draw(batch.tick(0, lab.environment), canvas)
        return canvas.shapes[0].detail

    np.testing.assert_equal(picture(offer(probe()), 3), np.full((2, 3, 3), 3))
    assert picture((GYM, "environment.id=CartPole-v1"), 1).shape == (400, 600, 3)


def test_running_statistics_do_not_outlast_a_trial(offer, tmp_path):
    task = offer(lambda: gymnasium.wrappers.NormalizeObservation(gymnasium.make("Pendulum-v1")), steps=10)
    small = *task, "learner.population=4", "test.trials=3", "schedule_length=3"
    whole = run_in(tmp_path / "whole", *small, "learner.generations=3")
    agentlab.resume(run_in(tmp_path / "halves", *small, "learner.generations=1").folder, "learner.generations=3")
    assert_same_run(whole.folder, tmp_path / "halves")
    assert agentlab.retest(whole.folder).test == whole.test


def test_a_task_that_draws_from_the_global_generators_repeats(offer):
    def noisy():
        return gymnasium.wrappers.TransformReward(probe()(), lambda _: np.random.normal() + random.random())

    lab = agentlab.compose(*offer(noisy))
    first, second = (lab.test(random_weights(lab), 3).fitness for _ in range(2))
    assert len(np.unique(first)) == 3
    np.testing.assert_equal(first, second)


@pytest.mark.parametrize("name", ["Pendulum-v1", "CartPole-v1", "Acrobot-v1", "Blackjack-v1", "FrozenLake-v1"])
def test_each_trial_is_that_of_a_new_instance_in_gymnasium(name):
    lab = agentlab.compose(GYM, f"environment.id={name}", "environment.steps=30", "engine=python")
    weights = random_weights(lab, sd=0.3)
    lab.test(weights, 2, stream="earlier")
    record = lab.record(weights, 1, ["task_seed", "observation", "actions", "reward", "terminated"])
    task = gymnasium.make(name)
    task.reset(seed=int(record["task_seed"][0, 0]))
    for step, action in enumerate(record["actions"][:, 0]):
        seen, *outcome = task.step(np.float32(action) if name == "Pendulum-v1" else int(action[0]))
        np.testing.assert_equal(record["observation"][step, 0], spaces.flatten(task.observation_space, seen))
        assert [record["reward"][step, 0], record["terminated"][step, 0]] == outcome[:2]


def test_evolution_balances_the_pole():
    budget = "learner.generations=30", "learner.population=30", "learner.trials=2"
    run = agentlab.run(
        GYM, "environment.id=CartPole-v1", "environment.steps=60", *budget, "test.trials=20", "threads=1"
    )
    assert run.metrics["mean"][0] < 35
    assert run.test["fitness"] > 55


@pytest.mark.filterwarnings("ignore:.*out of date")
@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("environment.id=Pendulm-v1", "Pendulum"),
        ("environment.id='os:Thing-v0'", "environment.id"),
        ("environment.id=Hopper-v3", "gymnasium-robotics"),
        ("environment.id=FrozenLake-v1 environment.options.map_name=9x9", "environment.options"),
        ("environment.id=FrozenLake-v1 environment.options.inner='os:Thing-v0'", "names code"),
    ],
)
def test_a_task_that_cannot_be_made_is_refused(capsys, overrides, message):
    assert message in refusal(capsys, GYM, *overrides.split())


def test_what_a_constructor_draws_is_the_same_throughout_a_run():
    def lakes(*more):
        lab = agentlab.compose(GYM, "environment.id=FrozenLake-v1", "environment.options.map_name=null", *more)
        tasks = [lab.environment.task, pickle.loads(pickle.dumps(lab.environment.task))]
        return {task.instance().unwrapped.desc.tobytes() for task in tasks for _ in range(3)}

    assert len(lakes()) == 1
    assert lakes() == lakes("lesion=[sensed_observation]", "test.environment.steps=9")
