"""Small pieces of LLVM code: loops, calls, and arithmetic on vectors."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

FLOAT, DOUBLE = ir.FloatType(), ir.DoubleType()
INT, BIT, INDEX = ir.IntType(32), ir.IntType(1), ir.IntType(64)
Builder = Any
Vector = Any

# 2**f on [-1/2, 1/2], highest power first: a Chebyshev fit of (2**f - 1)/f, good to 2e-7.
_EXP2 = (0.00133813, 0.00966637, 0.05550381, 0.24022349, 0.69314718, 1.0)
# Adding this rounds to a whole number and leaves it, with the exponent's bias, in the low bits.
_ROUNDER = 1.5 * 2**23 + 127
_BITS_OF_ROOT_HALF = 0x3F3504F3
# pi/2 in pieces, the first two so short that their products with a count of turns are exact.
_QUARTER_TURN = (201 / 2**7, 2029 / 2**22, math.pi / 2 - 201 / 2**7 - 2029 / 2**22)


def splat(builder: Builder, value: Vector, width: int) -> Vector:
    vector = ir.VectorType(value.type, width)
    first = builder.insert_element(vector(ir.Undefined), value, INT(0))
    return builder.shuffle_vector(first, vector(ir.Undefined), ir.VectorType(INT, width)(None))


def like(vector: Vector, number: float) -> Vector:
    """`number` as a constant of the same type as `vector`."""
    return vector.type(number)


def element(value: Vector) -> Any:
    return value.type.element if isinstance(value.type, ir.VectorType) else value.type


def shaped(value: Vector, kind: Any) -> Any:
    """The type with as many lanes as `value`, each of this `kind`."""
    return ir.VectorType(kind, value.type.count) if isinstance(value.type, ir.VectorType) else kind


def with_precision(builder: Builder, value: Vector, kind: Any) -> Vector:
    """A float, or lanes of them, as FLOAT or DOUBLE."""
    return (builder.fpext if kind == DOUBLE else builder.fptrunc)(value, shaped(value, kind))


@contextmanager
def counting(builder: Builder, stop: Vector, start: int = 0) -> Iterator[Vector]:
    """A loop whose body is the `with` block."""
    before, head, body, end = builder.block, *(builder.append_basic_block() for _ in range(3))
    builder.branch(head)
    builder.position_at_end(head)
    index = builder.phi(INDEX)
    index.add_incoming(INDEX(start), before)
    builder.cbranch(builder.icmp_signed("<", index, stop), body, end)
    builder.position_at_end(body)
    yield index
    index.add_incoming(builder.add(index, INDEX(1), flags=["nsw"]), builder.block)
    builder.branch(head)
    builder.position_at_end(end)


def to_integer(builder: Builder, value: Vector) -> Vector:
    """Some integer even for NaN, where LLVM's own conversion gives a value that no branch may depend on."""
    converted = builder.fptosi(value, shaped(value, INDEX))
    frozen = ir.instructions.Instruction(builder.block, converted.type, "freeze", [converted])
    builder._insert(frozen)
    return frozen


def flat_index(builder: Builder, row: Vector, columns: int, column: Vector) -> Vector:
    return builder.add(builder.mul(row, INDEX(columns), flags=["nsw"]), column, flags=["nsw"])


def as_bits(builder: Builder, vector: Vector) -> Vector:
    return builder.bitcast(vector, ir.VectorType(INT, vector.type.count))


def as_floats(builder: Builder, vector: Vector) -> Vector:
    return builder.bitcast(vector, ir.VectorType(FLOAT, vector.type.count))


def call(builder: Builder, name: str, *arguments: Vector, returns: Any = None, pure: bool = False) -> Vector:
    """Call an outside function, which by default returns the type of its first argument."""
    if name not in builder.module.globals:
        signature = ir.FunctionType(returns or arguments[0].type, [argument.type for argument in arguments])
        function = ir.Function(builder.module, signature, name)
        for attribute in ("readnone", "nounwind") * pure:
            function.attributes.add(attribute)
    return builder.call(builder.module.globals[name], arguments)


