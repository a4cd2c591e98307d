"""Python's operators on single numbers, with the types and the errors that Python gives, and NumPy's where they differ.

An operator's name is that of its class in the syntax tree, such as "Add".
"""

from agentlab.language import operators
from agentlab.language.program import Kind, Operand, Register, Unsupported, kind_of
from agentlab.language.ssa import intervals
from agentlab.language.ssa.builder import COMPARISONS, Builder
from agentlab.language.ssa.intervals import LARGEST_EXACT
from agentlab.language.values import as_operand

_BASIC = {"Add": "add", "Sub": "subtract", "Mult": "multiply", "FloorDiv": "floor_divide", "Mod": "modulo"}
_BITS = {"BitAnd": "and", "BitOr": "or", "BitXor": "xor"}
# A product with a constant this large is meant to outgrow 53 bits, as in a hash or a congruential generator.
_LARGEST_FACTOR = 2**24


def is_mixed(*operands: Operand) -> bool:
    """Whether one value that stood for all of these would be a whole number in Python on some paths only."""
    kinds = set(map(kind_of, operands))
    return (len(kinds) > 1 and Kind.INT in kinds) or any(isinstance(each, Register) and each.mixed for each in operands)


def unary(builder: Builder, name: str, value: Operand) -> Operand:
    if name == "Invert":
        _refuse_mixed(value)
        return binary(builder, "Sub", -1, value) if kind_of(value) == Kind.INT else builder.negation(value)
    value = builder.cast(value, max(kind_of(value), Kind.INT))
    if name == "UAdd":
        return value
    return builder.compute("negate", value.kind, value) if isinstance(value, Register) else -value


def binary(builder: Builder, name: str, left: Operand, right: Operand) -> Operand:
    """What Python does with two numbers, but for the extensions in `operators`."""
    if not isinstance(left, Register) and not isinstance(right, Register):
        try:
            return as_operand(operators.BINARY[name](left, right))
        except (ArithmeticError, TypeError, ValueError) as error:
            raise Unsupported(str(error)) from None
    if name in COMPARISONS:
        return builder.compare(name, left, right)
    kind = max(kind_of(left), kind_of(right))
    if name in _BITS:
        _refuse_mixed(left, right)
        kind = Kind.INT if kind == Kind.INT else Kind.BOOL
        return _exact(builder, builder.compute(_BITS[name], kind, builder.cast(left, kind), builder.cast(right, kind)))
    if name in ("LShift", "RShift"):
        return _shifted(builder, name, left, right)
    if name == "Pow":
        return _power(builder, left, right)
    if name == "Div":
        return builder.compute("divide", Kind.FLOAT, builder.cast(left, Kind.FLOAT), builder.cast(right, Kind.FLOAT))
    return _basic(builder, name, left, right, max(kind, Kind.INT))


def of_elements(builder: Builder, name: str, left: Operand, right: Operand) -> Operand:
    """What NumPy does with two elements."""
    kind = max(kind_of(left), kind_of(right))
    if kind == Kind.BOOL:
        if name in ("Sub", "Pow", "FloorDiv", "Mod", "LShift", "RShift"):
            raise Unsupported("it does arithmetic on arrays of truth values")
        name = {"Add": "BitOr", "Mult": "BitAnd"}.get(name, name)
    elif kind == Kind.INT and name in ("FloorDiv", "Mod"):
        by_zero = builder.compare("Eq", right, 0)
        return builder.select(by_zero, 0, binary(builder, name, left, builder.select(by_zero, 1, right)))
    elif kind == Kind.INT and name == "Pow":
        builder.check(builder.compare("GtE", right, 0), "NumPy refuses whole numbers to the power of {}", right)
        right = builder.maximum(builder.integer(right), 0)
    return binary(builder, name, left, right)


def extreme(builder: Builder, name: str, left: Operand, right: Operand) -> Operand:
    """NumPy's "minimum" or "maximum", which is NaN if either operand is."""
    kind = max(kind_of(left), kind_of(right))
    if kind == Kind.BOOL:
        return (builder.either if name == "maximum" else builder.both)(left, right)
    if kind == Kind.INT:
        return (builder.maximum if name == "maximum" else builder.minimum)(*map(builder.integer, (left, right)))
    return builder.compute(name, kind, builder.cast(left, kind), builder.cast(right, kind))


