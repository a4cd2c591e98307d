"""Generalised advantage estimation (Schulman et al. 2016)."""

import numpy as np

from agentlab import Array
from agentlab_ppo.rollouts import Rollout


def advantages(rollout: Rollout, values: Array, last_values: Array, gamma: float, gae_lambda: float) -> Array:
    """How much better than expected each step went, as (step, lane).

    `values` are the critic's for `rollout.inputs`, and `last_values` for `rollout.last_inputs`: a truncated trial
    would have gone on, so its last step still looks ahead.
    """
    following = np.where(rollout.ended, 0, values[1:])
    following[rollout.truncated] = last_values
    found = rollout.rewards + gamma * following - values[:-1]
    decay = gamma * gae_lambda * ~rollout.ended
    for step in range(len(found) - 2, -1, -1):
        found[step] += decay[step] * found[step + 1]
    return found
