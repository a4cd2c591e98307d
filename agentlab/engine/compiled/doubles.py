"""Elementary functions in float64, good to a unit or two in the last place.

Unlike the C library's they have lanes, and a lane gets the very bits that one number gets.
"""

import math

from agentlab.engine.compiled.vectors import (
    INDEX,
    Builder,
    Vector,
    intrinsic,
    like,
    maximum,
    minimum,
    multiply_add,
    polynomial,
    shaped,
)

LARGEST_ANGLE = 2.0**20
# Adding this rounds to a whole number, and leaves that in the low bits.
_ROUNDER = 1.5 * 2**52
# Constants in pieces, all but the last so short that their products with a whole number are exact.
_LOG_OF_TWO = (2977044471 / 2**32, 1.9082149292705877e-10)
_QUARTER_TURN = (6746518852 / 2**32, 4484108710 / 2**66, 2.0222662487959506e-21)
_BITS_OF_ROOT_HALF = 0x3FE6A09E667F3BCD


def _bits(builder: Builder, value: Vector) -> Vector:
    return builder.bitcast(value, shaped(value, INDEX))


def _where(
    builder: Builder, value: Vector, symbol: str, bound: float, special: Vector | float, usual: Vector
) -> Vector:
    special = like(value, special) if isinstance(special, float) else special
    return builder.select(builder.fcmp_ordered(symbol, value, like(value, bound)), special, usual)


def _two_chains(builder: Builder, value: Vector, coefficients: list[float]) -> Vector:
    """A polynomial, lowest power first. Its odd and even terms are summed apart, which halves the wait."""
    square = builder.fmul(value, value)
    even, odd = (polynomial(builder, square, coefficients[first::2][::-1]) for first in (0, 1))
    return multiply_add(builder, odd, value, even)


def _reduced_exp(builder: Builder, value: Vector, limit: float) -> tuple[Vector, Vector]:
    """exp(value) = 2**n * (1 + rest). Returns the rest, and bits that end in n."""
    value = minimum(builder, maximum(builder, value, like(value, -limit)), like(value, limit))
    rounded = multiply_add(builder, value, like(value, 1 / math.log(2)), like(value, _ROUNDER))
    power = builder.fsub(rounded, like(value, _ROUNDER))
    for piece in _LOG_OF_TWO:
        value = multiply_add(builder, power, like(value, -piece), value)
    series = _two_chains(builder, value, [1 / math.factorial(n) for n in range(2, 14)])
    return multiply_add(builder, series, builder.fmul(value, value), value), _bits(builder, rounded)


def _power_of_two(builder: Builder, bits: Vector, model: Vector) -> Vector:
    return builder.bitcast(builder.shl(builder.add(bits, like(bits, 1023)), like(bits, 52)), model.type)


def exp(builder: Builder, value: Vector) -> Vector:
    rest, bits = _reduced_exp(builder, value, 760.0)
    result, half = builder.fadd(rest, like(value, 1.0)), builder.lshr(bits, like(bits, 1))
    for part in (half, builder.sub(bits, half)):  # in two steps, the result overflows and underflows as it should
        result = builder.fmul(result, _power_of_two(builder, part, value))
    return result


def _small_expm1(builder: Builder, value: Vector) -> Vector:
    """Right up to 700, and constant beyond."""
    rest, bits = _reduced_exp(builder, value, 700.0)
    factor = _power_of_two(builder, bits, value)
    return multiply_add(builder, rest, factor, builder.fsub(factor, like(value, 1.0)))


def expm1(builder: Builder, value: Vector) -> Vector:
    result = _where(builder, value, ">", 700.0, exp(builder, value), _small_expm1(builder, value))
    return intrinsic("copysign")(builder, result, value)


def logistic(builder: Builder, value: Vector) -> Vector:
    return builder.fdiv(like(value, 1.0), builder.fadd(like(value, 1.0), exp(builder, builder.fneg(value))))


def tanh(builder: Builder, value: Vector) -> Vector:
    grown = _small_expm1(builder, builder.fmul(intrinsic("fabs")(builder, value), like(value, 2.0)))
    return intrinsic("copysign")(builder, builder.fdiv(grown, builder.fadd(grown, like(value, 2.0))), value)


def log(builder: Builder, value: Vector) -> Vector:
    """A power of two, and the series of 2 atanh(f / (2 + f)) for the factor 1 + f near 1 that is left."""
    bits = _bits(builder, _where(builder, value, "<", 2.0**-1000, builder.fmul(value, like(value, 2.0**64)), value))
    # Offset so that the exponent stays positive, and a logical shift will do.
    raised = builder.lshr(builder.add(bits, like(bits, (2048 << 52) - _BITS_OF_ROOT_HALF)), like(bits, 52))
    exponent = builder.shl(builder.sub(raised, like(bits, 2048)), like(bits, 52))
    excess = builder.fsub(builder.bitcast(builder.sub(bits, exponent), value.type), like(value, 1.0))
    power = builder.bitcast(builder.or_(raised, like(bits, 0x433 << 52)), value.type)
    power = builder.fsub(power, _where(builder, value, "<", 2.0**-1000, 2.0**52 + 2112, like(value, 2.0**52 + 2048)))
    ratio = builder.fdiv(excess, builder.fadd(excess, like(value, 2.0)))
    square = builder.fmul(ratio, ratio)
    tail = builder.fmul(square, _two_chains(builder, square, [2 / n for n in range(3, 23, 2)]))
    # 2 * ratio is excess - ratio * excess, and in that form its rounding hardly counts.
    small = multiply_add(builder, ratio, builder.fsub(tail, excess), builder.fmul(power, like(value, _LOG_OF_TWO[1])))
    result = multiply_add(builder, power, like(value, _LOG_OF_TWO[0]), builder.fadd(excess, small))
    result = _where(builder, value, "<", 0.0, math.nan, _where(builder, value, "==", 0.0, -math.inf, result))
    return _where(builder, value, "<", math.inf, result, value)


def log1p(builder: Builder, value: Vector) -> Vector:
    """The logarithm of the rounded sum, corrected by what the rounding lost."""
    total = builder.fadd(value, like(value, 1.0))
    lost = builder.fdiv(builder.fsub(value, builder.fsub(total, like(value, 1.0))), total)
    lost = builder.select(builder.fcmp_ordered("ord", lost, lost), lost, like(value, 0.0))
    return _where(builder, value, "==", 0.0, value, builder.fadd(log(builder, total), lost))


def sine(builder: Builder, value: Vector, quarter_turns: int) -> Vector:
    """sin(value + quarter_turns * pi/2), from the Taylor series around the nearest quarter turn."""
    rounded = multiply_add(builder, value, like(value, 2 / math.pi), like(value, _ROUNDER))
    turns, angle = builder.fsub(rounded, like(value, _ROUNDER)), value
    for piece in _QUARTER_TURN:
        angle = multiply_add(builder, turns, like(value, -piece), angle)
    square, quadrant = builder.fmul(angle, angle), _bits(builder, rounded)
    odd, even = (
        polynomial(builder, square, [(-1) ** (power // 2) / math.factorial(power) for power in range(top, -1, -2)])
        for top in (17, 16)
    )
    quadrant = builder.add(quadrant, like(quadrant, quarter_turns))
    swapped, negated = (
        builder.icmp_unsigned("!=", builder.and_(quadrant, like(quadrant, bit)), like(quadrant, 0)) for bit in (1, 2)
    )
    result = builder.select(swapped, even, builder.fmul(angle, odd))
    return builder.select(negated, builder.fneg(result), result)
