"""Writes a program's statements on numbers, with the types and errors that Python would give."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from agentlab.language import operators
from agentlab.language.program import (
    Allocate,
    Buffer,
    Check,
    Compute,
    Kind,
    Load,
    Operand,
    Place,
    Register,
    Statement,
    Unsupported,
    kind_of,
)
from agentlab.language.values import as_operand, is_number

_ARITHMETIC = {"Add": "add", "Sub": "subtract", "Mult": "multiply", "FloorDiv": "floor_divide", "Mod": "modulo"}
COMPARISONS = {"Lt": "<", "LtE": "<=", "Gt": ">", "GtE": ">=", "Eq": "==", "NotEq": "!="}
_BITS = {"BitAnd": "and", "BitOr": "or", "BitXor": "xor", "LShift": "shift_left", "RShift": "shift_right"}
_MOST_LOCAL_NUMBERS = 4096  # they live on the stack, once for each lane
_LARGEST_INT = 2**62


class Builder:
    def __init__(self) -> None:
        self.body: list[Statement] = []
        self.count = 0
        self.place = Place("", 0)
        self.ended = False  # whether every path to here has left by an `Exit`

    def next_number(self) -> int:
        self.count += 1
        return self.count

    def register(self, kind: Kind, mixed: bool = False) -> Register:
        return Register(self.next_number(), kind, mixed)

    def emit(self, statement: Statement) -> None:
        self.body.append(statement)

    @contextmanager
    def into(self, body: list[Statement]) -> Iterator[None]:
        outer, self.body, ended, self.ended = self.body, body, self.ended, False
        try:
            yield
        finally:
            self.body, self.ended = outer, ended

    def compute(self, operation: str, kind: Kind, *operands: Operand, rarely: bool = False) -> Register:
        mixed = kind != Kind.BOOL and any(isinstance(each, Register) and each.mixed for each in operands)
        out = self.register(kind, mixed)
        self.emit(Compute(out, operation, operands, self.place, rarely))
        return out

    def load(self, buffer: Buffer, index: Operand) -> Register:
        out = self.register(buffer.kind)
        self.emit(Load(out, buffer, index, self.place))
        return out

    def allocate(self, size: int, kind: Kind, zeroed: bool = False) -> Buffer:
        if size > _MOST_LOCAL_NUMBERS:
            raise Unsupported(f"it makes a temporary array of over {_MOST_LOCAL_NUMBERS:,} numbers")
        buffer = Buffer("local", self.next_number(), size, kind)
        self.emit(Allocate(buffer, zeroed))
        return buffer

    def check(self, holds: Operand, message: str, value: Operand = 0) -> None:
        if holds is not True:
            self.emit(Check(holds, self.cast(value, Kind.FLOAT), message, self.place))

    def number(self, value: Any) -> Operand:
        if not is_number(value):
            raise Unsupported(f"it uses {describe(value)} as a number")
        operand = as_operand(value)
        if isinstance(operand, int) and abs(operand) > _LARGEST_INT:
            raise Unsupported("it uses a whole number of over 62 bits")
        return operand

    def cast(self, value: Any, kind: Kind) -> Operand:
        value = self.number(value)
        if kind_of(value) == kind:
            return value
        if not isinstance(value, Register):
            if kind == Kind.INT and not math.isfinite(value):
                raise Unsupported(f"it makes a whole number of {value}")
            return (bool, int, float)[kind](value)
        if kind == Kind.BOOL:
            return self.compute("!=", kind, value, self.cast(0, value.kind))
        if value.kind == Kind.FLOAT:
            small = self.binary("Lt", self.compute("abs", Kind.FLOAT, value), float(_LARGEST_INT))
            self.check(small, "{} cannot be made a whole number", value)
        out = self.compute("convert", kind, value)
        out.mixed = value.mixed and kind > value.kind
        return out

    def whole(self, value: Any) -> Operand:
        """An index or a count, which may be a float that holds a whole number."""
        value = operators.whole(self.number(value))
        if isinstance(value, float):
            raise Unsupported(f"it uses {value} as an index or a count")
        if not isinstance(value, Register) or value.kind != Kind.FLOAT:
            return self.cast(value, Kind.INT)
        out = self.compute("convert", Kind.INT, value)
        self.check(self.binary("Eq", out, value), "{} is used as an index or a count, but is not whole", value)
        return out

    def select(self, condition: Any, if_true: Any, if_false: Any, rarely: bool = False) -> Operand:
        condition, if_true, if_false = self.cast(condition, Kind.BOOL), self.number(if_true), self.number(if_false)
        kinds = {kind_of(if_true), kind_of(if_false)}
        if not isinstance(condition, Register):
            return self.cast(if_true if condition else if_false, max(kinds))
        sides = (self.cast(side, max(kinds)) for side in (if_true, if_false))
        out = self.compute("select", max(kinds), condition, *sides, rarely=rarely)
        out.mixed |= len(kinds) > 1 and Kind.INT in kinds
        return out

    def negation(self, value: Any) -> Operand:
        value = self.cast(value, Kind.BOOL)
        return self.compute("xor", Kind.BOOL, value, True) if isinstance(value, Register) else not value

    def unary(self, name: str, value: Any) -> Operand:
        value = self.number(value)
        if name == "Invert":
            self._refuse_mixed(value)
            return self.binary("Sub", -1, value) if kind_of(value) == Kind.INT else self.negation(value)
        value = self.cast(value, max(kind_of(value), Kind.INT))
        if name == "UAdd":
            return value
        return self.compute("negate", value.kind, value) if isinstance(value, Register) else -value

    def binary(self, name: str, left: Any, right: Any) -> Operand:
        """`name` is the operator's in the syntax tree."""
        left, right = self.number(left), self.number(right)
        if not isinstance(left, Register) and not isinstance(right, Register):
            try:
                return self.number(operators.BINARY[name](left, right))
            except (ArithmeticError, TypeError, ValueError) as error:
                raise Unsupported(str(error)) from None
        kind = max(kind_of(left), kind_of(right))
        if name in _BITS:
            return self._bits(name, left, right, kind)
        if name == "Pow":
            return self._power(left, right, kind)
        kind = Kind.FLOAT if name == "Div" else max(kind, Kind.INT)
        left, right = self.cast(left, kind), self.cast(right, kind)
        if name in COMPARISONS:
            return self.compute(COMPARISONS[name], Kind.BOOL, left, right)
        for register, other in ((left, right), (right, left)):
            if (name, other) in (("Add", 0), ("Mult", 1)):
                return register
        if kind == Kind.INT and name in ("FloorDiv", "Mod"):
            self.check(self.binary("NotEq", right, 0), "a whole number is divided by zero")
        return self.compute("divide" if name == "Div" else _ARITHMETIC[name], kind, left, right)

    def product(self, left: Any, right: Any) -> Operand:
        """A product that the user wrote. Unlike the offsets of arrays, it may outgrow 64 bits."""
        return self._checked("Mult", left, right, lambda a, b: self.binary("Mult", a, b))

    def _checked(self, name: str, left: Any, right: Any, estimate: Any) -> Operand:
        result = self.binary(name, left, right)
        if isinstance(result, Register) and result.kind == Kind.INT:
            size = estimate(self.cast(left, Kind.FLOAT), self.cast(right, Kind.FLOAT))
            small = self.binary("Lt", self.compute("abs", Kind.FLOAT, size), float(_LARGEST_INT))
            self.check(small, "a whole number grows to {}, past 62 bits; set compiles = False on the part", size)
        return result

    def shifted(self, left: Any, right: Any) -> Operand:
        return self._checked("LShift", left, right, lambda a, b: self.binary("Mult", a, self.binary("Pow", 2.0, b)))

    def _bits(self, name: str, left: Operand, right: Operand, kind: Kind) -> Operand:
        self._refuse_mixed(left, right)
        if name.endswith("Shift"):
            if kind == Kind.FLOAT:
                raise Unsupported("it shifts a number that is not whole")
            self.check(self.binary("GtE", right, 0), "a shift by {} is negative", right)
            kind, right = Kind.INT, self.select(self.binary("Gt", right, 63), 63, right)
        kind = Kind.INT if kind == Kind.INT else Kind.BOOL
        return self.compute(_BITS[name], kind, self.cast(left, kind), self.cast(right, kind))

    def _power(self, base: Operand, exponent: Operand, kind: Kind) -> Operand:
        kind = max(kind, Kind.INT)
        if not isinstance(exponent, Register) and exponent in (1, 2, 3, 4):
            result = base = self.cast(base, kind)
            for _ in range(int(exponent) - 1):
                result = self.product(result, base)
            return result
        if exponent == 0.5:
            return self.compute("sqrt", Kind.FLOAT, self.cast(base, Kind.FLOAT))
        out = self.compute("pow", Kind.FLOAT, self.cast(base, Kind.FLOAT), self.cast(exponent, Kind.FLOAT))
        out.mixed |= kind == Kind.INT
        return out

    def _refuse_mixed(self, *operands: Operand) -> None:
        if any(isinstance(each, Register) and each.mixed for each in operands):
            raise Unsupported("it applies a bit operator to what is only sometimes a whole number")


def describe(value: Any) -> str:
    """A few words on a value, for the reason why something does not compile."""
    words = {"View": "an array", "Register": "a number", "NoneType": "None", "Items": "an iterator", "str": "a text"}
    return words.get(type(value).__name__, f"a {type(value).__name__}")
