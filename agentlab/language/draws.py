"""`np.random.*` and `random.*` as a part gets them: from its keyed stream.

These functions are in the language of parts themselves, so Python runs and the compiler reads the same lines.
"""

import math
import os
import random
import secrets
import threading
import uuid
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

F = TypeVar("F", bound=Callable[..., Any])
KEYED: dict[Any, Callable[..., Any]] = {}
GENERATORS = (np.random.Generator, np.random.RandomState, np.random.BitGenerator, random.Random)
REMEDY = "Draw with np.random.uniform(), np.random.normal() and the like, which agentlab keys by the seed and trial"
_NEVER_KEYED = (np.random.seed, random.seed, random.SystemRandom, os.urandom, uuid.uuid4, secrets.randbelow)
_KEYED_IF_SEEDED = (np.random.default_rng, np.random.RandomState, random.Random)

# `tick` is that of the method which Python is running in this thread.
running = threading.local()


def unit() -> float:
    """The next number in [0, 1) of the running method's stream."""
    return float(running.tick._draw())


def cannot_be_keyed(function: object, seeded: bool) -> bool:
    """Whether calling it would give numbers that the run's seed does not decide."""
    if any(function == other for other in _NEVER_KEYED + (() if seeded else _KEYED_IF_SEEDED)):
        return True
    name = getattr(function, "__name__", "")
    samples = name in ("rand", "randn", "randint", "randperm", "bernoulli", "multinomial", "normal", "rand_like")
    return samples and str(getattr(function, "__module__", "")).startswith("torch")


def _keys(*originals: Any) -> Callable[[F], F]:
    def register(function: F) -> F:
        KEYED.update(dict.fromkeys(originals, function))
        return function

    return register


def _standard_normal() -> float:
    return math.sqrt(-2 * math.log(1 - unit())) * math.cos(2 * math.pi * unit())


def _sample(one: Callable[[], float], size: Any, parameters: Any = 0) -> Any:
    """One number, or an array of the shape `size`, or else of the parameters' shape."""
    shape = np.shape(parameters) if size is None else size
    if shape == ():
        return one()
    values = np.empty(shape)
    flat = values.reshape(-1)
    for index in range(len(flat)):
        flat[index] = one()
    return values


def _whole(values: Any) -> Any:
    return int(values) if np.ndim(values) == 0 else np.asarray(values).astype(int)


@_keys(np.random.random, np.random.random_sample, random.random)
def _random(size: Any = None) -> Any:
    return _sample(unit, size)


@_keys(np.random.rand)
def _rand(*shape: int) -> Any:
    return _sample(unit, shape)


