"""Python's built-in functions on sequences and objects."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from agentlab.language import attributes, intrinsics, iteration, operations
from agentlab.language.attributes import Property
from agentlab.language.context import Context
from agentlab.language.outside import attempt
from agentlab.language.primitives.registry import PRIMITIVES, primitive
from agentlab.language.program import Register, Unsupported
from agentlab.language.ssa import arithmetic
from agentlab.language.values import Filter, Items, TickValue, Value, View, Whole, describe, is_known, known

_LONGEST_LIST_OF_VALUES = 16


@primitive(intrinsics.cannot_compile)
def _cannot_compile(context: Context, reason: str) -> None:
    raise Unsupported(reason)


@primitive(intrinsics.require)
def _require(context: Context, holds: Value, message: str, value: Register | float = 0) -> None:
    context.builder.check(operations.truth(context, holds), message, value)


@primitive(len)
def _len(context: Context, value: Value, /) -> Value:
    value = context.present(value)
    if isinstance(value, View):
        return value.shape[0]
    return len(value) if isinstance(value, tuple | list | dict) else context.outside.fold(len, value)


@primitive(range)
def _range(context: Context, /, *bounds: Value) -> Value:
    builder = context.builder
    whole: list[Whole] = [builder.whole(each) for each in bounds]
    if is_known(tuple(whole)) or len(whole) > 3:
        return context.outside.fold(range, *whole)
    start, stop, step = (0, *whole, 1) if len(whole) == 1 else (*whole, 1)[:3]
    builder.check(builder.compare("NotEq", step, 0), "a range has a step of 0")
    if step in (1, -1):
        length = builder.subtract(stop, start) if step == 1 else builder.subtract(start, stop)
    else:
        length = builder.subtract(
            0, builder.integer(arithmetic.binary(builder, "FloorDiv", builder.subtract(start, stop), step))
        )
    return iteration.counted(context, start, builder.maximum(length, 0), step)


def _unfiltered(context: Context, value: Value) -> Items:
    items = iteration.items_of(context, value)
    return iteration.items_of(context, iteration.collect(context, items)) if items.filtered else items


@primitive(enumerate)
def _enumerate(context: Context, iterable: Value, start: Value = 0) -> Items:
    items, add = _unfiltered(context, iterable), partial(operations.binary, context, "Add")
    return replace(items, item=lambda index, keep: (add(index, context.builder.whole(start)), items.item(index, keep)))


@primitive(zip)
def _zip(context: Context, *iterables: Value, strict: Value = False) -> Items:
    builder, sources = context.builder, [_unfiltered(context, each) for each in iterables]
    for items in sources[1:] if context.outside.fold(bool, strict) else ():
        builder.check(
            builder.compare("Eq", sources[0].length, items.length), "zip was given things of different lengths"
        )

    def item(index: Whole, keep: Filter) -> Value:
        return tuple(items.item(index, keep) for items in sources)

    return Items(
        reduce(builder.minimum, (items.length for items in sources)), item, min(items.bound for items in sources)
    )


@primitive(reversed)
def _reversed(context: Context, sequence: Value, /) -> Items:
    items = _unfiltered(context, sequence)
    last = context.builder.subtract(items.length, 1)
    return replace(items, item=lambda index, keep: items.item(context.builder.subtract(last, index), keep))


@primitive(list, list.copy)
def _list(context: Context, iterable: Value, /) -> Value:
    if isinstance(iterable, View) and len(iterable.shape) == 1 and iterable.bounds[0] > _LONGEST_LIST_OF_VALUES:
        return replace(context.arrays.copy(iterable), writable=False, sequence=True, mixed=iterable.mixed)
    if isinstance(iterable, tuple | list):
        return context.variables.own(list(iterable))
    return iteration.collect(context, iteration.items_of(context, iterable))


PRIMITIVES[tuple] = lambda context, iterable, /: tuple(iteration.unpack(context, iterable))
PRIMITIVES[list.append] = lambda context, items, item, /: context.lists.append(items, item)
for _method in (dict.keys, dict.values, dict.items):
    PRIMITIVES[_method] = partial(lambda method, context, table, /: tuple(method(table)), _method)


@primitive(list.extend)
def _extend(context: Context, items: Value, more: Value, /) -> None:
    for item in iteration.unpack(context, more):
        context.lists.append(items, item)


def _change(method: Callable[..., object], context: Context, items: Value, /, *arguments: Value) -> Value:
    """A change to the structure of a list, which must be the same in all trials."""
    deciding = (items, arguments) if method is list.remove else arguments[:1]
    if not (context.lists.can_change(items) and is_known(deciding)):
        raise Unsupported("it changes a list in a way that is not known in advance")
    return known(attempt(partial(method, items, *arguments)))


for _changing in (list.pop, list.insert, list.remove, list.reverse):
    PRIMITIVES[_changing] = partial(_change, _changing)


@primitive(isinstance)
def _isinstance(context: Context, value: Value, types: type, /) -> bool:
    if isinstance(value, View) and not value.sequence:
        return issubclass(np.ndarray, types)
    if isinstance(value, tuple | list | dict) or (types is np.ndarray and isinstance(value, Register | View)):
        return isinstance(value, types)
    raise Unsupported(f"it asks for the type of {describe(value)}")


@primitive(hasattr)
def _hasattr(context: Context, owner: Value, name: Value, /) -> bool:
    if not isinstance(owner, TickValue) or name == "objects":
        raise Unsupported("it uses hasattr on something other than the tick's channels")
    return _word(name) in owner.slots or name in owner.methods


@primitive(getattr)
def _getattr(context: Context, owner: Value, name: Value, /, *default: Value) -> Value | Property:
    return default[0] if default and not _hasattr(context, owner, name) else attributes.get(context, owner, _word(name))


PRIMITIVES[setattr] = lambda context, owner, name, value, /: attributes.put(context, owner, _word(name), value)


def _word(name: Value) -> str:
    if not isinstance(name, str):
        raise Unsupported("it uses an attribute whose name is not known in advance")
    return name
