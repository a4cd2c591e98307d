"""Phi functions: where paths meet, the values that a variable has on them become one value.

The program has no phi statement. Its phis are the `results` of a label and the `carried` registers of a loop, and each
path hands over its operands as it leaves, like the block arguments of MLIR. A value with structure, such as a tuple or
a view, gets a phi for each number in it that differs.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import NamedTuple

from agentlab.language.program import Buffer, Kind, Operand, Register, Unsupported, kind_of
from agentlab.language.ssa import intervals
from agentlab.language.ssa.arithmetic import is_mixed
from agentlab.language.ssa.arrays import Arrays
from agentlab.language.ssa.intervals import LARGEST_EXACT, Interval
from agentlab.language.ssa.variables import Variables
from agentlab.language.values import (
    Clash,
    Known,
    Maybe,
    Symbol,
    Value,
    View,
    as_operand,
    is_number,
    is_symbol,
    known,
    leaves,
)

UNSET = Known(object())
# What a loop's head assumes of a whole number, since its later values have not been read yet. `flow` makes it true.
CARRIED = intervals.up_to(LARGEST_EXACT - 2**10)


class Site(NamedTuple):
    """Where paths meet."""

    start: int  # the builder's count when they parted
    # Lanes leave a loop at different turns, and later turns overwrite its registers. So nothing that was made since
    # `start` may be used as it is, even if all paths have the same value.
    after_loop: bool = False
    loop_head: bool = False


@dataclass
class Phi:
    value: Value  # the merged value, which is made of `registers`
    registers: list[Register] = field(default_factory=list)
    operands: Callable[[Value], list[Operand]] = lambda value: []  # what a path with that value hands over
    form: Hashable = None  # its type: equal for two phis that accept the same values, and None if it needs nothing


def same(first: Value, second: Value) -> bool:
    if first is second:
        return True
    return type(first) is type(second) and isinstance(first, int | float | str) and repr(first) == repr(second)


class Phis:
    def __init__(self, arrays: Arrays, variables: Variables) -> None:
        self._builder, self._arrays, self._variables = arrays.builder, arrays, variables

    def merge(self, values: Sequence[Value], site: Site, varies: bool = False) -> Phi:
        """With `varies`, numbers get a register even if they are all the same."""
        first = values[0]
        is_one = not varies and all(same(first, value) for value in values)
        if is_one and (not site.after_loop or _age(first) < site.start):
            return Phi(first)
        if any(value is UNSET or value is None or isinstance(value, Maybe) for value in values):
            return self._of_optionals(values, site)
        if all(map(is_number, values)):
            return self._of_numbers(list(map(as_operand, values)), site)
        if all(map(is_symbol, values)):
            return self._of_symbols(values)
        if all(_structure(value) == _structure(first) is not None for value in values):
            return self._of_containers(values, site)
        try:
            return self._of_arrays([self._arrays.view(value) for value in values], site)
        except Unsupported:
            return Phi(Clash(), form="clash")

    def _of_numbers(self, operands: list[Operand], site: Site) -> Phi:
        builder = self._builder
        out = builder.register(max(map(kind_of, operands)), is_mixed(*operands))
        if out.kind == Kind.INT:
            builder.intervals[out] = CARRIED if site.loop_head else self._interval(operands)
        return Phi(out, [out], lambda value: [builder.cast(value, out.kind)], (out.kind, out.mixed))

    def _interval(self, operands: Sequence[Operand]) -> Interval:
        return reduce(Interval.joined, map(self._builder.interval, operands))

    def _of_lengths(self, lengths: Sequence[Operand], site: Site) -> Phi:
        phi, bound = self.merge(lengths, site), self._interval(lengths).high
        self._builder.intervals |= dict.fromkeys(phi.registers, Interval(0, bound))
        return replace(phi, form=phi.form and bound)

    def _of_symbols(self, values: Sequence[Value]) -> Phi:
        options = tuple({each: None for value in values for each in getattr(value, "options", [value])})
        code, code_of = self._builder.register(Kind.INT), self._arrays.constants.code_of
        self._builder.intervals[code] = self._interval(list(map(code_of, options)))
        return Phi(Symbol(code, options), [code], lambda value: [code_of(value)], frozenset(options))

    def _of_containers(self, values: Sequence[Value], site: Site) -> Phi:
        def build(items: list[Value]) -> Value:
            if isinstance(first, dict):
                return dict(zip(first, items, strict=True))
            return items if isinstance(first, list) else known(getattr(first, "_make", tuple)(items))

        first = values[0]
        for value in values:  # the merged container is a second name for each of them
            self._variables.owned.pop(id(value), None)
        return _together([self.merge(items, site) for items in zip(*map(_items, values), strict=True)], build, _items)

    def _of_optionals(self, values: Sequence[Value], site: Site) -> Phi:
        def split(value: Value) -> tuple[Value, Operand]:
            if isinstance(value, Maybe):
                return value.value, value.is_set
            return (UNSET, False) if value is UNSET or value is None else (value, True)

        absent = {value is None for value in values if value is None or value is UNSET}
        absent |= {value.or_none for value in values if isinstance(value, Maybe)}
        if len(absent) > 1:
            return Phi(Clash(), form="clash")
        inner = self.merge([own for own, _ in map(split, values) if own is not UNSET], site)
        is_set, or_none = self._builder.register(Kind.BOOL), absent.pop()

        def operands(value: Value) -> list[Operand]:
            own, holds = split(value)
            if own is UNSET:
                return [holds, *(self._builder.cast(0, register.kind) for register in inner.registers)]
            return [holds, *inner.operands(own)]

        return Phi(Maybe(inner.value, is_set, or_none), [is_set, *inner.registers], operands, (or_none, inner.form))

    def _of_arrays(self, views: list[View], site: Site) -> Phi:
        """Views of one buffer differ only in numbers. Those of several are copied to a new one, their stand-in."""
        first, arrays = views[0], self._arrays
        if len({(len(view.shape), view.sequence) for view in views}) > 1 or any(view.length for view in views):
            raise Unsupported("the arrays do not merge")
        lengths = [self._of_lengths(sizes, site) for sizes in zip(*(view.shape for view in views), strict=True)]
        shape = tuple(self._builder.integer(length.value) for length in lengths)
        writable, kinds = all(view.writable for view in views), {view.buffer.kind for view in views}
        mixed = any(view.mixed for view in views) or (len(kinds) > 1 and Kind.INT in kinds)
        is_overwritten = site.after_loop and _age(first.buffer) >= site.start
        if not is_overwritten and all((view.buffer, view.strides) == (first.buffer, first.strides) for view in views):
            offset = self.merge([view.offset for view in views], site)
            out = replace(first, offset=self._builder.integer(offset.value), shape=shape, writable=writable)
            out = replace(out, bounds=tuple(map(arrays.bound, shape)))
            return _together([offset, *lengths], lambda _: out, lambda value: _placing(arrays.view(value)))

        out = replace(arrays.new(shape, max(kinds)), writable=writable and len(kinds) == 1)
        out = replace(out, sequence=first.sequence, mixed=mixed)
        out.buffer.origins = frozenset[Buffer]().union(*(view.buffer.origins | {view.buffer} for view in views))
        self._variables.has_stand_ins = True
        sizes = _together(lengths, lambda _: out, lambda value: arrays.view(value).shape)

        def operands(value: Value) -> list[Operand]:
            view = arrays.view(value)
            arrays.fill(replace(out, shape=view.shape), view)
            return sizes.operands(view)

        older = frozenset(origin for origin in out.buffer.origins if _age(origin) < site.start)
        return Phi(out, sizes.registers, operands, (max(kinds), out.bounds, sizes.form, out.writable, older))

    def snapshot(self, value: Value) -> Value:
        """With each stand-in in it copied, since arrays may swap places on a loop's back edge."""
        if isinstance(value, View) and value.buffer.origins:
            return replace(self._arrays.copy(value), sequence=value.sequence)
        if isinstance(value, Maybe):
            return replace(value, value=self.snapshot(value.value))
        if _structure(value) and any(isinstance(leaf, View) and leaf.buffer.origins for leaf in leaves(value)):
            return [self.snapshot(item) for item in _items(value)]
        return value


