"""Counter-based random numbers: a draw depends on its key, never on threads, batches or resume."""

import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

_ROTATIONS = (13, 15, 26, 6, 17, 29, 16, 24)
_PARITY, _WORD = 0x1BD11BDA, 0xFFFFFFFF
# The words that key a life's draws: two for its birth, two for its trials, two for rehearsals, and its first trial.
KEY_WORDS = 7


def threefry(key0: Any, key1: Any, count0: Any, count1: Any) -> Any:
    """The first word of Threefry-2x32-20 (Salmon et al. 2011), on Python's integers or any 32-bit words."""
    keys = (key0, key1, key0 ^ key1 ^ _PARITY)
    left, right = count0 + key0, (count1 + key1) & _WORD
    for turn in range(20):
        rotation = _ROTATIONS[turn % 8]
        left = (left + right) & _WORD
        right = (((right << rotation) & _WORD) | (right >> (32 - rotation))) ^ left
        if turn % 4 == 3:
            injection = turn // 4 + 1
            left = left + keys[injection % 3]
            right = (right + keys[(injection + 1) % 3] + injection) & _WORD
    return left & _WORD


def trial_key(keys: Sequence[Any], passage: Any, choose: Callable[[Any, Any, Any], Any]) -> tuple[Any, Any]:
    """`passage` is twice the trials lived so far, plus 1 in a rehearsal. `choose` is `b if a else c` for words."""
    first, second = (choose(passage & 1, keys[4 + word], keys[2 + word]) for word in range(2))
    return first, second ^ ((keys[6] + (passage >> 1)) & _WORD)


def draw_bits(key: Sequence[Any], salt: Any, step: Any, acted: Any, draws: Any) -> Any:
    """24 random bits, as many as a float32 in [0, 1) holds."""
    return threefry(key[0] ^ salt, key[1], (step << 1) | acted, draws) >> 8


def word(name: str) -> int:
    return zlib.crc32(name.encode())


def seed_sequence(seed: int, *key: int | str) -> np.random.SeedSequence:
    words = tuple(word(item) if isinstance(item, str) else item for item in key)
    return np.random.SeedSequence(seed, spawn_key=words)
