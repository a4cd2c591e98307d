"""JaxMARL's spread task on one core, with random actions. Prints its nanoseconds for a step, and its mean return."""

import os
import sys

if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
os.environ["JAX_PLATFORMS"] = "cpu"

import time

import jax
from jaxmarl.environments.mpe import SimpleSpreadMPE

from timing import fastest

STEPS, WORLDS = 25, int(sys.argv[1])
env = SimpleSpreadMPE()


def trial(key):
    """It uses `step_env`, which is quicker than `step`, since that also resets in every step."""

    def step(carried, own):
        key, moves = own
        seen, state, rewards, *_ = env.step_env(key, carried[1], dict(zip(env.agents, moves, strict=True)))
        return (seen, state), sum(rewards.values()) / env.num_agents

    first, steps, moves = jax.random.split(key, 3)
    given = jax.random.split(steps, STEPS), jax.random.randint(moves, (STEPS, env.num_agents), 0, 5)
    (seen, _), rewards = jax.lax.scan(step, env.reset(first), given)
    return rewards.sum(), seen


trials, keys = jax.jit(jax.vmap(trial)), jax.random.split(jax.random.key(0), WORLDS)
(seconds,) = fastest(lambda: jax.block_until_ready(trials(keys)), clock=time.process_time)
print(seconds / (STEPS * WORLDS) * 1e9, trials(keys)[0].mean())