def _age(value: Value | Buffer) -> int:
    """The builder's count when the last thing that it is made of was made."""
    if isinstance(value, Buffer):
        return value.offset if value.space == "local" else 0
    if isinstance(value, View):
        return max(_age(value.buffer), _age(tuple(_placing(value))))
    if isinstance(value, Register | Symbol):
        return (value.code if isinstance(value, Symbol) else value).number
    return max((_age(leaf) for leaf in leaves(value) if leaf is not value), default=0)


def _placing(view: View) -> Sequence[Value]:
    return (view.offset, *view.shape)


def _structure(value: Value) -> Hashable:
    """Equal for containers that merge item by item."""
    if type(value) is dict:
        return dict, tuple(value)
    return (type(value), len(value)) if isinstance(value, tuple | list) else None


def _items(container: Value) -> Sequence[Value]:
    assert isinstance(container, tuple | list | dict)
    return list(container.values()) if isinstance(container, dict) else container


def _together(
    parts: list[Phi], build: Callable[[list[Value]], Value], split: Callable[[Value], Sequence[Value]]
) -> Phi:
    return Phi(
        build([part.value for part in parts]),
        [register for part in parts for register in part.registers],
        lambda value: [each for part, item in zip(parts, split(value), strict=True) for each in part.operands(item)],
        ("together", *(part.form for part in parts)),
    )
