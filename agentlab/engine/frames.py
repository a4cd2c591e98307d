"""The memory of some blocks of lives."""

from typing import Any

import numpy as np

from agentlab.engine.residents import Resident
from agentlab.support.arrays import Array


def aligned(shape: tuple[int, ...], dtype: Any) -> Array:
    """Zeros. A row that straddled two cache lines would double the cost of every load."""
    size, item = int(np.prod(shape)), np.dtype(dtype).itemsize
    memory = np.zeros(size + 64 // item, dtype)
    start = -memory.ctypes.data % 64 // item
    return memory[start : start + size].reshape(shape)


class Frames:
    """`double` and `single` are (frame, row, lane). The rows of `single` are numbered on from those of `double`.

    `residents` has what Python keeps for each life, by frame and lane, and then by life, player and part.
    """

    def __init__(self, count: int, rows: int, first_single: int, width: int) -> None:
        self.double = aligned((count, first_single, width), np.float64)
        self.single = aligned((count, rows - first_single, width), np.float32)
        self.residents: dict[tuple[int, int], dict[tuple[bool, int, int], Resident]] = {}
        self.lanes: dict[tuple[int, int], tuple[int, Any]] = {}  # the interpreter's views of the block last there

    def __len__(self) -> int:
        return len(self.double)

    def whole(self) -> Array:
        """A copy of every row."""
        return np.concatenate([self.double, self.single], axis=1)

    def fill(self, rows: Array) -> None:
        """The opposite of `whole`."""
        self.double[:], self.single[:] = np.split(rows, [self.double.shape[1]], axis=1)

    def close(self) -> None:
        """Ends the use of the Python objects that parts have kept."""
        self.lanes.clear()
        while self.residents:
            for resident in self.residents.popitem()[1].values():
                resident.close()