def _picked(builder: Builder, first: Vector, second: Vector, start: int, count: int) -> Vector:
    return builder.shuffle_vector(first, second, ir.VectorType(INT, count)(list(range(start, start + count))))


def halves(builder: Builder, vector: Vector) -> list[Vector]:
    half = vector.type.count // 2
    return [_picked(builder, vector, vector, start, half) for start in (0, half)]


def each_register(builder: Builder, register: int, vector: Vector, emit: Callable[[Vector], Vector]) -> Vector:
    """For instructions that LLVM will not spread over several registers itself."""
    if vector.type.count == register:
        return emit(vector)
    low, high = (each_register(builder, register, half, emit) for half in halves(builder, vector))
    return _picked(builder, low, high, 0, vector.type.count)


def opaque(builder: Builder, value: Vector) -> Vector:
    """The content of one register, about which LLVM then knows nothing."""
    constraint = "=x,0" if isinstance(value.type, ir.VectorType) else "=r,0"
    result = builder.asm(ir.FunctionType(value.type, [value.type]), "", constraint, [value], False)
    for attribute in ("readnone", "nounwind"):
        result.attributes.add(attribute)
    return result


def intrinsic(name: str) -> Callable[..., Vector]:
    def emit(builder: Builder, *values: Vector) -> Vector:
        lanes = f"v{values[0].type.count}" if isinstance(values[0].type, ir.VectorType) else ""
        return call(builder, f"llvm.{name}.{lanes}{element(values[0]).intrinsic_name}", *values)

    return emit


# The only place where a multiply and an add may fuse, so that rounding never depends on inlining.
multiply_add = intrinsic("fmuladd")


def any_lane(builder: Builder, mask: Vector) -> Vector:
    packed = builder.bitcast(mask, ir.IntType(mask.type.count))
    return builder.icmp_unsigned("!=", packed, packed.type(0))


def select_rarely(builder: Builder, condition: Vector, rare: Vector, usual: Vector) -> Vector:
    """A branch, which the processor predicts, so that what follows need not wait for the condition."""
    before, aside, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
    builder.cbranch(condition, aside, after).set_weights([1, 10_000])
    builder.position_at_end(aside)
    rare = opaque(builder, rare)  # or it is a select again
    builder.branch(after)
    builder.position_at_end(after)
    result = builder.phi(usual.type)
    result.add_incoming(usual, before)
    result.add_incoming(rare, aside)
    return result


def minimum(builder: Builder, value: Vector, bound: Vector) -> Vector:
    """A NaN in `value` comes through."""
    return builder.select(builder.fcmp_ordered("<", bound, value), bound, value)


def maximum(builder: Builder, value: Vector, bound: Vector) -> Vector:
    return builder.select(builder.fcmp_ordered(">", bound, value), bound, value)


def bounded(builder: Builder, value: Vector, limit: float) -> Vector:
    return minimum(builder, maximum(builder, value, like(value, -min(limit, 87.0))), like(value, limit))


def polynomial(builder: Builder, value: Vector, coefficients: Sequence[float]) -> Vector:
    """The highest power comes first."""
    total = like(value, coefficients[0])
    for coefficient in coefficients[1:]:
        total = multiply_add(builder, total, value, like(value, coefficient))
    return total


def _exp_factors(builder: Builder, value: Vector, sign: int, limit: float = 87.0) -> tuple[Vector, Vector]:
    """Two factors of exp(sign * value)."""
    value = bounded(builder, value, limit)
    log2e, rounder = like(value, sign / math.log(2)), like(value, _ROUNDER)
    rounded = multiply_add(builder, value, log2e, rounder)
    fraction = multiply_add(builder, value, log2e, builder.fsub(rounder, rounded))
    bits = as_bits(builder, rounded)
    return polynomial(builder, fraction, _EXP2), as_floats(builder, builder.shl(bits, like(bits, 23)))


def exp(builder: Builder, value: Vector, limit: float = 87.0) -> Vector:
    return builder.fmul(*_exp_factors(builder, value, 1, limit))


