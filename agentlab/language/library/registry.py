"""Which function stands in for which."""

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])
STAND_INS: dict[Any, Callable[..., Any]] = {}
METHODS: dict[str, Callable[..., Any]] = {}


def stands_in_for(*originals: Any) -> Callable[[F], F]:
    """An original is a function, or the name of a method."""

    def register(function: F) -> F:
        for original in originals:
            (METHODS if isinstance(original, str) else STAND_INS)[original] = function
        return function

    return register


def cannot_compile(reason: str) -> Any:
    """Has the part run in Python instead."""
    raise NotImplementedError(reason)
