"""Makes code that draws from global or unseeded generators repeat."""

import hashlib
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.random import bit_generator

_lock = threading.RLock()
_numpy: Any = np.random
_spare: list[np.random.BitGenerator] = []
_drew: list[list[bool]] = []
_entropy: Any = bit_generator  # its `randbits` is where NumPy gets the seed of an unseeded generator


@contextmanager
def seeded(*key: int | str) -> Iterator[None]:
    """Within the block, `np.random.*`, `random.*` and new unseeded NumPy generators depend only on `key`.

    Afterwards the caller's own generators are as they were.
    """
    seed = int.from_bytes(hashlib.blake2b(repr(key).encode(), digest_size=16).digest())
    with _lock:
        bits, state, randbits = _numpy.get_bit_generator(), random.getstate(), _entropy.randbits
        # The usual kind, under which a part's own `np.random.seed` gives the usual numbers. A new one is slow to make.
        _numpy.set_bit_generator(own := _spare.pop() if _spare else np.random.MT19937(0))
        if _drew:
            _seed(seed)
        first = _drew and _next_draws(own)
        _seed(seed)
        _entropy.randbits = random.getrandbits
        try:
            yield
        finally:
            for noted in _drew if first and first != _next_draws(own) else ():
                noted.append(True)
            _numpy.set_bit_generator(bits)
            random.setstate(state)
            _entropy.randbits = randbits
            _spare.append(own)


def _seed(seed: int) -> None:
    np.random.seed(seed % 2**32)
    random.seed(seed)


def _next_draws(bits: np.random.BitGenerator) -> tuple[int, float]:
    """They tell whether a generator has moved on, far more quickly than its state does."""
    return bits.random_raw(), random.random()


@contextmanager
def noting_draws(noted: list[bool]) -> Iterator[None]:
    """Adds to `noted` for each `seeded` block within this one in which anything is drawn."""
    with _lock:
        _drew.append(noted)
        try:
            yield
        finally:
            _drew.pop()
