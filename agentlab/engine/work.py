"""Lives as a back end takes them: grouped into blocks of lanes that share a frame and a row of weights."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from agentlab.engine.driver import HEADER
from agentlab.engine.streams import KEY_WORDS, seed_sequence, threefry
from agentlab.support.arrays import Array

# Far enough to make a trial's place in any schedule arbitrary, near enough to be exact in float32.
_ARBITRARY_TRIALS = 60_000
BEGINS, IS_BORN, FIRST_TRIAL, FIRST_REHEARSAL, FIRST_AGE, FIRST_LIVED, PROGRESS = range(len(HEADER))


class Lives(NamedTuple):
    """Which lives to live. The last axes of both arrays are (row of weights, life)."""

    headers: Array
    keys: Array


class Endowment(NamedTuple):
    """What those lives are given. The arrays after the first are broadcast to (..., row of weights, life).

    Attributes:
        weights: As (row, weight).
        settings: The value of each setting that differs between lives.
        inherited: The traits that they begin with, and NaN where birth decides.
        lineup: The row of `weights` from which the world, and then each player, takes its own, if lineups are on.
    """

    weights: Array
    settings: Array | None = None
    inherited: Array | None = None
    lineup: Array | None = None


@lru_cache(64)
def _words(seed: int, stream: tuple[int | str, ...]) -> Array:
    return seed_sequence(seed, *stream).generate_state(2)


def agent_keys(seed: int, agent: Array) -> Array:
    """The two words that key what stays with each of some agents from life to life."""
    words = _words(seed, ("birth",))
    return np.stack(np.broadcast_arrays(words[0], words[1] ^ agent.astype(np.uint32)))


def describe_lives(
    seed: int,
    stream: tuple[int | str, ...],
    *,
    owner: Array,
    first: Array,
    progress: float,
    age: Array | int = 0,
    lived: Array | int = 0,
    births: Array | None = None,
    rehearse: bool = False,
    shuffle: bool = False,
) -> Lives:
    """The arrays of numbers are broadcast to (row of weights, life).

    `stream`, `owner` and the number of a life's `first` trial key its draws. They key its birth too, unless `births`
    has the `agent_keys` of agents that are born alike in every life. With `shuffle`, and in a rehearsal, the
    environment sees an arbitrary trial number.
    """
    shape = np.broadcast(owner, first, age).shape
    keys, headers = np.zeros((KEY_WORDS, *shape), np.uint32), np.zeros((len(HEADER), *shape))
    keys[6] = headers[FIRST_TRIAL] = first
    headers[BEGINS] = headers[IS_BORN] = 1
    headers[FIRST_AGE], headers[FIRST_LIVED], headers[PROGRESS] = age, lived, progress
    for row, own in ((2, stream), (4, ("rehearsal", *stream)))[: 1 + rehearse]:
        words = _words(seed, own)
        keys[row], keys[row + 1] = words[0] + owner.astype(np.uint32), words[1]
    if rehearse:
        headers[FIRST_REHEARSAL] = threefry(keys[4], keys[5] ^ keys[6], 0, 0)[0] % _ARBITRARY_TRIALS
    if shuffle:  # a learner may ask in every step, so this is a cheaper mix
        mixed = (keys[2] * np.uint32(0x9E3779B1) + (keys[3] ^ keys[6])) * np.uint32(0x85EBCA6B)
        mixed = (mixed ^ (mixed >> 15)) * np.uint32(0xC2B2AE35)
        headers[FIRST_TRIAL] = (mixed ^ (mixed >> 16)) % _ARBITRARY_TRIALS
    keys[0], keys[1] = (keys[2], keys[3] ^ keys[6]) if births is None else births
    return Lives(headers, keys)


@dataclass
class Work:
    """The arrays of `BY_BLOCK` are (block, row, lane), or have a single block that serves for all."""

    header: Array
    keys: Array
    personal: Array
    inherited: Array
    results: Array
    endings: Array
    exchange: Array
    owner_of: Array  # for each block, its row of `weights`
    weights: Array

    @property
    def flags(self) -> tuple[bool, bool]:
        """Whether the lives inherit traits, and whether they leave theirs behind."""
        return bool(self.inherited.size), bool(self.endings.size)


BY_BLOCK = ("header", "keys", "personal", "inherited", "results", "endings", "exchange")


class Seating:
    """Where each life of a grid of (row of weights, life) runs. With `pooled`, a block may hold several rows' lives."""

    def __init__(self, shape: tuple[int, ...], width: int, pooled: bool) -> None:
        self.shape, self.width = shape, width
        self.owners, self.lives = (1, shape[0] * shape[1]) if pooled else shape
        self.blocks_each = -(-self.lives // width)
        self.blocks = self.owners * self.blocks_each
        # Spare lanes repeat a life, so they never outlast the others.
        self._padded = np.minimum(np.arange(self.blocks_each * width), self.lives - 1)

    def pack(self, values: Array, dtype: Any = None) -> Array:
        """From (row, row of weights, life) to (block, row, lane)."""
        rows = len(values)
        values = np.broadcast_to(values, (rows, *self.shape)).reshape(rows, self.owners, self.lives)
        padded = values.take(self._padded, -1).reshape(rows, self.blocks, self.width)
        return np.ascontiguousarray(padded.transpose(1, 0, 2), dtype)

    def unpack(self, values: Array) -> Array:
        """From (block, ..., lane) to (row of weights, life, ...)."""
        by_lane, inner = values.transpose(0, values.ndim - 1, *range(1, values.ndim - 1)), values.shape[1:-1]
        by_owner = by_lane.reshape(self.owners, self.blocks_each * self.width, *inner)
        return by_owner[:, : self.lives].reshape(*self.shape, *inner)

    def place(self, life: int) -> tuple[int, int]:
        """The block and the lane of a life, counted through all rows of weights."""
        owner, own = divmod(life, self.lives)
        return owner * self.blocks_each + own // self.width, own % self.width
