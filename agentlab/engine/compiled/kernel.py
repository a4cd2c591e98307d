"""The back end of machine code for the CPU: compiles a plan, calls it, and answers its calls back into Python."""

import ctypes
import threading
import time
from collections.abc import Generator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from agentlab.engine.assembly import Assembly
from agentlab.engine.backend import Drive, Shared
from agentlab.engine.compiled import target
from agentlab.engine.compiled.emitter import BLOCK, FAILED_CHECK, LANES, PLAYER, TURNS, TURNS_BETWEEN_POLLS
from agentlab.engine.compiled.geometry import geometry_for
from agentlab.engine.compiled.memory import STACK_BYTES, Geometry
from agentlab.engine.compiled.module import IN_PIECES, WHOLE, write_module
from agentlab.engine.frames import Frames, aligned
from agentlab.engine.planning import Plan
from agentlab.engine.python.interpreter import Interpreter
from agentlab.engine.variation import Variation
from agentlab.engine.work import Work
from agentlab.language.program import Allocate, Dense, walk
from agentlab.support import stopping
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError

_LOADING = threading.Lock()
_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_int64)
_Message = ctypes.c_int64 * 4
_PATIENCE_SECONDS = 1.0  # a part's loop that has turned for so long when the run is stopped is taken to be endless


class Code:
    """A plan as machine code for one geometry, which is compiled when it is first needed."""

    def __init__(self, plan: Plan, geometry: Geometry) -> None:
        self._plan, self._geometry = plan, geometry
        self._function: Any = None

    @staticmethod
    def of(plan: Plan, geometry: Geometry) -> "Code":
        code: Code = plan.derived.get(geometry) or plan.derived.setdefault(geometry, Code(plan, geometry))
        return code

    def load(self) -> Any:
        with _LOADING:
            if self._function is None:
                plan, geometry = self._plan, self._geometry
                identity = f"{plan.digest} {geometry} {[bool(loop.place) for loop in plan.loops]}"
                address, self._linker = target.load(identity, lambda: write_module(plan, geometry), "kernel")
                self._function = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p)(address)  # which lets go of the GIL
        return self._function

    @cached_property
    def scratch_bytes(self) -> int:
        """The room that one thread needs for the local arrays that the stack cannot hold."""
        statements = list(walk(self._plan.program))
        rows = sum(max(buffer.size, 1) for buffer in {each.buffer for each in statements if isinstance(each, Allocate)})
        rows += sum(inputs.size + 1 for each in statements if isinstance(each, Dense) for _, inputs in each.products)
        size = rows * self._geometry.row_bytes
        return size if size > STACK_BYTES else 0


@dataclass
class Kernel:
    """`interpreter` runs the methods that the plan leaves to Python, if there are any."""

    plan: Plan
    geometry: Geometry
    shared: Shared
    interpreter: Interpreter | None

    @staticmethod
    def suiting(
        plan: Plan,
        assembly: Assembly,
        variation: Variation,
        side_by_side: int,
        shared: Shared,
        interpreter: Interpreter | None,
    ) -> "Kernel":
        return Kernel(plan, geometry_for(plan, assembly, variation.repeats, side_by_side), shared, interpreter)

    @property
    def width(self) -> int:
        return self.geometry.width

    @property
    def packed_rows(self) -> range:
        return self.geometry.lights

    def code(self, only: int = 0) -> Code:
        return Code.of(self.plan, replace(self.geometry, orders=only))

    def prepare(self, orders: int) -> None:
        self.code(orders).load()

    def frames(self, count: int) -> Frames:
        return Frames(count, self.geometry.rows, self.geometry.first_single, self.width)

    def bind(self, work: Work, frames: Frames, cursor: Array | None = None, only: int = 0) -> Drive:
        return Binding(self, self.code(only), work, frames, cursor)

    def made_from_weights(self, frames: Frames) -> list[Array]:
        return [frames.single[:, row - self.geometry.first_single, 0] for _, row in self.geometry.lookup_rows]