@_keys(np.random.uniform)
def _uniform(low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
    return low + np.subtract(high, low) * _sample(unit, size, np.add(low, high))


@_keys(random.uniform)
def _uniform_between(a: float, b: float) -> Any:
    return _uniform(a, b)


@_keys(np.random.normal)
def _normal(loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    return loc + np.multiply(scale, _sample(_standard_normal, size, np.add(loc, scale)))


@_keys(random.gauss, random.normalvariate)
def _gauss(mu: float = 0.0, sigma: float = 1.0) -> Any:
    return _normal(mu, sigma)


@_keys(np.random.standard_normal)
def _standard_normals(size: Any = None) -> Any:
    return _sample(_standard_normal, size)


@_keys(np.random.randn)
def _randn(*shape: int) -> Any:
    return _sample(_standard_normal, shape)


@_keys(np.random.lognormal)
def _lognormal(mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
    return np.exp(_normal(mean, sigma, size))


@_keys(np.random.exponential)
def _exponential(scale: Any = 1.0, size: Any = None) -> Any:
    return np.multiply(scale, -np.log(1 - _sample(unit, size, scale)))


@_keys(random.expovariate)
def _expovariate(lambd: float = 1.0) -> Any:
    return _exponential(1 / lambd)


@_keys(np.random.randint)
def _randint(low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
    if high is None:
        low, high = 0, low
    count = np.subtract(high, low)
    assert np.all(count > 0), "a random whole number was asked for from an empty range"
    return _whole(low) + _whole(count * _sample(unit, size, count))


@_keys(random.randint)
def _randint_inclusive(a: int, b: int) -> Any:
    return _randint(a, b + 1)


@_keys(random.randrange)
def _randrange(start: int, stop: int | None = None, step: int = 1) -> Any:
    return _randint(start) if stop is None else start + step * _randint(-((start - stop) // step))


@_keys(np.random.binomial)
def _binomial(n: Any, p: Any, size: Any = None) -> Any:
    assert np.ndim(n) == 0, "np.random.binomial takes one n here"
    successes = 0 * _whole(p if size is None else np.zeros(size))
    for _ in range(n):
        successes = successes + (_sample(unit, size, p) < p)
    return successes


@_keys(np.random.poisson)
def _poisson(lam: Any = 1.0, size: Any = None) -> Any:
    def one(mean: float) -> int:
        """The arrivals of a process with exponential gaps."""
        count, time = 0, _exponential()
        while time < mean:
            count, time = count + 1, time + _exponential()
        return count

    if size is None and np.ndim(lam) == 0:
        return one(lam)
    means = np.zeros(np.shape(lam) if size is None else size) + lam
    return np.array([one(mean) for mean in np.ravel(means)]).reshape(np.shape(means))


def _weighted_index(weights: Any) -> int:
    total = np.sum(weights)
    assert total > 0, "the chances of a random choice must add up to more than 0"
    assert np.all(np.greater_equal(weights, 0)), "a chance in a random choice is below 0"
    point, below, chosen = unit() * total, 0.0, 0
    for index in range(len(weights) - 1):
        below += weights[index]
        chosen += int(below <= point)
    return chosen


@_keys(np.random.choice)
def _choice(a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
    count: Any = a if np.isscalar(a) else len(a)
    if size is None:
        index = _randint(count) if p is None else _weighted_index(p)
        return index if np.isscalar(a) else a[index]
    weights, indices = np.ones(count) if p is None else np.array(p, float), np.empty(size, int)
    flat = indices.reshape(-1)
    for place in range(len(flat)):
        flat[place] = _weighted_index(weights)
        if not replace:
            weights[flat[place]] = 0
    return indices if np.isscalar(a) else np.asarray(a)[indices]


@_keys(random.choice)
def _choice_of(seq: Any) -> Any:
    return seq[_randint(len(seq))]


@_keys(random.choices)
def _choices(population: Any, weights: Any = None, *, cum_weights: Any = None, k: int = 1) -> Any:
    if cum_weights is not None:
        weights = np.diff(np.append(0, cum_weights))
    return [population[_choice(len(population), p=weights)] for _ in range(k)]


@_keys(np.random.shuffle, random.shuffle)
def _shuffle(x: Any) -> None:
    for last in range(len(x) - 1, 0, -1):
        other = _randint(last + 1)
        if isinstance(x, np.ndarray):
            x[last], x[other] = np.copy(x[other]), np.copy(x[last])
        else:
            x[last], x[other] = x[other], x[last]


@_keys(np.random.permutation)
def _permutation(x: Any) -> Any:
    values = np.arange(x) if np.ndim(x) == 0 else np.array(x)
    _shuffle(values)
    return values


class _Stream(random.Random):
    """The rest of `random.*`, which only Python runs."""

    def random(self) -> float:
        return unit()

    def getrandbits(self, k: int, /) -> int:
        return sum(int(unit() * 2**24) << shift for shift in range(0, k, 24)) % 2**k


_OTHERS = ("betavariate", "gammavariate", "getrandbits", "lognormvariate", "paretovariate", "sample")
for _name in (*_OTHERS, "triangular", "vonmisesvariate", "weibullvariate"):
    KEYED[getattr(random, _name)] = getattr(_Stream(0), _name)
