"""Python's built-in functions, and those of `math`."""

import math
from typing import Any

import numpy as np

from agentlab.language.library.registry import stands_in_for


@stands_in_for(sum, math.fsum)
def _total(iterable: Any, start: Any = 0) -> Any:
    for item in iterable:
        start = start + item
    return start


@stands_in_for(math.prod)
def _product(iterable: Any, start: Any = 1) -> Any:
    for item in iterable:
        start = start * item
    return start


@stands_in_for(any)
def _any(iterable: Any) -> bool:
    for item in iterable:  # noqa: SIM110
        if item:
            return True
    return False


@stands_in_for(all)
def _all(iterable: Any) -> bool:
    for item in iterable:  # noqa: SIM110
        if not item:
            return False
    return True


def _best(arguments: Any, key: Any, default: Any, beats: Any) -> Any:
    items = list(arguments[0]) if len(arguments) == 1 else arguments
    if default is not None and not len(items):
        return default
    best = items[0]
    score = best if key is None else key(best)
    for index in range(1, len(items)):
        own = items[index] if key is None else key(items[index])
        if beats(own, score):
            best, score = items[index], own
    return best


@stands_in_for(max)
def _max(*arguments: Any, key: Any = None, default: Any = None) -> Any:
    return _best(arguments, key, default, lambda own, best: own > best)


@stands_in_for(min)
def _min(*arguments: Any, key: Any = None, default: Any = None) -> Any:
    return _best(arguments, key, default, lambda own, best: own < best)


@stands_in_for(sorted)
def _sorted(iterable: Any, *, key: Any = None, reverse: bool = False) -> Any:
    items = list(iterable)
    scores = np.array([item if key is None else key(item) for item in items])
    return [items[index] for index in np.argsort(-1 * scores if reverse else scores)]


@stands_in_for("get")
def _get(table: Any, key: Any, default: Any = None) -> Any:
    return table[key] if key in table else default  # noqa: SIM401


@stands_in_for(pow)
def _pow(base: Any, exp: Any) -> Any:
    return base**exp


@stands_in_for(math.gcd)
def _gcd(a: int, b: int) -> int:
    while b:
        a, b = b, a % b
    return abs(a)


@stands_in_for(math.factorial, math.perm)
def _perm(n: int, k: int | None = None) -> int:
    assert n >= 0, "a factorial needs a whole number of at least 0"
    return math.prod(range(n, 0 if k is None else n - k, -1))


@stands_in_for(math.comb)
def _comb(n: int, k: int) -> int:
    ways = 1
    for taken in range(k):
        ways = ways * (n - taken) // (taken + 1)
    return ways


@stands_in_for(math.modf)
def _modf(x: float) -> tuple[float, float]:
    return x - np.trunc(x * 1.0), np.trunc(x * 1.0)


@stands_in_for(math.remainder)
def _remainder(x: float, y: float) -> float:
    return float(x - y * np.rint(x / y))


@stands_in_for(divmod)
def _divmod(a: Any, b: Any) -> Any:
    return a // b, a % b


@stands_in_for(round)
def _round(number: Any, ndigits: int | None = None) -> Any:
    return int(np.rint(number)) if ndigits is None else np.round(number, ndigits)


@stands_in_for(math.hypot)
def _length(*coordinates: float) -> float:
    return float(np.sqrt(sum(each * each for each in coordinates)))


@stands_in_for(math.dist)
def _dist(p: Any, q: Any) -> Any:
    return np.linalg.norm(np.subtract(p, q))


@stands_in_for(math.isclose)
def _close(a: float, b: float, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    return a == b or (math.isfinite(a - b) and abs(a - b) <= max(rel_tol * max(abs(a), abs(b)), abs_tol))
