"""Stable-Baselines3's PPO, with the settings in RL Baselines3 Zoo's hyperparams/ppo.yml."""

import time

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize, sync_envs_normalization

# For each task: environments, budget, whether it is normalised, and PPO's arguments.
ZOO = {
    "CartPole-v1": (
        8,
        100_000,
        False,
        {"n_steps": 32, "batch_size": 256, "gae_lambda": 0.8, "gamma": 0.98, "n_epochs": 20}
        | {"learning_rate": lambda left: 0.001 * left, "clip_range": lambda left: 0.2 * left},
    ),
    "Acrobot-v1": (16, 1_000_000, True, {"n_steps": 256, "gae_lambda": 0.94, "gamma": 0.99, "n_epochs": 4}),
    "Pendulum-v1": (
        4,
        100_000,
        False,
        {"n_steps": 1024, "gae_lambda": 0.95, "gamma": 0.9, "n_epochs": 10, "learning_rate": 0.001}
        | {"use_sde": True, "sde_sample_freq": 4},
    ),
}


class _UntilReached(BaseCallback):
    def __init__(self, race, score):
        super().__init__()
        self.race, self.score = race, score

    def _on_rollout_start(self):
        self.race.lap(self.num_timesteps, self.score)

    def _on_step(self):
        return not self.race.over


def run(race, task, seed):
    """Train until the race is over."""
    torch.set_num_threads(1)  # quicker than two, at these sizes
    count, budget, normalised, arguments = ZOO[task]
    envs, tests = make_vec_env(task, count, seed), make_vec_env(task, race.trials, seed + 1000)
    if normalised:
        envs, tests = VecNormalize(envs), VecNormalize(tests, training=False, norm_reward=False)
    model = PPO("MlpPolicy", envs, seed=seed, device="cpu", **arguments)

    def score():
        if normalised:
            sync_envs_normalization(envs, tests)
        return evaluate_policy(model, tests, race.trials)[0]

    race.start()
    model.learn(budget, _UntilReached(race, score))


def steps_per_second(make_env, count, steps, **arguments):
    """On `count` environments from `make_env`, with PPO's `arguments`."""
    torch.set_num_threads(1)
    model = PPO("MlpPolicy", make_vec_env(make_env, count), device="cpu", **arguments)
    began = time.perf_counter()
    model.learn(steps)
    return model.num_timesteps / (time.perf_counter() - began)
