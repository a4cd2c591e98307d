"""DDPG's element-wise arithmetic, written once for torch's tensors and for the `Lanes` of compiled code."""

from collections.abc import Sequence
from typing import Any

Numbers = Any  # a tensor or `Lanes`, which share their operators and the methods used here

_BETA1, _BETA2, _EPSILON, _NEGLIGIBLE = 0.9, 0.999, 1e-8, 1e-30


def activate(activation: str, drive: Numbers) -> Numbers:
    """A layer's output."""
    return drive if activation == "identity" else getattr(drive, activation.replace("logistic", "sigmoid"))()


def through_activation(activation: str, gradient: Numbers, out: Numbers) -> Numbers:
    """The gradient before an activation, from the one after it and its output."""
    if activation == "relu":
        return gradient.where(out > 0, 0)
    if activation == "logistic":
        return gradient * (out - out * out)
    return gradient - gradient * out * out if activation == "tanh" else gradient


def value_error(value: Numbers, later: Numbers, reward: Numbers, goes_on: Numbers, discount: Numbers) -> Numbers:
    """How far the critic's value is above the reward plus the discounted value of what follows."""
    return value - (reward + goes_on * later * discount)


def adam_factors(steps: Numbers, rate: Numbers) -> tuple[Numbers, Numbers]:
    """For the momentum and the variance, at this count of steps."""
    return rate / (1 - _BETA1**steps), 1 / (1 - _BETA2**steps)


def adam(fields: Sequence[Numbers], gradient: Numbers, factors: Sequence[Numbers], tau: Numbers) -> list[Numbers]:
    """One step of weights, target, momentum and variance."""
    weight, target, momentum, variance = fields
    momentum = momentum + (gradient - momentum) * (1 - _BETA1)
    variance = variance + (gradient * gradient - variance) * (1 - _BETA2)
    weight = weight - momentum * factors[0] / ((variance * factors[1]).sqrt() + _EPSILON)
    # A dead unit's moments would decay into denormal numbers, which are slow.
    moments = momentum.where(momentum.abs() > _NEGLIGIBLE, 0), variance.where(variance > _NEGLIGIBLE, 0)
    return [weight, target + (weight - target) * tau, *moments]
