"""A running mean and standard deviation."""

import numpy as np

from agentlab import Array


def no_moments(size: int) -> Array:
    """Rows for the count, the mean and the summed squared deviation of `size` quantities."""
    return np.zeros((3, size))


def absorb(moments: Array, samples: Array) -> tuple[Array, Array]:
    """Add `samples`, as (sample, quantity), to `moments`. Returns the mean and the scale of all seen so far.

    The scale is the standard deviation, or 1 for what has never varied, so that a first change is not blown up.
    """
    count, mean, squares = moments
    own_mean, total = samples.mean(0, dtype=float), count + len(samples)
    squares += ((samples - own_mean) ** 2).sum(0) + (own_mean - mean) ** 2 * count * len(samples) / total
    mean += (own_mean - mean) * len(samples) / total
    count[:] = total
    deviation = np.sqrt(squares / total)
    return mean.copy(), np.where(deviation > 1e-6 * np.abs(mean) + 1e-30, deviation, 1.0)
