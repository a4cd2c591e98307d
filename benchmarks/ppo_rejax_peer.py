"""rejax's PPO on gymnax's CartPole, jitted from end to end."""

from jax_setup import use_all_cores

use_all_cores()

import jax  # noqa: E402
from rejax import PPO  # noqa: E402


def training(settings):
    """A function that trains with the steps, lanes, horizon, epochs and minibatches of our `settings`."""
    algorithm = PPO.create(
        env="CartPole-v1",
        total_timesteps=settings.steps,
        eval_freq=settings.steps,
        skip_initial_evaluation=True,
        num_envs=settings.lanes,
        num_steps=settings.horizon,
        num_epochs=settings.epochs,
        num_minibatches=settings.minibatches,
        normalize_observations=True,
        agent_kwargs={"activation": "tanh", "hidden_layer_sizes": (64, 64)},
    ).replace(eval_callback=lambda *_: ())
    train = jax.jit(algorithm.train)
    return lambda: jax.block_until_ready(train(jax.random.PRNGKey(0)))
