"""Operations that a part may use besides plain Python, `math` and NumPy."""

from typing import Any

import numpy as np

from agentlab.support.arrays import Array

# A number, or an array of them.
Value = Any


def logistic(value: Value) -> Value:
    """1 / (1 + e^-value), for a number or for each element of an array."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(np.multiply(value, -1.0)))


def dense(out: Array, bias: Array, weights: Array, inputs: Array, *second: Array) -> None:
    """One layer of a network: sets `out` to `bias + weights @ inputs`.

    `weights` has a row for each output and a column for each input. A second matrix and its inputs may follow, as in
    a recurrent layer, and their product is added.
    """
    out[:] = bias + weights @ inputs + (second[0] @ second[1] if second else 0)


def set_bit(bits: float, index: float, condition: Value) -> float:
    """Returns `bits`, a set of up to 32 flags that starts as 0, with flag `index` raised if `condition` holds."""
    return float(int(bits) | 1 << int(index)) if condition else bits


def light_up(channel: Array, flags: Array, level: float) -> None:
    """Sets an array to `level` where a flag is raised, and to 0 elsewhere.

    `flags` holds sets made by `set_bit`, each of which covers an equal run of the array's elements.
    """
    run = len(channel) // len(flags)
    channel[:] = [level if int(bits) >> index & 1 else 0 for bits in flags for index in range(run)]
