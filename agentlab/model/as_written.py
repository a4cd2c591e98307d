"""Marks a method that only passes numbers to and from a library, so that Python can run it with the least ado."""

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., None])


def as_written(draws: Callable[[Any], bool]) -> Callable[[F], F]:
    """Decorate a method of a part with `compiles = False`, to save some microseconds in each step.

    Python calls it as it stands: dividing by zero raises, and the arrays of `tick` are the engine's own memory.

    Args:
        draws: Given the part, whether the method may draw from `np.random` or `random`, itself or through a library.
            Only then are those seeded for it.
    """

    def mark(method: F) -> F:
        vars(method)["as_written"] = draws
        return method

    return mark
