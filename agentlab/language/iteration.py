"""Going through things: iterables as `Items`, and their items as a Python list or in a buffer."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from agentlab.language import operators
from agentlab.language.context import Context, TooLarge
from agentlab.language.outside import attempt
from agentlab.language.program import Kind, Operand, Register, Unsupported
from agentlab.language.ssa import arithmetic
from agentlab.language.ssa.arrays import Elements, strides_of
from agentlab.language.ssa.flow import Join
from agentlab.language.ssa.intervals import Interval
from agentlab.language.ssa.phis import same
from agentlab.language.values import (
    LEFT_OUT,
    Filter,
    Items,
    Symbol,
    Value,
    View,
    Whole,
    describe,
    is_known,
    is_number,
    is_symbol,
    known,
    leaves,
)

_MOST_UNPACKED, _MOST_CASES, _WIDEST_RECORD = 1024, 64, 8
_LONGEST_UNROLLED_LIST = 64


def items_of(context: Context, value: Value) -> Items:
    value = context.present(value)
    if isinstance(value, Items):
        return value
    if isinstance(value, range):
        return counted(context, value.start, len(value), value.step)
    if isinstance(value, View):
        return Items(value.shape[0], lambda index, _: row(context, value, index), value.bounds[0])
    if isinstance(value, np.ndarray):
        at = partial(row, context, context.arrays.view(value))
        return Items(
            len(value),
            lambda index, _: at(index) if isinstance(index, Register) else operators.plain(value[index]),
            len(value),
        )
    if not (isinstance(value, tuple | list | dict) or is_known(value)):
        raise Unsupported(f"it goes through {describe(value)}")
    listed: tuple[Value, ...] = attempt(partial(tuple, value))  # type: ignore[arg-type]
    return Items(len(listed), lambda index, _: pick(context, listed, index), len(listed))


def counted(context: Context, start: Whole, length: Whole, step: Whole) -> Items:
    def item(index: Whole, keep: Filter) -> Operand:
        return arithmetic.binary(context.builder, "Add", start, context.builder.multiply(index, step))

    return Items(length, item, context.arrays.bound(length), from_range=isinstance(length, Register))


def row(context: Context, view: View, index: Whole) -> Elements:
    """At an index that is known to be in range."""
    found = context.arrays.subview(view, index)
    return found if found.shape else context.arrays.element(found)


def pick(context: Context, items: Sequence[Value], index: Whole) -> Value:
    """An item of a Python sequence, at an index that is known to be in range."""
    if isinstance(index, int):
        return known(operators.plain(items[index]))
    first, arrays = items[0], context.arrays
    if all(is_known(item) and is_symbol(item) for item in items):
        code = arrays.element(arrays.view(tuple(map(context.constants.code_of, items))), [index])
        assert isinstance(code, Register)
        return Symbol(code, tuple(dict.fromkeys(items)))
    # Short records are taken apart into columns, so that each field keeps its own type.
    is_record = isinstance(first, tuple) and len(first) <= _WIDEST_RECORD
    records = [item for item in items if is_record and type(item) is type(first) and isinstance(item, tuple)]
    if len(records) == len(items) and len(set(map(len, records))) == 1:
        fields = [pick(context, column, index) for column in zip(*records, strict=True)]
        return known(getattr(type(first), "_make", tuple)(fields))
    are_arrays = all(isinstance(item, np.ndarray) for item in items) and len(set(map(arrays.kind, items))) == 1
    if are_arrays or all(map(is_number, leaves(list(items)))):
        undo = context.flow.savepoint()
        try:
            return row(context, replace(arrays.view(tuple(items)), sequence=not are_arrays), index)
        except Unsupported:  # its rows differ in length
            undo()
    return search(context, [(partial(context.builder.compare, "Eq", index, at), item) for at, item in enumerate(items)])


def search(
    context: Context, cases: list[tuple[Callable[[], Operand], Value]], otherwise: Callable[[], Value] | None = None
) -> Value:
    """A chain of branches that gives the value of the first case that holds. Without `otherwise`, one of them does."""
    return _chain(context, [(holds, partial(known, value)) for holds, value in cases], otherwise)


def by_cases(context: Context, symbol: Symbol, function: Callable[[Value], Value]) -> Value:
    """`function` of whichever option a symbol holds."""
    is_option = partial(context.builder.compare, "Eq", symbol.code)
    cases = [(partial(is_option, context.constants.code_of(each)), partial(function, each)) for each in symbol.options]
    return _chain(context, cases, None)


def _chain(
    context: Context,
    cases: Sequence[tuple[Callable[[], Operand], Callable[[], Value]]],
    otherwise: Callable[[], Value] | None,
) -> Value:
    if len(cases) > _MOST_CASES:
        raise Unsupported(f"it looks a channel's value up among over {_MOST_CASES} entries")

    def inside(found: Join) -> Value:
        for holds, result in cases if otherwise else cases[:-1]:
            if not context.builder.terminated:
                context.flow.branch(holds(), partial(leave_with, found, result), lambda: None)
        return None if context.builder.terminated else (otherwise or cases[-1][1])()

    def leave_with(found: Join, result: Callable[[], Value]) -> None:
        context.flow.leave(found, result())

    return context.flow.block(inside)


def unpack(context: Context, value: Value) -> list[Value]:
    """The items of something whose length is known in advance."""
    if isinstance(value, tuple | list):
        return [known(operators.plain(item)) for item in value]
    items = items_of(context, value)
    if isinstance(items.length, Register) or items.length > _MOST_UNPACKED:
        raise Unsupported("it unpacks something whose length is large, or not known in advance")

    def keep(passes: Operand) -> None:
        if isinstance(passes, Register):
            raise Unsupported("it unpacks something whose length is not known in advance")

    return [item for index in range(items.length) if (item := items.item(index, keep)) is not LEFT_OUT]


def collect(context: Context, items: Items) -> Value:
    """The items as a list: of values if it is short and its length is known, or else in a buffer."""

    def of_values() -> Value:
        return context.variables.own(unpack(context, items))

    def in_buffer() -> Value:
        # A range's length often comes from a float setting. This refusal has the reader fix that, and unroll the list.
        if items.from_range:
            raise Unsupported("it makes a list whose length is not known in advance")
        return replace(stacked(context, items, of_list=True), writable=False, sequence=True)

    is_long = isinstance(items.length, int) and items.length > _LONGEST_UNROLLED_LIST
    return first_that_works(context, *((in_buffer, of_values) if is_long else (of_values, in_buffer)))


def first_that_works(context: Context, first: Callable[[], Value], second: Callable[[], Value]) -> Value:
    undo = context.flow.savepoint()
    try:
        return first()
    except TooLarge:
        raise
    except Unsupported:
        undo()
    return second()


def stacked(context: Context, items: Items, of_list: bool = False) -> View:
    """A loop that stores the items, which are numbers or arrays of one shape, along the first axis of a new array."""
    builder, arrays, flow = context.builder, context.arrays, context.flow
    # The buffer must be made before the loop, but its size and kind show only inside.
    buffer, bound, before = builder.allocate(0, Kind.BOOL), items.bound, dict(context.variables.bound)
    count = builder.allocate(1, Kind.INT, zeroed=True) if items.filtered else None
    types: set[tuple[Kind, bool, tuple[int, ...]]] = set()

    def add(index: Whole, skipped: Join) -> None:
        item = items.item(index, lambda passes: flow.leave_unless(passes, skipped))
        if builder.terminated:
            return
        if of_list and not is_number(item):
            raise Unsupported("it makes a list of other things than numbers, whose length is not known in advance")
        item = arrays.elements(item)
        if isinstance(item, View) and not item.is_static:
            raise Unsupported("it makes an array of rows whose length is not known in advance")
        shape = item.bounds if isinstance(item, View) else ()
        types.add((arrays.kind(item), getattr(item, "mixed", False), shape))
        buffer.kind, buffer.size = arrays.kind(item), builder.within_reach(bound * math.prod(shape))
        if count:
            builder.store(count, 0, builder.add(index := builder.load(count, 0), 1))
        arrays.fill(View(buffer, builder.multiply(index, math.prod(shape)), shape, strides_of(shape), shape), item)

    with context.lists.repeating(bound), context.variables.owning_nothing():
        arrays.repeat(items.length, lambda index: flow.block(partial(add, index)))
    if len({(kind, shape) for kind, _, shape in types}) != 1:
        raise Unsupported("it makes a list that is empty, or of items of different types")
    if not all(same(held, context.variables.bound.get(key)) for key, held in before.items()):
        raise Unsupported("it assigns a variable or a channel inside a comprehension")
    context.variables.bound, length = before, items.length
    if count:
        builder.intervals[length := builder.load(count, 0)] = Interval(0, bound)
    _, mixed, shape = max(types)
    return View(buffer, 0, (length, *shape), strides_of((bound, *shape)), (bound, *shape), mixed=mixed and of_list)
