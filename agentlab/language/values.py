"""What an expression evaluates to while a method is being read.

A value is known in advance, and is then the Python object itself, or it stands for something that exists only when the
program runs. Tuples, lists and dictionaries have a known structure, and may hold values of either sort.
"""

import ast
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from enum import Enum
from types import EllipsisType, NoneType
from typing import NewType, TypeAlias, TypeGuard, cast, final

import numpy as np

from agentlab.language.program import Buffer, Operand, Register, Slot, Unsupported
from agentlab.language.scope import Scope
from agentlab.support.arrays import Array

# An operand of the kind INT.
Whole: TypeAlias = Register | int
# Any other Python object that is known in advance, such as a module, a function or an enum.
Known = NewType("Known", object)


@final
@dataclass(frozen=True, eq=False)
class View:
    """An array, as NumPy describes one: an offset and strides into a buffer.

    The strides are known in advance. The offset and the length of any axis may be registers, and `bounds` then says
    how long each axis can get.
    """

    buffer: Buffer
    offset: Whole
    shape: tuple[Whole, ...]
    strides: tuple[int, ...]
    bounds: tuple[int, ...]
    writable: bool = True
    sequence: bool = False  # to Python it is a tuple or a list, so `+` and `*` are not arithmetic
    mixed: bool = False  # as `Register.mixed`, of its elements
    length: Buffer | None = None  # for a list that grows: where its length is kept

    @property
    def is_static(self) -> bool:
        """Whether its shape is known in advance."""
        return self.shape == self.bounds


@final
@dataclass(frozen=True, eq=False)
class TickValue:
    """The `tick` of one part: the names that it can reach, and where each of them lives."""

    title: str
    slots: dict[str, Slot]
    methods: dict[str, Callable[..., object]] = field(
        default_factory=dict
    )  # such as `choose`, in the language of parts


@final
@dataclass(frozen=True)
class PartValue:
    """A part, or settings inside it, as the attributes that lead there from the list of parts."""

    index: int
    path: tuple[str, ...] = ()


@final
@dataclass(frozen=True, eq=False)
class Closure:
    """A function or lambda that is defined inside another."""

    node: ast.FunctionDef | ast.Lambda
    scope: Scope
    defaults: "dict[str, Value]"


@final
@dataclass(frozen=True, eq=False)
class Bound:
    """A method with its `self`."""

    function: Callable[..., object]
    owner: "Value"


@final
@dataclass(frozen=True, eq=False)
class Super:
    """What `super()` gives in a part's method."""

    after: type
    owner: PartValue


# Is given the condition of each `if` that an item of a comprehension has to pass.
Filter: TypeAlias = Callable[[Operand], object]
# In place of an item that is known in advance not to pass.
LEFT_OUT = Known(object())


@final
@dataclass(frozen=True, eq=False)
class Items:
    """An iterable with random access. It is lazy: `item(index, filter)` emits the code that works one item out."""

    length: Whole
    item: "Callable[[Whole, Filter], Value]"
    bound: int  # of the length
    filtered: bool = False  # whether items can be left out, so that `length` counts only the candidates
    from_range: bool = False  # whether the length comes from a `range` with a register in it


@final
@dataclass(frozen=True, eq=False)
class Maybe:
    """A value that only some paths supply. On the others the variable is None, or else has never been assigned."""

    value: "Value"
    is_set: Operand
    or_none: bool


@final
@dataclass(frozen=True, eq=False)
class Symbol:
    """One of several words or members of an enum. Each has a number, which `code` holds."""

    code: Register
    options: "tuple[Value, ...]"


@final
@dataclass(frozen=True, eq=False)
class Clash:
    """The phi of values that no one type can hold. Only using it is a problem."""


Symbolic: TypeAlias = Register | View | TickValue | PartValue | Closure | Bound | Super | Items | Maybe | Symbol | Clash
Constant: TypeAlias = bool | int | float | str | Array | range | Callable[..., object] | Known | EllipsisType | None
Value: TypeAlias = Symbolic | Constant | tuple["Value", ...] | list["Value"] | dict[Hashable, "Value"] | slice

_SYMBOLIC = frozenset((Register, View, TickValue, PartValue, Closure, Bound, Super, Items, Maybe, Symbol, Clash))
_NUMBERS = (Register, int, float, np.integer, np.floating, np.bool_)


def known(value: object) -> Value:
    """Tells the type checker that an object which Python has worked out is a value."""
    return cast(Value, value)


def leaves(value: Value) -> Iterator[Value]:
    """The value itself, or everything inside a container."""
    if isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    elif isinstance(value, slice):
        yield from (value.start, value.stop, value.step)
    elif isinstance(value, Maybe):
        yield from leaves((value.is_set, value.value))
    else:
        yield value


def is_known(value: Value) -> bool:
    """Whether it is an ordinary Python object through and through."""
    if isinstance(value, (tuple, list)):
        return all(map(is_known, value))
    if isinstance(value, (dict, slice)):
        return all(map(is_known, leaves(value)))
    return type(value) not in _SYMBOLIC


def is_number(value: Value) -> TypeGuard[Operand]:
    return isinstance(value, _NUMBERS)


def is_symbol(value: Value) -> bool:
    return isinstance(value, (Symbol, str, Enum)) and not isinstance(value, (int, float))


def is_array(value: Value) -> TypeGuard[View | Array]:
    """Whether it is a NumPy array to Python."""
    return not value.sequence if isinstance(value, View) else isinstance(value, np.ndarray)


def is_sequence(value: Value) -> bool:
    """Whether it is a tuple or a list to Python."""
    return value.sequence if isinstance(value, View) else isinstance(value, (tuple, list))


def as_operand(value: Value) -> Operand:
    """A number without its NumPy type or its enum."""
    if not is_number(value):
        raise Unsupported(f"it uses {describe(value)} as a number")
    return value.item() if isinstance(value, np.generic) else value.value if isinstance(value, Enum) else value


def describe(value: Value) -> str:
    """A few words on a value, for the reason why something does not compile."""
    words = {
        View: "a list" if is_sequence(value) else "an array",
        Register: "a number",
        Items: "an iterator",
        Symbol: "a word",
        Maybe: "what may be None",
        Clash: "what is of different sorts on different paths",
        TickValue: "the tick",
        PartValue: "the part",
        NoneType: "None",
        str: "a text",
    }
    return words.get(type(value), f"a {type(value).__name__}")
