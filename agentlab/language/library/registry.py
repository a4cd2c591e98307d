"""Which function stands in for which."""

import sys
from collections.abc import Callable
from operator import attrgetter
from typing import TypeVar

import numpy as np

Function = Callable[..., object]
F = TypeVar("F", bound=Function)
STAND_INS: dict[object, Function] = {}
# The methods of arrays. These take the same arguments as NumPy's functions of their names.
METHODS: dict[str, Function] = {
    name: getattr(np, name)
    for name in [
        "all",
        "any",
        "argmax",
        "argmin",
        "argsort",
        "copy",
        "cumprod",
        "cumsum",
        "diagonal",
        "dot",
        "max",
        "mean",
        "min",
        "nonzero",
        "prod",
        "ravel",
        "repeat",
        "round",
        "searchsorted",
        "squeeze",
        "std",
        "sum",
        "swapaxes",
        "take",
        "trace",
        "var",
    ]
}
# By module and name: the originals in libraries that are slow to import. A part that calls one has imported it.
AWAITED: dict[tuple[str, str], Function] = {}


def stands_in_for(*originals: object) -> Callable[[F], F]:
    """An original is a function, a method of arrays as ".name", or a function as "module:name"."""

    def register(function: F) -> F:
        for original in originals:
            if not isinstance(original, str):
                STAND_INS[original] = function
            elif original.startswith("."):
                METHODS[original[1:]] = function
            else:
                module, _, name = original.partition(":")
                AWAITED[module, name] = function
        return function

    return register


def stand_in(original: object) -> Function | None:
    if original in STAND_INS:
        return STAND_INS[original]
    imported = ((sys.modules[module], name, own) for (module, name), own in AWAITED.items() if module in sys.modules)
    return next((own for module, name, own in imported if attrgetter(name)(module) == original), None)
