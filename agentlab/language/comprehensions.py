"""Lowers a comprehension to lazy `Items`. Several `for` clauses become one flat run of candidates."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from agentlab.language.context import Context
from agentlab.language.iteration import items_of
from agentlab.language.program import Draw, Kind, Operand, Register, Store, Unsupported, walk
from agentlab.language.ssa import arithmetic
from agentlab.language.ssa.intervals import Interval
from agentlab.language.values import LEFT_OUT, Filter, Items, Value, Whole

_MOST_CANDIDATES = 2**16


class Clause(NamedTuple):
    """`for TARGET in SOURCE if TEST`, as functions that read its parts."""

    source: Callable[[], Value]
    assign: Callable[[Value], None]
    tests: list[Callable[[], Operand]]


def lowered(context: Context, first: Items, clauses: list[Clause], result: Callable[[], Value]) -> Items:
    """`first` is the source of the first clause, which Python works out at once."""
    builder, later = context.builder, _later_sources(context, first, clauses)

    def item(index: Whole, keep: Filter) -> Value:
        indices: list[Whole] = []
        for items in reversed(later):
            indices.insert(0, builder.integer(arithmetic.binary(builder, "Mod", index, items.bound)))
            index = builder.integer(arithmetic.binary(builder, "FloorDiv", index, items.bound))
        if not _enter(clauses[0], first, index, keep):
            return LEFT_OUT
        for clause, own in zip(clauses[1:], indices, strict=True):
            items = items_of(context, clause.source())
            keep(exists := builder.compare("Lt", own, items.length))
            if exists is False or not _enter(clause, items, own, keep):
                return LEFT_OUT
        return result()

    each = math.prod(items.bound for items in later)
    filtered = any(clause.tests for clause in clauses) or any(items.filtered for items in (first, *later))
    filtered |= any(isinstance(items.length, Register) for items in later)
    return Items(builder.multiply(first.length, each), item, first.bound * each, filtered, first.from_range)


def _enter(clause: Clause, items: Items, index: Whole, keep: Filter) -> bool:
    """Binds a clause's target. False if the item is known in advance to be left out."""
    if (value := items.item(index, keep)) is LEFT_OUT:
        return False
    clause.assign(value)
    for test in clause.tests:
        keep(passes := test())
        if passes is False:
            return False
    return True


def _later_sources(context: Context, first: Items, clauses: list[Clause]) -> list[Items]:
    """A trial reading, for the bounds of the sources after the first, which may depend on the clauses before them."""
    if len(clauses) == 1:
        return []
    builder, sources, undo = context.builder, [first], context.flow.savepoint()
    start = len(builder.body)
    for clause, following in pairwise(clauses):
        builder.intervals[index := builder.register(Kind.INT)] = Interval(0, max(sources[-1].bound - 1, 0))
        _enter(clause, sources[-1], index, lambda passes: None)
        sources.append(items_of(context, following.source()))
    # The outer clauses are worked out again for each candidate, which only statements without effects allow.
    for each in walk(builder.body[start:]):
        if isinstance(each, Draw) or (isinstance(each, Store) and each.buffer.space != "local"):
            raise Unsupported("a comprehension draws, or writes a channel, before its last `for`")
    if math.prod(items.bound for items in sources[1:]) > _MOST_CANDIDATES:
        raise Unsupported("a comprehension's later `for` is long, or has no bound that is known in advance")
    undo()
    return sources[1:]
