"""Python's built-in functions, the methods of its lists, and the functions of `math`."""

import math
import operator
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from agentlab.language.intrinsics import Numbers, cannot_compile, require, type_of
from agentlab.language.library.ordering import order_by
from agentlab.language.library.registry import STAND_INS, stands_in_for

Key = Callable[[Numbers], Numbers] | None


@stands_in_for(sum)
def _sum(iterable: Iterable[Numbers], /, start: Numbers = 0) -> Numbers:
    for item in iterable:
        start = start + item
    return start


@stands_in_for(math.prod)
def _prod(iterable: Iterable[Numbers], /, *, start: Numbers = 1) -> Numbers:
    for item in iterable:
        start = start * item
    return start


@stands_in_for(any)
def _any(iterable: Iterable[Numbers], /) -> bool:
    for item in iterable:  # noqa: SIM110
        if item:
            return True
    return False


@stands_in_for(all)
def _all(iterable: Iterable[Numbers], /) -> bool:
    for item in iterable:  # noqa: SIM110
        if not item:
            return False
    return True


@stands_in_for(map)
def _map(function: Callable[..., Numbers], /, *iterables: Iterable[Numbers]) -> Iterable[Numbers]:
    return (function(*items) for items in zip(*iterables, strict=False))


def best(name: str, /, *arguments: Numbers, key: Key = None, default: Numbers = ...) -> Numbers:
    """`min` or `max`, by its name."""
    if not arguments or (len(arguments) > 1 and default is not ...):
        cannot_compile("it gives min or max nothing to choose from, or a default besides")
    items = list(arguments[0]) if len(arguments) == 1 else arguments
    if default is not ... and not len(items):
        return default
    require(len(items) > 0, "min and max need at least one item")
    chosen = items[0]
    score = chosen if key is None else key(chosen)
    for item in items[1:]:
        own = item if key is None else key(item)
        if own < score if name == "min" else own > score:
            chosen, score = item, own
    return chosen


@stands_in_for(sorted)
def _sorted(iterable: Iterable[Numbers], /, *, key: Key = None, reverse: bool = False) -> Numbers:
    items = list(iterable)
    keys = items if key is None else [key(item) for item in items]
    for own in keys:
        # Where Python's sort leaves a NaN depends on its algorithm, and the rest may then be out of order too.
        require(own == own, "a NaN has no place in sorted(); np.sort puts it last")
    order = order_by(len(items), lambda i, j: keys[j] < keys[i] if reverse else keys[i] < keys[j])
    return [items[index] for index in order]


@stands_in_for(list.sort)
def _sort(self: Numbers, /, *, key: Key = None, reverse: bool = False) -> None:
    self[:] = sorted(self, key=key, reverse=reverse)


@stands_in_for(list.index, tuple.index)
def _index(self: Numbers, value: Numbers, /) -> int:
    place = -1
    for index, item in enumerate(self):
        if place < 0 and item == value:
            place = index
    require(place >= 0, "the item is not in the list")
    return place


@stands_in_for(list.count, tuple.count)
def _count(self: Numbers, value: Numbers, /) -> int:
    return sum(bool(item == value) for item in self)


@stands_in_for(dict.get)
def _get(self: Numbers, key: Numbers, default: Numbers = None, /) -> Numbers:
    return self[key] if key in self else default  # noqa: SIM401


@stands_in_for(pow)
def _pow(base: Numbers, exp: Numbers) -> Numbers:
    return base**exp


@stands_in_for(divmod)
def _divmod(x: Numbers, y: Numbers, /) -> Numbers:
    return x // y, x % y


