"""Truth, operators and comparisons on values of any sort, by Python's rules for which operand decides."""

import operator
from functools import partial, reduce

import numpy as np

from agentlab.language import iteration, operators
from agentlab.language.context import Context
from agentlab.language.outside import attempt
from agentlab.language.program import Kind, Operand, Register, Unsupported
from agentlab.language.ssa import arithmetic, indexing
from agentlab.language.ssa.builder import COMPARISONS
from agentlab.language.values import (
    Clash,
    Maybe,
    Symbol,
    Value,
    View,
    as_operand,
    describe,
    is_array,
    is_known,
    is_number,
    is_sequence,
    is_symbol,
    known,
)


def truth(context: Context, value: Value) -> Operand:
    builder = context.builder
    if isinstance(value, Maybe):
        return as_operand(context.flow.branch(value.is_set, lambda: truth(context, value.value), lambda: False))
    if isinstance(value, Symbol):
        return as_operand(iteration.by_cases(context, value, bool))
    if isinstance(value, View) and value.sequence:
        return builder.compare("Gt", value.shape[0], 0)
    if isinstance(value, View) or is_number(value):
        return builder.cast(only_element(context, value), Kind.BOOL)
    return bool(value) if isinstance(value, tuple | list | dict) else as_operand(context.outside.fold(bool, value))


def only_element(context: Context, value: Value) -> Value:
    """An array of one element as that number, and anything else as it is."""
    if not is_array(value):
        return value
    view = context.arrays.view(value)
    return context.arrays.element(view, [0] * len(view.shape)) if all(size == 1 for size in view.shape) else value


def unary(context: Context, name: str, value: Value) -> Value:
    """`name` is the operator's in the syntax tree."""
    value = context.present(value)
    if is_known(value):
        return context.outside.fold(operators.UNARY[name], value)
    if is_sequence(value) or (is_array(value) and context.arrays.kind(value) == Kind.BOOL and name != "Invert"):
        raise Unsupported("it negates a tuple, a list or an array of truth values")
    return context.arrays.map(partial(arithmetic.unary, context.builder, name), value)


def binary(context: Context, name: str, left: Value, right: Value) -> Value:
    if is_number(left) and is_number(right) and Register in (type(left), type(right)):
        return arithmetic.binary(context.builder, name, as_operand(left), as_operand(right))
    if is_known(left) and is_known(right):
        return context.outside.fold(operators.BINARY[name], left, right)
    if is_array(left) or is_array(right):
        return elementwise(context, name, context.present(left), context.present(right))
    if name in ("Eq", "NotEq"):
        equal = _equal(context, left, right)
        return equal if name == "Eq" else context.builder.negation(equal)
    if isinstance(left, Maybe) or isinstance(right, Maybe):
        return binary(context, name, context.present(left), context.present(right))
    if name in COMPARISONS and is_sequence(left) and is_sequence(right):
        return _in_order(context, name, iteration.unpack(context, left), iteration.unpack(context, right))
    sides = [iteration.unpack(context, side) if isinstance(side, View) else side for side in (left, right)]
    if name in ("Add", "Mult") and all(isinstance(side, tuple | list | int) for side in sides):
        joined = attempt(partial(operators.BINARY[name], *sides))
        return context.variables.own(joined) if isinstance(joined, list) else known(joined)
    raise Unsupported(f"it combines {describe(left)} with {describe(right)}")


def elementwise(context: Context, name: str, left: Value, right: Value) -> Value:
    return context.arrays.map(partial(arithmetic.of_elements, context.builder, name), left, right)


def in_place(context: Context, target: View, result: Value) -> None:
    """The end of `target += ...`. Unlike an assignment it never casts down."""
    view = context.arrays.view(result)
    if view.buffer.kind > target.buffer.kind or len(view.shape) > len(target.shape):
        raise Unsupported("it changes an array in place by something that does not fit into it")
    context.arrays.fill(context.variables.writable(target), view)


def compare(context: Context, name: str, left: Value, right: Value) -> Value:
    if name not in ("In", "NotIn", "Is", "IsNot"):
        return binary(context, name, left, right)
    holds = contains(context, right, left) if name.endswith("In") else _identical(context, left, right)
    return context.builder.negation(holds) if "Not" in name else holds


def are_equal(context: Context, left: Value, right: Value) -> Operand:
    return truth(context, binary(context, "Eq", left, right))


def _equal(context: Context, left: Value, right: Value) -> Operand:
    for one, other in ((left, right), (right, left)):
        if isinstance(one, Maybe):
            sides = (partial(are_equal, context, own, other) for own in (one.value, None))
            return as_operand(context.flow.branch(one.is_set, *sides))
    if is_symbol(left) and is_symbol(right):
        return context.builder.compare("Eq", *map(context.constants.code_of, (left, right)))
    if is_sequence(left) and is_sequence(right):
        first, second = iteration.unpack(context, left), iteration.unpack(context, right)
        if len(first) != len(second) or {type(left), type(right)} == {tuple, list}:
            return False
        return reduce(context.builder.both, [True, *map(partial(are_equal, context), first, second)])
    for one, other in ((left, right), (right, left)):
        if (one is None or is_symbol(one)) and (is_number(other) or is_symbol(other) or is_sequence(other)):
            return False
    raise Unsupported(f"it compares {describe(left)} with {describe(right)}")


def _in_order(context: Context, name: str, left: list[Value], right: list[Value]) -> Operand:
    """The first pair of items that differ decides, or else the lengths do."""
    outcome = context.builder.compare(name, len(left), len(right))
    for pair in reversed(list(zip(left, right, strict=False))):
        outcome = context.builder.select(are_equal(context, *pair), outcome, binary(context, name, *pair))
    return outcome


def _identical(context: Context, left: Value, right: Value) -> Operand:
    if is_known(left) and is_known(right):
        return left is right
    if is_symbol(left) and is_symbol(right):
        return _equal(context, left, right)
    for one, other in ((left, right), (right, left)):
        if (one is None or one is ...) and not isinstance(other, Clash):
            return context.builder.negation(other.is_set) if one is None and isinstance(other, Maybe) else False
    raise Unsupported("it uses `is` on a channel's value")


def contains(context: Context, container: Value, item: Value) -> Operand:
    builder, container = context.builder, context.present(container)
    if is_known(item) and (is_known(container) or isinstance(container, dict)):
        return bool(attempt(partial(operator.contains, container, item)))  # type: ignore[arg-type]
    if isinstance(item, Symbol):
        return as_operand(iteration.by_cases(context, item, partial(contains, context, container)))
    if isinstance(container, range) and is_number(item) and container.step == 1:
        inside = builder.both(
            builder.compare("GtE", item, container.start), builder.compare("Lt", item, container.stop)
        )
        return builder.both(inside, builder.compare("Eq", arithmetic.binary(builder, "Mod", item, 1), 0))
    if isinstance(container, np.ndarray | View) and (is_array(container) or len(container.shape) == 1):
        matches = context.arrays.view(elementwise(context, "Eq", container, item))
        return builder.compare("Gt", indexing.nonzero(context.arrays, matches)[0].shape[0], 0)
    if isinstance(container, str | Symbol):
        raise Unsupported("it looks for something in a text")
    return reduce(
        builder.either, [False, *(are_equal(context, item, each) for each in iteration.unpack(context, container))]
    )
