"""The value of each variable on the path that is being read, and what follows from it about aliasing.

A variable is never memory. Assigning it just binds its key to a value, which is all that SSA construction takes in
straight-line code; `phis` does the rest where paths meet.
"""

import ast
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeAlias, TypeVar

from agentlab.language.program import Buffer, Unsupported
from agentlab.language.scope import Scope
from agentlab.language.ssa.arrays import Arrays
from agentlab.language.values import Maybe, Value, View, leaves

# A variable of the user's, or a hidden one that belongs to a node of the syntax tree, such as a loop's counter.
Key: TypeAlias = tuple[Scope, str] | ast.AST
Bindings: TypeAlias = dict[Key, Value]
Container = TypeVar("Container", list[Value], dict[Hashable, Value])


class Variables:
    def __init__(self, arrays: Arrays) -> None:
        self._arrays = arrays
        self.bound: Bindings = {}
        # The lists and dictionaries that were made on this very path. No other path sees them, so they may be changed.
        self.owned: dict[int, Value] = {}
        self.has_stand_ins = False  # whether any phi has copied arrays; see `Buffer.origins`
        # The operands of unfinished expressions, and how many of them belong to the statements around the present one.
        self.operands: list[Value] = []
        self._outer_operands = 0

    def own(self, container: Container) -> Container:
        self.owned[id(container)] = container
        return container

    @contextmanager
    def owning_nothing(self) -> Iterator[None]:
        owned, self.owned = self.owned, {}
        try:
            yield
        finally:
            self.owned = owned

    def forget(self, scope: Scope) -> None:
        self.bound = {key: held for key, held in self.bound.items() if type(key) is not tuple or key[0] is not scope}

    @contextmanager
    def statement(self) -> Iterator[None]:
        outer, self._outer_operands = self._outer_operands, len(self.operands)
        try:
            yield
        finally:
            del self.operands[self._outer_operands :]
            self._outer_operands = outer

    def writable(self, view: Value) -> View:
        """The target of a write, unless the write would miss a name that it reaches in Python."""
        if not isinstance(view, View) or not view.writable:
            raise Unsupported("it changes an array that it does not own")
        if self.has_stand_ins:
            own = view.buffer.origins | {view.buffer}
            held = leaves(list(self.bound.values()))
            named = {leaf.buffer for leaf in held if isinstance(leaf, View)} - {view.buffer}
            shared = any(a.overlaps(b) for other in named for a in other.origins for b in own)
            if shared or any(origin in named or origin.space != "local" for origin in view.buffer.origins):
                raise Unsupported("it changes an array that, on some paths only, has a second name")
        return view

    def detach(self, channel: View, name: str) -> None:
        """Points the variables that hold a channel at a copy. In Python they keep the old array when it is assigned."""
        if _holds(self.operands[: self._outer_operands], channel.buffer):
            raise Unsupported(f"it assigns tick.{name} while an unfinished expression or loop holds the old array")
        if holders := [key for key, held in self.bound.items() if _holds(held, channel.buffer)]:
            copy = self._arrays.copy(channel).buffer
            self.bound |= {key: _moved(self.bound[key], channel.buffer, copy) for key in holders}


def _holds(value: Value, buffer: Buffer) -> bool:
    return any(isinstance(leaf, View) and leaf.buffer is buffer for leaf in leaves(value))


def _moved(value: Value, old: Buffer, new: Buffer) -> Value:
    if not _holds(value, old):
        return value
    if isinstance(value, View):
        return replace(value, buffer=new)
    if isinstance(value, Maybe):
        return replace(value, value=_moved(value.value, old, new))
    if type(value) is tuple:
        return tuple(_moved(item, old, new) for item in value)
    raise Unsupported("it assigns a channel that a container still holds")
