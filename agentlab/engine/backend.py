"""What the engine asks of whatever carries out the driver's orders."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from agentlab.engine.frames import Frames
from agentlab.engine.work import Work
from agentlab.support.arrays import Array

# Carries out the driver's orders on every block, for some trials of each life.
Drive = Callable[[int, range], None]


class Shared(NamedTuple):
    """The numbers that all lives read: float settings, constants, and the value of each lesion or NaN."""

    settings: Array
    constants: Array
    clamps: Array


class Backend(Protocol):
    """Runs one assembly. `compiled.kernel.Kernel` is one, and `python.interpreter.Interpreter` another."""

    @property
    def width(self) -> int:
        """How many lives a block holds."""

    @property
    def packed_rows(self) -> range:
        """The rows that it keeps in a form of its own, so that writing them from outside has no effect."""

    def prepare(self, orders: int) -> None:
        """Do now whatever would hold up the first use of these orders, such as compiling."""

    def frames(self, count: int) -> Frames:
        """Memory for so many blocks."""

    def bind(self, work: Work, frames: Frames, cursor: Array | None = None, only: int = 0) -> Drive:
        """`frames` has a frame for each block, or one to use again and again.

        Threads that share a `cursor` share out the blocks, and stop when it is negative. If the orders will always be
        the same, giving them as `only` may be faster.
        """

    def made_from_weights(self, frames: Frames) -> list[Array]:
        """Whatever it has worked out from the weights under these frames. Setting that to 0 has it begin again."""
