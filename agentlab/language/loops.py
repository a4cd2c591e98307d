"""Lowers `for` and `while` to the program's one kind of loop, or unrolls them."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from agentlab.language import iteration
from agentlab.language.context import Context
from agentlab.language.program import Operand, Register
from agentlab.language.scope import Scope, assigned_in, used_after
from agentlab.language.ssa.arrays import MOST_UNROLLED
from agentlab.language.ssa.flow import Join
from agentlab.language.ssa.intervals import Interval
from agentlab.language.ssa.phis import CARRIED
from agentlab.language.ssa.variables import Key
from agentlab.language.values import Items, Value, Whole, is_known, is_number

# A loop over a list of registers would first have to store them. Any loop is unrolled if it cannot be read otherwise.
_MOST_UNROLLED_OVER_VALUES, _MOST_UNROLLED_IF_NEEDED = 16, 256
# A range that is known to be no longer than this ends soon enough that nobody needs to interrupt it.
_LONGEST_CERTAIN = 2**20


class Exits(NamedTuple):
    """Where `break` and `continue` go."""

    broken: Join
    continued: Join


@dataclass
class Lowering:
    """One loop statement. The visitor supplies the functions that read its parts."""

    context: Context
    scope: Scope
    node: ast.For | ast.While
    read_body: Callable[[Exits], None]
    read_else: Callable[[], None]

    def while_(self, test: Callable[[], Operand]) -> None:
        def whole(broken: Join) -> None:
            self._repeat(test, partial(self._turn, broken, lambda continued: None), broken, None, bool(self.scope.file))

        self.context.flow.block(whole)

    def for_(self, source: Value, assign: Callable[[Value], None]) -> None:
        context = self.context
        if isinstance(source, tuple | list) and not is_known(source):
            is_long = len(source) > _MOST_UNROLLED_OVER_VALUES and all(map(is_number, source))
            items = iteration.items_of(context, context.arrays.view(source) if is_long else source)
            unrolls = not is_long
        else:
            items = iteration.items_of(context, source)
            unrolls = isinstance(items.length, int) and items.length <= MOST_UNROLLED
        rolled, unrolled = (
            partial(context.flow.block, partial(way, items, assign)) for way in (self._rolled, self._unrolled)
        )
        if unrolls:
            unrolled()
        elif isinstance(items.length, int) and items.length <= _MOST_UNROLLED_IF_NEEDED:
            iteration.first_that_works(context, rolled, unrolled)
        else:
            rolled()
        context.variables.bound.pop(self.node, None)

    def _unrolled(self, items: Items, assign: Callable[[Value], None], broken: Join) -> None:
        assert isinstance(items.length, int)
        for index in range(items.length):
            if not self.context.builder.terminated:
                self._turn(broken, partial(self._take, items, index, assign))
        self.read_else()

    def _rolled(self, items: Items, assign: Callable[[Value], None], broken: Join) -> None:
        """The counter is a hidden variable, under the loop's own node."""
        builder, variables = self.context.builder, self.context.variables
        bound = min(items.bound, CARRIED.high)

        def turn() -> None:
            index = variables.bound[self.node]
            assert isinstance(index, Register)
            builder.intervals[index] = Interval(0, max(bound - 1, 0))  # it is not used after the test has failed
            self._turn(broken, partial(self._take, items, index, assign))
            if not builder.terminated:
                variables.bound[self.node] = builder.add(index, 1)

        def test() -> Operand:
            return builder.compare("Lt", builder.integer(variables.bound[self.node]), items.length)

        variables.bound[self.node] = 0
        self._repeat(test, turn, broken, bound, endless=isinstance(items.length, Register) and bound > _LONGEST_CERTAIN)

    def _take(self, items: Items, index: Whole, assign: Callable[[Value], None], continued: Join) -> None:
        item = items.item(index, lambda passes: self.context.flow.leave_unless(passes, continued))
        if not self.context.builder.terminated:
            assign(item)

    def _turn(self, broken: Join, begin: Callable[[Join], None]) -> None:
        def inside(continued: Join) -> None:
            begin(continued)
            self.read_body(Exits(broken, continued))

        self.context.flow.block(inside)

    def _repeat(
        self, test: Callable[[], Operand], turn: Callable[[], None], broken: Join, turns: int | None, endless: bool
    ) -> None:
        context, scope = self.context, self.scope
        assigned: list[Key] = [*((scope, name) for name in sorted(assigned_in(self.node))), self.node]
        live_after = {(scope, name) for name in used_after(scope.node, self.node)}

        def until(done: Join) -> None:
            def body() -> None:
                context.flow.leave_unless(test(), done)
                if not context.builder.terminated:
                    turn()

            with context.lists.repeating(turns):
                context.flow.loop(body, assigned, live_after, endless)

        if self.node.orelse:
            context.flow.block(until)
            self.read_else()
        else:
            until(broken)
