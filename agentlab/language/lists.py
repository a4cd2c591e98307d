"""Lists that are changed.

A list that all trials change alike is a Python list of values, and costs nothing at run time. One that is changed under
a branch, in a loop or at a register's index has to live in a buffer. That shows only at the change, so the line that
named the list is marked for promotion, and the method is read again.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from agentlab.language.program import Buffer, Kind, Operand, Place, Unsupported, kind_of
from agentlab.language.ssa.arithmetic import is_mixed
from agentlab.language.ssa.arrays import Arrays
from agentlab.language.ssa.flow import Flow
from agentlab.language.ssa.intervals import Interval
from agentlab.language.values import Value, View, as_operand, is_number

_LONGEST = 256


class _Promotion(NamedTuple):
    kinds: frozenset[Kind] = frozenset()  # of the numbers that are put into it
    grows: bool = False


class Lists:
    def __init__(self, arrays: Arrays, flow: Flow) -> None:
        self._arrays, self._flow = arrays, flow
        self.promotions: dict[Place, _Promotion] = {}
        self._named_at: dict[int, tuple[Place, object]] = {}  # by identity, which holding the object keeps unique
        self._room: dict[Buffer, float] = {}
        self._turns: float = 1  # how often the line that is being read can run in one call of the method

    @contextmanager
    def repeating(self, turns: int | None) -> Iterator[None]:
        outer, self._turns = self._turns, self._turns * (float("inf") if turns is None else max(turns, 1))
        try:
            yield
        finally:
            self._turns = outer

    def can_change(self, container: Value) -> bool:
        """Whether no other path sees this Python list or dictionary."""
        paths = (path for join in self._flow.open_joins for path in join.paths)
        left_with = [held for path in paths for held in (path.result, *path.bindings.values())]
        return id(container) in self._flow.variables.owned and not _holds(left_with, container)

    def named(self, value: Value) -> Value:
        """What a variable holds when it is given `value`: a buffer, if that is a list which has been promoted."""
        arrays, place = self._arrays, self._arrays.builder.place
        if not (isinstance(value, list) and id(value) in self._flow.variables.owned and all(map(is_number, value))):
            return value
        if _holds(self._flow.variables.bound, value):  # whatever else holds it would not see the buffer
            return value
        self._named_at[id(value)] = place, value
        if (promotion := self.promotions.get(place)) is None:
            return value
        kinds = promotion.kinds.union(*(_kinds(as_operand(item)) for item in value))
        out = arrays.new((max(len(value), _LONGEST * promotion.grows),), max(kinds))
        for index, item in enumerate(value):
            arrays.put(out, [index], item)
        self._named_at[id(out.buffer)], self._room[out.buffer] = (place, out.buffer), out.bounds[0] - len(value)
        if promotion.grows:
            arrays.builder.store(length := arrays.builder.allocate(1, Kind.INT), 0, len(value))
            out = replace(out, length=length)
        return replace(out, sequence=True, mixed=len(kinds) > 1)

    def as_it_is_now(self, items: View) -> View:
        """A list that grows, with its present length."""
        assert items.length
        length = self._arrays.builder.load(items.length, 0)
        self._arrays.builder.intervals[length] = Interval(0, items.buffer.size)
        return replace(items, shape=(length,))

    def in_buffer(self, items: Value, item: Value, grows: bool) -> View:
        """The list, if it is in a buffer that can take this change. If not, the next reading will see to that."""
        key = id(items.buffer if isinstance(items, View) else items)
        if key in self._named_at and is_number(item):
            place = self._named_at[key][0]
            old = self.promotions.get(place, _Promotion())
            new = self.promotions[place] = _Promotion(old.kinds | _kinds(as_operand(item)), old.grows or grows)
            if isinstance(items, View) and new == old:
                return items
        raise Unsupported("it changes a list or another object in a way that is not known in advance")

    def append(self, items: Value, item: Value) -> None:
        if isinstance(items, list) and self.can_change(items):
            items.append(item)
            return
        view, builder = self.in_buffer(items, item, grows=True), self._arrays.builder
        self._room[view.buffer] -= self._turns
        if self._room[view.buffer] < 0 or not view.length:
            raise Unsupported(f"a list might grow past {_LONGEST} items")
        self._arrays.put(view, [length := builder.load(view.length, 0)], item)
        builder.store(view.length, 0, builder.add(length, 1))


def _holds(holder: object, container: Value) -> bool:
    items = holder.values() if isinstance(holder, dict) else holder if isinstance(holder, tuple | list) else ()
    return holder is container or any(_holds(item, container) for item in items)


def _kinds(item: Operand) -> set[Kind]:
    return {kind_of(item), Kind.INT} if is_mixed(item) else {kind_of(item)}
