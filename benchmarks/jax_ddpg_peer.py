"""The exploration study's DDPG in JAX: our networks, `jax.grad`, Adam, and one jitted scan over the steps.

It splits the agents over all cores. In its favour, it is given its random numbers and each batch's accuracy ready
drawn, and it keeps no statistics.
"""

from functools import partial
from itertools import pairwise

import numpy as np

from jax_setup import use_all_cores

CORES = use_all_cores()

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402

BATCH, GAMMA, TAU = 64, 0.99, 0.005
CRITIC = {"state": (1, 16, 32), "action": (1, 32), "joint": (64, 64, 64, 1)}


def through(layers, values, last=jax.nn.relu):
    for weights, bias in layers[:-1]:
        values = jax.nn.relu(values @ weights + bias)
    return last(values @ layers[-1][0] + layers[-1][1])


def act(actor, states):
    return through(actor, states, jax.nn.sigmoid)


def value(critic, states, actions):
    joined = jnp.concatenate([through(critic["state"], states), through(critic["action"], actions)], 1)
    return through(critic["joint"], joined, lambda drive: drive)


def descend(network, gradient, rate, count):
    weights, target, momentum, variance = network
    momentum = jax.tree.map(lambda old, new: 0.9 * old + 0.1 * new, momentum, gradient)
    variance = jax.tree.map(lambda old, new: 0.999 * old + 0.001 * new * new, variance, gradient)
    first, second = rate / (1 - 0.9**count), 1 / (1 - 0.999**count)
    weights = jax.tree.map(lambda w, m, v: w - first * m / (jnp.sqrt(second * v) + 1e-8), weights, momentum, variance)
    return weights, jax.tree.map(lambda old, new: old + TAU * (new - old), target, weights), momentum, variance


def surprise(accuracy):
    return accuracy + 0.9 - 1.8 * accuracy


def life(agent):
    """One agent's training. Returns its reward at each step, and its actor."""

    def step(carried, drawn):
        actor, critic, replay, noise = carried
        index, kick, first, accuracies, following, picks = drawn
        noise = noise * (1 - 0.0015) + 0.02 * kick
        rate = jnp.clip(act(actor[0], surprise(first)[None, None])[0, 0] + noise, 0, 1)
        size = jnp.round(64 * rate).astype(int)
        second = jnp.where(size > 0, accuracies[size - 1], first)
        reward = jnp.sign(second - first) - (surprise(second) - surprise(first))
        replay = replay.at[index].set(jnp.stack([surprise(first), rate, reward, surprise(following)]))
        states, actions, rewards, later = jnp.split(replay[picks], 4, axis=1)
        wanted = rewards + GAMMA * value(critic[1], later, act(actor[1], later))
        gradient = jax.grad(lambda own: jnp.mean((value(own, states, actions) - wanted) ** 2))(critic[0])
        critic = descend(critic, gradient, 0.002, index + 1.0)
        gradient = jax.grad(lambda own: -jnp.mean(value(critic[0], states, act(own, states))))(actor[0])
        return (descend(actor, gradient, 0.001, index + 1.0), critic, replay, noise), reward

    *networks, drawn = agent
    networks = [(own, own, *[jax.tree.map(jnp.zeros_like, own)] * 2) for own in networks]
    carried, rewards = jax.lax.scan(step, (*networks, jnp.zeros((len(drawn[0]), 4)), 0.0), drawn)
    return rewards, carried[0][0]


def _agents(shape, steps):
    rng = np.random.default_rng(0)

    def layers(*widths):
        return [
            (rng.uniform(-1, 1, (*shape, *sizes)) * np.sqrt(6 / sum(sizes)), np.zeros((*shape, sizes[1])))
            for sizes in pairwise(widths)
        ]

    size, index = (*shape, steps), np.arange(steps)
    hits, picks = rng.integers(0, 2, size).astype(float), rng.integers(0, index[:, None] + 1, (*size, BATCH))
    batches = rng.integers(0, 2, (*size, 64)).cumsum(-1) / np.arange(1, 65)
    drawn = np.broadcast_to(index, size), rng.normal(size=size), hits, batches, np.roll(hits, -1, -1), picks
    actor = [*layers(1, 64), (rng.uniform(-0.003, 0.003, (*shape, 64, 1)), np.zeros((*shape, 1)))]
    return jax.tree.map(jnp.asarray, (actor, {name: layers(*CRITIC[name]) for name in CRITIC}, drawn))


def trainings(agents, steps):
    """Functions that each train all the agents: by `vmap` and by `lax.map`. The count is 1 or a multiple of `CORES`."""
    if agents == 1:
        given, ways = _agents((), steps), [jax.jit(life)]
    else:
        given = _agents((CORES, agents // CORES), steps)
        ways = [jax.pmap(jax.vmap(life)), jax.pmap(partial(jax.lax.map, life))]
    return [lambda way=way: jax.block_until_ready(way(given)) for way in ways]
