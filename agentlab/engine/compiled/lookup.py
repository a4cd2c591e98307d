"""Products with on/off inputs, by table lookup.

A register holds an output's sum for every on/off pattern of log2(lanes) inputs, and one permute
picks each lane's sum. `ops.light_up` leaves the patterns in the frame for this, in place of the inputs.
"""

import math
from functools import partial

from llvmlite import ir

from agentlab.engine.compiled import arithmetic, vectors
from agentlab.engine.compiled.memory import Geometry, Memory
from agentlab.engine.compiled.vectors import FLOAT, INDEX, INT, Vector, counting, flat_index, like
from agentlab.language.program import LightUp, Run

# By a register's lanes: the CPU feature and its instruction.
PERMUTES = {8: ("avx2", "llvm.x86.avx2.permps"), 16: ("avx512f", "llvm.x86.avx512.permvar.sf.512")}
# Weights from 8-bit genes are whole multiples of this, so their sums are exact in 16 bits.
_GRID = 2.0**-7
_UNBUILT, _SINGLE, _PAIRED = 0.0, 1.0, 2.0


def table_rows(geometry: Geometry, outputs: int) -> int:
    """A row that says which tables are built, then a register for each output and group, and as many for pairs."""
    return 1 + math.ceil(2 * outputs * geometry.pattern_groups * geometry.lookup_lanes / geometry.width)


def light_up(memory: Memory, statement: LightUp, level: Vector) -> None:
    builder, geometry, channel, flags = memory.builder, memory.geometry, statement.channel, statement.flags
    run = channel.size // flags.size
    if geometry.lights and channel.buffer.offset == geometry.lights.start:
        memory.blended(level, memory.row_address(geometry.level_row))
        bits = geometry.pattern_bits
        for group, first in enumerate(range(0, channel.size, bits)):
            # A permute reads only the low bits, so those above the pattern may be anything.
            pattern = ir.VectorType(INT, geometry.width)(None)
            for index in range(first // run, min((first + bits - 1) // run + 1, flags.size)):
                word = vectors.as_bits(builder, memory.read(flags.buffer, INDEX(flags.start + index)))
                word, shift = builder.and_(word, like(word, 2**run - 1)), index * run - first
                moved = builder.shl(word, like(word, shift)) if shift > 0 else builder.lshr(word, like(word, -shift))
                pattern = builder.or_(pattern, moved)
            memory.blended(vectors.as_floats(builder, pattern), memory.row_address(geometry.level_row + 1 + group))
        return
    with counting(builder, INDEX(flags.size)) as index:
        word = memory.read(flags.buffer, builder.add(index, INDEX(flags.start)))
        for bit in range(run):
            lit = builder.select(arithmetic.has_bit(builder, word, like(word, float(bit))), level, like(level, 0.0))
            memory.write(channel.buffer, flat_index(builder, index, run, INDEX(bit)), lit)


class Lookup:
    """The product of `weights` with the leading on/off inputs, but for the factor `level`.

    With `paired`, two outputs share one lookup, as 16-bit integers.
    """

    def __init__(self, memory: Memory, weights: Run, columns: int, first_row: int) -> None:
        self.memory, self.builder, geometry = memory, memory.builder, memory.geometry
        self.weights, self.outputs, self.columns = weights, weights.size // columns, columns
        self.inputs, self.groups = len(geometry.lights), geometry.pattern_groups
        self._register, per_row = ir.VectorType(FLOAT, geometry.lookup_lanes), geometry.width // geometry.lookup_lanes
        self._registers = self.builder.bitcast(memory.row_address(first_row), self._register.as_pointer())
        self._tables = {False: per_row, True: per_row + self.outputs * self.groups}
        built = self.builder.bitcast(self._registers, FLOAT.as_pointer())
        with self.builder.if_then(self.builder.fcmp_ordered("==", self.builder.load(built), FLOAT(_UNBUILT)), False):
            self._build_tables(built)
        self.level = memory.row(geometry.level_row)
        self.can_pair = self.builder.fcmp_ordered("==", self.builder.load(built), FLOAT(_PAIRED))

    def _table(self, paired: bool, output: Vector, group: Vector) -> Vector:
        index = self.builder.add(flat_index(self.builder, output, self.groups, group), INDEX(self._tables[paired]))
        return self.builder.gep(self._registers, [index], inbounds=True)

    def add(self, paired: bool, total: Vector, output: Vector, group: Vector) -> Vector:
        builder, memory, register = self.builder, self.memory, self.memory.geometry.lookup_lanes
        table = builder.load(self._table(paired, output, group), align=4)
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

    def _build_tables(self, built: Vector) -> None:
        builder, width, bits = self.builder, self.memory.geometry.lookup_lanes, self.memory.geometry.pattern_bits
        builder.store(FLOAT(_PAIRED), built)
        with counting(builder, INDEX(self.outputs)) as output, counting(builder, INDEX(self.groups)) as group:
            table = self._register(None)
            for bit in range(bits):
                column = flat_index(builder, group, bits, INDEX(bit))
                # The last group's spare bits are never set, so any weight will do for them.
                column = builder.select(builder.icmp_signed("<", column, INDEX(self.inputs)), column, INDEX(0))
                place = builder.add(flat_index(builder, output, self.columns, column), INDEX(self.weights.start))
                weight = self.memory.number(self.weights.buffer, place)
                has_bit = self._register([float(pattern >> bit & 1) for pattern in range(width)])
                table = vectors.multiply_add(builder, vectors.splat(builder, weight, width), has_bit, table)

                steps = vectors.intrinsic("fabs")(builder, builder.fmul(weight, FLOAT(1 / _GRID)))
                usable = vectors.minimum(
                    builder, vectors.intrinsic("floor")(builder, steps), FLOAT(32767 // self.inputs)
                )
                on_grid = builder.fcmp_ordered("==", steps, usable)
                builder.store(builder.select(on_grid, builder.load(built), FLOAT(_SINGLE)), built)
            builder.store(table, self._table(False, output, group), align=4)

            pair = self._table(True, builder.and_(output, INDEX(-2)), group)
            whole = builder.fptosi(builder.fmul(table, like(table, 1 / _GRID)), ir.VectorType(INT, width))
            both = builder.add(
                vectors.as_bits(builder, builder.load(pair, align=4)), builder.shl(whole, like(whole, 16))
            )
            packed = builder.select(builder.trunc(output, ir.IntType(1)), both, whole)
            builder.store(vectors.as_floats(builder, packed), pair, align=4)
