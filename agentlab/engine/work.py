"""Lives as an engine takes them: grouped into blocks of lanes that share a frame and a row of weights."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from agentlab.engine.driver import HEADER
from agentlab.engine.streams import KEY_WORDS, seed_sequence, threefry
from agentlab.model.parts import LoopPart
from agentlab.support.arrays import Array

# Far enough to make a trial's place in any schedule arbitrary, near enough to be exact in float32.
_ARBITRARY_TRIALS = 60_000


class Lives(NamedTuple):
    """Which lives to live. The last axes of both arrays are (row of weights, life)."""

    headers: Array
    keys: Array


class Owners(NamedTuple):
    """What differs between the rows of weights. Each has a row for every one of them, or a single row for all."""

    weights: Array
    parts: Sequence[Sequence[LoopPart]]
    inherited: Array
    constants: Array


@lru_cache(64)
def _words(seed: int, stream: tuple[int | str, ...]) -> Array:
    return seed_sequence(seed, *stream).generate_state(2)


def describe_lives(
    seed: int,
    stream: tuple[int | str, ...],
    *,
    owner: Array,
    agent: Array | None,
    first: Array,
    progress: float,
    age: Array | int = 0,
    birth_seed: int | None = None,
    rehearse: bool = False,
    shuffle: bool = False,
) -> Lives:
    """The arrays of numbers are broadcast to (row of weights, life).

    `stream`, `owner` and the number of a life's `first` trial key its draws. `agent` keys its birth, unless it is None
    and each life is born anew. With `shuffle`, and in a rehearsal, the environment sees an arbitrary trial number.
    """
    shape = np.broadcast(owner, 0 if agent is None else agent, first, age).shape
    keys, headers = np.zeros((KEY_WORDS, *shape), np.uint32), np.zeros((len(HEADER), *shape))
    keys[6] = first
    headers[:2], headers[2], headers[4], headers[5] = 1, first, age, progress
    for row, own in ((2, stream), (4, ("rehearsal", *stream)))[: 1 + rehearse]:
        words = _words(seed, own)
        keys[row], keys[row + 1] = words[0] + owner.astype(np.uint32), words[1]
    if rehearse:
        headers[3] = threefry(keys[4], keys[5] ^ keys[6], 0, 0) % _ARBITRARY_TRIALS
    if shuffle:  # a learner may ask in every step, so this is a cheaper mix
        mixed = (keys[2] * np.uint32(0x9E3779B1) + (keys[3] ^ keys[6])) * np.uint32(0x85EBCA6B)
        mixed = (mixed ^ (mixed >> 15)) * np.uint32(0xC2B2AE35)
        headers[2] = (mixed ^ (mixed >> 16)) % _ARBITRARY_TRIALS
    if agent is None:
        keys[0], keys[1] = keys[2], keys[3] ^ keys[6]
    else:
        words = _words(seed if birth_seed is None else birth_seed, ("birth",))
        keys[0], keys[1] = words[0], words[1] ^ agent.astype(np.uint32)
    return Lives(headers, keys)


@dataclass
class Work:
    headers: Array  # (block, row, lane)
    keys: Array  # (block, word, lane)
    owner_of: Array  # (block,)
    owners: Owners
    settings: Array  # (row of weights or 1, float)
    results: Array  # (block, age, fitness + shaped + length + measures, lane)
    objects: dict[int, dict[int, dict[Any, Any]]] = field(default_factory=dict)  # by frame, then by part
    own_parts: dict[int, list[LoopPart]] = field(default_factory=dict)  # by frame

    def close(self, frame: int | None = None) -> None:
        """Ends the use of the Python objects that parts have kept, in one frame or in all."""
        for key in list(self.own_parts) if frame is None else [frame]:
            self.own_parts.pop(key, None)
        for own in [self.objects.pop(key, {}) for key in (list(self.objects) if frame is None else [frame])]:
            for kept in (each for objects in own.values() for each in objects.values()):
                if callable(getattr(kept, "close", None)):
                    kept.close()


class Seating:
    """Where each life of a grid of (row of weights, life) runs."""

    def __init__(self, lives: Lives, width: int) -> None:
        owners, count = lives.keys.shape[1:]
        self.owners, self.lives, self.width, self.blocks_each = owners, count, width, -(-count // width)
        self.blocks = owners * self.blocks_each
        # Spare lanes repeat a life, so they never outlast the others.
        self._padded = np.minimum(np.arange(self.blocks_each * width), count - 1)

    def pack(self, values: Array, dtype: Any = None) -> Array:
        """From (row, row of weights, life) to (block, row, lane)."""
        padded = values.take(self._padded, -1).reshape(len(values), self.blocks, self.width)
        return np.ascontiguousarray(padded.transpose(1, 0, 2), dtype)

    def unpack(self, values: Array) -> Array:
        """From (block, ..., lane) to (row of weights, life, ...)."""
        by_lane = values.transpose(0, values.ndim - 1, *range(1, values.ndim - 1))
        return by_lane.reshape(self.owners, self.blocks_each * self.width, *values.shape[1:-1])[:, : self.lives]
