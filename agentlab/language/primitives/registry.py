"""Which function of the compiler's serves which of Python's."""

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])
PRIMITIVES: dict[Any, Callable[..., Any]] = {}


def primitive(*originals: Any) -> Callable[[F], F]:
    """The function gets the reader, and then the arguments of the original."""

    def register(function: F) -> F:
        PRIMITIVES.update(dict.fromkeys(originals, function))
        return function

    return register
