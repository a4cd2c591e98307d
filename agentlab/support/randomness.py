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
_entropy: Any = bit_generator  # its `randbits` is where NumPy gets the seed of an unseeded generator


@contextmanager
def seeded(*key: int | str) -> Iterator[None]:
    """Within the block, `np.random.*`, `random.*` and new unseeded NumPy generators depend only on `key`.

    Afterwards the caller's own generators are as they were.
    """
    seed = int.from_bytes(hashlib.blake2b(repr(key).encode(), digest_size=16).digest())
    with _lock:
        bits, state, randbits = np.random.get_bit_generator(), random.getstate(), _entropy.randbits  # type: ignore[attr-defined]
        np.random.set_bit_generator(np.random.PCG64(seed))  # type: ignore[attr-defined]
        random.seed(seed)
        _entropy.randbits = random.getrandbits
        try:
            yield
        finally:
            np.random.set_bit_generator(bits)  # type: ignore[attr-defined]
            random.setstate(state)
            _entropy.randbits = randbits
