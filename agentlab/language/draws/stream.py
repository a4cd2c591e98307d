"""The stream of the running method, the table of the functions that draw from it, and those that cannot."""

import math
import os
import random
import secrets
import threading
import uuid
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from agentlab.language.intrinsics import Numbers, stacked

F = TypeVar("F", bound=Callable[..., object])
Size = int | tuple[int, ...] | None
KEYED: dict[object, Callable[..., object]] = {}
GENERATORS = (np.random.Generator, np.random.RandomState, np.random.BitGenerator, random.Random)
REMEDY = "Draw with np.random.uniform(), np.random.normal() and the like, which agentlab keys by the seed and trial"
_NEVER_KEYED = (np.random.seed, random.seed, random.SystemRandom, os.urandom, uuid.uuid4, secrets.randbelow)
_KEYED_IF_SEEDED = (np.random.default_rng, np.random.RandomState, random.Random)

# `tick` is that of the method which Python is running in this thread.
running = threading.local()


def unit() -> float:
    """The next number in [0, 1) of the running method's stream. It is a multiple of 2**-53."""
    return float(running.tick._draw())


def cannot_be_keyed(function: object, seeded: bool) -> bool:
    """Whether calling it would give numbers that the run's seed does not decide."""
    if function in _NEVER_KEYED or (not seeded and function in _KEYED_IF_SEEDED):
        return True
    name = getattr(function, "__name__", "")
    samples = name in ("rand", "randn", "randint", "randperm", "bernoulli", "multinomial", "normal", "rand_like")
    return samples and str(getattr(function, "__module__", "")).startswith("torch")


def keys(*originals: object) -> Callable[[F], F]:
    def register(function: F) -> F:
        KEYED.update(dict.fromkeys(originals, function))
        return function

    return register


def sample(one: Callable[..., Numbers], size: Size, *parameters: Numbers) -> Numbers:
    """`one(*parameters)`, or an array of such draws in the shape `size`, or else in that of the parameters."""
    if size is None and not any([np.ndim(each) for each in parameters]):  # noqa: C419
        return one(*parameters)
    shape = np.broadcast_shapes(*[np.shape(each) for each in parameters]) if size is None else np.broadcast_shapes(size)
    flat = [np.ravel(np.broadcast_to(each, shape)) if np.ndim(each) else each for each in parameters]
    drawn = stacked(
        one(*[each[index] if np.ndim(each) else each for each in flat]) for index in range(math.prod(shape))
    )
    return np.reshape(drawn, shape + np.shape(drawn)[1:])


class _Stream(random.Random):
    """The rest of `random.*`, which only Python runs."""

    def random(self) -> float:
        return unit()

    def getrandbits(self, k: int, /) -> int:
        return sum(int(unit() * 2**24) << shift for shift in range(0, k, 24)) % 2**k


_STREAM = _Stream(0)
pythons_randrange, pythons_sample = _STREAM.randrange, _STREAM.sample
for _name in ("getrandbits", "paretovariate", "triangular", "vonmisesvariate", "weibullvariate"):
    KEYED[getattr(random, _name)] = getattr(_STREAM, _name)
