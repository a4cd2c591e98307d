"""Attributes: the tick's channels, the part's settings, and what arrays and other objects have."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from types import FunctionType, MethodDescriptorType, MethodType
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from agentlab.language import iteration, library, operations
from agentlab.language.context import Context
from agentlab.language.facts import Getter, follow
from agentlab.language.outside import attempt
from agentlab.language.program import Buffer, Kind, Register, Slot, Unsupported
from agentlab.language.source import declared_in, is_users
from agentlab.language.ssa.arrays import as_run, view_of
from agentlab.language.values import (
    Bound,
    PartValue,
    Super,
    Symbol,
    TickValue,
    Value,
    View,
    describe,
    is_array,
    is_known,
    is_number,
    known,
)
from agentlab.support.errors import UserError, choices

_TYPES = {Kind.BOOL: bool, Kind.INT: int, Kind.FLOAT: float}


class Property(NamedTuple):
    """A request to the visitor: the attribute is what this function gives for its owner."""

    getter: Callable[..., object]
    owner: Value
    fetch_owner: Getter | None = None  # for a user's property: the owner as a Python object
    where: PartValue | None = None  # for a part's


def complain_of_name(title: str, slots: dict[str, Slot], name: str) -> str:
    if name not in slots:
        return f"{title} has no channel '{name}'. {choices(name, (each for each in slots if each[0] != '_'))}"
    return f"{title} may not write '{name}'; it belongs to another part."


def get(context: Context, owner: Value, name: str) -> Value | Property:
    owner = context.present(owner)
    if isinstance(owner, TickValue):
        if name in owner.methods and name not in owner.slots:
            return Bound(owner.methods[name], owner)
        slot, buffer = _channel(context, owner, name)
        return view_of(buffer, slot.shape, slot.writable) if slot.shape else context.builder.load(buffer, 0)
    if isinstance(owner, PartValue):
        return _of_part(context, owner, name)
    if isinstance(owner, Super):
        return _inherited(context, owner, name)
    if is_array(owner) or isinstance(owner, Register) or (is_number(owner) and not hasattr(owner, name)):
        return _of_array(context, owner, name)
    if isinstance(owner, tuple) and name in getattr(owner, "_fields", ()):
        return known(getattr(owner, name))
    if isinstance(owner, Symbol):
        return iteration.by_cases(context, owner, lambda option: context.outside.fold(getattr, option, name))
    declared = declared_in((list if isinstance(owner, View) else type(owner)).__mro__, name)
    if isinstance(owner, tuple | list | dict | View) and isinstance(declared, FunctionType | MethodDescriptorType):
        return Bound(declared, owner)
    if isinstance(declared, property) and declared.fget and is_users(declared.fget, context.outside.packages):
        return Property(declared.fget, owner, (lambda parts: owner) if is_known(owner) else None)
    if not is_known(owner):
        raise Unsupported(f"it uses .{name} of {describe(owner)}")
    attempt(partial(getattr, owner, name))
    return context.outside.value((id(owner), name), lambda parts: getattr(owner, name), name)


def put(context: Context, owner: Value, name: str, value: Value) -> None:
    if isinstance(owner, PartValue) and not name.startswith("_"):
        raise UserError(
            f"{context.builder.place}: a part cannot keep `{name}` on self. Declare State('{name}') for a trial or "
            f"Trait('{name}') for a life, and write tick.{name}."
        )
    if not isinstance(owner, TickValue):
        raise Unsupported(f"it sets the attribute '{name}' of something other than the tick")
    (slot, buffer), value = _channel(context, owner, name, writing=True), context.present(value)
    if not slot.shape:
        context.builder.store(buffer, 0, operations.only_element(context, value))
    elif not (isinstance(value, View) and as_run(value) == (buffer, 0, slot.size) and value.shape == slot.shape):
        context.variables.detach(channel := view_of(buffer, slot.shape), name)
        context.arrays.fill(channel, value)


def _channel(context: Context, tick: TickValue, name: str, writing: bool = False) -> tuple[Slot, Buffer]:
    slot = tick.slots.get(name)
    if name == "objects" and not slot:
        raise Unsupported("it uses tick.objects")
    if slot is None or (writing and not slot.writable):
        raise UserError(f"{context.builder.place}: {complain_of_name(tick.title, tick.slots, name)}")
    return slot, context.buffer_of(slot)


def _of_part(context: Context, owner: PartValue, name: str) -> Value | Property:
    outside = context.outside
    part, where = follow(owner, outside.parts), replace(owner, path=(*owner.path, name))
    declared = declared_in(type(part).__mro__, name)
    if isinstance(declared, property) and declared.fget:
        outside.value((id(type(part)), name), lambda parts: getattr(type(follow(owner, parts)), name).fget, name)
        return Property(declared.fget, owner, partial(follow, owner), where)
    if not attempt(partial(hasattr, part, name)):
        raise Unsupported(f"the part has no attribute '{name}'")
    if isinstance(value := getattr(part, name), BaseModel):
        return where
    found = outside.setting(where, value)
    is_own_method = isinstance(value, MethodType) and value.__self__ is part and type(value.__func__) is FunctionType
    return Bound(value.__func__, owner) if is_own_method else found


def _inherited(context: Context, parent: Super, name: str) -> Value | Property:
    order = type(part := follow(parent.owner, context.outside.parts)).__mro__
    declared = declared_in(order[order.index(parent.after) + 1 :], name)
    if isinstance(declared, property) and declared.fget:
        return Property(declared.fget, parent.owner)
    if isinstance(declared, FunctionType):
        return Bound(declared, parent.owner)
    return known(attempt(partial(getattr, super(parent.after, part), name)))


def _of_array(context: Context, owner: Value, name: str) -> Value | Property:
    """A number has these too, since it may be one of NumPy's."""
    shape = owner.shape if isinstance(owner, View | np.ndarray) else ()
    if name in ("shape", "ndim", "size"):
        return shape if name == "shape" else len(shape) if name == "ndim" else context.arrays.size(shape)
    if name == "dtype":
        return known(np.dtype(_TYPES[context.arrays.kind(owner)]))
    if name == "value" and isinstance(owner, Register) and owner.kind == Kind.INT:  # of a member of an IntEnum
        return owner
    if name == "T":
        return Property(np.transpose, owner)
    if name in library.METHODS:
        return Bound(library.METHODS[name], owner)
    raise Unsupported(f"it uses .{name} of {describe(owner)}")
