"""Trials as the engines take them: grouped into blocks of lanes that share a frame."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from agentlab.engine.assembly import HEADER, Assembly, Stage
from agentlab.engine.streams import seed_sequence, threefry
from agentlab.support.arrays import Array

# Far enough to make a trial's place in any schedule arbitrary, near enough to be exact in float32.
_ARBITRARY_TRIALS = 60_000


def trial_headers(
    seed: int,
    stream: tuple[int | str, ...],
    *,
    owner: Array,
    agent: Array,
    trial: Array,
    progress: float,
    rehearse: bool = False,
    shuffle: bool = False,
) -> Array:
    """The first rows of each trial's frame, as (pass, row, *shape of the broadcast ids).

    `agent` keys the traits; `stream`, `owner` and `trial` key everything else. With `shuffle`, and
    in a rehearsal, the environment sees an arbitrary trial number.
    """
    owner, agent, trial = (ids.astype(np.uint32) for ids in np.broadcast_arrays(owner, agent, trial))
    life = seed_sequence(seed, "birth").generate_state(2)
    passes = [("rehearsal", *stream), stream] if rehearse else [stream]
    headers = np.empty((len(passes), len(HEADER), *trial.shape), np.float32)
    for header, key in zip(headers, passes, strict=True):
        words = seed_sequence(seed, *key).generate_state(2)
        keys = header.view(np.uint32)
        keys[0], keys[1], keys[2], keys[3] = life[0], life[1] ^ agent, words[0] + owner, words[1] ^ trial
        rehearsal = key is not stream
        number = threefry(keys[2], keys[3], 0, 0) % _ARBITRARY_TRIALS if shuffle or rehearsal else trial
        header[4], header[5], header[6] = number, progress, rehearsal
    return headers


@dataclass
class Blocks:
    headers: Array  # (block, pass, row, lane)
    owners: Array  # (block, lane): the row of `weights` that each lane runs
    weights: Array
    results: Array  # (block, fitness + length + measures, lane)
    objects: dict[Any, Any] = field(default_factory=dict)  # for parts that do not compile


class Engine(ABC):
    derived_rows = range(0)  # only shown in the frame; the engine keeps their values in another form

    def __init__(self, assembly: Assembly, rows: int) -> None:
        self.assembly, self.rows = assembly, rows

    @abstractmethod
    def lanes(self, owners: int, trials: int) -> Array:
        """For each (block, lane), its index into the flattened (owner, trial) grid."""

    @abstractmethod
    def advance(self, blocks: Blocks, frames: Array, stages: Stage, ticks: int, cursor: Array | None = None) -> None:
        """Run stages on every block, for `ticks` ticks or until its trials have ended.

        `frames` has a frame for each block, or one to reuse. Threads that share a `cursor` share
        out the blocks. A pass is run for each header.
        """

    def frames(self, count: int, width: int) -> Array:
        size = count * self.rows * width
        # A row that straddles two cache lines would double the cost of every load.
        memory = np.zeros(size + 16, np.float32)
        start = -memory.ctypes.data % 64 // 4
        return memory[start : start + size].reshape(count, self.rows, width)

    def pack(self, headers: Array, weights: Array) -> tuple[Blocks, Array]:
        """Blocks for headers of (pass, row, owner, trial), and where each trial's lane is."""
        passes, rows, owners, trials = headers.shape
        lanes = self.lanes(owners, trials)
        packed = np.ascontiguousarray(headers.reshape(passes, rows, -1).take(lanes, axis=2).transpose(2, 0, 1, 3))
        results = np.zeros((len(lanes), self.assembly.slots["results"].size, lanes.shape[1]), np.float32)
        places = np.empty(owners * trials, np.intp)
        places[lanes.ravel()] = np.arange(lanes.size)
        blocks = Blocks(packed, lanes // trials, np.ascontiguousarray(weights, np.float32), results)
        return blocks, places.reshape(owners, trials)


def unpack(values: Array, places: Array) -> Array:
    """From (block, row, lane) to (*places.shape, row)."""
    width = values.shape[2]
    return values[places // width, :, places % width]
