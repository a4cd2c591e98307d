"""Which function of the compiler's serves which of Python's."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

from agentlab.language.attributes import Property
from agentlab.language.values import Value


class Instead(NamedTuple):
    """A primitive's answer when it leaves the call to a function of the library."""

    function: Callable[..., object]
    arguments: tuple[Value, ...]
    keywords: Mapping[str, Value] = {}


Primitive = Callable[..., Value | Instead | Property]
F = TypeVar("F", bound=Primitive)
PRIMITIVES: dict[object, Primitive] = {}


def primitive(*originals: object) -> Callable[[F], F]:
    """The function gets the context, and then the arguments of the original. It takes only those that it implements."""

    def register(function: F) -> F:
        PRIMITIVES.update(dict.fromkeys(originals, function))
        return function

    return register
