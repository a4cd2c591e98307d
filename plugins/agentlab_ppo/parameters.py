"""What an agent learns, as one flat vector: its row of weights, its noise, and its critic."""

import math
from itertools import pairwise

import numpy as np

from agentlab import Array, Lab, Unit, Weights, count_weights, split_weights
from agentlab_ppo.rollouts import continuous_places
from agentlab_ppo.settings import Ppo

NOISE = "ppo.log_noise"
# So that a new agent hardly prefers one action to another.
_OUTPUT_GAIN = 0.01


def critic_layers(settings: Ppo) -> list[tuple[str, str]]:
    """The names of the matrix and the bias of each of the critic's layers."""
    return [(f"ppo.critic{place}", f"ppo.critic{place}_bias") for place in range(len(settings.critic_widths) + 1)]


def own_layout(settings: Ppo, lab: Lab, critic_inputs: int) -> list[Weights]:
    """The blocks that follow the agent's row of weights. Only training needs them."""
    layout = [Weights(NOISE, (len(continuous_places(lab.wiring)),))]
    sizes = pairwise([critic_inputs, *settings.critic_widths, 1])
    for (matrix, bias), (before, after) in zip(critic_layers(settings), sizes, strict=True):
        layout += [Weights(matrix, (after, before)), Weights(bias, (after,))]
    return layout


def first_row(lab: Lab, agent: int) -> Array:
    """A new agent's weights: random matrices that keep the size of what passes through them, and zeros elsewhere."""
    row, rng, wiring = np.zeros(lab.wiring.weight_count, np.float32), lab.rng("ppo", "actor", agent), lab.wiring
    layers, logistic = (
        lab.controller.layers(),
        {unit.rows for unit in wiring.of(Unit) if (unit.low, unit.high) == (0, 1)},
    )
    for name, block in wiring.split(row).items():
        if block.ndim != 2:
            continue
        block[:] = _orthogonal(rng, block.shape)
        if name == layers[-1].weights if layers else len(block) == len(wiring.outputs):
            block *= _OUTPUT_GAIN
        elif len(block) in logistic:
            # Such units have a quarter of tanh's slope, at which a memory would fade at once, and they rest at a half.
            from_their_like = block.shape[1] in logistic and block.shape[1] != len(wiring.inputs)
            block[:] = 4 * (block - block.mean(1, keepdims=True)) if from_their_like else 2 * block
    return row


def first_own(settings: Ppo, lab: Lab, layout: list[Weights], agent: int) -> Array:
    """A new agent's noise and critic, in `layout`."""
    vector, rng = np.zeros(count_weights(layout), np.float32), lab.rng("ppo", "critic", agent)
    blocks = split_weights(layout, vector)
    blocks[NOISE][:] = math.log(settings.noise)
    for matrix, _ in critic_layers(settings)[:-1]:
        blocks[matrix][:] = _orthogonal(rng, blocks[matrix].shape)
    return vector


def _orthogonal(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """Orthogonal rows or columns, at the size at which each row has a length of about 1."""
    tall = np.linalg.qr(rng.standard_normal((max(shape), min(shape))))[0] * rng.choice([-1, 1], min(shape))
    return tall * math.sqrt(shape[0] / max(shape[1], 1)) if shape[0] > shape[1] else tall.T
