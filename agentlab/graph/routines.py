"""Calls whose arrays are fixed in advance, so that thousands of them can run with no Python in between."""

import ctypes
import threading
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from agentlab.engine.compiled import target, vectors
from agentlab.engine.compiled.vectors import DOUBLE, FLOAT, INDEX, INT, counting
from agentlab.graph.kernels import CALLEE, POINTER, word
from agentlab.support.arrays import Array

_LINE_BYTES = 64
_RUNNER = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)  # it lets go of the GIL
_of_this_thread, _LINKING = threading.local(), threading.Lock()


class Routine(NamedTuple):
    """Work on arrays, in turns. Calling it does every turn, or those of a range.

    `Routine.in_turns` and `Routine.in_order` make longer ones. A routine that is all machine code runs as one call,
    during which other threads go on.
    """

    turns: int
    # For each turn, rows of a function's address, that of its arguments, and that of a float32 which skips it if 0.
    table: Array | None = None
    in_python: Callable[[int], object] | None = None  # in place of a table, what does one turn
    scratch: int = 0  # how many float32 its functions need for themselves
    kept: object = None  # whatever its addresses point into
    raise_for: Callable[[int], None] | None = None  # raises the error of a function that has returned other than 0

    @classmethod
    def of(cls, address: int, arguments: Array, kept: object, scratch: int = 0, when: Array | int = 0) -> "Routine":
        """A function of machine code, called with each row of `arguments`, which is (turn, call, word)."""
        table = words(address, addresses(arguments, 1), when)
        return cls(len(table), table, None, scratch, (arguments, kept))

    @classmethod
    def in_turns(cls, routines: Sequence["Routine"]) -> "Routine":
        """The first turn of each, then the second of each, and so on. One with a single turn does it every time."""
        if not routines:
            return cls(1, np.zeros((1, 0, 3), np.int64))
        turns = max(each.turns for each in routines)
        tables = [each.table for each in routines if each.table is not None]
        if len(tables) < len(routines):
            return cls(turns, None, lambda turn: [each(turn % each.turns, 1) for each in routines])
        table = np.concatenate([np.broadcast_to(each, (turns, *each.shape[1:])) for each in tables], 1)
        raise_for = next((each.raise_for for each in routines if each.raise_for), None)
        return cls(
            turns, np.ascontiguousarray(table), None, max(each.scratch for each in routines), routines, raise_for
        )

    @classmethod
    def in_order(cls, routines: Sequence["Routine"]) -> "Routine":
        """All turns of the first, then all of the second, and so on, as a single turn."""
        return cls.in_turns([each.merged(each.turns) for each in routines])

    def merged(self, count: int) -> "Routine":
        """The same, with every `count` of its turns as one."""
        if self.table is None:
            return Routine(self.turns // count, None, lambda turn: self(turn * count, count))
        return self._replace(
            turns=self.turns // count, table=self.table.reshape(self.turns // count, count * self.table.shape[1], 3)
        )

    @property
    def is_machine_code(self) -> bool:
        """Whether no Python runs in it."""
        return self.table is not None

    def __call__(self, first: int = 0, count: int | None = None) -> None:
        turns = range(self.turns)[first:][:count]
        if self.table is None:
            assert self.in_python
            for turn in turns:
                self.in_python(turn)
            return
        table = self.table[turns.start : turns.stop]
        if status := _runner()(table.ctypes.data, table.size // 3, _scratch(self.scratch)):
            assert self.raise_for
            self.raise_for(status)


def words(*numbers: Array | int) -> Array:
    """The numbers along a new last axis, as machine code reads them."""
    return np.stack(np.broadcast_arrays(*numbers), -1, dtype=np.int64)


def addresses(array: Array, inner: int) -> Array:
    """The address of each piece of an array that has so many of its last axes."""
    found = np.array(array.ctypes.data)
    for size, stride in zip(array.shape[: array.ndim - inner], array.strides, strict=False):
        found = np.add.outer(found, np.arange(size) * stride)
    return found


def aligned(shape: Sequence[int]) -> Array:
    """Zeros of float32 that begin a cache line. A vector that straddles two takes twice as long to load."""
    size = int(np.prod(shape))
    memory = np.zeros(size + _LINE_BYTES // 4, np.float32)
    return memory[-memory.ctypes.data % _LINE_BYTES // 4 :][:size].reshape(shape)


def _scratch(size: int) -> int:
    """All that a thread runs shares one, which therefore stays in the cache."""
    own = vars(_of_this_thread)
    if own.get("size", -1) < size:
        own.update(size=size, memory=(memory := aligned([size + 1])), address=memory.ctypes.data)
    return int(own["address"])


def copying(source: Array, places: Array, destination: Array) -> Routine:
    """In each turn, `destination[turn] = source.flat[places]`. The arrays' precisions may differ."""
    written = (addresses(destination[0], 0) - destination.ctypes.data) // destination.itemsize
    offsets = np.array([places.ravel(), written.ravel()], np.int64)
    ends = source.ctypes.data, addresses(destination, destination.ndim - 1)
    arguments = words(*ends, *addresses(offsets, 1), places.size)[:, None]
    name = f"copy{source.itemsize}to{destination.itemsize}"
    return Routine.of(_support().get_function_address(name), arguments, (source, destination, offsets))


@cache
def _runner() -> Callable[[int, int, int], int]:
    return _RUNNER(_support().get_function_address("run"))


def _support() -> Any:
    with _LINKING:  # two threads would each link the code, and the loser's would be freed while in use
        return _linked()


@cache
def _linked() -> Any:
    return target.load("routines", _write, "run", package=Path(__file__).parent, what="the learners' helpers")[1]


def _write() -> str:
    module = ir.Module()
    _write_runner(module)
    for source, destination in ((FLOAT, FLOAT), (FLOAT, DOUBLE), (DOUBLE, FLOAT), (DOUBLE, DOUBLE)):
        name = "copy{}to{}".format(*(4 if each == FLOAT else 8 for each in (source, destination)))
        function = ir.Function(module, CALLEE, name)
        builder = ir.IRBuilder(function.append_basic_block())
        *starts, count = (word(builder, function.args[0], place) for place in range(5))
        read_from, written_to, read, written = (builder.inttoptr(start, POINTER) for start in starts)
        with counting(builder, count) as index:
            value = builder.load(builder.gep(read_from, [word(builder, read, index)], source_etype=source), typ=source)
            place = builder.gep(written_to, [word(builder, written, index)], source_etype=destination)
            builder.store(vectors.with_precision(builder, value, destination), place)
        builder.ret(INT(0))
    return str(module)


def _write_runner(module: ir.Module) -> None:
    function = ir.Function(module, ir.FunctionType(INT, [POINTER, INDEX, POINTER]), "run")
    builder, (table, count, scratch) = ir.IRBuilder(function.append_basic_block()), function.args
    always = builder.alloca(FLOAT)
    builder.store(FLOAT(1), always)
    with counting(builder, count) as index:
        row = builder.gep(table, [builder.mul(index, INDEX(3))], source_etype=INDEX)
        callee, arguments, when = (word(builder, row, place) for place in range(3))
        when = builder.select(builder.icmp_unsigned("==", when, INDEX(0)), builder.ptrtoint(always, INDEX), when)
        with builder.if_then(vectors.truth(builder, builder.load(builder.inttoptr(when, POINTER), typ=FLOAT))):
            callee = builder.inttoptr(callee, CALLEE.as_pointer())
            status = builder.call(callee, [builder.inttoptr(arguments, POINTER), scratch])
            with builder.if_then(builder.icmp_signed("!=", status, INT(0))):
                builder.ret(status)
    builder.ret(INT(0))
