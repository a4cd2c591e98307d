"""The fear task in tuned JAX: trials on the last axis, the retina as an unrolled running minimum, scan over steps.

It follows protocol=paper, is given its boards ready laid, and splits the population over all cores.
"""

import numpy as np

from jax_setup import use_all_cores

CORES = use_all_cores()

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402

STEPS, STIMULI = 1000, 16
POINTS = (np.arange(7, dtype=np.float32) - 3) * 100 / 7


def lifetime(weights, stimulus_x, stimulus_y, dangerous):
    """One genome's return in each trial. Stimuli are (stimulus, trial)."""
    zeros = jnp.zeros(dangerous.shape)

    def step(state, k):
        x, gaze_x, gaze_y, hidden, right, wrong, lost, total, running = state
        nearest = jnp.full((7, 7, len(zeros)), jnp.inf)
        for s in range(STIMULI):
            dx, dy = x[s] - gaze_x - POINTS[:, None], stimulus_y[s] - gaze_y - POINTS[:, None]
            nearest = jnp.minimum(nearest, (dx * dx)[:, None] + (dy * dy)[None])
        clock = jax.nn.sigmoid(10 * (k + lost) / STEPS - 4)
        felt = jax.nn.sigmoid(10 * jnp.stack([right, wrong]) / STIMULI - 3)
        inputs = jnp.concatenate([jnp.where(nearest < 625, 0.5, 0).reshape(49, -1), clock[None], felt])
        drive = weights["input_weights"] @ inputs + weights["hidden_bias"][:, None]
        if "recurrent_weights" in weights:
            drive += weights["recurrent_weights"] @ hidden
        hidden = jax.nn.sigmoid(drive)
        pan, tilt, store, discard = jax.nn.sigmoid(weights["output_weights"] @ hidden + weights["output_bias"][:, None])

        gaze_x, gaze_y = jnp.clip(gaze_x + 18 * pan - 9, -90, 90), jnp.clip(gaze_y + 18 * tilt - 9, -90, 90)
        store, discard = store >= 0.7, discard >= 0.7
        target = (x - gaze_x) ** 2 + (stimulus_y - gaze_y) ** 2 < 400
        on_target = target.any(0)
        taken = on_target & (store ^ discard) & running
        correct = taken & (discard == dangerous)
        lost += jnp.where(on_target, store | discard, store * 1.0 + discard)
        x = jnp.where(target & taken, 1e6, x)
        counts = right + correct, wrong + (taken & ~correct)
        return (x, gaze_x, gaze_y, hidden, *counts, lost, total + correct * clock, running & (k + lost < 999)), None

    hidden = jnp.zeros((len(weights["hidden_bias"]), len(zeros)))
    start = (stimulus_x, zeros, zeros, hidden, zeros, zeros, zeros, zeros, zeros == 0)
    end, _ = jax.lax.scan(step, start, jnp.arange(STEPS, dtype=jnp.float32))
    return end[7] - (end[4] == 0)


_generation = jax.pmap(jax.vmap(lifetime, (0, None, None, None)), in_axes=(0, None, None, None))


def evaluate(weights, *boards, pad=True):
    """The fitness of each genome, from weights by block name. XLA is much faster if trials fill whole vectors."""
    count = len(weights["hidden_bias"])
    trials = boards[0].shape[-1]
    padded = [board[..., np.arange(-(-trials // 16) * 16 if pad else trials) % trials] for board in boards]
    shares = np.resize(np.arange(count), (CORES, -(-count // CORES)))
    fitness = _generation({name: block[shares] for name, block in weights.items()}, *padded)
    return np.asarray(fitness)[..., :trials].mean(-1).ravel()[:count]
