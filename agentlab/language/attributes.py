"""Attributes: the tick's channels, the part's settings, and what arrays and other objects have."""

import inspect
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from types import FunctionType, MethodType
from typing import Any

import numpy as np
from pydantic import BaseModel

from agentlab.language import library, operators
from agentlab.language.adapted import shared_generator
from agentlab.language.arrays import as_run, is_array, view_of
from agentlab.language.builder import describe
from agentlab.language.draws import GENERATORS
from agentlab.language.facts import Facts, Parts, follow
from agentlab.language.objects import Objects
from agentlab.language.program import Buffer, Register, Slot, Store, Unsupported
from agentlab.language.values import (
    Bound,
    PartValue,
    Super,
    Symbol,
    TickValue,
    View,
    is_known,
    leaves,
)
from agentlab.support.errors import UserError, choices

_LIKE_FUNCTIONS = "all any argmax argmin argsort clip copy cumsum dot max mean min nonzero prod ravel round std sum var"


def complain_of_name(title: str, slots: dict[str, Slot], name: str) -> str:
    if name not in slots:
        return f"{title} has no channel '{name}'. {choices(name, slots)}"
    return f"{title} may not write '{name}'; it belongs to another part."


class Attributes(Objects):
    def __init__(self, parts: Parts, facts: Facts) -> None:
        super().__init__()
        self.parts, self.facts = parts, facts
        self.floats_are_fixed = False
        self._buffers: dict[tuple[Any, ...], Buffer] = {}
        # The operands of unfinished expressions, and how many of them belong to statements around the present one.
        self.operands: list[Any] = []
        self.outer_operands = 0

    def channel(self, tick: TickValue, name: str, writing: bool = False) -> tuple[Slot, Buffer]:
        slot = tick.slots.get(name)
        if name == "objects" and not slot:
            raise Unsupported("it uses tick.objects")
        if slot is None or (writing and not slot.writable):
            raise UserError(f"{self.place}: {complain_of_name(tick.title, tick.slots, name)}")
        key = slot.space, slot.offset, slot.size, slot.kind
        return slot, self._buffers.setdefault(key, Buffer(*key))

    def assign_attribute(self, owner: Any, name: str, value: Any) -> None:
        if isinstance(owner, PartValue) and not name.startswith("_"):
            raise UserError(
                f"{self.place}: a part cannot keep `{name}` on self. Declare State('{name}') for a trial or "
                f"Trait('{name}') for a life, and write tick.{name}."
            )
        if not isinstance(owner, TickValue):
            raise Unsupported(f"it sets the attribute '{name}' of something other than the tick")
        slot, buffer = self.channel(owner, name, writing=True)
        if not slot.shape:
            self.emit(Store(buffer, 0, self.cast(self.only_element(value), buffer.kind), self.place))
            return
        whole, old = view_of(buffer, slot.shape), None
        if isinstance(value, View) and as_run(value) == (buffer, 0, slot.size) and value.shape == slot.shape:
            return
        if any(
            isinstance(leaf, View) and leaf.buffer is buffer for leaf in leaves(self.operands[: self.outer_operands])
        ):
            raise Unsupported(f"it assigns tick.{name} while an unfinished expression or loop holds the old array")
        # In Python, a variable that held the channel keeps the old array.
        for key, held in self.variables.items():
            if any(isinstance(leaf, View) and leaf.buffer is buffer for leaf in leaves(held)):
                old = old or self.copy(whole).buffer
                self.variables[key] = _moved(held, buffer, old)
        self.fill(whole, value)

    def attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, TickValue):
            if name in owner.methods and name not in owner.slots:
                return Bound(owner.methods[name], owner)
            slot, buffer = self.channel(owner, name)
            if not slot.shape:
                return self.load(buffer, 0)
            return view_of(buffer, slot.shape, writable=slot.writable)
        if isinstance(owner, PartValue):
            return self._setting(owner, name)
        if isinstance(owner, Super):
            found = self.fold(getattr, super(owner.after, follow(owner.owner, self.parts)), name)
            return Bound(found.__func__, owner.owner) if isinstance(found, MethodType) else found
        if (isinstance(owner, list) or (isinstance(owner, View) and owner.length)) and name in ("append", "extend"):
            return Bound(getattr(list, name), owner)
        if (is_array(owner) and not getattr(owner, "sequence", False)) or isinstance(owner, Register):
            return self._array_attribute(owner, name)
        if isinstance(owner, dict) and name in ("get", "keys", "values", "items"):
            return Bound(library.METHODS[name] if name == "get" else getattr(dict, name), owner)
        if isinstance(owner, tuple) and name in getattr(owner, "_fields", ()):
            return getattr(owner, name)
        if not is_known(owner):
            raise Unsupported(f"it uses .{name} of {describe(owner)}")
        self.fold(getattr, owner, name)
        return self.outside((id(owner), name), lambda parts: getattr(owner, name), name)

    def outside(self, key: Any, getter: Callable[[Parts], Any], name: str) -> Any:
        """A value from outside the method's own lines."""
        value = self.facts.note(key, getter, self.parts)
        if isinstance(value, GENERATORS):
            raise UserError(f"{self.place}: {shared_generator(repr(name))}")
        return operators.plain(value)

    def _setting(self, owner: PartValue, name: str) -> Any:
        part, where = follow(owner, self.parts), replace(owner, path=(*owner.path, name))
        declared = inspect.getattr_static(type(part), name, None)
        if isinstance(declared, property) and "random" in getattr(declared.fget, "__code__").co_names:  # noqa: B009
            return self.call(declared.fget, owner)
        if not hasattr(part, name):
            raise Unsupported(f"the part has no attribute '{name}'")
        value = getattr(part, name)
        if isinstance(value, BaseModel):
            return where
        if type(value) in (float, np.float64) and not self.floats_are_fixed:
            return self.load(Buffer("settings", self.facts.note_float(where), 1), 0)
        self.outside(where, partial(follow, where), f"self.{name}")
        own_method = isinstance(value, MethodType) and value.__self__ is part and type(value.__func__) is FunctionType
        return Bound(value.__func__, owner) if own_method else operators.plain(value)

    def _array_attribute(self, owner: Any, name: str) -> Any:
        shape = () if isinstance(owner, Register) else owner.shape
        if name in ("shape", "ndim"):
            return shape if name == "shape" else len(shape)
        if name == "size":
            return self.binary("Mult", shape[0], math.prod(shape[1:])) if shape else 1
        if name == "value" and not shape:  # of a member of an IntEnum
            return owner
        if name == "T":
            return self.call(np.transpose, owner)
        if name in _LIKE_FUNCTIONS.split():
            return Bound(getattr(np, name), owner)
        if name in library.METHODS:
            return Bound(library.METHODS[name], owner)
        raise Unsupported(f"it uses .{name} of {describe(owner)}")


def _moved(value: Any, old: Buffer, new: Buffer) -> Any:
    if isinstance(value, View):
        return replace(value, buffer=new) if value.buffer is old else value
    if type(value) is tuple:
        return tuple(_moved(item, old, new) for item in value)
    if not is_known(value) and not isinstance(value, Register | Symbol):
        raise Unsupported("it assigns a channel that a container still holds")
    return value
