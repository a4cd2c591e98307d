"""`container[index]`, read and written, for each sort of container."""

import operator
from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from functools import partial

from agentlab.language import iteration, operations, operators
from agentlab.language.context import Context
from agentlab.language.outside import attempt
from agentlab.language.program import Kind, Operand, Unsupported
from agentlab.language.ssa import indexing
from agentlab.language.values import Symbol, Value, View, describe, is_array, is_known, is_number, known, leaves


def get(context: Context, container: Value, index: Value) -> Value:
    container = context.present(container)
    if isinstance(container, dict):
        return _looked_up(context, container, index)
    index = _as_index(context, index)
    if isinstance(container, Symbol):
        return iteration.by_cases(context, container, lambda word: get(context, word, index))
    if isinstance(container, tuple | list) and is_known(index):
        found = attempt(partial(operator.getitem, container, index))
        return (
            context.variables.own(found) if isinstance(index, slice) and type(found) is list else operators.plain(found)
        )
    if is_known(container) and is_known(index):
        return context.outside.fold(operator.getitem, container, index)
    if is_array(container):
        return indexing.get(context.arrays, context.arrays.view(container), index)
    if is_number(index) and isinstance(container, tuple | list | str | range | View):
        items = iteration.items_of(context, container)
        if items.bound == 0:
            raise Unsupported("it takes an item of an empty list")
        return items.item(indexing.checked(context.builder, index, items.length), bool)
    if isinstance(index, slice) and isinstance(container, tuple | list | View):
        part = context.arrays.view(indexing.get(context.arrays, context.arrays.view(container), index))
        return replace(context.arrays.copy(part), sequence=True, writable=False, mixed=part.mixed)
    raise Unsupported(f"it indexes {describe(container)} with {describe(index)}")


def put(context: Context, container: Value, index: Value, value: Value) -> None:
    container, lists = context.present(container), context.lists
    index = index if isinstance(container, dict) else _as_index(context, index)
    if isinstance(container, list | dict) and is_known(index) and lists.can_change(container):
        value = iteration.unpack(context, value) if isinstance(index, slice) else value
        attempt(partial(operator.setitem, container, index, value))
    elif is_array(container):
        indexing.put(context.arrays, context.variables.writable(container), index, context.present(value))
    elif is_number(index):
        view = context.variables.writable(lists.in_buffer(container, value, grows=False))
        context.arrays.put(view, [indexing.checked(context.builder, index, view.shape[0])], value)
    else:
        raise Unsupported(f"it changes {describe(container)} in a way that is not known in advance")


def _as_index(context: Context, index: Value) -> Value:
    if isinstance(index, tuple):
        return tuple(_as_index(context, part) for part in index)
    if any(isinstance(leaf, View) and leaf.mixed and leaf.buffer.kind == Kind.INT for leaf in leaves(index)):
        raise Unsupported("it indexes with a list that may or may not be a mask")
    return known(operators.whole(context.present(index)))


def _looked_up(context: Context, table: dict[Hashable, Value], key: Value) -> Value:
    if hasattr(table, "__missing__") and not isinstance(table, Counter) and not (is_known(key) and key in table):
        raise Unsupported(f"it reads {describe(table)}, which may add the key")
    if is_known(key):
        return known(operators.plain(attempt(partial(operator.getitem, table, key))))

    def matches(own: Hashable) -> Operand:
        return operations.are_equal(context, key, known(own))

    def missing() -> Value:
        return 0 if isinstance(table, Counter) else context.builder.fail("a dictionary has no such key")  # type: ignore[func-returns-value]

    if not table and not isinstance(table, Counter):
        raise Unsupported("it reads an empty dictionary")
    return iteration.search(context, [(partial(matches, own), value) for own, value in table.items()], missing)
