"""The one function of machine code that runs an experiment's blocks, and the call of it."""

import ctypes
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from llvmlite import ir

from agentlab.engine.assembly import Assembly
from agentlab.engine.compiled import target
from agentlab.engine.compiled.emitter import FAILED_CHECK, Emitter
from agentlab.engine.compiled.lookup import PERMUTES, table_rows
from agentlab.engine.compiled.memory import STACK_BYTES, Geometry, Memory
from agentlab.engine.compiled.vectors import DOUBLE, FLOAT, INDEX, INT, counting
from agentlab.engine.planning import Plan
from agentlab.engine.work import Work
from agentlab.language.program import Allocate, has_network, walk
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError

# Each array that has a piece for each block or each row of weights, and then those that all blocks share.
_BY_BLOCK, _BY_OWNER = ("frame", "header", "keys", "results"), ("weights", "settings", "inherited", "constants")
_SHARED = ("tables", "clamps", "orders", "fault", "scratch")
_OTHERS = ("blocks", "owner_of", "cursor", "callback")
_FEWEST_IN_LANES = 4
_LOADING = threading.Lock()
_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_int64, ctypes.c_int64)


def kernel_for(
    plan: Plan, assembly: Assembly, side_by_side: int, lesionable: tuple[range, ...], lights: int
) -> "Kernel":
    """`lights` is how many leading inputs are on/off and free of lesions."""
    cpu, slots = target.cpu(), assembly.slots
    width, register = _width(plan, cpu, side_by_side), cpu.register // (1 + plan.double)
    clock = slots["passage"].offset, slots["step"].offset, slots["acted"].offset
    geometry = Geometry(width, plan.double, min(width, register), assembly.rows, clock, lesionable, slots["inputs"], 0)
    if lights and not plan.double and geometry.register in PERMUTES and cpu.has(PERMUTES[geometry.register][0]):
        first = slots["inputs"].offset
        geometry = replace(geometry, lights=range(first, first + lights), level_row=geometry.rows)
        rows, starts = geometry.rows + 1 + geometry.pattern_groups, []
        for matrix in (each for each in assembly.weights.values() if each.shape[1:] == slots["inputs"].shape):
            starts.append((matrix.offset, rows))
            rows += table_rows(geometry, matrix.shape[0])
        geometry = replace(geometry, rows=rows, lookup_rows=tuple(starts))
    return _made(plan, geometry)


