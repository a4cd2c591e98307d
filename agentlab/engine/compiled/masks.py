"""Booleans in lanes, in the form that the processor's selects take.

AVX-512 has registers for them, with a bit for each lane. AVX2 has none, and selects by the sign of a number as wide
as those that it picks from. Left to itself, LLVM packs such a mask into bytes whenever it leaves a basic block, and
unpacks it for each use. So there a mask is a vector of integers, 0 or -1, whose origin is hidden from LLVM.
"""

from dataclasses import dataclass
from typing import Any

from llvmlite import ir

from agentlab.engine.compiled import vectors
from agentlab.engine.compiled.vectors import BIT, FLOAT, INDEX, INT, Builder, Vector

_AVX_BITS = 256


@dataclass(frozen=True)
class Masks:
    """For lanes of `number`. A mask takes `and`, `or`, `xor` and `not` as it is, and `bits` are a vector of i1."""

    builder: Builder
    width: int
    number: Any
    are_wide: bool

    @property
    def type(self) -> Any:
        return ir.VectorType((INT if self.number == FLOAT else INDEX) if self.are_wide else BIT, self.width)

    @property
    def everyone(self) -> Vector:
        return self.type(-1)

    def of(self, bits: Vector) -> Vector:
        return self.hidden(self.builder.sext(bits, self.type))

    def bits(self, mask: Vector) -> Vector:
        return self.builder.icmp_signed("<", mask, mask.type(None)) if self.are_wide else mask

    def hidden(self, vector: Vector) -> Vector:
        """The same numbers, by way of an empty instruction that LLVM cannot see through."""
        if not self.are_wide:
            return vector
        register = _AVX_BITS // (32 if vector.type.element in (INT, FLOAT) else 64)
        return vectors.each_register(self.builder, register, vector, lambda part: vectors.opaque(self.builder, part))

    def any(self, mask: Vector) -> Vector:
        while self.are_wide and mask.type.count * mask.type.element.width > _AVX_BITS:
            mask = self.builder.or_(*vectors.halves(self.builder, mask))
        return vectors.any_lane(self.builder, self.bits(mask))

    def packed(self, mask: Vector) -> Vector:
        """One integer, with a bit for each lane."""
        return self.builder.bitcast(self.bits(mask), ir.IntType(self.width))

    def select(self, mask: Vector, active: Vector, inactive: Vector) -> Vector:
        return self.builder.select(self.bits(mask), active, inactive)
