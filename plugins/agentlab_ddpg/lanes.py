"""A vector of floats in LLVM's language, with the operators and method names of a torch tensor."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir

from agentlab import native
from agentlab.native import FLOAT, INT

_COUNTED_BITS = 25  # float32 counts exactly up to 2**24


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
        saturating = f"llvm.fptosi.sat.v{self.width}i32.v{self.width}f32"  # so that NaN gives a number
        exponent = native.call(self.builder, saturating, self.value, returns=ir.VectorType(INT, self.width))
        power = self.like(1)
        for bit in range(_COUNTED_BITS):
            chosen = self.builder.and_(exponent, native.like(exponent, 1 << bit))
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
            return self.holding(native.like(self.value, float(other)))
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
        total = native.call(self.builder, f"llvm.vector.reduce.fadd.v{self.width}f32", FLOAT(-0.0), self.value)
        total.fastmath.add("reassoc")
        return self.holding(self.builder.bitcast(total, ir.VectorType(FLOAT, 1)))

    def sqrt(self) -> "Lanes":
        """The square root."""
        return self._computed("sqrt")

    def abs(self) -> "Lanes":
        """The magnitude."""
        return self._computed("abs")

    def relu(self) -> "Lanes":
        """Zero where this is negative. NaN comes through."""
        return self.like(0).where(self < 0, self)

    def sigmoid(self) -> "Lanes":
        """The logistic function."""
        return self._computed("logistic")

    def tanh(self) -> "Lanes":
        """The hyperbolic tangent."""
        return self._computed("tanh")

    def _computed(self, operation: str) -> "Lanes":
        return self.holding(native.compute(self.builder, operation, self.value))
