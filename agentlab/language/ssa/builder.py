"""Emits statements on single numbers at an insertion point, and folds those whose operands are constants."""

import math
import typing
from collections.abc import Iterator
from contextlib import contextmanager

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
    Store,
    Unsupported,
    kind_of,
)
from agentlab.language.ssa import intervals
from agentlab.language.ssa.intervals import LARGEST_EXACT, Interval
from agentlab.language.values import Value, Whole, as_operand

COMPARISONS = {"Lt": "<", "LtE": "<=", "Gt": ">", "GtE": ">=", "Eq": "==", "NotEq": "!="}
NOWHERE = Place("", 0)
_MOST_LOCAL_NUMBERS = 2**16  # each lane has its own copy
_TOO_LARGE = "is too large for compiled whole numbers, which are exact below 2**53; set compiles = False on the part"


class Builder:
    def __init__(self) -> None:
        self.body: list[Statement] = []  # the insertion point is its end
        self.terminated = False  # whether every path to the insertion point has already left
        self.place = NOWHERE  # the user's line that is being read
        self.count = 0  # registers, labels and local buffers share one numbering, which therefore tells their age
        self.intervals: dict[Register | Buffer, Interval] = {}

    def next_number(self) -> int:
        self.count += 1
        return self.count

    def register(self, kind: Kind, mixed: bool = False) -> Register:
        return Register(self.next_number(), kind, mixed)

    def emit(self, statement: Statement) -> None:
        self.body.append(statement)

    @contextmanager
    def into(self, body: list[Statement]) -> Iterator[None]:
        """Moves the insertion point to the end of `body`."""
        outer = self.body, self.terminated
        self.body, self.terminated = body, False
        try:
            yield
        finally:
            self.body, self.terminated = outer

    def interval(self, operand: Operand) -> Interval:
        if not isinstance(operand, Register):
            return intervals.ANY if isinstance(operand, float) else Interval(operand, operand)
        return intervals.TRUTH if operand.kind == Kind.BOOL else self.intervals.get(operand, intervals.ANY)

    def compute(self, operation: str, kind: Kind, *operands: Operand, rarely: bool = False) -> Register:
        """The operands have been cast to one kind already."""
        keeps_type = operation in ("negate", "abs", "select")
        out = self.register(kind, keeps_type and any(isinstance(each, Register) and each.mixed for each in operands))
        if kind == Kind.INT:
            first, second = operands[-2:] if len(operands) > 1 else operands * 2
            self.intervals[out] = intervals.of_result(operation, self.interval(first), self.interval(second))
        self.emit(Compute(out, operation, operands, self.place, rarely))
        return out

    def allocate(self, size: int, kind: Kind, zeroed: bool = False) -> Buffer:
        buffer = Buffer("local", self.next_number(), self.within_reach(size), kind)
        self.emit(Allocate(buffer, zeroed))
        return buffer

    @staticmethod
    def within_reach(size: int) -> int:
        """The size of a local buffer."""
        if size > _MOST_LOCAL_NUMBERS:
            raise Unsupported(
                f"it makes an array whose size is not known in advance, or is over {_MOST_LOCAL_NUMBERS:,}"
            )
        return size

    def load(self, buffer: Buffer, index: Whole) -> Register:
        out = self.register(buffer.kind)
        if buffer.kind == Kind.INT and buffer.space != "local":
            self.intervals[out] = self.intervals.get(buffer, intervals.COUNTS)
        self.emit(Load(out, buffer, index, self.place))
        return out

    def store(self, buffer: Buffer, index: Whole, value: Value) -> None:
        self.emit(Store(buffer, index, self.cast(value, buffer.kind), self.place))

    def check(self, holds: Operand, message: str, value: Operand = 0) -> None:
        """Stops the run unless `holds`. `{}` in the message stands for `value`."""
        if holds is not True:
            self.emit(Check(holds, self.cast(value, Kind.FLOAT), message, self.place))

    def fail(self, message: str) -> None:
        self.check(False, message)
        self.terminated = True

    def check_exact(self, value: Operand, limit: int = LARGEST_EXACT) -> None:
        """Stops the run unless `value` is smaller than `limit` in size."""
        size = self.compute("abs", Kind.FLOAT, number := self.cast(value, Kind.FLOAT))
        self.check(self.compare("Lt", size, float(limit)), f"{{}} {_TOO_LARGE}", number)

    def cast(self, value: Value, kind: Kind) -> Operand:
        """As `bool(value)`, `int(value)` or `float(value)`."""
        operand = as_operand(value)
        if not isinstance(operand, Register):
            if kind == Kind.INT and not abs(operand) <= LARGEST_EXACT:
                raise Unsupported(f"it needs {operand} as a whole number, and compiled ones are exact up to 2**53")
            return bool(operand) if kind == Kind.BOOL else int(operand) if kind == Kind.INT else float(operand)
        if operand.kind == kind:
            return operand
        if kind == Kind.BOOL:
            return self.compare("NotEq", operand, 0)
        if operand.kind == Kind.FLOAT:
            small = self.compare("Lt", self.compute("abs", Kind.FLOAT, operand), float(LARGEST_EXACT))
            self.check(small, "{} cannot be made a whole number, which must be finite and below 2**53", operand)
            return self.truncated(operand, intervals.CHECKED)
        return self.compute("convert", kind, operand)

    def truncated(self, value: Register, within: Interval) -> Register:
        """`int(value)`, for a float that the caller knows to be within bounds."""
        out = self.compute("convert", Kind.INT, value)
        self.intervals[out] = within
        return out

    def integer(self, value: Value) -> Whole:
        """As `int(value)`."""
        return typing.cast(Whole, self.cast(value, Kind.INT))

    def whole(self, value: Value) -> Whole:
        """An index or a count, which may be a float that holds a whole number."""
        operand = as_operand(value)
        if isinstance(operand, float) and not (math.isfinite(operand) and operand.is_integer()):
            raise Unsupported(f"it uses {operand} as an index or a count")
        if not isinstance(operand, Register) or operand.kind != Kind.FLOAT:
            return self.integer(operand)
        out = self.truncated(operand, intervals.ANY)
        self.check(self.compare("Eq", out, operand), "{} is used as an index or a count, but is not whole", operand)
        return out

    def select(self, condition: Value, if_true: Value, if_false: Value, rarely: bool = False) -> Operand:
        """Both sides have been worked out. `rarely` is a hint that the condition hardly ever holds."""
        holds, sides = self.cast(condition, Kind.BOOL), (as_operand(if_true), as_operand(if_false))
        kind = max(map(kind_of, sides))
        if not isinstance(holds, Register):
            return self.cast(sides[0] if holds else sides[1], kind)
        return self.compute("select", kind, holds, *(self.cast(side, kind) for side in sides), rarely=rarely)

    def compare(self, name: str, left: Operand, right: Operand) -> Operand:
        """`name` is the operator's in the syntax tree."""
        if not isinstance(left, Register) and not isinstance(right, Register):
            return bool(operators.BINARY[name](left, right))
        kind = max(kind_of(left), kind_of(right), Kind.INT)
        if kind == Kind.INT:
            outcome = intervals.decide(COMPARISONS[name], self.interval(left), self.interval(right))
            if outcome is not None:
                return outcome
        return self.compute(COMPARISONS[name], Kind.BOOL, self.cast(left, kind), self.cast(right, kind))

    # Logic on truth values, without a short circuit.

    def negation(self, value: Value) -> Operand:
        holds = self.cast(value, Kind.BOOL)
        return self.compute("xor", Kind.BOOL, holds, True) if isinstance(holds, Register) else not holds

    def both(self, left: Operand, right: Operand) -> Operand:
        if isinstance(left, Register) and isinstance(right, Register):
            return self.compute("and", Kind.BOOL, left, right)
        return False if left is False or right is False else right if left is True else left

    def either(self, left: Operand, right: Operand) -> Operand:
        if isinstance(left, Register) and isinstance(right, Register):
            return self.compute("or", Kind.BOOL, left, right)
        return True if left is True or right is True else right if left is False else left

    # Arithmetic on indices and lengths, without checks of overflow. `arithmetic` has that of users' numbers.

    def add(self, left: Whole, right: Whole) -> Whole:
        if isinstance(left, int) and isinstance(right, int):
            return left + right
        return right if left == 0 else left if right == 0 else self.compute("add", Kind.INT, left, right)

    def subtract(self, left: Whole, right: Whole) -> Whole:
        return self.add(left, -right) if isinstance(right, int) else self.compute("subtract", Kind.INT, left, right)

    def multiply(self, left: Whole, right: Whole) -> Whole:
        if isinstance(left, int) and isinstance(right, int):
            return left * right
        if 0 in (left, right):
            return 0
        return right if left == 1 else left if right == 1 else self.compute("multiply", Kind.INT, left, right)

    def minimum(self, left: Whole, right: Whole) -> Whole:
        outcome = intervals.decide("<=", self.interval(left), self.interval(right))
        return self.compute("minimum", Kind.INT, left, right) if outcome is None else left if outcome else right

    def maximum(self, left: Whole, right: Whole) -> Whole:
        outcome = intervals.decide(">=", self.interval(left), self.interval(right))
        return self.compute("maximum", Kind.INT, left, right) if outcome is None else left if outcome else right
