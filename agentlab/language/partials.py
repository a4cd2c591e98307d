"""The partial derivatives of every operation of a program.

They are written over an abstract `Number`, so that one table serves the gradients of a network, where a number is a
tensor, and derivatives that are carried forwards through a program, where it is a register.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Self, TypeVar


class Number(ABC):
    """Anything on which a program's operations can be carried out. A comparison gives 1 or 0."""

    __slots__ = ()

    @abstractmethod
    def compute(self, operation: str, *operands: "Self | float") -> Self:
        """The result of an operation on `operands`, among which this number need not be."""

    def apply(self, operation: str, *others: "Self | float") -> Self:
        """An operation with this as its first operand, as in `x.apply("tanh")` or `x.apply("maximum", 0)`."""
        return self.compute(operation, self, *others)

    def select(self, if_true: "Self | float", if_false: "Self | float") -> Self:
        """One of two values, with this as the condition."""
        return self.compute("select", self, if_true, if_false)

    def __add__(self, other: "Self | float") -> Self:
        return self.compute("add", self, other)

    def __sub__(self, other: "Self | float") -> Self:
        return self.compute("subtract", self, other)

    def __rsub__(self, other: float) -> Self:
        return self.compute("subtract", other, self)

    def __mul__(self, other: "Self | float") -> Self:
        return self.compute("multiply", self, other)

    def __truediv__(self, other: "Self | float") -> Self:
        return self.compute("divide", self, other)

    def __rtruediv__(self, other: float) -> Self:
        return self.compute("divide", other, self)

    def __neg__(self) -> Self:
        return self.compute("negate", self)

    def __lt__(self, other: "Self | float") -> Self:
        return self.compute("<", self, other)

    def __le__(self, other: "Self | float") -> Self:
        return self.compute("<=", self, other)

    def __gt__(self, other: "Self | float") -> Self:
        return self.compute(">", self, other)

    def __ge__(self, other: "Self | float") -> Self:
        return self.compute(">=", self, other)

    __radd__, __rmul__ = __add__, __mul__


N = TypeVar("N", bound=Number)
# A function of the result and then of each operand, or None where the result changes only in steps.
Partial = Callable[..., Number | float] | None

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_ERF_SLOPE = 2 / math.sqrt(math.pi)
# Of the asymptotic series of the digamma function, in powers of 1/x**2 with the highest first.
_DIGAMMA_SERIES = (-691 / 32760, 1 / 132, -1 / 240, 1 / 252, -1 / 120, 1 / 12)
_DIGAMMA_SHIFT = 10


def _sign(x: N) -> N:
    return (x > 0).select(1, (x < 0).select(-1, 0))


def _digamma(x: N) -> N:
    """Reflected to a positive argument, which is then raised until the series is exact to double precision."""
    positive = (x < 0.5).select(1 - x, x)
    raised = positive + _DIGAMMA_SHIFT
    small = 1 / (raised * raised)
    series = small * _DIGAMMA_SERIES[0]
    for coefficient in _DIGAMMA_SERIES[1:]:
        series = (series + coefficient) * small
    total = raised.apply("log") - 0.5 / raised - series
    for step in range(_DIGAMMA_SHIFT):
        total = total - 1 / (positive + step)
    return (x < 0.5).select(total - math.pi / (x * math.pi).apply("tan"), total)


# For each operation, an entry for each operand. Where the result is enough, a rule uses only that, so that the operand
# need not be kept. At a tie of `minimum` or `maximum`, the second operand counts.
PARTIALS: dict[str, tuple[Partial, ...]] = {
    "add": (lambda out, a, b: 1, lambda out, a, b: 1),
    "subtract": (lambda out, a, b: 1, lambda out, a, b: -1),
    "multiply": (lambda out, a, b: b, lambda out, a, b: a),
    "divide": (lambda out, a, b: 1 / b, lambda out, a, b: -out / b),
    "modulo": (lambda out, a, b: 1, lambda out, a, b: -a.apply("floor_divide", b)),
    "fmod": (lambda out, a, b: 1, lambda out, a, b: ((out - a) / b).apply("rint")),
    "pow": (
        lambda out, a, b: b.apply("==", 0).select(0, b * a.apply("pow", b - 1)),
        lambda out, a, b: a.apply("==", 0).select(0, out * a.apply("log")),
    ),
    "atan2": (lambda out, y, x: x / (x * x + y * y), lambda out, y, x: -y / (x * x + y * y)),
    "minimum": (lambda out, a, b: out < b, lambda out, a, b: out >= b),
    "maximum": (lambda out, a, b: out > b, lambda out, a, b: out <= b),
    "select": (None, lambda out, holds, a, b: holds.select(1, 0), lambda out, holds, a, b: holds.select(0, 1)),
    "copysign": (lambda out, a, b: _sign(a) * _sign(out), None),
    "negate": (lambda out, x: -1,),
    "abs": (lambda out, x: _sign(x),),
    "sqrt": (lambda out, x: 0.5 / out,),
    "cbrt": (lambda out, x: 1 / (3 * out * out),),
    "exp": (lambda out, x: out,),
    "exp2": (lambda out, x: out * math.log(2),),
    "expm1": (lambda out, x: x.apply("exp"),),
    "log": (lambda out, x: 1 / x,),
    "log2": (lambda out, x: math.log2(math.e) / x,),
    "log10": (lambda out, x: math.log10(math.e) / x,),
    "log1p": (lambda out, x: 1 / (1 + x),),
    "logistic": (lambda out, x: out * (1 - out),),
    "sin": (lambda out, x: x.apply("cos"),),
    "cos": (lambda out, x: -x.apply("sin"),),
    "tan": (lambda out, x: 1 + out * out,),
    "asin": (lambda out, x: 1 / (1 - x * x).apply("sqrt"),),
    "acos": (lambda out, x: -1 / (1 - x * x).apply("sqrt"),),
    "atan": (lambda out, x: 1 / (1 + x * x),),
    "sinh": (lambda out, x: x.apply("cosh"),),
    "cosh": (lambda out, x: x.apply("sinh"),),
    "tanh": (lambda out, x: 1 - out * out,),
    "asinh": (lambda out, x: 1 / (x * x + 1).apply("sqrt"),),
    "acosh": (lambda out, x: 1 / (x * x - 1).apply("sqrt"),),
    "atanh": (lambda out, x: 1 / (1 - x * x),),
    "erf": (lambda out, x: _ERF_SLOPE * (-x * x).apply("exp"),),
    "erfc": (lambda out, x: -_ERF_SLOPE * (-x * x).apply("exp"),),
    "gamma": (lambda out, x: out * _digamma(x),),
    "lgamma": (lambda out, x: _digamma(x),),
    # A conversion is to or from a whole number.
    **dict.fromkeys(("floor", "ceil", "trunc", "rint", "convert"), (None,)),
    **dict.fromkeys((*COMPARISONS, "floor_divide", "and", "or", "xor", "shift_left", "shift_right"), (None, None)),
    "has_bit": (None, None),
    "set_bit": (None, None, None),
}
