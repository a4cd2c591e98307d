"""Counter-based random numbers: a draw depends on its key, never on threads, batches or resume."""

import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

_ROTATIONS = (13, 15, 26, 6, 17, 29, 16, 24)
_PARITY, _WORD = 0x1BD11BDA, 0xFFFFFFFF
# A life's keys: two words for the agent's birth, two for its trials, two for rehearsals, and its first trial.
KEY_WORDS = 7
# Each further player adds this to a method's salt, so that twins draw differently.
SALT_OF_A_SEAT = 0x9E3779B9


def threefry(key0: Any, key1: Any, count0: Any, count1: Any) -> tuple[Any, Any]:
    """Threefry-2x32-20 (Salmon et al. 2011), on Python's integers or any 32-bit words."""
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
    return left & _WORD, right


def trial_key(
    keys: Sequence[Any], passage: Any, at_birth: bool, choose: Callable[[Any, Any, Any], Any]
) -> tuple[Any, Any]:
    """`passage` is twice the trials lived so far, plus 1 in a rehearsal. `choose` is `b if a else c` for words."""
    trial = (keys[6] + (passage >> 1)) & _WORD
    own = (keys[0], keys[1] ^ (passage >> 1)) if at_birth else (keys[2], keys[3] ^ trial)
    return choose(passage & 1, keys[4], own[0]), choose(passage & 1, keys[5] ^ trial, own[1])


def draw_words(key: Sequence[Any], salt: Any, step: Any, acted: Any, draws: Any) -> tuple[Any, Any]:
    """The 64 random bits of one draw."""
    return threefry(key[0] ^ salt, key[1], (step << 1) | acted, draws)


def fraction(words: tuple[Any, Any]) -> Any:
    """The leading 53 bits of two words, as a number in [0, 1)."""
    return words[0] * 2.0**-32 + (words[1] >> 11) * 2.0**-53


def word(name: str) -> int:
    return zlib.crc32(name.encode())


def seed_sequence(seed: int, *key: int | str) -> np.random.SeedSequence:
    words = tuple(word(item) if isinstance(item, str) else item for item in key)
    return np.random.SeedSequence(seed, spawn_key=words)
