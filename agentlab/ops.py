"""Operations that a part may use besides plain Python, `math` and NumPy.

`logistic` and `dense` are what networks are made of. Most of the others are other spellings of what Python has.
"""

import math
from typing import Any

import numpy as np

from agentlab.model.ticks import Tick
from agentlab.support.arrays import Array

# A number, or an array of them.
Value = Any


def logistic(value: Value) -> Value:
    """1 / (1 + e^-value), for a number or for each element of an array."""
    return 1 / (1 + exp(np.negative(value)))


def dense(out: Array, bias: Array, weights: Array, inputs: Array, *second: Array) -> None:
    """One layer of a network: sets `out` to `bias + weights @ inputs`.

    `weights` has a row for each output and a column for each input. A second matrix and its inputs may follow, as in
    a recurrent layer, and their product is added.
    """
    out[:] = bias + weights @ inputs + (second[0] @ second[1] if second else 0)


def uniform(tick: Tick) -> float:
    """A random number in [0, 1), as `np.random.random()` gives in a part."""
    return float(tick._draw())


def normal(tick: Tick) -> float:
    """A standard normal random number, as `np.random.normal()` gives in a part."""
    return math.sqrt(-2 * math.log(1 - uniform(tick))) * math.cos(2 * math.pi * uniform(tick))


def where(condition: Value, if_true: Value, if_false: Value) -> Value:
    """`if_true if condition else if_false`, as a float. Both sides are worked out."""
    return np.multiply(np.where(condition, if_true, if_false), 1.0)


def any_of(condition: Value) -> bool:
    """Whether the condition holds. `if any_of(x):` means `if x:`."""
    return bool(np.any(condition))


def minimum(first: Value, second: Value) -> Value:
    """The smaller of the two, or NaN if either is."""
    return np.minimum(first, second) * 1.0


def maximum(first: Value, second: Value) -> Value:
    """The larger of the two, or NaN if either is."""
    return np.maximum(first, second) * 1.0


def clip(value: Value, low: Value, high: Value) -> Value:
    """`value`, held between `low` and `high`."""
    return minimum(maximum(value, low), high)


def floor(value: Value) -> Value:
    """`value` rounded down, as a float."""
    return np.floor(value * 1.0)


def sqrt(value: Value) -> Value:
    """The square root, or NaN below 0."""
    return np.sqrt(value)


def exp(value: Value) -> Value:
    """e to the power of `value`. It saturates beyond ±87, where float32 runs out."""
    return np.exp(np.clip(value, -87, 87))


def log(value: Value) -> Value:
    """The natural logarithm, or NaN below 0."""
    return np.log(value)


def sin(value: Value) -> Value:
    """The sine of an angle in radians."""
    return np.sin(value)


def cos(value: Value) -> Value:
    """The cosine of an angle in radians."""
    return np.cos(value)


def tanh(value: Value) -> Value:
    """The hyperbolic tangent, by way of `logistic`."""
    return 2 * logistic(2 * value) - 1


def take(table: Array, index: Value) -> Value:
    """`table[index]`, except that an index out of range reads the nearest end. A table of two axes counts as flat."""
    return np.ravel(table)[np.clip(np.nan_to_num(index), 0, np.size(table) - 1).astype(int)]


def step_index(tick: Tick) -> int:
    """`tick.step`."""
    return tick.step


def scratch(tick: Tick, size: int) -> Array:
    """`np.zeros(size)`."""
    return np.zeros(size)


def set_bit(bits: float, index: float, condition: Value) -> float:
    """Returns `bits`, a set of up to 32 flags that starts as 0, with flag `index` raised if `condition` holds."""
    return float(int(bits) | 1 << int(index)) if condition else bits


def has_bit(bits: float, index: float) -> bool:
    """Whether `set_bit` has raised flag `index` of `bits`."""
    return bool(int(bits) >> int(index) & 1)


def light_up(channel: Array, flags: Array, level: float) -> None:
    """Sets a `Sense(on_off=True)` to `level` where a flag is raised, and to 0 elsewhere.

    `flags` holds sets made by `set_bit`, each of which covers an equal run of the sense's elements.
    """
    run = len(channel) // len(flags)
    channel[:] = [level if has_bit(bits, index) else 0 for bits in flags for index in range(run)]
