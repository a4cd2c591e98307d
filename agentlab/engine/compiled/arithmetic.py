"""The instructions for each operation of a program: on one number in double precision, or on lanes in either."""

import math
from collections.abc import Callable

from llvmlite import ir

from agentlab.engine.compiled import doubles, vectors
from agentlab.engine.compiled.vectors import BIT, DOUBLE, INDEX, INT, Builder, Vector, intrinsic, like
from agentlab.language.program import Kind

_PLAIN = {"add": "add", "subtract": "sub", "multiply": "mul", "and": "and_", "or": "or_", "xor": "xor"}
_INTRINSICS = {"abs": "fabs", **{name: name for name in ("sqrt", "floor", "ceil", "trunc", "rint", "copysign")}}
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_ON_BITS = ("and", "or", "xor", "shift_left", "shift_right")
# Operations that cost about one instruction, and are harmless on any numbers.
CHEAP = {*_PLAIN, *_INTRINSICS, *_COMPARISONS, "negate", "select", "convert", "minimum", "maximum", "divide", "set_bit"}


def compute(builder: Builder, operation: str, kind: Kind, values: list[Vector]) -> Vector:
    """`values` are all single numbers or all lanes. In lanes, whole numbers are floats."""
    first = values[0]
    if operation == "select":
        return builder.select(*values)
    if operation == "convert":
        return _convert(builder, first, kind)
    if first.type == INDEX or vectors.element(first) == BIT:
        return _on_integers(builder, operation, values)
    if operation in _ON_BITS:
        whole = [vectors.to_integer(builder, value) for value in values]
        return builder.sitofp(_on_integers(builder, operation, whole), first.type)
    if operation in _COMPARISONS:
        return (builder.fcmp_unordered if operation == "!=" else builder.fcmp_ordered)(operation, *values)
    if operation in _PLAIN or operation == "divide":
        return getattr(builder, f"f{_PLAIN.get(operation, 'div')}")(*values)
    if operation in _INTRINSICS:
        return intrinsic(_INTRINSICS[operation])(builder, *values)
    if operation in ("floor_divide", "modulo"):
        return _divided(builder, first, values[1], operation == "modulo", kind)
    special = _ON_FLOATS | (_IN_DOUBLE if vectors.element(first) == DOUBLE else _IN_SINGLE)
    return special[operation](builder, *values) if operation in special else _library(operation)(builder, *values)


def _convert(builder: Builder, value: Vector, kind: Kind) -> Vector:
    if isinstance(value.type, ir.VectorType):
        if kind == Kind.INT:
            return intrinsic("trunc")(builder, value)
        return builder.fadd(value, like(value, 0.0)) if value.type.element == DOUBLE else value  # no integer is -0
    if kind == Kind.FLOAT:
        return (builder.uitofp if value.type == BIT else builder.sitofp)(value, DOUBLE)
    return builder.zext(value, INDEX) if value.type == BIT else vectors.to_integer(builder, value)


def _on_integers(builder: Builder, operation: str, values: list[Vector]) -> Vector:
    first, last = values[0], values[-1]
    if operation in _COMPARISONS:
        return builder.icmp_signed(operation, first, last)
    if operation in _PLAIN:
        return getattr(builder, _PLAIN[operation])(first, last)
    if operation in ("minimum", "maximum"):
        return builder.select(builder.icmp_signed("<" if operation == "minimum" else ">", first, last), first, last)
    if operation in ("negate", "abs"):
        negated = builder.neg(first)
        return (
            builder.select(builder.icmp_signed("<", first, INDEX(0)), negated, first) if operation == "abs" else negated
        )
    if operation.startswith("shift"):
        return (builder.shl if operation == "shift_left" else builder.ashr)(first, last)
    # Python rounds a quotient down, and the machine towards zero.
    rest = builder.srem(first, last)
    opposed = builder.icmp_signed("<", builder.xor(rest, last), INDEX(0))
    wraps = builder.and_(builder.icmp_signed("!=", rest, INDEX(0)), opposed)
    if operation == "modulo":
        return builder.select(wraps, builder.add(rest, last), rest)
    return builder.sub(builder.sdiv(first, last), builder.zext(wraps, INDEX))


def _divided(builder: Builder, left: Vector, right: Vector, modulo: bool, kind: Kind) -> Vector:
    """Python's `%` or `//`. The fused product is exact, so 7 // 0.1 is 69, as it is there."""
    ratio, zero, one = builder.fdiv(left, right), like(left, 0.0), like(left, 1.0)
    quotient = intrinsic("floor")(builder, ratio)
    rest = intrinsic("fma")(builder, builder.fneg(quotient), right, left)

    def settled(quotient: Vector, rest: Vector) -> Vector:
        too_far = builder.fcmp_ordered("<", builder.fmul(rest, intrinsic("copysign")(builder, one, right)), zero)
        if modulo:
            return builder.select(too_far, builder.fadd(rest, right), rest)
        return builder.select(too_far, builder.fsub(quotient, one), quotient)

    def exactly() -> Vector:
        rest = _library("fmod")(builder, left, right)
        result = settled(intrinsic("rint")(builder, builder.fdiv(builder.fsub(left, rest), right)), rest)
        return result if modulo else builder.select(builder.fcmp_ordered("==", right, zero), ratio, result)

    if kind == Kind.INT:  # both are finite and of at most 53 bits
        return settled(quotient, rest)
    # The quotient may have lost digits, or the divisor be infinite.
    size = builder.fadd(intrinsic("fabs")(builder, ratio), builder.fmul(right, zero))
    return _unless(builder, builder.fcmp_unordered(">=", size, like(left, 2.0**51)), exactly, settled(quotient, rest))


