"""DDPG's element-wise arithmetic. It runs on single numbers in `compiled.py`, and on tensors in `batched.py`."""

import numpy as np
from numba.extending import register_jitable

from agentlab import Array
from agentlab_ddpg.plan import Activation

# As float32, or numba would compute in float64.
_HALF, _EPSILON, _NEGLIGIBLE = np.float32(0.5), np.float32(1e-8), np.float32(1e-30)
_BETA1, _BETA2 = 0.9, 0.999
_SHARE1, _SHARE2 = np.float32(1 - _BETA1), np.float32(1 - _BETA2)


@register_jitable
def through_activation(activation: int, gradient: Array, out: Array) -> Array:
    """The gradient before an activation, from the one after it and its output."""
    if activation == Activation.RELU:
        return gradient * (out > 0)
    if activation == Activation.LOGISTIC:
        return gradient * (out - out * out)
    return gradient - gradient * out * out if activation == Activation.TANH else gradient


@register_jitable
def value_error(value: Array, later: Array, reward: Array, goes_on: Array, discount: float) -> Array:
    return value - (reward + goes_on * later * discount)


@register_jitable
def adam_factors(steps: Array, rate: float) -> tuple[Array, Array]:
    """For the momentum and the variance, at this count of steps."""
    return rate / (1 - _BETA1**steps), 1 / (1 - _BETA2**steps)


@register_jitable
def adam(fields: tuple[Array, ...], gradient: Array, factors: tuple[Array, Array], tau: float) -> tuple[Array, ...]:
    """One step of weights, target, momentum and variance."""
    weight, target, momentum, variance = fields
    momentum = momentum + (gradient - momentum) * _SHARE1
    variance = variance + (gradient * gradient - variance) * _SHARE2
    weight = weight - momentum * factors[0] / ((variance * factors[1]) ** _HALF + _EPSILON)
    # A dead unit's moments would decay into denormal numbers, which are slow.
    moments = momentum * (abs(momentum) > _NEGLIGIBLE), variance * (variance > _NEGLIGIBLE)
    return weight, target + (weight - target) * tau, *moments
