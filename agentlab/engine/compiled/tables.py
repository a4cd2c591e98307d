"""Loads and stores at an index that differs between lanes.

AVX-512 has an instruction for each. With AVX2 a masked gather becomes a branch for each lane, so there every lane is
read with a plain load, and an inactive one from a place that is sure to exist.
"""

from typing import Any, NamedTuple

from llvmlite import ir

from agentlab.engine.compiled import vectors
from agentlab.engine.compiled.memory import Memory
from agentlab.engine.compiled.vectors import DOUBLE, INDEX, INT, Vector, like
from agentlab.engine.divergence import BY_LANE
from agentlab.language.program import Buffer


class LaneIndex(NamedTuple):
    """The sum of a number for each lane and one for all. The elements of a table's row have the first in common."""

    own: Vector
    shared: Vector


def gather(memory: Memory, buffer: Buffer, index: LaneIndex) -> Vector:
    builder = memory.builder
    if not _is_small(memory, buffer) and not memory.holds_lights(buffer):
        return vectors.with_precision(builder, _Places.of(memory, buffer, index).load(), memory.number_type)
    builder.store(memory.vector(None), found := memory.variable(memory.vector))
    with vectors.counting(builder, INDEX(buffer.size)) as place:
        value = builder.select(_is_at(memory, index, place), memory.read(buffer, place), builder.load(found))
        builder.store(value, found)
    return builder.load(found)


def scatter(memory: Memory, buffer: Buffer, index: LaneIndex, value: Vector) -> None:
    builder, value = memory.builder, memory.as_row(value)
    if not _is_small(memory, buffer):
        _Places.of(memory, buffer, index).store(value)
        return
    with vectors.counting(builder, INDEX(buffer.size)) as place:
        memory.write(buffer, place, builder.select(_is_at(memory, index, place), value, memory.read(buffer, place)))


def _is_small(memory: Memory, buffer: Buffer) -> bool:
    """Whether a chain of comparisons is the faster way to its elements."""
    return buffer.size <= (4 if memory.masks.are_wide and memory.number_type == DOUBLE else 8)


def _is_at(memory: Memory, index: LaneIndex, place: Vector) -> Vector:
    return memory.builder.fcmp_ordered("==", index.own, memory.as_row(memory.builder.sub(place, index.shared)))


class _Places(NamedTuple):
    """The address of a number in a buffer, and how far from it each lane's lies."""

    memory: Memory
    buffer: Buffer
    start: Vector
    offsets: Vector

    @classmethod
    def of(cls, memory: Memory, buffer: Buffer, index: LaneIndex) -> "_Places":
        builder, width = memory.builder, memory.geometry.width
        inside = builder.select(builder.icmp_unsigned("<", index.shared, INDEX(buffer.size)), index.shared, INDEX(0))
        start = memory.address(buffer, inside)
        own = builder.fsub(index.own, memory.as_row(builder.sub(inside, index.shared)))
        if memory.masks.are_wide:
            own = memory.masks.select(memory.mask, own, own.type(None))
        offsets = builder.fptosi(own, vectors.shaped(own, INT if buffer.size * width < 2**31 else INDEX))
        if buffer.space in BY_LANE:
            start = builder.bitcast(start, start.type.pointee.element.as_pointer())
            offsets = builder.add(builder.mul(offsets, like(offsets, width)), offsets.type(list(range(width))))
        return cls(memory, buffer, start, offsets)

    @property
    def _row(self) -> Any:
        return vectors.shaped(self.offsets, self.start.type.pointee)

    def load(self) -> Vector:
        memory, builder = self.memory, self.memory.builder
        if not memory.masks.are_wide:
            return self._at_once("gather", self._row, self._addresses(), INT(4), memory.mask, self._row(None))
        row = self._row(ir.Undefined)
        for lane in map(INT, range(self._row.count)):
            row = builder.insert_element(row, memory.tagged(builder.load(self._address(lane)), self.buffer), lane)
        return row

    def store(self, row: Vector) -> None:
        memory, builder = self.memory, self.memory.builder
        row = vectors.with_precision(builder, row, self._row.element)
        if not memory.masks.are_wide:
            self._at_once("scatter", ir.VoidType(), row, self._addresses(), INT(4), memory.mask)
            return
        row = memory.masks.select(memory.mask, row, self.load())
        for lane in map(INT, range(self._row.count)):
            memory.tagged(builder.store(builder.extract_element(row, lane), self._address(lane)), self.buffer)

    def _address(self, lane: Vector) -> Vector:
        return self.memory.builder.gep(self.start, [self.memory.builder.extract_element(self.offsets, lane)])

    def _addresses(self) -> Vector:
        # llvmlite cannot work out the type of an address for each lane.
        addresses = self.memory.builder.gep(self.start, [INT(0)])
        addresses.indices, addresses.type = [self.offsets], vectors.shaped(self.offsets, self.start.type)
        return addresses

    def _at_once(self, access: str, returns: Any, *arguments: Vector) -> Vector:
        name = f"llvm.masked.{access}.v{self._row.count}{self._row.element.intrinsic_name}.v{self._row.count}p0"
        return self.memory.tagged(vectors.call(self.memory.builder, name, *arguments, returns=returns), self.buffer)
