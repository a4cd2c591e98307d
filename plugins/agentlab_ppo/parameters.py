"""What an agent learns, as one flat vector: its row of weights, its noise, and its critic."""

import math
from itertools import pairwise

import numpy as np

from agentlab import Array, Network, Unit, Weights, count_weights, split_weights
from agentlab_ppo.policy import Policy
from agentlab_ppo.settings import Settings

NOISE = "ppo.log_noise"
# So that a new agent hardly prefers one action to another.
_OUTPUT_GAIN = 0.01


def actor_layout(network: Network) -> list[Weights]:
    """Its blocks of weights, and then the noise on its continuous outputs."""
    return [*network.layout, Weights(NOISE, (len(Policy(network.wiring).continuous),))]


def critic_layout(settings: Settings, inputs: int) -> list[Weights]:
    """The matrix and then the bias of each of the critic's layers."""
    return [
        block
        for place, (before, after) in enumerate(pairwise([inputs, *settings.critic_widths, 1]))
        for block in (Weights(f"critic{place}", (after, before)), Weights(f"critic{place}_bias", (after,)))
    ]


def first_row(network: Network, rng: np.random.Generator) -> Array:
    """A new network's weights: random matrices that keep the size of what passes through them, and zeros elsewhere."""
    row, wiring = np.zeros(count_weights(network.layout), np.float32), network.wiring
    logistic = {unit.rows for unit in wiring.of(Unit) if (unit.low, unit.high) == (0, 1)}
    for name, block in split_weights(network.layout, row).items():
        if block.ndim != 2:
            continue
        block[:] = _orthogonal(rng, block.shape)
        if name in network.readouts:
            block *= _OUTPUT_GAIN
        elif len(block) in logistic:
            # Such units have a quarter of tanh's slope, at which a memory would fade at once, and they rest at a half.
            from_their_like = block.shape[1] in logistic and block.shape[1] != len(wiring.inputs)
            block[:] = 4 * (block - block.mean(1, keepdims=True)) if from_their_like else 2 * block
    return row


def first_critic(layout: list[Weights], rng: np.random.Generator) -> Array:
    """Its last layer is 0."""
    vector = np.zeros(count_weights(layout), np.float32)
    for matrix in list(split_weights(layout, vector).values())[:-2:2]:
        matrix[:] = _orthogonal(rng, matrix.shape)
    return vector


def _orthogonal(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """Orthogonal rows or columns, at the size at which each row has a length of about 1."""
    tall = np.linalg.qr(rng.standard_normal((max(shape), min(shape))))[0] * rng.choice([-1, 1], min(shape))
    return tall * math.sqrt(shape[0] / max(shape[1], 1)) if shape[0] > shape[1] else tall.T
