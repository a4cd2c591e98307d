import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3 import DDPG

DIGITS = ["task=digits", "task.epochs=2"]


@pytest.mark.parametrize(("name", "overrides"), [("Fear-v0", []), ("Exploration-v0", DIGITS)])
def test_ours_pass_gymnasiums_checker(name, overrides):
    task = gymnasium.make(f"agentlab_gym.envs:agentlab/{name}", overrides=overrides)
    check_env(task.unwrapped)
    task.reset(seed=0)
    while not any(ending := task.step(task.action_space.sample())[2:4]):
        pass
    assert ending == ((True, False) if name == "Fear-v0" else (False, True))


def test_stable_baselines_trains_on_ours():
    task = gymnasium.make("agentlab_gym.envs:agentlab/Exploration-v0", overrides=DIGITS)
    model = DDPG(
        "MlpPolicy", task, seed=0, gamma=0, policy_kwargs={"net_arch": [32, 32]}, learning_rate=0.003, device="cpu"
    ).learn(600)
    calm, surprised = model.predict(np.array([[0.1], [0.9]]), deterministic=True)[0]
    assert surprised > calm
