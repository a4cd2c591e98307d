"""What a variable can hold while a method is being read, besides registers and ordinary Python objects."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum
from types import CellType
from typing import Any

import numpy as np

from agentlab.language.program import Buffer, Operand, Register, Slot


@dataclass(frozen=True, eq=False)
class View:
    """An array. Only its first axis can have a length that is not known in advance, up to `most`."""

    buffer: Buffer
    offset: Operand
    shape: tuple[Any, ...]
    strides: tuple[int, ...]
    most: int
    writable: bool = True
    sequence: bool = False  # to Python it is a tuple or a list, so `+` and `*` are not arithmetic
    length: Buffer | None = None  # for a list that grows: where its length is kept

    @property
    def bounds(self) -> tuple[int, ...]:
        return (self.most, *self.shape[1:])


@dataclass(frozen=True, eq=False)
class TickValue:
    title: str
    slots: dict[str, Slot]
    methods: dict[str, Callable[..., Any]] = field(default_factory=dict)  # such as `choose`, in the language of parts


@dataclass(frozen=True)
class PartValue:
    """A part, or settings inside it, as the attributes that lead there from the list of parts."""

    index: int
    path: tuple[str, ...] = ()


@dataclass(eq=False)
class Scope:
    """One call of a function. Its variables are kept under (scope, name)."""

    node: ast.AST
    file: str
    outside: dict[str, Any]
    cells: dict[str, CellType]
    names: frozenset[str]  # those that it assigns
    parent: "Scope | None" = None  # the call in which a nested function was defined
    first_argument: Any = None
    returns: Any = None
    loops: list[tuple[Any, Any]] = field(default_factory=list)  # the joins for `break` and for `continue`


@dataclass(frozen=True, eq=False)
class Closure:
    """A function or lambda that is defined inside another."""

    node: ast.FunctionDef | ast.Lambda
    scope: Scope
    defaults: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Bound:
    function: Any
    owner: Any


@dataclass(frozen=True, eq=False)
class Super:
    after: type
    owner: PartValue


@dataclass(frozen=True, eq=False)
class Items:
    """What a loop can go over. `item(index, keep)` calls `keep(condition)` for each filter that it has."""

    length: Operand
    item: Callable[[Operand, Callable[[Any], None]], Any]
    most: int | None = None
    filtered: bool = False


@dataclass(frozen=True, eq=False)
class Maybe:
    """A variable that only some paths have set."""

    value: Any
    is_set: Operand


@dataclass(frozen=True, eq=False)
class Symbol:
    """One of several words or members of an enum, as its place in the reader's list of them."""

    code: Register


@dataclass(frozen=True, eq=False)
class Clash:
    """A variable that holds things of different sorts on different paths. Only reading it is a problem."""


_OURS = (Register, View, TickValue, PartValue, Closure, Bound, Super, Items, Maybe, Symbol, Clash)


def leaves(value: Any) -> Iterator[Any]:
    """The value itself, or everything inside a container."""
    if isinstance(value, tuple | list):
        for item in value:
            yield from leaves(item)
    elif isinstance(value, dict):
        yield from leaves(list(value.values()))
    elif isinstance(value, slice):
        yield from (value.start, value.stop, value.step)
    else:
        yield value.value if isinstance(value, Maybe) else value.code if isinstance(value, Symbol) else value


def is_known(value: Any) -> bool:
    """Whether it is an ordinary Python object through and through."""
    return not any(isinstance(leaf, _OURS) for leaf in leaves(value))


def is_number(value: Any) -> bool:
    return isinstance(value, Register | int | float | np.integer | np.floating | np.bool_)


def is_symbol(value: Any) -> bool:
    return isinstance(value, Symbol | str | Enum) and not isinstance(value, int | float)


def as_operand(value: Any) -> Operand:
    if isinstance(value, np.generic):
        return value.item()
    return value.value if isinstance(value, Enum) else value
