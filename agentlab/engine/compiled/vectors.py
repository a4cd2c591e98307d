"""LLVM vector arithmetic, with no numba types: the instructions behind `agentlab.ops`."""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils

FLOAT, INT, BIT, INDEX = ir.FloatType(), ir.IntType(32), ir.IntType(1), ir.IntType(64)
Builder = Any
Vector = Any

# 2**f on [-1/2, 1/2], highest power first: a Chebyshev fit of (2**f - 1)/f, good to 2e-7.
_EXP2 = (0.00133813, 0.00966637, 0.05550381, 0.24022349, 0.69314718, 1.0)
# Adding this rounds to a whole number and leaves it, with the exponent's bias, in the low bits.
_ROUNDER = 1.5 * 2**23 + 127


def splat(builder: Builder, value: Vector, width: int) -> Vector:
    vector = ir.VectorType(value.type, width)
    first = builder.insert_element(vector(ir.Undefined), value, INT(0))
    return builder.shuffle_vector(first, vector(ir.Undefined), ir.VectorType(INT, width)(None))


def like(vector: Vector, number: float) -> Vector:
    return vector.type([number] * vector.type.count)


def flat_index(builder: Builder, row: Vector, columns: int, column: Vector) -> Vector:
    return builder.add(builder.mul(row, INDEX(columns), flags=["nsw"]), column, flags=["nsw"])


def as_bits(builder: Builder, vector: Vector) -> Vector:
    return builder.bitcast(vector, ir.VectorType(INT, vector.type.count))


def as_floats(builder: Builder, vector: Vector) -> Vector:
    return builder.bitcast(vector, ir.VectorType(FLOAT, vector.type.count))


def call(builder: Builder, name: str, *arguments: Vector) -> Vector:
    """Call an LLVM intrinsic that returns the type of its first argument."""
    signature = ir.FunctionType(arguments[0].type, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def each_register(builder: Builder, register: int, vector: Vector, emit: Callable[[Vector], Vector]) -> Vector:
    """For instructions that LLVM will not spread over several registers itself."""

    def pick(first: Vector, second: Vector, start: int, count: int) -> Vector:
        return builder.shuffle_vector(first, second, ir.VectorType(INT, count)(list(range(start, start + count))))

    if vector.type.count == register:
        return emit(vector)
    half = vector.type.count // 2
    low, high = (each_register(builder, register, pick(vector, vector, start, half), emit) for start in (0, half))
    return pick(low, high, 0, 2 * half)


def intrinsic(name: str) -> Callable[..., Vector]:
    return lambda builder, *vectors: call(builder, f"llvm.{name}.v{vectors[0].type.count}f32", *vectors)


# The only place where a multiply and an add may fuse, so that rounding never depends on inlining.
multiply_add = intrinsic("fmuladd")


def any_lane(builder: Builder, mask: Vector) -> Vector:
    packed = builder.bitcast(mask, ir.IntType(mask.type.count))
    return builder.icmp_unsigned("!=", packed, packed.type(0))


def minimum(builder: Builder, value: Vector, bound: Vector) -> Vector:
    """A NaN in `value` comes through."""
    return builder.select(builder.fcmp_ordered("<", bound, value), bound, value)


def maximum(builder: Builder, value: Vector, bound: Vector) -> Vector:
    return builder.select(builder.fcmp_ordered(">", bound, value), bound, value)


def _exp_factors(builder: Builder, value: Vector, sign: int) -> tuple[Vector, Vector]:
    """Two factors of exp(sign * value)."""
    value = minimum(builder, maximum(builder, value, like(value, -87.0)), like(value, 87.0))
    log2e, rounder = like(value, sign / math.log(2)), like(value, _ROUNDER)
    rounded = multiply_add(builder, value, log2e, rounder)
    fraction = multiply_add(builder, value, log2e, builder.fsub(rounder, rounded))
    power = like(value, _EXP2[0])
    for coefficient in _EXP2[1:]:
        power = multiply_add(builder, power, fraction, like(value, coefficient))
    bits = as_bits(builder, rounded)
    return power, as_floats(builder, builder.shl(bits, like(bits, 23)))


def exp(builder: Builder, value: Vector) -> Vector:
    return builder.fmul(*_exp_factors(builder, value, 1))


def logistic(builder: Builder, value: Vector) -> Vector:
    one = like(value, 1.0)
    return builder.fdiv(one, multiply_add(builder, *_exp_factors(builder, value, -1), one))


def _bit(builder: Builder, index: Vector) -> Vector:
    shift = builder.fptosi(index, ir.VectorType(INT, index.type.count))
    return builder.shl(like(shift, 1), shift)


def truth(builder: Builder, value: Vector) -> Vector:
    return builder.fcmp_unordered("!=", value, like(value, 0.0))


def set_bit(builder: Builder, bits: Vector, index: Vector, condition: Vector) -> Vector:
    bits = as_bits(builder, bits)
    return as_floats(builder, builder.select(truth(builder, condition), builder.or_(bits, _bit(builder, index)), bits))


def has_bit(builder: Builder, bits: Vector, index: Vector) -> Vector:
    masked = builder.and_(as_bits(builder, bits), _bit(builder, index))
    return builder.icmp_unsigned("!=", masked, like(masked, 0))


class Words:
    """32-bit lanes with Python's operators, so that the generator is written once for both engines."""

    def __init__(self, builder: Builder, value: Vector) -> None:
        self.builder, self.value = builder, value

    def _apply(self, instruction: str, other: "Words | int") -> "Words":
        operand = other.value if isinstance(other, Words) else like(self.value, other)
        return Words(self.builder, getattr(self.builder, instruction)(self.value, operand))

    def __add__(self, other: "Words | int") -> "Words":
        return self._apply("add", other)

    def __xor__(self, other: "Words | int") -> "Words":
        return self._apply("xor", other)

    def __or__(self, other: "Words | int") -> "Words":
        return self._apply("or_", other)

    def __lshift__(self, other: int) -> "Words":
        return self._apply("shl", other)

    def __rshift__(self, other: int) -> "Words":
        return self._apply("lshr", other)
