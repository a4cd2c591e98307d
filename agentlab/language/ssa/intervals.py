"""Range analysis of whole numbers, done on the fly: each register of the kind INT has bounds that always hold.

Lanes keep whole numbers in float64, so arithmetic is checked at run time wherever it could pass 2**53. The bounds prove
most of those checks needless, and many checks of indices too. They never depend on a branch's condition, so they hold
under any mask.
"""

from typing import NamedTuple

LARGEST_EXACT = 2**53


class Interval(NamedTuple):
    """Both ends are included."""

    low: int
    high: int

    @property
    def size(self) -> int:
        """The largest absolute value."""
        return max(-self.low, self.high)

    def joined(self, other: "Interval") -> "Interval":
        return Interval(min(self.low, other.low), max(self.high, other.high))

    def clipped(self, size: int) -> "Interval":
        return Interval(min(max(self.low, -size), size), max(min(self.high, size), -size))


def up_to(size: int) -> Interval:
    return Interval(-size, size)


TRUTH = Interval(0, 1)
ANY = up_to(LARGEST_EXACT)
# What has passed a check. In float64, 2**53 itself might be 2**53 + 1 rounded.
CHECKED = up_to(LARGEST_EXACT - 1)
# The engine's own whole numbers count steps, trials and options.
COUNTS = up_to(2**44)


def of_result(operation: str, first: Interval, second: Interval) -> Interval:
    """`first` and `second` are the bounds of the last two operands, or twice those of the only one."""
    (a, b), (c, d) = first, second
    match operation:
        case "add":
            return Interval(a + c, b + d)
        case "subtract":
            return Interval(a - d, b - c)
        case "multiply":
            return _around(a * c, a * d, b * c, b * d)
        case "negate":
            return Interval(-b, -a)
        case "abs":
            return Interval(max(a, -b, 0), first.size)
        case "minimum":
            return Interval(min(a, c), min(b, d))
        case "maximum":
            return Interval(max(a, c), max(b, d))
        case "select" | "convert":
            return first.joined(second)
        case "floor_divide":
            return _around(a // c, a // d, b // c, b // d) if c > 0 else up_to(first.size)
        case "modulo":
            return Interval(min(c + 1, 0), max(d - 1, 0))
        case "shift_left":
            return _around(a, b, a << max(d, 0), b << max(d, 0))
        case "shift_right":
            return _around(a, b, 0)
        case "and" if max(a, c) >= 0:
            return Interval(0, min(high for low, high in (first, second) if low >= 0))
        case _:  # the operations on bits set none above the highest of their operands
            top = 1 << max(first.size, second.size).bit_length()
            return Interval(0 if min(a, c) >= 0 else -top, top - 1)


def decide(symbol: str, left: Interval, right: Interval) -> bool | None:
    """The outcome of a comparison, if the bounds settle it."""
    if symbol in (">", ">="):
        return decide(symbol.replace(">", "<"), right, left)
    if symbol == "<":
        return True if left.high < right.low else False if left.low >= right.high else None
    if symbol == "<=":
        return True if left.high <= right.low else False if left.low > right.high else None
    return symbol == "!=" if left.high < right.low or right.high < left.low else None


def _around(*values: int) -> Interval:
    return Interval(min(values), max(values))