def logistic(builder: Builder, value: Vector) -> Vector:
    one = like(value, 1.0)
    return builder.fdiv(one, multiply_add(builder, *_exp_factors(builder, value, -1), one))


def log(builder: Builder, value: Vector) -> Vector:
    """A power of two, and the series of 2 atanh((m - 1)/(m + 1)) for the factor m near 1 that is left."""
    tiny = builder.fcmp_ordered("<", value, like(value, 2.0**-100))
    bits = as_bits(builder, builder.select(tiny, builder.fmul(value, like(value, 2.0**64)), value))
    power = builder.ashr(builder.sub(bits, like(bits, _BITS_OF_ROOT_HALF)), like(bits, 23))
    factor, one = as_floats(builder, builder.sub(bits, builder.shl(power, like(bits, 23)))), like(value, 1.0)
    ratio = builder.fdiv(builder.fsub(factor, one), builder.fadd(factor, one))
    series = polynomial(builder, builder.fmul(ratio, ratio), (2 / 9, 2 / 7, 2 / 5, 2 / 3, 2.0))
    power = builder.sitofp(builder.select(tiny, builder.sub(power, like(bits, 64)), power), value.type)
    result = multiply_add(builder, power, like(value, math.log(2)), builder.fmul(ratio, series))
    for symbol, bound, special in (("<", 0.0, math.nan), ("==", 0.0, -math.inf)):
        result = builder.select(builder.fcmp_ordered(symbol, value, like(value, bound)), like(value, special), result)
    return builder.select(builder.fcmp_ordered("<", value, like(value, math.inf)), result, value)


def sine(builder: Builder, value: Vector, quarter_turns: int) -> Vector:
    """sin(value + quarter_turns * pi/2), from the Taylor series around the nearest quarter turn."""
    rounder = like(value, 1.5 * 2**23)
    rounded = multiply_add(builder, value, like(value, 2 / math.pi), rounder)
    turns, angle = builder.fsub(rounded, rounder), value
    for piece in _QUARTER_TURN:
        angle = multiply_add(builder, turns, like(value, -piece), angle)
    square, quadrant = builder.fmul(angle, angle), as_bits(builder, rounded)
    series = [[(-1) ** (power // 2) / math.factorial(power) for power in range(top, -1, -2)] for top in (9, 10)]
    odd, even = builder.fmul(angle, polynomial(builder, square, series[0])), polynomial(builder, square, series[1])
    quadrant = builder.add(quadrant, like(quadrant, quarter_turns))
    swapped, negated = (
        builder.icmp_unsigned("!=", builder.and_(quadrant, like(quadrant, bit)), like(quadrant, 0)) for bit in (1, 2)
    )
    result = builder.select(swapped, even, odd)
    return builder.select(negated, builder.fneg(result), result)


def _bit(builder: Builder, index: Vector) -> Vector:
    shift = builder.fptosi(index, ir.VectorType(INT, index.type.count))
    return builder.shl(like(shift, 1), shift)


def one_where(builder: Builder, mask: Vector, kind: Any) -> Vector:
    """One instruction, where a conversion takes three."""
    zeros = shaped(mask, kind)(None)
    return builder.select(mask, like(zeros, 1.0), zeros)


def truth(builder: Builder, value: Vector) -> Vector:
    return builder.fcmp_unordered("!=", value, like(value, 0.0))


def set_bit(builder: Builder, bits: Vector, index: Vector, condition: Vector) -> Vector:
    bits = as_bits(builder, bits)
    return as_floats(builder, builder.select(condition, builder.or_(bits, _bit(builder, index)), bits))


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

    def __and__(self, other: "Words | int") -> "Words":
        return self._apply("and_", other)

    def __xor__(self, other: "Words | int") -> "Words":
        return self._apply("xor", other)

    def __or__(self, other: "Words | int") -> "Words":
        return self._apply("or_", other)

    def __lshift__(self, other: int) -> "Words":
        return self._apply("shl", other)

    def __rshift__(self, other: int) -> "Words":
        return self._apply("lshr", other)
