"""Our compositions as Gymnasium's environments."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import SyncVectorEnv
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from threadpoolctl import threadpool_limits

import agentlab
from agentlab import UserError
from agentlab_gym.envs import make_env, make_vector_env
from pursuit import Pursuit

DIGITS = ["task=digits", "task.epochs=2"]
BURROW = "environment=burrow"
pytestmark = pytest.mark.filterwarnings("ignore:.*WARN")


@pytest.mark.parametrize(("name", "overrides"), [("Fear-v0", []), ("Exploration-v0", DIGITS)])
def test_the_studies_pass_gymnasiums_checker(name, overrides):
    task = gymnasium.make(f"agentlab_gym.envs:agentlab/{name}", overrides=overrides)
    assert task.action_space == spaces.Box(-1, 1, (len(task.unwrapped.lab.wiring.outputs),))
    check_env(task.unwrapped)
    task.reset(seed=0)
    while not any(ending := task.step(task.action_space.sample())[2:4]):
        pass
    assert ending == ((True, False) if name == "Fear-v0" else (False, True))


@pytest.mark.parametrize(
    ("overrides", "actions"),
    [
        ([], spaces.Discrete(2)),
        (["environment.effort=true"], spaces.Dict(leave=spaces.Discrete(2), effort=spaces.Box(1, 3))),
    ],
)
def test_a_users_task_has_its_own_spaces(overrides, actions):
    task = gymnasium.make("agentlab_gym.envs:agentlab/Task-v0", overrides=[BURROW, "affect=dread", *overrides])
    assert task.action_space == actions
    assert task.observation_space == spaces.Box(np.float32([0, 0, 0, 0, -1, -50]), np.float32([1, 1, 1, 200, 1, 50]))
    check_env(task.unwrapped)


def test_a_step_tells_reward_feelings_and_measures():
    task = make_env(BURROW, "environment.steps=100", "affect=dread", "affect.dread.reward_weight={mood:2}")
    seen, _ = task.reset(seed=1)
    mood, attacks, terminated = 0.0, 0, False
    while not terminated:
        paid = -1 if seen[1] else 1
        change, attacks = 0.3 * (paid - mood), attacks + (paid < 0)
        mood += change
        seen, reward, terminated, _, info = task.step(1)
        assert seen in task.observation_space
        assert (info["task_reward"], info["attacks"]) == (paid, attacks)
        assert (reward, info["mood"], seen[-1]) == pytest.approx((paid + 2 * change, mood, mood), abs=1e-5)
    assert attacks == 4
    with pytest.raises(gymnasium.error.ResetNeeded):
        task.step(1)


@pytest.mark.parametrize("action", [2, [0, 1], float("nan")])
def test_an_action_from_outside_the_space_is_refused(action):
    task = make_env(BURROW)
    task.reset()
    with pytest.raises(UserError, match="Discrete"):
        task.step(action)


def test_an_agent_is_born_again_after_its_lifetime():
    task, remembers = make_env(BURROW, "affect=dread", "lifetime=3"), []
    for trial in range(7):
        steps = [task.reset(seed=None if trial else 0)[0], task.step(0)[0]]
        steps += [task.step(0)[0] for _ in range(5)]
        remembers.append(bool(np.any(np.array(steps)[:, 4] > 0)))
        while not any(task.step(1)[2:4]):
            pass
    assert remembers == [False, True, True, False, True, True, False]


@pytest.mark.parametrize("name", ["Pendulum-v1", "Blackjack-v1"])
def test_a_gymnasium_task_comes_back_as_it_went_in(name):
    ours, theirs = make_env("+experiment=gym", f"environment.id={name}", "engine=python"), gymnasium.make(name)
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    check_env(ours)
    seen, _ = ours.reset(seed=0)
    np.testing.assert_equal(seen, theirs.reset(seed=int(ours._outlet._cohort["task_seed"][0]))[0])
    action = ours.action_space.sample()
    np.testing.assert_allclose(np.hstack(ours.step(action)[:4]), np.hstack(theirs.step(action)[:4]), rtol=1e-6)


@pytest.mark.parametrize(
    "overrides",
    [
        (BURROW, "affect=dread", "environment.effort=true", "lifetime=2"),
        ("+experiment=gym", "environment.id=Blackjack-v1", "engine=python"),
    ],
)
def test_the_vector_is_gymnasiums_own_vector_of_single_environments(overrides):
    ours, theirs = make_vector_env(*overrides, num_envs=3), SyncVectorEnv([lambda: make_env(*overrides)] * 3)
    assert ours.metadata["autoreset_mode"] == theirs.metadata["autoreset_mode"]
    np.testing.assert_equal(ours.reset(seed=5), theirs.reset(seed=5))
    ours.action_space.seed(0)
    endings = 0
    for _ in range(40):
        actions = ours.action_space.sample()
        np.testing.assert_equal(step := ours.step(actions), theirs.step(actions))
        assert step[0] in ours.observation_space
        endings += (step[2] | step[3]).sum()
    assert endings > 6


@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [
        (PPO, {"n_steps": 128, "n_epochs": 5}),
        (DQN, {"learning_starts": 50, "exploration_fraction": 1, "train_freq": 2}),
    ],
)
@threadpool_limits.wrap(1)
def test_stable_baselines_learns_a_users_task(algorithm, settings):
    task = make_env(BURROW, "environment.steps=4")
    model = algorithm(
        "MlpPolicy", task, 0.01, gamma=0, policy_kwargs={"net_arch": [16]}, seed=0, device="cpu", **settings
    ).learn(600)
    assert model.predict(np.float32([[1, 0, 1, 1], [0, 1, 1, 1]]), deterministic=True)[0].tolist() == [1, 0]


def test_stable_baselines_makes_a_registered_id_and_gets_the_tasks_own_picture():
    agentlab.register(Pursuit)
    tasks = make_vec_env("agentlab_gym.envs:agentlab/Task-v0", env_kwargs={"overrides": ["environment=_pursuit"]})
    for advance in (tasks.reset, lambda: tasks.step(np.zeros((1, 1)))[0]):
        prey, (picture,) = advance().item(), tasks.get_images()
        _, columns = np.nonzero((picture == (255, 0, 0)).all(axis=2))
        assert (picture.shape, columns.mean()) == ((384, 480, 3), pytest.approx(48 + 384 * prey, abs=2))
    (vector := make_vector_env(BURROW, num_envs=2, render_mode="rgb_array")).reset()
    assert [np.unique(picture).tolist() for picture in vector.render()] == [[255], [255]]
