"""Attributes, items and operators, on whatever a variable can hold."""

import inspect
import math
import operator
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
from agentlab.language.flow import Flow
from agentlab.language.program import Buffer, Kind, Operand, Register, Slot, Store, Unsupported
from agentlab.language.values import (
    Bound,
    Items,
    PartValue,
    Super,
    Symbol,
    TickValue,
    View,
    is_known,
    is_number,
    is_symbol,
    leaves,
)
from agentlab.support.errors import UserError, choices

_MOST_SPELT_OUT = 16
_LIKE_FUNCTIONS = "all any argmax argmin argsort clip copy cumsum dot max mean min nonzero prod ravel round std sum var"


def complain_of_name(title: str, slots: dict[str, Slot], name: str) -> str:
    if name not in slots:
        return f"{title} has no channel '{name}'. {choices(name, slots)}"
    if slots[name].on_off:
        return f"{title} must write '{name}' with light_up, because it is an on/off sense."
    return f"{title} may not write '{name}'; it belongs to another part."


class Objects(Flow):
    def __init__(self, parts: Parts, facts: Facts) -> None:
        super().__init__()
        self.parts, self.facts = parts, facts
        self.floats_are_fixed = False
        self._buffers: dict[tuple[Any, ...], Buffer] = {}

    def call(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        raise NotImplementedError

    def fold(self, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        """What Python gives, for arguments that are known in advance."""
        try:
            with np.errstate(all="ignore"):
                value = function(*arguments, **keywords)
        except Exception as error:  # Python will raise it again, if this line is ever reached
            raise Unsupported(f"{type(error).__name__}: {error}") from None
        if isinstance(value, np.ndarray) and value.ndim and value.flags.owndata and value.size <= 256:
            return self._made_afresh(value)
        return (
            self.new_list(value) if type(value) is list and function is not operator.getitem else operators.plain(value)
        )

    def _made_afresh(self, values: Any) -> View:
        if values.size > _MOST_SPELT_OUT:
            return self.copy(values)
        out = self.new(values.shape, self.kind(values))
        for indices, value in np.ndenumerate(values):
            self.put(out, indices, value)
        return out

    def truth(self, value: Any) -> Operand:
        if is_number(value):
            return self.cast(value, Kind.BOOL)
        if isinstance(value, View):
            return self.binary("Gt", value.shape[0], 0) if value.sequence else self.truth(self.only_element(value))
        if isinstance(value, Symbol):
            raise Unsupported("it tests the truth of a word that is not known in advance")
        return self.fold(bool, value)

    def only_element(self, value: Any) -> Any:
        single = isinstance(value, View) and all(size == 1 for size in value.shape)
        return self.element(value, [0] * len(value.shape)) if single else value

    def operate(self, name: str, left: Any, right: Any) -> Any:
        """`name` is the operator's in the syntax tree."""
        if is_known((left, right)):
            return self.fold(operators.BINARY[name], left, right)
        if name == "MatMult":
            return self.call(np.dot, left, right)
        if is_number(left) and is_number(right):
            return self.arithmetic(name, left, right)
        if any(is_array(side) and not getattr(side, "sequence", False) for side in (left, right)):
            return self.elementwise(name, left, right)
        if name in ("Eq", "NotEq"):
            equal = self._equal(left, right)
            return equal if name == "Eq" else self.negation(equal)
        if all(isinstance(side, tuple | list | int) for side in (left, right)) and name in ("Add", "Mult"):
            return self.fold(operators.BINARY[name], left, right)
        raise Unsupported(f"it combines {describe(left)} with {describe(right)}")

    def arithmetic(self, name: str, left: Operand, right: Operand) -> Operand:
        careful = {"Mult": self.product, "LShift": self.shifted}
        return careful[name](left, right) if name in careful else self.binary(name, left, right)

    def elementwise(self, name: str, left: Any, right: Any) -> Any:
        if self.kind(left) == self.kind(right) == Kind.BOOL and not (is_number(left) and is_number(right)):
            if name in ("Sub", "Pow", "FloorDiv", "Mod"):
                raise Unsupported("it does arithmetic on arrays of truth values")
            name = {"Add": "BitOr", "Mult": "BitAnd"}.get(name, name)
        return self.map(partial(self.arithmetic, name), left, right)

    def _equal(self, left: Any, right: Any) -> Operand:
        if is_symbol(left) and is_symbol(right):
            return self.binary("Eq", self.code_of(left), self.code_of(right))
        sides = [self.unpack(side) if isinstance(side, View) else side for side in (left, right)]
        if not all(isinstance(side, tuple | list) for side in sides) or len(sides[0]) != len(sides[1]):
            if any(is_known(side) and not isinstance(side, str | tuple | list | None) for side in sides):
                raise Unsupported(f"it compares {describe(left)} with {describe(right)}")
            return False
        if {type(left), type(right)} == {tuple, list}:
            return False
        equal: Operand = True
        for pair in zip(*sides, strict=True):
            equal = self.binary("BitAnd", equal, self.truth(self.operate("Eq", *pair)))
        return equal

    def contains(self, item: Any, container: Any) -> Operand:
        if is_known((item, container)):
            return self.fold(operator.contains, container, item)
        if isinstance(container, View | np.ndarray) and is_number(item):
            return self.call(np.any, self.elementwise("Eq", container, item))
        found: Operand = False
        for other in self.unpack(container):
            found = self.binary("BitOr", found, self.truth(self.operate("Eq", item, other)))
        return found

    def items(self, value: Any) -> Items:
        if isinstance(value, Items):
            return value
        if isinstance(value, range):
            return self.counted(value.start, len(value), value.step)
        if isinstance(value, View):
            row = partial(self.row, value)
            return Items(value.shape[0], lambda index, keep: row(index), value.most)
        listed = value if isinstance(value, tuple | list | np.ndarray) else self.fold(tuple, value)
        return Items(len(listed), lambda index, keep: self.item(listed, index), len(listed))

    def counted(self, start: Operand, length: Operand, step: Operand) -> Items:
        def item(index: Operand, keep: Any) -> Operand:
            return self.binary("Add", start, self.binary("Mult", index, step))

        return Items(length, item, length if isinstance(length, int) else None)

    def unpack(self, value: Any) -> list[Any]:
        """The items of something whose length is known in advance."""
        if isinstance(value, tuple | list):
            return list(value)
        items = self.items(value)
        if isinstance(items.length, Register) or items.length > 1024:
            raise Unsupported("it unpacks something whose length is large, or not known in advance")
        found = []
        for index in range(int(items.length)):
            conditions: list[Any] = []
            item = items.item(index, conditions.append)
            if not is_known(conditions):
                raise Unsupported("it unpacks something whose length is not known in advance")
            found += [item] * all(conditions)
        return found

    def item(self, container: Any, index: Any) -> Any:
        if isinstance(container, dict):
            return self._looked_up(container, index)
        index = operators.whole(index)
        if is_known(index) and not isinstance(container, View | Register | Items):
            return self.fold(operator.getitem, container, index)
        if not is_known(container) and any(
            isinstance(leaf, View) for leaf in leaves(container) if leaf is not container
        ):
            return self._looked_up(dict(enumerate(container)), self.checked_index(index, len(container)))
        view = self.array(container)
        if is_array(index) or isinstance(index, list):
            chosen = self.call(np.flatnonzero, index) if self.kind(index) == Kind.BOOL else index
            if len(view.shape) > 1 or len(self.array(index).shape) > 1 + (chosen is index):
                raise Unsupported("it indexes a table with an array")
            return self.map(partial(self.get_item, view), chosen)
        return self.get_item(view, index)

    def _looked_up(self, table: dict[Any, Any], key: Any) -> Any:
        if is_known(key):
            return self.fold(operator.getitem, table, key)
        if len(table) > 64:
            raise Unsupported("it looks a channel's value up in a dictionary of over 64 entries")

        def search(entries: list[tuple[Any, Any]]) -> Any:
            if not entries:
                return self.fail("a dictionary has no such key")
            match = self.truth(self.operate("Eq", key, entries[0][0]))
            return self.branch(match, lambda: entries[0][1], lambda: search(entries[1:]))

        return search(list(table.items()))

    def fail(self, message: str) -> None:
        self.check(False, message)
        self.ended = True

    def assign_item(self, container: Any, index: Any, value: Any) -> None:
        if isinstance(container, list):
            if not is_known(index):
                self.own_lists.pop(id(container), None)
            self.fold(operator.setitem, self.own_list(container), operators.whole(index), value)
        elif is_array(index) or isinstance(index, list):
            self.about_to_write(container)
            scatter = library.put_where if self.kind(index) == Kind.BOOL else library.put_at
            self.call(scatter, container, self.copy(index), value if is_number(value) else self.copy(value))
        else:
            self.set_item(container, index, value)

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
        # In Python, a variable that held the channel keeps the old array.
        for key, held in self.variables.items():
            if any(isinstance(leaf, View) and leaf.buffer is buffer for leaf in leaves(held)):
                old = old or self.copy(whole).buffer
                self.variables[key] = _moved(held, buffer, old)
        self.fill(whole, value)

    def attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, TickValue):
            slot, buffer = self.channel(owner, name)
            if not slot.shape:
                return self.load(buffer, 0)
            return view_of(buffer, slot.shape, writable=slot.writable, on_off=slot.on_off)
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
