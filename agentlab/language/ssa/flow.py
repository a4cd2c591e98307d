"""Structured control flow: blocks, branches and loops, with phis where their paths meet.

There are no jumps, only exits to the end of an enclosing construct. That is what lets a back end run both sides of a
branch under a mask, and still know where the lanes come together again.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from agentlab.language.program import Block, Branch, Exit, Kind, Label, Loop, Operand, Register, Statement, Unsupported
from agentlab.language.ssa import intervals
from agentlab.language.ssa.arrays import Arrays
from agentlab.language.ssa.phis import CARRIED, UNSET, Phi, Phis, Site, same
from agentlab.language.ssa.variables import Bindings, Key, Variables
from agentlab.language.values import Value, is_number

_MOST_ATTEMPTS = 8
# A counter that starts small and moves by at most this much in a turn would need years to lose a digit.
_LARGEST_STEP = 2**4


class Path(NamedTuple):
    """One way of reaching a join. Its `Exit` is the last statement of `body`."""

    bindings: Bindings
    result: Value
    body: list[Statement]
    exit: Exit
    leaves_loop: bool


class Join(NamedTuple):
    """The end of a construct that is being read, with the paths that have left for it so far."""

    label: Label
    loop_depth: int
    paths: list[Path]


class Flow:
    def __init__(self, arrays: Arrays, variables: Variables) -> None:
        self.builder, self.variables, self._phis = arrays.builder, variables, Phis(arrays, variables)
        self.open_joins: list[Join] = []
        self._loop_depth = 0

    def leave(self, join: Join, result: Value = None) -> None:
        """Ends the present path with an exit to `join`."""
        builder = self.builder
        if not builder.terminated:
            builder.emit(leaving := Exit(join.label, []))
            leaves_loop = self._loop_depth > join.loop_depth
            join.paths.append(Path(dict(self.variables.bound), result, builder.body, leaving, leaves_loop))
            builder.terminated = True

    def block(self, inside: Callable[[Join], Value]) -> Value:
        """Statements that may leave early, for the join that they are given. Returns the result of leaving."""
        body: list[Statement] = []
        with self._joining() as join, self.builder.into(body):
            self.leave(join, inside(join))
        if len(join.paths) == 1 and join.paths[0].body is body:  # nothing left early, so no block is needed
            self.builder.body += body[:-1]
            self.variables.bound = join.paths[0].bindings
            return join.paths[0].result
        if not join.paths and body and isinstance(body[-1], Loop):  # nor is one that nothing reaches the end of
            self.builder.body += body
            self.builder.terminated = True
            return None
        return self._close(join, Block(join.label, body))

    def branch(self, condition: Operand, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        """Returns what the side that is taken returns. A side that a known condition rules out is never read."""
        if not isinstance(condition, Register):
            return then() if condition else otherwise()
        bindings = self.variables.bound
        with self._joining() as join:
            statement = Branch(join.label, condition, [], [], self.builder.place)
            for body, side in ((statement.then, then), (statement.otherwise, otherwise)):
                with self.path(body, bindings):
                    self.leave(join, side())
        self.builder.place = statement.place or self.builder.place
        return self._close(join, statement)

    def leave_unless(self, condition: Operand, join: Join) -> None:
        self.branch(condition, lambda: None, lambda: self.leave(join))

    @contextmanager
    def path(self, body: list[Statement], bindings: Bindings) -> Iterator[None]:
        """Statements that only some trials, or some turns, run."""
        self.variables.bound = dict(bindings)
        with self.variables.owning_nothing(), self.builder.into(body):
            yield

    @contextmanager
    def _joining(self) -> Iterator[Join]:
        self.open_joins.append(join := Join(Label(self.builder.next_number()), self._loop_depth, []))
        try:
            yield join
        finally:
            self.open_joins.pop()

    def _close(self, join: Join, construct: Statement) -> Value:
        """Emits the construct, after any buffers that its phis need, and binds the variables as they are beyond it."""
        builder, paths = self.builder, join.paths
        site = Site(join.label.number, after_loop=any(path.leaves_loop for path in paths))

        def merged(values: list[Value]) -> Value:
            phi = self._phis.merge(values, site)
            join.label.results.extend(phi.registers)
            for value, path in zip(values, paths, strict=True) if phi.form else ():
                with builder.into(copies := list[Statement]()):
                    path.exit.values += phi.operands(value)
                path.body[-1:-1] = copies
            return phi.value

        keys = dict.fromkeys(key for path in paths for key in path.bindings)
        self.variables.bound = {key: merged([path.bindings.get(key, UNSET) for path in paths]) for key in keys}
        result = merged([path.result for path in paths]) if paths else None
        builder.emit(construct)
        builder.terminated = not paths
        return result

    def loop(self, turn: Callable[[], None], assigned: list[Key], live_after: Collection[Key], endless: bool) -> None:
        """Repeats `turn` until it leaves for an outer join. `endless` says that it might never do so.

        The phis at the head need types before the body is read, and the body decides those types. So this iterates to a
        fixed point: it reads the body, widens the phis by the values on the back edge, and tries again.
        """
        builder, entry = self.builder, self.variables.bound
        site = Site(builder.next_number(), after_loop=True, loop_head=True)
        # A number that the loop assigns is taken to change, which usually saves an attempt.
        seen = {key: [entry[key]] for key in assigned if is_number(entry.get(key))}
        for _ in range(_MOST_ATTEMPTS):
            undo = self.savepoint()
            phis = {key: self._at_head(values, site) for key, values in seen.items()}
            head = entry | {key: phi.value for key, phi in phis.items()}
            carried = [register for phi in phis.values() for register in phi.registers]
            first = [operand for key, phi in phis.items() for operand in phi.operands(entry.get(key, UNSET))]
            self._hold_to_assumed(carried, first)
            loop = Loop(carried, first, [], None, builder.place if endless and builder.place.file else None)
            self._loop_depth += 1
            try:
                with self.path(loop.body, head):
                    turn()
                    changed = {} if builder.terminated else self._changed(head, live_after)
                    for key, value in changed.items():
                        seen.setdefault(key, [entry.get(key, UNSET)]).append(value)
                    settled = all(key in phis and self._form(seen[key], site) == phis[key].form for key in changed)
                    if settled and not builder.terminated:
                        loop.following = self._back_edge(loop, phis)
            finally:
                self._loop_depth -= 1
            if settled:
                builder.emit(loop)
                builder.terminated = True
                return
            undo()
        raise Unsupported("a variable keeps changing its type or size from turn to turn of a loop")

    def _at_head(self, values: list[Value], site: Site) -> Phi:
        return self._phis.merge(values, site, varies=is_number(values[0]))

    def _form(self, values: list[Value], site: Site) -> object:
        with self.builder.into([]):
            return self._at_head(values, site).form

    def _changed(self, head: Bindings, live_after: Collection[Key]) -> Bindings:
        bound = self.variables.bound.items()
        return {
            key: now for key, now in bound if (key in head or key in live_after) and not same(now, head.get(key, UNSET))
        }

    def _back_edge(self, loop: Loop, phis: dict[Key, Phi]) -> list[Operand]:
        values = {key: self._phis.snapshot(self.variables.bound.get(key, UNSET)) for key in phis}
        following = [operand for key, phi in phis.items() for operand in phi.operands(values[key])]
        small = [self.builder.interval(start).size <= intervals.COUNTS.size for start in loop.first]
        self._hold_to_assumed(loop.carried, following, [_LARGEST_STEP * each for each in small])
        return following

    def _hold_to_assumed(
        self, carried: list[Register], operands: list[Operand], slack: list[int] | None = None
    ) -> None:
        """Checks the whole numbers that enter a loop's head against what was assumed there, but for counters."""
        for register, operand, spare in zip(carried, operands, slack or [0] * len(carried), strict=True):
            if register.kind == Kind.INT and self.builder.interval(operand).size > CARRIED.size + spare:
                self.builder.check_exact(operand, CARRIED.size)

    def savepoint(self) -> Callable[[], None]:
        """A function that takes back whatever is emitted from now on, so that it can be read in another way."""
        builder, variables = self.builder, self.variables
        length, place, bindings = len(builder.body), builder.place, dict(variables.bound)
        marks = [(join, len(join.paths)) for join in self.open_joins]

        def undo() -> None:
            variables.bound, builder.place, builder.terminated = dict(bindings), place, False
            del builder.body[length:]
            for join, mark in marks:
                del join.paths[mark:]

        return undo