def _unless(builder: Builder, is_rare: Vector, rare: Callable[[], Vector], usual: Vector) -> Vector:
    """`usual`, but for the few numbers that take a slower way."""
    before = builder.block
    with builder.if_then(is_rare if is_rare.type == BIT else vectors.any_lane(builder, is_rare), likely=False):
        mended, aside = builder.select(is_rare, rare(), usual), builder.block
    result = builder.phi(usual.type)
    result.add_incoming(usual, before)
    result.add_incoming(mended, aside)
    return result


def _extreme(symbol: str) -> Callable[..., Vector]:
    def emit(builder: Builder, first: Vector, second: Vector) -> Vector:
        """NaN if either is."""
        picked = builder.select(builder.fcmp_ordered(symbol, second, first), second, first)
        is_nan = builder.fcmp_unordered("uno", second, second)
        if first.type == DOUBLE:
            return vectors.select_rarely(builder, is_nan, second, picked)
        bits = builder.bitcast(picked, vectors.shaped(picked, INDEX if picked.type.element == DOUBLE else INT))
        return builder.bitcast(builder.or_(bits, builder.sext(is_nan, bits.type)), picked.type)  # all bits set: NaN

    return emit


def _library(name: str) -> Callable[..., Vector]:
    """A function of the C library, in double precision, lane by lane."""

    def emit(builder: Builder, *values: Vector) -> Vector:
        called = "tgamma" if name == "gamma" else name
        if values[0].type == DOUBLE:
            return vectors.call(builder, called, *values, pure=True)
        result = values[0].type(ir.Undefined)
        for lane in map(INT, range(values[0].type.count)):
            numbers = (builder.fpext(builder.extract_element(value, lane), DOUBLE) for value in values)
            found = vectors.call(builder, called, *numbers, pure=True)
            result = builder.insert_element(result, builder.fptrunc(found, result.type.element), lane)
        return result

    return emit


def _bit(builder: Builder, index: Vector) -> Vector:
    shift = vectors.to_integer(builder, index)
    return builder.shl(like(shift, 1), builder.and_(shift, like(shift, 63)))


def _set_bit(builder: Builder, bits: Vector, index: Vector, condition: Vector) -> Vector:
    raised = builder.sitofp(builder.or_(vectors.to_integer(builder, bits), _bit(builder, index)), bits.type)
    return builder.select(condition, raised, bits)


def has_bit(builder: Builder, bits: Vector, index: Vector) -> Vector:
    if vectors.element(bits) != DOUBLE:
        return vectors.has_bit(builder, bits, index)
    masked = builder.and_(vectors.to_integer(builder, bits), _bit(builder, index))
    return builder.icmp_unsigned("!=", masked, like(masked, 0))


def _exp_in_lanes(builder: Builder, value: Vector) -> Vector:
    result = builder.select(
        builder.fcmp_ordered(">", value, like(value, 88.0)), like(value, math.inf), vectors.exp(builder, value, 88.0)
    )
    return builder.select(builder.fcmp_ordered("<", value, like(value, -87.0)), like(value, 0.0), result)


def _tanh_in_lanes(builder: Builder, value: Vector) -> Vector:
    """By way of the logistic function, but for small values, whose digits that would lose."""
    twice = builder.fadd(value, value)
    far = vectors.multiply_add(builder, vectors.logistic(builder, twice), like(value, 2.0), like(value, -1.0))
    square = builder.fmul(value, value)
    near = builder.fmul(value, vectors.polynomial(builder, square, (-17 / 315, 2 / 15, -1 / 3, 1.0)))
    return builder.select(builder.fcmp_ordered("<", square, like(value, 0.04)), near, far)


def _periodic(name: str, quarter_turns: int, sine: Callable[..., Vector], largest: float) -> Callable[..., Vector]:
    def emit(builder: Builder, value: Vector) -> Vector:
        """The polynomial serves until an angle is too large to reduce."""
        large = builder.fcmp_ordered(">", intrinsic("fabs")(builder, value), like(value, largest))
        return _unless(builder, large, lambda: _library(name)(builder, value), sine(builder, value, quarter_turns))

    return emit


_ON_FLOATS: dict[str, Callable[..., Vector]] = {
    "negate": ir.IRBuilder.fneg,
    "minimum": _extreme("<"),
    "maximum": _extreme(">"),
}
_IN_DOUBLE: dict[str, Callable[..., Vector]] = {
    **{name: getattr(doubles, name) for name in ("exp", "expm1", "log", "log1p", "logistic", "tanh")},
    "sin": _periodic("sin", 0, doubles.sine, doubles.LARGEST_ANGLE),
    "cos": _periodic("cos", 1, doubles.sine, doubles.LARGEST_ANGLE),
    "set_bit": _set_bit,
}
_IN_SINGLE: dict[str, Callable[..., Vector]] = {
    "exp": _exp_in_lanes,
    "log": vectors.log,
    "logistic": vectors.logistic,
    "tanh": _tanh_in_lanes,
    "sin": _periodic("sin", 0, vectors.sine, 8192.0),
    "cos": _periodic("cos", 1, vectors.sine, 8192.0),
    "set_bit": vectors.set_bit,
}