def _basic(builder: Builder, name: str, left: Operand, right: Operand, kind: Kind) -> Operand:
    mixed = is_mixed(left) or is_mixed(right)
    mixed &= _may_be_whole(left) and _may_be_whole(right)
    left, right = builder.cast(left, kind), builder.cast(right, kind)
    for register, other in ((left, right), (right, left)):
        if (name, other) in (("Add", 0), ("Mult", 1)) and is_mixed(register) == mixed:
            return register
    if name in ("FloorDiv", "Mod"):
        if kind == Kind.INT:
            builder.check(builder.compare("NotEq", right, 0), "a whole number is divided by zero")
        elif mixed:  # a remainder would bring out the digits that a large whole number has lost as a float
            is_finite = builder.compare("Eq", builder.compute("subtract", kind, left, left), 0)
            builder.check_exact(builder.select(is_finite, left, 0))
    out = builder.compute(_BASIC[name], kind, left, right)
    out.mixed = mixed
    if name != "Mult" or not _may_overflow(builder, out):
        return _exact(builder, out)
    if any(isinstance(each, int) and abs(each) >= _LARGEST_FACTOR for each in (left, right)):
        raise Unsupported("it works on large whole numbers, and compiled ones are exact only up to 2**53")
    return _exact(builder, out, _basic(builder, name, left, right, Kind.FLOAT))


def _may_be_whole(operand: Operand) -> bool:
    return kind_of(operand) < Kind.FLOAT or is_mixed(operand)


def _may_overflow(builder: Builder, result: Register) -> bool:
    return result.kind == Kind.INT and builder.interval(result).size > LARGEST_EXACT


def _exact(builder: Builder, result: Register, estimate: Operand | None = None) -> Register:
    """Checks a result for overflow, if need be. One that could wrap around 64 bits has an estimate in floats."""
    if _may_overflow(builder, result):
        builder.check_exact(result if estimate is None else estimate)
        builder.intervals[result] = builder.interval(result).clipped(intervals.CHECKED.high)
    return result


def _shifted(builder: Builder, name: str, left: Operand, right: Operand) -> Operand:
    _refuse_mixed(left, right)
    if Kind.FLOAT in (kind_of(left), kind_of(right)):
        raise Unsupported("it shifts a number that is not whole")
    builder.check(builder.compare("GtE", right, 0), "a shift by {} is negative", right)
    left, places = builder.integer(left), builder.minimum(builder.integer(right), 63)
    out = builder.compute("shift_left" if name == "LShift" else "shift_right", Kind.INT, left, places)
    if not _may_overflow(builder, out):
        return out
    return _exact(builder, out, binary(builder, "Mult", left, binary(builder, "Pow", 2.0, places)))


def _power(builder: Builder, base: Operand, exponent: Operand) -> Operand:
    kind = max(kind_of(base), kind_of(exponent), Kind.INT)
    if not isinstance(exponent, Register) and exponent in (1, 2, 3, 4):
        result = base = builder.cast(base, kind)
        for _ in range(int(exponent) - 1):
            result = binary(builder, "Mult", result, base)
        return result
    if exponent == 0.5:
        return builder.compute("sqrt", Kind.FLOAT, builder.cast(base, Kind.FLOAT))
    out = builder.compute("pow", Kind.FLOAT, builder.cast(base, Kind.FLOAT), builder.cast(exponent, Kind.FLOAT))
    powers = builder.interval(exponent)
    if kind == Kind.FLOAT or powers.high < 0:
        out.mixed = kind == Kind.FLOAT and _may_be_whole(base) and _may_be_whole(exponent)
        return out
    if powers.low < 0:  # Python gives a float for a negative exponent, and a whole number for any other
        builder.check_exact(builder.select(builder.compare("Lt", exponent, 0), 0, out))
        out.mixed = True
        return out
    builder.check_exact(out)
    size = min(max(builder.interval(base).size, 1) ** min(powers.high, 53), intervals.CHECKED.high)
    return builder.truncated(builder.compute("rint", Kind.FLOAT, out), intervals.up_to(size))


def _refuse_mixed(*operands: Operand) -> None:
    if any(is_mixed(each) for each in operands):
        raise Unsupported("it applies a bit operator to what is only sometimes a whole number")
