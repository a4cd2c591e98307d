"""Python's built-in functions on sequences and objects."""

from dataclasses import replace
from typing import Any

import numpy as np

from agentlab.language import library
from agentlab.language.primitives.registry import PRIMITIVES, primitive
from agentlab.language.program import Operand, Register, Unsupported
from agentlab.language.statements import Statements
from agentlab.language.values import Items, PartValue, TickValue, View, is_known


@primitive(library.cannot_compile)
def _cannot_compile(reader: Statements, reason: str) -> None:
    raise Unsupported(reason)


@primitive(len)
def _len(reader: Statements, value: Any, /) -> Operand:
    return value.shape[0] if isinstance(value, View) else reader.fold(len, value)


@primitive(range)
def _range(reader: Statements, /, *bounds: Any) -> Any:
    whole = list(map(reader.whole, bounds))
    if is_known(whole):
        return reader.fold(range, *whole)
    start, stop, step = (0, *whole, 1) if len(whole) == 1 else (*whole, 1)[:3]
    reader.check(reader.binary("NotEq", step, 0), "a range has a step of 0")
    if step == 1:
        return reader.counted(start, reader.binary("Sub", stop, start), 1)
    return reader.counted(
        start, reader.unary("USub", reader.binary("FloorDiv", reader.binary("Sub", start, stop), step)), step
    )


def _unfiltered(reader: Statements, value: Any) -> Items:
    items = reader.items(value)
    return reader.items(reader.collect(items)) if items.filtered else items


@primitive(enumerate)
def _enumerate(reader: Statements, iterable: Any, start: Any = 0) -> Items:
    items = _unfiltered(reader, iterable)
    return replace(items, item=lambda index, keep: (reader.binary("Add", index, start), items.item(index, keep)))


@primitive(zip)
def _zip(reader: Statements, *iterables: Any, strict: bool = False) -> Items:
    sources = [_unfiltered(reader, each) for each in iterables]
    length = sources[0].length
    for items in sources[1:]:
        if strict:
            reader.check(reader.binary("Eq", length, items.length), "zip was given things of different lengths")
        length = reader.select(reader.binary("Lt", items.length, length), items.length, length)
    return Items(length, lambda index, keep: tuple(items.item(index, keep) for items in sources), sources[0].most)


@primitive(reversed)
def _reversed(reader: Statements, sequence: Any, /) -> Items:
    items = _unfiltered(reader, sequence)
    last = reader.binary("Sub", items.length, 1)
    return replace(items, item=lambda index, keep: items.item(reader.binary("Sub", last, index), keep))


@primitive(list)
def _list(reader: Statements, iterable: Any, /) -> Any:
    if isinstance(iterable, View) and len(iterable.shape) == 1 and iterable.most > 16:
        return replace(reader.copy(iterable), writable=False, sequence=True)
    return reader.collect(reader.items(iterable))


PRIMITIVES[tuple] = lambda reader, iterable, /: tuple(reader.unpack(iterable))
PRIMITIVES[list.append] = lambda reader, items, item, /: reader.append(items, item)
for _method in (dict.keys, dict.values, dict.items):
    PRIMITIVES[_method] = lambda reader, table, /, *, _method=_method: tuple(_method(table))


@primitive(list.extend)
def _extend(reader: Statements, items: Any, more: Any, /) -> None:
    for item in reader.unpack(more):
        reader.append(items, item)


@primitive(map)
def _map(reader: Statements, function: Any, /, *iterables: Any) -> Items:
    items = _zip(reader, *iterables)
    return replace(items, item=lambda index, keep: reader.call(function, *items.item(index, keep)))


@primitive(isinstance)
def _isinstance(reader: Statements, value: Any, types: Any, /) -> bool:
    if isinstance(value, View) and not value.sequence:
        return issubclass(np.ndarray, types)
    if isinstance(value, tuple | list) or (types is np.ndarray and isinstance(value, Register | View)):
        return isinstance(value, types)
    raise Unsupported("it asks for the type of a channel's value")


@primitive(hasattr)
def _hasattr(reader: Statements, owner: Any, name: str, /) -> bool:
    if not isinstance(owner, TickValue) or name == "objects":
        raise Unsupported("it uses hasattr on something other than the tick's channels")
    return name in owner.slots


@primitive(getattr)
def _getattr(reader: Statements, owner: Any, name: str, /, *default: Any) -> Any:
    if default and (isinstance(owner, PartValue) or not _hasattr(reader, owner, name)):
        return default[0] if isinstance(owner, TickValue) else _cannot_compile(reader, "it uses getattr with a default")
    return reader.attribute(owner, name)


PRIMITIVES[setattr] = lambda reader, owner, name, value, /: reader.assign_attribute(owner, name, value)