def _width(plan: Plan, cpu: target.Cpu, side_by_side: int) -> int:
    """In double precision every width gives the same bits, except that one trial alone reorders a network's sums."""
    if "lanes" not in plan.ways or (plan.double and side_by_side < _FEWEST_IN_LANES and not has_network(plan.program)):
        return 1
    # Several registers hide each other's latency, but not if few trials would leave one idle.
    registers = 4 if cpu.registers == 32 and (plan.double or not cpu.is_x86) else 2
    wanted = 8 if side_by_side <= 8 else 32 if -side_by_side % 32 <= side_by_side // 8 else 16
    return min(wanted, registers * cpu.register // (1 + plan.double))


def _made(plan: Plan, geometry: Geometry) -> "Kernel":
    kernel: Kernel = plan.kernels.get(geometry) or plan.kernels.setdefault(geometry, Kernel(plan, geometry))
    return kernel


class Kernel:
    def __init__(self, plan: Plan, geometry: Geometry) -> None:
        self.plan, self.geometry = plan, geometry
        arrays = {each.buffer for each in walk(plan.program) if isinstance(each, Allocate)}
        self._local_bytes = sum(max(buffer.size, 1) for buffer in arrays) * geometry.row_bytes
        self._function: Any = None

    def load(self) -> Any:
        """The machine code, which is compiled when it is first needed."""
        with _LOADING:
            if self._function is None:
                address, self._linker = target.load(f"{self.plan.digest} {self.geometry}", self._write, "kernel")
                self._function = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p)(address)  # which lets go of the GIL
        return self._function

    def scratch(self) -> Array:
        """Room, for one thread, for the local arrays that the stack cannot hold."""
        if self._local_bytes <= STACK_BYTES:
            return np.empty(0)
        memory = np.empty(self._local_bytes + 64, np.uint8)
        return memory[-memory.ctypes.data % 64 :]

    def for_orders(self, orders: int) -> "Kernel":
        return _made(self.plan, replace(self.geometry, orders=orders))

    def forget_weights(self, frames: Array) -> None:
        """Call it when the weights under some frames have changed."""
        frames[:, [row for _, row in self.geometry.lookup_rows]] = 0

    def bind(self, work: Work, frames: Array, clamps: Array, cursor: Array | None) -> "Binding":
        pieces = frames, work.headers, work.keys, work.results, work.owners.weights, work.settings, *work.owners[2:]
        return Binding(self, pieces, (self.plan.tables, clamps), work.owner_of, cursor)

    def _write(self) -> str:
        module = ir.Module()
        block = self._write_block(module)
        function = ir.Function(module, ir.FunctionType(INT, [INDEX.as_pointer()]), "kernel")
        builder = ir.IRBuilder(function.append_basic_block())
        count = 3 * len(_BY_BLOCK + _BY_OWNER) + len(_SHARED + _OTHERS)
        given = iter([builder.load(builder.gep(function.args[0], [INDEX(place)])) for place in range(count)])
        pieces = {name: (next(given), next(given), next(given)) for name in _BY_BLOCK + _BY_OWNER}
        values = dict(zip(_SHARED + _OTHERS, given, strict=True))
        last_owner = builder.alloca(INDEX)
        builder.store(INDEX(-1), last_owner)
        builder.branch(head := builder.append_basic_block())
        builder.position_at_end(head)

        number = builder.atomic_rmw(
            "add", builder.inttoptr(values["cursor"], INDEX.as_pointer()), INDEX(1), "monotonic"
        )
        with builder.if_then(builder.icmp_signed(">=", number, values["blocks"])):
            builder.ret(INT(0))
        owner = builder.load(builder.gep(builder.inttoptr(values["owner_of"], INDEX.as_pointer()), [number]))
        for name, (start, stride, length) in pieces.items():
            values[name] = builder.add(
                start, builder.mul(builder.urem(number if name in _BY_BLOCK else owner, length), stride)
            )
        arguments = [builder.inttoptr(values[each.name], each.type) for each in block.args[:-1]]
        # A frame that serves block after block holds the tables of the last row of weights.
        reused = builder.icmp_signed("<", pieces["frame"][2], values["blocks"])
        with builder.if_then(builder.and_(reused, builder.icmp_signed("!=", owner, builder.load(last_owner)))):
            for _, row in self.geometry.lookup_rows:
                builder.store(self.geometry.element(None), builder.gep(arguments[0], [INDEX(row)]), align=4)
        builder.store(owner, last_owner)
        status = builder.call(block, [*arguments, number])
        with builder.if_then(builder.icmp_signed("!=", status, INT(0)), likely=False):
            builder.ret(status)
        builder.branch(head)
        return str(module)

    def _write_block(self, module: ir.Module) -> ir.Function:
        geometry, row = self.geometry, self.geometry.element
        types = dict.fromkeys(_BY_BLOCK, row) | dict.fromkeys(_BY_OWNER + _SHARED, DOUBLE)
        types |= {"keys": INT if geometry.width == 1 else ir.VectorType(INT, geometry.width), "weights": FLOAT}
        types["callback"] = ir.FunctionType(INT, [INDEX, INDEX])
        function = ir.Function(
            module, ir.FunctionType(INT, [*(each.as_pointer() for each in types.values()), INDEX]), "run"
        )
        function.linkage = "internal"
        function.attributes.add("noinline")
        for name, argument in zip((*types, "block"), function.args, strict=True):
            argument.name = name
            if name not in ("callback", "block") and (name != "frame" or "python" not in self.plan.ways):
                argument.add_attribute("noalias")
        builder = ir.IRBuilder(function.append_basic_block())
        builder.branch(start := function.append_basic_block())
        builder.position_at_end(start)
        memory = Memory(builder, geometry, {argument.name: argument for argument in function.args}, self.plan.spans)
        Emitter(memory, self.plan.divergence if memory.in_lanes else None, self.plan.checks).emit(self.plan.program)
        if geometry.lights:  # for whoever reads the frame
            with counting(builder, INDEX(len(geometry.lights))) as place:
                builder.store(memory.light(place), memory.row_address(geometry.lights.start, place), align=4)
        if not builder.block.is_terminated:
            builder.ret(INT(0))
        return function


class Binding:
    """A kernel with the addresses of its arrays, ready to be called again and again from one thread."""

    def __init__(
        self,
        kernel: Kernel,
        pieces: tuple[Array, ...],
        shared: tuple[Array, ...],
        owner_of: Array,
        cursor: Array | None,
    ) -> None:
        self._kernel, self._orders, self._fault = kernel, np.zeros(3), np.zeros(2)
        self._function, self._own_cursor = kernel.load(), np.zeros(1, np.int64)
        self._arrays = (
            pieces,
            (*shared, self._orders, self._fault, kernel.scratch()),
            owner_of,
            self._own_cursor if cursor is None else cursor,
        )
        self._python: Callable[[int, int], None] | None = None
        self._error: BaseException | None = None
        self._callback = _CALLBACK(self._call_python) if "python" in kernel.plan.ways else None
        numbers = [number for each in pieces for number in (each.ctypes.data, each[0].nbytes, len(each))]
        numbers += [each.ctypes.data for each in self._arrays[1]]
        numbers += [len(owner_of), owner_of.ctypes.data, self._arrays[3].ctypes.data]
        numbers.append(ctypes.cast(self._callback, ctypes.c_void_p).value or 0 if self._callback else 0)
        self._numbers = (ctypes.c_int64 * len(numbers))(*numbers)

    def _call_python(self, call: int, block: int) -> int:
        try:
            assert self._python
            self._python(call, block)
        except BaseException as error:  # it cannot pass through machine code, so it is raised again afterwards
            self._error = error
            return 1
        return 0

    def run(self, orders: tuple[int, int, int], python: Callable[[int, int], None] | None = None) -> None:
        self._orders[:], self._own_cursor[0], self._python = orders, 0, python
        status = self._function(self._numbers)
        self._python = None
        if status == FAILED_CHECK:
            check = self._kernel.plan.checks[int(self._fault[0])]
            raise UserError(f"{check.place}: {check.message.replace('{}', f'{self._fault[1]:.9g}')}.")
        if status:
            error: Any = self._error or KeyboardInterrupt()
            self._error = None
            raise error