@stands_in_for(round)
def _round(number: float, ndigits: int | None = None) -> float:
    """Python rounds the exact value of a float, where NumPy rounds its product with a power of ten."""
    if np.ndim(number):
        cannot_compile("it gives round an array")
    if ndigits is None:
        return int(np.rint(number))
    if not -15 <= operator.index(ndigits) <= 22:
        cannot_compile("it rounds to a number of digits that is large, or not known in advance")
    if ndigits < 0:
        tens, rest = divmod(abs(number), unit := 10**-ndigits)
        rounded = (tens + (2 * rest > unit or (2 * rest == unit and tens % 2 == 1))) * unit
        return number if abs(number) >= 2**53 * float(unit) else -rounded if number < 0 else rounded
    if type_of(number) is not float:
        return +number
    scaled = number * 10.0**ndigits
    nearest, error = np.rint(scaled), _error_of_product(number, 10.0**ndigits)
    if abs(scaled - nearest) == 0.5 and error:
        nearest = np.floor(scaled) + (error > 0)
    return nearest / 10.0**ndigits if abs(scaled) < 2.0**53 else number


def _error_of_product(a: float, b: float) -> float:
    """Exactly what rounding takes from `a * b` (Dekker 1971). The products of halves of floats are exact."""
    a_high, b_high = ((scaled := each * (2.0**27 + 1)) - (scaled - each) for each in (a, b))
    a_low, b_low = a - a_high, b - b_high
    return a_high * b_high - a * b + a_high * b_low + a_low * b_high + a_low * b_low


def _of_floats(function: Callable[..., Numbers], /, *numbers: float) -> Numbers:
    return function(*(float(each) for each in numbers))


for _name in ("isnan", "isinf", "isfinite", "radians", "degrees"):
    STAND_INS[getattr(math, _name)] = partial(_of_floats, getattr(np, _name))


@stands_in_for(".is_integer")
def _is_integer(x: float) -> bool:
    return float(x) % 1 == 0


@stands_in_for(math.gcd)
def _gcd(a: int, b: int, /) -> int:
    a, b = operator.index(a), operator.index(b)
    while b:
        a, b = b, a % b
    return abs(a)


@stands_in_for(math.factorial)
def _factorial(n: int, /) -> int:
    return math.perm(n)


@stands_in_for(math.perm)
def _perm(n: int, k: int | None = None, /) -> int:
    n, k = operator.index(n), operator.index(n if k is None else k)
    require(min(n, k) >= 0, "a factorial needs whole numbers of at least 0, not {}", min(n, k))
    return 0 if k > n else math.prod(range(n, n - k, -1))


@stands_in_for(math.comb)
def _comb(n: int, k: int, /) -> int:
    n, k = operator.index(n), operator.index(k)
    require(min(n, k) >= 0, "math.comb needs whole numbers of at least 0, not {}", min(n, k))
    ways = int(k <= n)
    for taken in range(min(k, n - k)):
        common = math.gcd(ways, taken + 1)  # so that nothing on the way is larger than the result
        ways = ways // common * ((n - taken) // ((taken + 1) // common))
    return ways


@stands_in_for(math.modf)
def _modf(x: float, /) -> tuple[float, float]:
    whole = np.trunc(float(x))
    return 0.0 if math.isinf(x) else x - whole, whole


@stands_in_for(math.remainder)
def _remainder(x: float, y: float, /) -> float:
    rest = math.fmod(x, 2 * y)
    size = abs(rest)
    return rest - math.copysign(0.0 if 2 * size <= abs(y) else y if size < 1.5 * abs(y) else 2 * y, rest)


@stands_in_for(math.hypot)
def _hypot(*coordinates: float) -> float:
    length = abs(float(coordinates[0]))
    for each in coordinates[1:]:
        length = np.hypot(length, float(each))
    return length


@stands_in_for(math.dist)
def _dist(p: Numbers, q: Numbers, /) -> float:
    return math.hypot(*(float(a) - b for a, b in zip(p, q, strict=True)))


@stands_in_for(math.isclose)
def _isclose(a: float, b: float, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    require(not (rel_tol < 0 or abs_tol < 0), "a tolerance is below 0")
    gap = abs(float(a) - float(b))
    return a == b or (math.isfinite(gap) and gap <= max(rel_tol * max(abs(a), abs(b)), abs_tol))
