"""Branches and loops: where paths meet, each variable becomes one value that all of them supply."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from agentlab.language.arrays import ArrayBuilder
from agentlab.language.program import (
    Block,
    Branch,
    Buffer,
    Exit,
    Group,
    Kind,
    Label,
    Loop,
    Operand,
    Register,
    Statement,
    Unsupported,
    kind_of,
)
from agentlab.language.values import Clash, Maybe, Symbol, View, as_operand, is_known, is_number, is_symbol, leaves

UNSET = object()
_RESULT = "result"
_MOST_ATTEMPTS = 8


@dataclass
class Meeting:
    """One variable where paths meet. `supply` gives a path's values for the registers that `value` is made of."""

    value: Any
    registers: list[Register] = field(default_factory=list)
    supply: Callable[[Any], list[Operand]] = lambda value: []
    form: Any = None  # equal for two meetings that accept the same values


def _same(first: Any, second: Any) -> bool:
    if first is second:
        return True
    return type(first) is type(second) and isinstance(first, int | float | str) and repr(first) == repr(second)


def _newest(value: Any) -> int:
    """When the last thing that it is made of was made."""
    newest = 0
    for leaf in leaves(value):
        if isinstance(leaf, View):
            newest = max(
                newest, _newest((leaf.offset, leaf.shape)), leaf.buffer.offset * (leaf.buffer.space == "local")
            )
        elif isinstance(leaf, Register):
            newest = max(newest, leaf.number)
    return max(newest, _newest(value.is_set)) if isinstance(value, Maybe) else newest


class Join:
    """The end of a construct. Paths `leave` for it, and `close` gives the variables after it."""

    def __init__(self, flow: "Flow") -> None:
        self.flow, self.label, self.loop_depth = flow, Label(flow.next_number()), flow.loop_depth
        self.before = Group([])
        flow.emit(self.before)
        flow.open_joins.append(self)
        self.paths: list[tuple[dict[Any, Any], Group, Exit, bool]] = []

    def leave(self, result: Any = None) -> None:
        flow = self.flow
        if not flow.ended:
            path = (
                flow.variables | {_RESULT: result},
                Group([]),
                Exit(self.label, []),
                flow.loop_depth > self.loop_depth,
            )
            self.paths.append(path)
            flow.body += path[1:3]
            flow.ended = True

    def close(self) -> Any:
        """Returns the result that the paths left with."""
        flow = self.flow
        flow.open_joins.remove(self)
        flow.ended = not self.paths
        if flow.ended:
            return None
        # What a loop made would be overwritten by the turns that other trials go on to take.
        stable = self.label.number if any(path[3] for path in self.paths) else None
        flow.variables = {}
        for name in dict.fromkeys(name for path in self.paths for name in path[0]):
            values = [path[0].get(name, UNSET) for path in self.paths]
            with flow.into(self.before.body):
                meeting = flow.meet(values, self.label.number, stable)
            flow.variables[name] = meeting.value
            self.label.results += meeting.registers
            for value, (_, copies, leaving, _) in zip(values, self.paths, strict=True) if meeting.form else ():
                with flow.into(copies.body):
                    leaving.values += meeting.supply(value)
        return flow.variables.pop(_RESULT)


