"""rejax's PPO on gymnax's CartPole, jitted from end to end."""

import time

import jax
from rejax import PPO


def steps_per_second(settings, steps):
    """With the lanes, horizon, epochs and minibatches of our `settings`. Returns it, and the seconds of compiling."""
    algorithm = PPO.create(
        env="CartPole-v1",
        total_timesteps=steps,
        eval_freq=steps,
        skip_initial_evaluation=True,
        num_envs=settings.lanes,
        num_steps=settings.horizon,
        num_epochs=settings.epochs,
        num_minibatches=settings.minibatches,
        normalize_observations=True,
    ).replace(eval_callback=lambda *_: ())
    key, began = jax.random.PRNGKey(0), time.perf_counter()
    train = jax.jit(algorithm.train).lower(key).compile()
    compiled = time.perf_counter()
    state, _ = jax.block_until_ready(train(key))
    return int(state.global_step) / (time.perf_counter() - compiled), compiled - began
