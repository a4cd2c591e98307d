"""Products with on/off inputs, by table lookup.

A register holds an output's sum for every on/off pattern of log2(lanes) inputs, and one permute
picks each lane's sum. `ops.light_up` leaves the patterns in the frame for this, in place of the inputs.
"""

import math
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin

from agentlab import ops
from agentlab.engine.assembly import Slot
from agentlab.engine.compiled import vectors
from agentlab.engine.compiled.lanes import NUMBERS, declare, to_floats
from agentlab.engine.compiled.vectors import INDEX, INT, Builder, Vector, flat_index, like
from agentlab.engine.compiled.views import ArrayView, Geometry, Memory

# By a register's lanes: the CPU feature and its instruction.
PERMUTES = {8: ("+avx2", "llvm.x86.avx2.permps"), 16: ("+avx512f", "llvm.x86.avx512.permvar.sf.512")}
# Weights from 8-bit genes are whole multiples of this, so their sums are exact in 16 bits.
_GRID = 2.0**-7


def table_rows(geometry: Geometry, outputs: int) -> int:
    """A flag for weights on the grid, then a register for each output and group, and as many for pairs."""
    return 1 + math.ceil(2 * outputs * geometry.pattern_groups * geometry.register / geometry.width)


def _type_light_up(channel: Any, flags: Any, level: Any) -> Any:
    arrays = isinstance(channel, ArrayView) and isinstance(flags, ArrayView) and isinstance(level, NUMBERS)
    fits = arrays and channel.slot.on_off and channel.slot.size % flags.slot.size == 0
    return types.none if fits and channel.slot.size <= 32 * flags.slot.size else None


declare(ops.light_up, _type_light_up)


@lower_builtin(ops.light_up, ArrayView, ArrayView, types.Any)
def _light_up(context: Any, builder: Builder, signature: Any, values: list[Vector]) -> Vector:
    channel, flags, kind = signature.args
    memory, source, geometry = Memory(builder, channel, values[0]), Memory(builder, flags, values[1]), channel.geometry
    level, run = to_floats(context, builder, values[2], kind, geometry.width), channel.slot.size // flags.slot.size
    if geometry.on_off_inputs and channel.slot.offset == geometry.inputs.offset:
        memory.store(level, geometry.level_row)
        bits = geometry.pattern_bits
        for group, first in enumerate(range(0, channel.slot.size, bits)):
            # A permute reads only the low bits, so those above the pattern may be anything.
            pattern = ir.VectorType(INT, geometry.width)(None)
            for index in range(first // run, min((first + bits - 1) // run + 1, flags.slot.size)):
                word = vectors.as_bits(builder, source.row(flags.slot.offset + index))
                word, shift = builder.and_(word, like(word, 2**run - 1)), index * run - first
                moved = builder.shl(word, like(word, shift)) if shift > 0 else builder.lshr(word, like(word, -shift))
                pattern = builder.or_(pattern, moved)
            memory.store(vectors.as_floats(builder, pattern), geometry.level_row + 1 + group)
        return context.get_dummy_value()
    with cgutils.for_range(builder, INDEX(flags.slot.size)) as loop:
        word = source.row(flags.slot.offset, loop.index)
        for bit in range(run):
            lit = builder.select(vectors.has_bit(builder, word, like(word, float(bit))), level, like(level, 0.0))
            memory.store(lit, channel.slot.offset, flat_index(builder, loop.index, run, INDEX(bit)))
    return context.get_dummy_value()


class Lookup:
    """The product of `weights` with the leading on/off inputs, but for the factor `level`.

    With `paired`, two outputs share one lookup, as 16-bit integers.
    """

    def __init__(self, memory: Memory, weights: Slot) -> None:
        self.memory, self.builder, self.weights, geometry = memory, memory.builder, weights, memory.geometry
        self.outputs, self.inputs = weights.shape[0], geometry.on_off_inputs
        self.groups = geometry.pattern_groups
        self._registers, per_row = memory.by_register(), geometry.width // geometry.register
        flag = geometry.lookup_rows[weights.offset] * per_row
        self._tables = {False: flag + per_row, True: flag + per_row + self.outputs * self.groups}
        first_step = self.builder.fcmp_ordered("==", memory.row(geometry.step), memory.vector(None))
        with self.builder.if_then(vectors.any_lane(self.builder, first_step), likely=False):
            self._build_tables(flag)
        self.level = memory.row(geometry.level_row)
        self.can_pair = vectors.any_lane(self.builder, vectors.truth(self.builder, self._registers.row(flag)))

    def add(self, paired: bool, total: Vector, output: Vector, group: Vector) -> Vector:
        builder, memory, register = self.builder, self.memory, self.memory.geometry.register
        table = self._registers.row(self._tables[paired], flat_index(builder, output, self.groups, group))
        pattern = vectors.as_bits(builder, memory.row(memory.geometry.level_row + 1, group))
        permute = partial(vectors.call, builder, PERMUTES[register][1], table)
        entry = vectors.each_register(builder, register, pattern, permute)
        if paired:
            return vectors.as_floats(builder, builder.add(*(vectors.as_bits(builder, part) for part in (total, entry))))
        return builder.fadd(total, entry)

    def unpair(self, total: Vector) -> list[Vector]:
        builder = self.builder
        both = vectors.as_bits(builder, total)
        low = builder.ashr(builder.shl(both, like(both, 16)), like(both, 16))
        high = builder.ashr(builder.sub(both, low), like(both, 16))
        return [builder.fmul(builder.sitofp(half, total.type), like(total, _GRID)) for half in (low, high)]

    def _build_tables(self, flag: int) -> None:
        builder, memory, width = self.builder, self._registers, self.memory.geometry.register
        bits, zero, integers = memory.geometry.pattern_bits, memory.vector(None), ir.VectorType(INT, width)
        memory.store(like(zero, 1.0), flag)
        with cgutils.loop_nest(builder, [INDEX(self.outputs), INDEX(self.groups)], INDEX) as (output, group):
            table = zero
            for bit in range(bits):
                column = flat_index(builder, group, bits, INDEX(bit))
                # The last group's spare bits are never set, so any weight will do for them.
                column = builder.select(builder.icmp_signed("<", column, INDEX(self.inputs)), column, INDEX(0))
                weight = memory.lanes(self.weights, flat_index(builder, output, self.weights.shape[1], column))
                has_bit = memory.vector([float(pattern >> bit & 1) for pattern in range(width)])
                table = vectors.multiply_add(builder, weight, has_bit, table)

                steps = vectors.intrinsic("fabs")(builder, builder.fmul(weight, like(zero, 1 / _GRID)))
                usable = vectors.minimum(
                    builder, vectors.intrinsic("floor")(builder, steps), like(zero, 32767 // self.inputs)
                )
                memory.store(builder.select(builder.fcmp_ordered("==", steps, usable), memory.row(flag), zero), flag)
            memory.store(table, self._tables[False], flat_index(builder, output, self.groups, group))

            odd = builder.trunc(output, ir.IntType(1))
            pair = flat_index(builder, builder.and_(output, INDEX(-2)), self.groups, group)
            whole = builder.fptosi(builder.fmul(table, like(zero, 1 / _GRID)), integers)
            both = builder.add(
                vectors.as_bits(builder, memory.row(self._tables[True], pair)), builder.shl(whole, like(whole, 16))
            )
            memory.store(vectors.as_floats(builder, builder.select(odd, both, whole)), self._tables[True], pair)
