"""The few operators that do more in a part than in Python. Every engine takes its meaning from here.

They accept what Python would refuse: conditions combine with `&`, `|` and `~`, dividing by zero gives an infinity or
NaN as in NumPy, and a channel that holds a whole number can be an index.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

# These run on whatever Python's operators take.
Binary = Callable[[Any, Any], Any]
_NUMPYS = (np.number, np.bool_)


def plain(value: Any) -> Any:
    """A single number of NumPy's as Python's own, so that truth values add up like numbers."""
    return value.item() if isinstance(value, _NUMPYS) else value


def _like_numpy(function: Binary) -> Binary:
    def apply(left: Any, right: Any) -> Any:
        try:
            result = function(left, right)
            if type(result) is not complex or complex in (type(left), type(right)):
                return result
        except (ZeroDivisionError, OverflowError):
            if function in (operator.floordiv, operator.mod) and isinstance(left + right, int):
                raise
        with np.errstate(all="ignore"):
            return float(function(np.float64(left), np.float64(right)))

    return apply


def _is_fractional(value: Any) -> bool:
    return isinstance(value, float) or (isinstance(value, np.ndarray) and value.dtype.kind == "f")


def _on_conditions(function: Binary) -> Binary:
    def apply(left: Any, right: Any) -> Any:
        if _is_fractional(left) or _is_fractional(right):
            return plain(function(left != 0, right != 0))
        return function(left, right)

    return apply


def invert(value: Any) -> Any:
    return plain(value == 0) if isinstance(value, bool) or _is_fractional(value) else ~value


def whole(value: Any) -> Any:
    """An index, or the bound of a range, with whole floats as integers."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    if type(value) is tuple:
        return tuple(map(whole, value))
    if type(value) is slice:
        return slice(whole(value.start), whole(value.stop), whole(value.step))
    if type(value) is list:
        return list(map(whole, value))
    if type(value) is np.ndarray and value.dtype.kind == "f" and (value % 1 == 0).all():
        return value.astype(int)
    return value


# By the name of the operator in the syntax tree.
DIVIDING = {
    "Div": _like_numpy(operator.truediv),
    "FloorDiv": _like_numpy(operator.floordiv),
    "Mod": _like_numpy(operator.mod),
    "Pow": _like_numpy(operator.pow),
}
COMBINING = {
    "BitAnd": _on_conditions(operator.and_),
    "BitOr": _on_conditions(operator.or_),
    "BitXor": _on_conditions(operator.xor),
}
UNARY: dict[str, Callable[[Any], Any]] = {"USub": operator.neg, "UAdd": operator.pos, "Invert": invert}
BINARY: dict[str, Binary] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mult": operator.mul,
    "MatMult": operator.matmul,
    "LShift": operator.lshift,
    "RShift": operator.rshift,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "Eq": operator.eq,
    "NotEq": operator.ne,
    **DIVIDING,
    **COMBINING,
}