class Flow(ArrayBuilder):
    def __init__(self) -> None:
        super().__init__()
        self.loop_depth = 0
        self.open_joins: list[Join] = []
        self._symbols: dict[Any, int] = {}
        self.own_lists: dict[int, list[Any]] = {}  # those made on this very path, which may therefore be changed

    def meet(self, values: Sequence[Any], start: int, stable: int | None, varies: bool = False) -> Meeting:
        """`stable` is the last thing made that may be kept as it is, or None if all may."""
        first = values[0]
        if not varies and all(_same(first, value) for value in values) and (stable is None or _newest(first) < stable):
            return Meeting(first)
        if any(value is UNSET or isinstance(value, Maybe) for value in values):
            return self._meet_partly_set(values, start, stable)
        if all(map(is_symbol, values)):
            code = self.register(Kind.INT)
            return Meeting(Symbol(code), [code], lambda value: [self.code_of(value)], "symbol")
        if all(map(is_number, values)):
            operands = list(map(as_operand, values))
            kinds = set(map(kind_of, operands))
            mixed = (len(kinds) > 1 and Kind.INT in kinds) or any(getattr(each, "mixed", False) for each in operands)
            out = self.register(max(kinds), mixed)
            return Meeting(out, [out], lambda value: [self.cast(value, out.kind)], (out.kind, mixed))
        if all(
            isinstance(value, tuple | list) and (type(value), len(value)) == (type(first), len(first))
            for value in values
        ):
            for value in values:
                self.own_lists.pop(id(value), None)
            parts = [self.meet(items, start, stable, varies) for items in zip(*values, strict=True)]
            return _together(
                parts, lambda items: getattr(type(first), "_make", type(first))(items), lambda value: value
            )
        try:
            return self._meet_arrays([self.array(value) for value in values], start, stable)
        except Unsupported:
            return Meeting(Clash(), form="clash")

    def code_of(self, symbol: Any) -> Operand:
        return symbol.code if isinstance(symbol, Symbol) else self._symbols.setdefault(symbol, len(self._symbols))

    def _meet_partly_set(self, values: Sequence[Any], start: int, stable: int | None) -> Meeting:
        def split(value: Any) -> tuple[Any, Operand]:
            return (value.value, value.is_set) if isinstance(value, Maybe) else (value, value is not UNSET)

        inner = self.meet([split(value)[0] for value in values if value is not UNSET], start, stable)
        is_set = self.register(Kind.BOOL)

        def supply(value: Any) -> list[Operand]:
            if value is UNSET:
                return [False, *(self.cast(0, register.kind) for register in inner.registers)]
            return [split(value)[1], *inner.supply(split(value)[0])]

        return Meeting(Maybe(inner.value, is_set), [is_set, *inner.registers], supply, ("maybe", inner.form))

    def _meet_arrays(self, views: list[View], start: int, stable: int | None) -> Meeting:
        first = views[0]
        if len({(view.shape[1:], view.sequence) for view in views}) > 1 or any(view.length for view in views):
            raise Unsupported("")
        length, most = self.meet([view.shape[0] for view in views], start, stable), max(view.most for view in views)
        writable = all(view.writable for view in views)
        one_buffer = all((view.buffer, view.strides) == (first.buffer, first.strides) for view in views)
        if one_buffer and (stable is None or first.buffer.space != "local" or first.buffer.offset < stable):
            return _together(
                [self.meet([view.offset for view in views], start, stable), length],
                lambda ends: replace(
                    first, offset=ends[0], shape=(ends[1], *first.shape[1:]), most=most, writable=writable
                ),
                lambda value: (self.array(value).offset, self.array(value).shape[0]),
            )
        kinds = {view.buffer.kind for view in views}
        out = self.new((length.value, *first.shape[1:]), max(kinds), most)
        out = replace(out, writable=writable and len(kinds) == 1, sequence=first.sequence)
        origins: frozenset[Buffer] = frozenset().union(*(view.buffer.origins | {view.buffer} for view in views))
        out.buffer.origins, self.has_stand_ins = origins, True

        def supply(value: Any) -> list[Operand]:
            view = self.array(value)
            self.fill(replace(out, shape=view.shape), view)
            return length.supply(view.shape[0])

        older = frozenset(origin for origin in origins if origin.space != "local" or origin.offset < start)
        return Meeting(out, length.registers, supply, (max(kinds), most, length.form, out.writable, older))

    @contextmanager
    def path(self, body: list[Statement], variables: dict[Any, Any]) -> Iterator[None]:
        """Statements that only some trials, or some turns, run."""
        self.variables, lists, self.own_lists = dict(variables), self.own_lists, {}
        try:
            with self.into(body):
                yield
        finally:
            self.own_lists = lists

    def branch(self, condition: Operand, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
        """Returns what the side that is taken returns."""
        if not isinstance(condition, Register):
            return then() if condition else otherwise()
        join, variables = Join(self), self.variables
        statement = Branch(join.label, condition, [], [], self.place)
        self.emit(statement)
        for body, side in ((statement.then, then), (statement.otherwise, otherwise)):
            with self.path(body, variables):
                join.leave(side())
        return join.close()

    def block(self, inside: Callable[[Join], Any]) -> Any:
        """Statements that may leave early, by the join that they are given."""
        join = Join(self)
        statement = Block(join.label, [])
        self.emit(statement)
        with self.into(statement.body):
            join.leave(inside(join))
        return join.close()

    def loop(self, turn: Callable[[], None], assigned: Collection[Any], needed_after: Collection[Any]) -> None:
        """Repeats `turn` until it leaves for an outer join. The variables' types are found by trying."""
        entry, start = self.variables, self.next_number()
        seen = {name: [entry[name]] for name in assigned if is_number(entry.get(name))}
        for _ in range(_MOST_ATTEMPTS):
            before, undo = Group([]), self.savepoint()
            with self.into(before.body):
                meetings = {name: self.meet(values, start, start, _varies(values)) for name, values in seen.items()}
                first = [each for name, met in meetings.items() for each in met.supply(entry.get(name, UNSET))]
            head = entry | {name: meeting.value for name, meeting in meetings.items()}
            statement = Loop([each for met in meetings.values() for each in met.registers], first, [], None, self.place)
            self.loop_depth += 1
            try:
                with self.path(statement.body, head):
                    turn()
                    settled = self.ended or self._settles(head, meetings, seen, start, needed_after, entry)
                    if settled and not self.ended:
                        statement.following = self._following(meetings)
            finally:
                self.loop_depth -= 1
            if settled:
                self.body += [before, statement]
                self.ended = True
                return
            undo()
        raise Unsupported("a variable keeps changing its type or size from turn to turn of a loop")

    def savepoint(self) -> Callable[[], None]:
        """A function that forgets whatever is written from now on."""
        body, length, variables = self.body, len(self.body), dict(self.variables)
        marks = [(join, len(join.paths)) for join in self.open_joins]

        def undo() -> None:
            self.body, self.variables, self.ended = body, dict(variables), False
            self.open_joins = [join for join, _ in marks]
            del body[length:]
            for join, mark in marks:
                del join.paths[mark:]

        return undo

    def _settles(
        self,
        head: dict[Any, Any],
        meetings: dict[Any, Meeting],
        seen: dict[Any, list[Any]],
        start: int,
        needed_after: Collection[Any],
        entry: dict[Any, Any],
    ) -> bool:
        """Whether the turn ends with variables that fit those it began with. If not, `seen` says what to try."""
        settled = True
        for name, value in self.variables.items():
            if (name in head or name in needed_after) and not _same(value, head.get(name, UNSET)):
                seen.setdefault(name, [entry.get(name, UNSET)]).append(value)
                with self.into([]):
                    form = self.meet(seen[name], start, start, _varies(seen[name])).form
                settled &= name in meetings and form == meetings[name].form
        return settled

    def _following(self, meetings: dict[Any, Meeting]) -> list[Operand]:
        # Arrays may swap places, so none is overwritten until all have been read.
        values = {name: self.snapshot(self.variables.get(name, UNSET), stand_ins=True) for name in meetings}
        return [each for name, meeting in meetings.items() for each in meeting.supply(values[name])]

    def snapshot(self, value: Any, stand_ins: bool = False) -> Any:
        """With each array that a later write could change copied: the channels, or else the stand-ins."""
        if isinstance(value, View) and (value.buffer.origins if stand_ins else value.buffer.space == "frame"):
            return replace(self.copy(value), sequence=value.sequence)
        if isinstance(value, Maybe):
            return replace(value, value=self.snapshot(value.value, stand_ins))
        if type(value) in (tuple, list) and not is_known(value):
            return type(value)(self.snapshot(item, stand_ins) for item in value)
        return value


def _varies(values: Sequence[Any]) -> bool:
    """A number that a loop assigns is taken to change, which saves an attempt."""
    return is_number(values[0])


def _together(parts: list[Meeting], build: Callable[[list[Any]], Any], split: Callable[[Any], Any]) -> Meeting:
    return Meeting(
        build([part.value for part in parts]),
        [register for part in parts for register in part.registers],
        lambda value: [each for part, item in zip(parts, split(value), strict=True) for each in part.supply(item)],
        tuple(part.form for part in parts) or "empty",
    )