class Binding:
    """A kernel with the addresses of its arrays, ready to be called again and again from one thread."""

    def __init__(self, kernel: Kernel, code: Code, work: Work, frames: Frames, cursor: Array | None) -> None:
        self._kernel, self.function, self._own_cursor = kernel, code.load(), np.zeros(1, np.int64)
        self.orders, self._fault = np.array([0, 0, 0, *work.flags], float), np.zeros(2)
        self.cursor = self._own_cursor if cursor is None else cursor
        self._answers = _Answers(kernel, work, frames, self.cursor)
        arrays = vars(work) | kernel.shared._asdict() | {"frame": frames.double, "single": frames.single}
        arrays |= {"tables": kernel.plan.tables, "orders": self.orders, "fault": self._fault}
        self._arrays = arrays | {"scratch": aligned((code.scratch_bytes,), np.uint8)}  # held, so that none is freed
        addresses = {name: values.ctypes.data for name, values in self._arrays.items()}
        addresses |= {"message": ctypes.addressof(self._answers.message), "callback": self._answers.address}
        numbers = [
            number for name in IN_PIECES for number in (addresses[name], arrays[name][0].nbytes, len(arrays[name]))
        ]
        numbers += [addresses[name] for name in (*WHOLE, "owner_of")] + [self.cursor.ctypes.data, len(work.owner_of)]
        self.arguments, self.address = np.array(numbers, np.int64), _address_of(self.function)
        self._first_argument = self.arguments.ctypes.data

    def __call__(self, orders: int, lived: range) -> None:
        self.orders[:3], self._own_cursor[0] = (orders, lived.start, lived.stop), 0
        interpreter = self._kernel.interpreter
        with interpreter.session() if interpreter else nullcontext():
            status = self.function(self._first_argument)
        self.raise_for(status)

    def raise_for(self, status: int) -> None:
        """Raises the error for which the kernel has returned this status, unless it is 0."""
        if status == FAILED_CHECK:
            check = self._kernel.plan.checks[int(self._fault[0])]
            raise UserError(f"{check.place}: {check.message.replace('{}', f'{self._fault[1]:.9g}')}.")
        if status:
            raise self._answers.errors.pop()


class _Answers:
    """What Python does when the kernel calls back. Errors cannot pass through machine code, and go to `errors`."""

    def __init__(self, kernel: Kernel, work: Work, frames: Frames, cursor: Array) -> None:
        self.message, self.errors = _Message(), list[BaseException]()
        server = _serve(kernel, work, frames, cursor, self.message, self.errors)
        next(server)
        self._callback = _CALLBACK(server.send)
        self.address = _address_of(self._callback)


def _address_of(function: Any) -> int:
    """ctypes.cast would make it refer to itself, so that a callback's frames lay about until a garbage collection."""
    return ctypes.c_void_p.from_buffer(function).value or 0


def _serve(
    kernel: Kernel, work: Work, frames: Frames, cursor: Array, message: Any, errors: list[BaseException]
) -> Generator[int, int, None]:
    """A generator, since Ctrl-C is raised as soon as Python runs again, and only here is that inside a `try`."""
    interpreter, failed = kernel.interpreter, 0
    began: dict[int, float] = {}  # when each of the parts' loops first polled since it was entered
    number = -1
    while True:
        try:
            number = yield failed
            failed = 0
            if number >= 0:
                assert interpreter
                interpreter.answer(work, frames, number, message[BLOCK], message[LANES], message[PLAYER])
                began.clear()
                continue
            if number == -1:
                began.clear()
            elif message[TURNS] == TURNS_BETWEEN_POLLS:
                began[number] = time.monotonic()
            elif stopping.requested.is_set() and time.monotonic() - began[number] > _PATIENCE_SECONDS:
                raise KeyboardInterrupt
            if cursor[0] < 0:
                raise KeyboardInterrupt
        except GeneratorExit:
            return
        except BaseException as error:
            failed = 1
            is_stuck = message[TURNS] > TURNS_BETWEEN_POLLS and number in began
            if (
                isinstance(error, KeyboardInterrupt)
                and is_stuck
                and time.monotonic() - began[number] > _PATIENCE_SECONDS
            ):
                place = kernel.plan.loops[-2 - number].place
                error = UserError(
                    f"{place}: stopped in a loop that had turned {message[TURNS]:,} times. Does it ever end?"
                )
            errors.append(error)
