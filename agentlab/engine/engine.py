"""Runs an assembly, in whichever way its parts allow."""

import copy
from collections import deque
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any, Self

import numpy as np

from agentlab.engine.assembly import Assembly
from agentlab.engine.driver import BEGIN, LIVE
from agentlab.engine.lesions import Clamp
from agentlab.engine.planning import Way, plan
from agentlab.engine.python.interpreter import Interpreter
from agentlab.engine.python.ticks import Lane
from agentlab.engine.work import Lives, Owners, Seating, Work
from agentlab.model.channels import State
from agentlab.model.parts import LoopPart
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError


class Engine:
    """`wanted` is the `engine` setting, and `side_by_side` how many lives a row of weights usually has at once."""

    def __init__(self, assembly: Assembly, wanted: str, side_by_side: int, clamps: Sequence[Clamp]) -> None:
        self.assembly, self.side_by_side, self._clamps = assembly, side_by_side, clamps
        self.plan = None if wanted == "python" else plan(assembly, scalar=wanted == "scalar")
        self.ways: list[Way] = self.plan.ways if self.plan else ["python"] * len(assembly.parts)
        self.uses_python = "python" in self.ways
        self.dtype = np.float32 if self.plan and not self.plan.double else np.float64

    def lesioned(self, clamps: Sequence[Clamp]) -> Self:
        engine = copy.copy(self)
        engine._clamps = clamps
        for name in ("clamp_table", "interpreter", "kernel"):
            vars(engine).pop(name, None)
        return engine

    @cached_property
    def clamp_table(self) -> Array:
        return self.assembly.clamp_table(self._clamps)

    @cached_property
    def interpreter(self) -> Interpreter:
        interpreter = Interpreter(self.assembly, self.clamp_table if self._clamps else None)
        interpreter.vet([index for index, way in enumerate(self.ways) if way == "python"])
        return interpreter

    @cached_property
    def kernel(self) -> Any:
        """None if Python runs everything."""
        if self.plan is None:
            return None
        from agentlab.engine.compiled.kernel import kernel_for

        slots = self.assembly.slots
        # One kernel serves any lesion of the senses, feelings, units and motors.
        held = [range(slots["senses"].offset, slots["motors"].span.stop)] if self._clamps else []
        private = {self.assembly.channels[each.name] for each, _, _ in self._clamps if isinstance(each, State)}
        held += sorted((range(slot.offset, slot.span.stop) for slot in private), key=lambda rows: rows.start)
        first = slots["senses"].offset
        lights = (
            self.assembly.on_off_inputs * np.isnan(self.clamp_table[first : first + self.assembly.on_off_inputs]).all()
        )
        return kernel_for(self.plan, self.assembly, self.side_by_side, tuple(held), int(lights))

    def prepare(self) -> None:
        """Compile, and refuse what cannot run."""
        _ = self.kernel and self.kernel.for_orders(LIVE).load(), self.uses_python and self.interpreter

    @property
    def width(self) -> int:
        return int(self.kernel.geometry.width) if self.kernel else 1

    def frames(self, count: int) -> Array:
        """As (frame, row, lane)."""
        shape = count, self.kernel.geometry.rows if self.kernel else self.assembly.rows, self.width
        # A row that straddles two cache lines would double the cost of every load.
        size, item = count * shape[1] * shape[2], np.dtype(self.dtype).itemsize
        memory = np.zeros(size + 64 // item, self.dtype)
        start = -memory.ctypes.data % 64 // item
        return memory[start : start + size].reshape(shape)

    def pack(self, lanes: Seating, lives: Lives, owners: Owners, keeps_results: bool) -> Work:
        kept = lanes.blocks if keeps_results else 1, *self.assembly.slots["results"].shape
        settings = [self._settings(parts) for parts in owners.parts]
        return Work(
            lanes.pack(lives.headers, self.dtype),
            lanes.pack(lives.keys),
            np.arange(lanes.blocks) // lanes.blocks_each,
            owners,
            np.array(settings, float),
            np.zeros((*kept, self.width), self.dtype),
        )

    def _settings(self, parts: Sequence[Any]) -> list[float]:
        if self.plan is None:
            return []
        if parts is not self.assembly.parts and not self.plan.facts.hold(parts):
            raise UserError("An evolved setting changes a size or a switch in its part. Leave it out of evolve=[...].")
        return self.plan.facts.settings(parts)

    def driver(
        self, work: Work, frames: Array, cursor: Array | None = None, only: int = 0
    ) -> Callable[[int, range], None]:
        """A function that carries out the driver's orders on every block, for some trials of each life.

        `frames` has a frame for each block, or one to use again and again. Threads that share a `cursor` share out
        the blocks. If the orders will always be the same, giving them as `only` gets a faster kernel.
        """
        kernel = self.kernel.for_orders(only) if self.kernel and only else self.kernel
        bound = kernel and kernel.bind(work, frames, self.clamp_table, cursor)
        if self.uses_python:
            return partial(self._with_python, work, frames, bound)
        return lambda orders, lived: bound.run((orders, lived.start, lived.stop))

    def _with_python(self, work: Work, frames: Array, bound: Any, orders: int, lived: range) -> None:
        interpreter, calls, parts = self.interpreter, self.assembly.calls, work.owners.parts
        told = orders, lived.start, lived.stop

        @lru_cache(1)
        def enter(block: int) -> tuple[Lane, Any]:
            if orders & BEGIN and not lived.start and work.headers[block, :2].all():
                work.close(block % len(frames))
            if (own := work.own_parts.get(block % len(frames))) is None:
                pairs = zip(parts[work.owner_of[block] % len(parts)], self.ways, strict=True)
                own = work.own_parts[block % len(frames)] = [
                    _for_one_life(part) if way == "python" else part for part, way in pairs
                ]
            return interpreter.lane(work, frames, block), own

        with interpreter.session():
            if bound:
                bound.run(told, lambda call, block: interpreter.call(*enter(block), calls[call]))
            else:
                for block in range(len(work.owner_of)):
                    interpreter.drive(*enter(block), np.array(told))


def _for_one_life(part: LoopPart) -> LoopPart:
    """A copy, so that what Python code keeps in private attributes is not shared between lives."""
    own = part.model_copy()
    private = own.__pydantic_private__ or {}
    for name, value in private.items():
        if isinstance(value, list | dict | set | deque) or (isinstance(value, np.ndarray) and value.size < 2**16):
            private[name] = copy.copy(value)
    return own
