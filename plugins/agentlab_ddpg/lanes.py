"""A vector of floats in LLVM's language, with the operators and method names of a torch tensor."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir

FLOAT, INT = ir.FloatType(), ir.IntType(32)
_COUNTED_BITS = 25  # float32 counts exactly up to 2**24
_ROUNDER = 1.5 * 2**23  # adding it rounds to a whole number


def _operator(instruction: str, reflected: bool = False) -> Callable[["Lanes", "Lanes | float"], "Lanes"]:
    def apply(self: "Lanes", other: "Lanes | float") -> "Lanes":
        operands = self.value, self.like(other).value
        return self.holding(
            getattr(self.builder, instruction)(*operands[:: -1 if reflected else 1], flags=["contract"])
        )

    return apply


class Lanes:
    """Each operation appends instructions to `builder`. A second operand may be a float, or have a single lane."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value, self.width = builder, value, value.type.count

    __add__, __sub__, __mul__, __truediv__ = map(_operator, ("fadd", "fsub", "fmul", "fdiv"))
    __rsub__, __rtruediv__ = _operator("fsub", reflected=True), _operator("fdiv", reflected=True)

    def __gt__(self, other: float) -> Any:
        return self.builder.fcmp_ordered(">", self.value, self.like(other).value)

    def __lt__(self, other: float) -> Any:
        return self.builder.fcmp_ordered("<", self.value, self.like(other).value)

    def __rpow__(self, base: float) -> "Lanes":
        """For whole exponents, and a base below 1."""
        exponent, power = self._whole(), self.like(1)
        for bit in range(_COUNTED_BITS):
            chosen = self.builder.and_(exponent, exponent.type([1 << bit] * self.width))
            factor = base ** (1 << bit)
            unset = self.builder.icmp_unsigned("==", chosen, chosen.type(None))
            power = power.where(unset, power * (factor if factor > 1e-10 else 0))
        return power

    def holding(self, value: Any) -> "Lanes":
        """Another LLVM vector, in the same function."""
        return Lanes(self.builder, value)

    def like(self, other: "Lanes | float") -> "Lanes":
        """`other`, with as many lanes as this."""
        if not isinstance(other, Lanes):
            return self.holding(self.value.type([float(other)] * self.width))
        return other if other.width == self.width else other.picked([0] * self.width)

    def picked(self, lanes: Sequence[int], other: "Lanes | None" = None) -> "Lanes":
        """The lanes of these numbers, which count on into `other`."""
        order = ir.VectorType(INT, len(lanes))(list(lanes))
        return self.holding(self.builder.shuffle_vector(self.value, (other or self).value, order))

    def where(self, condition: Any, other: "Lanes | float") -> "Lanes":
        """This where the comparison holds, and `other` elsewhere."""
        return self.holding(self.builder.select(condition, self.value, self.like(other).value))

    def sum(self) -> "Lanes":
        """All lanes added into one."""
        total = self._call("vector.reduce.fadd", FLOAT, FLOAT(-0.0), self.value, fastmath=["reassoc"])
        return self.holding(self.builder.bitcast(total, ir.VectorType(FLOAT, 1)))

    def sqrt(self) -> "Lanes":
        """The square root."""
        return self.holding(self._call("sqrt", self.value.type, self.value))

    def abs(self) -> "Lanes":
        """The magnitude."""
        return self.holding(self._call("fabs", self.value.type, self.value))

    def relu(self) -> "Lanes":
        """Zero where this is negative. NaN comes through."""
        return self.like(0).where(self < 0, self)

    def sigmoid(self) -> "Lanes":
        """The logistic function, to about 1e-7."""
        bounded = self.like(-80).where(self < -80, self.like(80).where(self > 80, self))
        # exp(-x) is 2**whole, which goes straight into a float's exponent, times a short series for the rest.
        whole = bounded * (-1 / math.log(2)) + _ROUNDER - _ROUNDER
        rest, series = whole * -math.log(2) - bounded, self.like(0)
        for degree in range(7, -1, -1):
            series = series * rest + 1 / math.factorial(degree)
        bits = ((whole + 127) * 2**23)._whole()
        return 1 / (series * self.holding(self.builder.bitcast(bits, self.value.type)) + 1)

    def tanh(self) -> "Lanes":
        """The hyperbolic tangent, to about 2e-7."""
        return (self * 2).sigmoid() * 2 - 1

    def _whole(self) -> Any:
        # Saturating, so that NaN gives a number.
        integers = ir.VectorType(INT, self.width)
        return self._call(f"fptosi.sat.v{self.width}i32", integers, self.value)

    def _call(self, intrinsic: str, returns: Any, *arguments: Any, **options: Any) -> Any:
        name, module = f"llvm.{intrinsic}.v{self.width}f32", self.builder.module
        signature = ir.FunctionType(returns, [argument.type for argument in arguments])
        return self.builder.call(module.globals.get(name) or ir.Function(module, signature, name), arguments, **options)
