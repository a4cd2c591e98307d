"""What code of ours in the language of parts can say besides Python and NumPy.

The compiler has a primitive for each of these. Their bodies are what Python does.
"""

import inspect
import math
from collections.abc import Iterable
from typing import Any, NoReturn, TypeAlias

import numpy as np

from agentlab.language.program import Place
from agentlab.support.errors import UserError

# A number, or an array or a sequence of them. Code that stands in for NumPy's is as loosely typed as that is.
Numbers: TypeAlias = Any


class Refused(UserError, ValueError):
    """An argument for which NumPy, too, raises a `ValueError`."""


def require(holds: Numbers, message: str, value: Numbers = 0) -> None:
    """Stops the run, at the user's line, unless `holds`. `{}` in the message stands for `value`."""
    if not holds:
        raise Refused(f"{users_line()}: {message.replace('{}', f'{value:.9g}')}.")


def users_line() -> Place:
    """The innermost line on Python's stack that is not agentlab's own."""
    frame = inspect.currentframe()
    while frame and frame.f_back and str(frame.f_globals.get("__name__")).startswith("agentlab."):
        frame = frame.f_back
    assert frame
    return Place(frame.f_code.co_filename, frame.f_lineno)


def cannot_compile(reason: str) -> NoReturn:
    """Has the method run in Python instead, where the original function is called."""
    raise NotImplementedError(reason)


def stacked(rows: Iterable[Numbers]) -> Numbers:
    """An array of numbers, or of arrays of one shape. Unlike a list comprehension it is a loop, however long."""
    return np.array(list(rows))


def type_of(*values: Numbers) -> type:
    """`bool`, `int` or `float`: the narrowest that holds the elements of them all."""
    return {"b": bool, "f": float}.get(np.result_type(*map(np.asarray, values)).kind, int)


def whole_below(value: float, count: int) -> int:
    """`int(value)`, with the promise that it is at least 0 and less than `count`, which saves later checks."""
    return int(value)


def special(name: str, values: Numbers) -> Numbers:
    """The function of that name in the C library, element by element."""
    return np.vectorize(getattr(math, name))(values)
