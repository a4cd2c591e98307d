"""Changes to a program that has been read. A back end sees only their results, and so needs no code for them."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from agentlab.language.program import (
    Allocate,
    Block,
    Branch,
    Buffer,
    Compute,
    Dense,
    Exit,
    ForPlayers,
    Kind,
    Label,
    LightUp,
    Load,
    Loop,
    Method,
    Operand,
    Place,
    Register,
    Run,
    Statement,
    Store,
    walk,
)

_NOWHERE = Place("", 0)
_FIRST_NUMBER = 10**7  # past any that the reader gives


def rewrite(body: Sequence[Statement], change: Callable[[Statement], Sequence[Statement]]) -> list[Statement]:
    """A copy in which `change` has replaced each statement that holds no others."""
    result: list[Statement] = []
    for statement in body:
        if isinstance(statement, Branch):
            sides = rewrite(statement.then, change), rewrite(statement.otherwise, change)
            result.append(replace(statement, then=sides[0], otherwise=sides[1]))
        elif isinstance(statement, Block | Loop | Method | ForPlayers):
            result.append(
                statement if statement.body is None else replace(statement, body=rewrite(statement.body, change))
            )
        else:
            result += change(statement)
    return result


def with_buffers(body: Sequence[Statement], moved: Callable[[Buffer], Buffer]) -> list[Statement]:
    """A copy that reads each buffer from where `moved` says."""

    def run(old: Run) -> Run:
        return old._replace(buffer=moved(old.buffer))

    def change(statement: Statement) -> list[Statement]:
        if isinstance(statement, Load):
            return [replace(statement, buffer=moved(statement.buffer))]
        if isinstance(statement, Dense):
            products = [(run(weights), run(inputs)) for weights, inputs in statement.products]
            return [replace(statement, bias=statement.bias and run(statement.bias), products=products)]
        return [statement]

    return rewrite(body, change)


def accesses(body: Sequence[Statement]) -> Iterator[tuple[Buffer, range, bool]]:
    """Each buffer that is used, the rows of its space that this may touch, and whether they are written."""

    def of(run: Run, is_written: bool) -> tuple[Buffer, range, bool]:
        return run.buffer, range(run.buffer.offset + run.start, run.buffer.offset + run.start + run.size), is_written

    for each in walk(list(body)):
        if isinstance(each, Load | Store):
            start, size = (each.index, 1) if isinstance(each.index, int) else (0, each.buffer.size)
            yield of(Run(each.buffer, start, size), isinstance(each, Store))
        elif isinstance(each, Dense):
            yield of(each.out, True)
            yield from (of(run, False) for run in (each.bias, *itertools.chain(*each.products)) if run)
        elif isinstance(each, LightUp):
            yield from (of(each.channel, True), of(each.flags, False))


class Editor:
    """Makes the new statements, with registers that are numbered apart from the reader's."""

    def __init__(self) -> None:
        self._numbers = itertools.count(_FIRST_NUMBER)

    def register(self, kind: Kind) -> Register:
        return Register(next(self._numbers), kind)

    def guarded(self, flags: Buffer, body: list[Statement]) -> list[Statement]:
        """`body`, for a player whose element of `flags` is not 0."""
        player, flag, is_set = self.register(Kind.INT), self.register(Kind.FLOAT), self.register(Kind.BOOL)
        end = Label(next(self._numbers))
        return [
            Load(player, Buffer("player", 0, 1, Kind.INT), 0, _NOWHERE),
            Load(flag, flags, player, _NOWHERE),
            Compute(is_set, "!=", (flag, 0.0), _NOWHERE),
            Branch(end, is_set, [*body, Exit(end, [])], [Exit(end, [])]),
        ]

    def lesioned(self, body: list[Statement], shadows: Mapping[range, int], skips_lights: bool) -> list[Statement]:
        """Each store to lesionable rows gives way to the lesion, if there is one, and leaves its value in a shadow."""

        def held(store: Store) -> list[Statement]:
            buffer, index, place = store.buffer, store.index, store.place
            shift = next(shift for rows, shift in shadows.items() if buffer.offset in rows)
            clamp, is_held, value = map(self.register, (Kind.FLOAT, Kind.BOOL, Kind.FLOAT))
            return [
                Store(Buffer("frame", buffer.offset + shift, buffer.size), index, store.value, place),
                Load(clamp, Buffer("clamps", buffer.offset, buffer.size), index, place),
                Compute(is_held, "==", (clamp, clamp), place),
                Compute(value, "select", (is_held, clamp, store.value), place),
                Store(buffer, index, value, place),
            ]

        return self._redirected(body, list(shadows), held, skips_lights)

    def ignoring(self, body: list[Statement], ignored: Sequence[range]) -> list[Statement]:
        """Without the stores to some rows."""
        return self._redirected(body, ignored, lambda store: [], skips_lights=False)

    def _redirected(
        self,
        body: list[Statement],
        spans: Sequence[range],
        instead: Callable[[Store], list[Statement]],
        skips_lights: bool,
    ) -> list[Statement]:
        def is_inside(buffer: Buffer) -> bool:
            return buffer.space == "frame" and bool(buffer.size) and any(buffer.offset in rows for rows in spans)

        def change(statement: Statement) -> list[Statement]:
            if isinstance(statement, Store):
                return instead(statement) if is_inside(statement.buffer) else [statement]
            if isinstance(statement, Dense) and is_inside(statement.out.buffer):
                return self._by_way_of_a_copy(statement.out, lambda out: replace(statement, out=out), instead)
            if isinstance(statement, LightUp) and is_inside(statement.channel.buffer) and not skips_lights:
                return self._by_way_of_a_copy(statement.channel, lambda out: replace(statement, channel=out), instead)
            return [statement]

        return rewrite(body, change) if spans else body

    def _by_way_of_a_copy(
        self, out: Run, writer: Callable[[Run], Statement], store: Callable[[Store], list[Statement]]
    ) -> list[Statement]:
        copy, value = Buffer("local", next(self._numbers), out.size), self.register(Kind.FLOAT)
        index, place, following, goes_on = map(self.register, (Kind.INT, Kind.INT, Kind.INT, Kind.BOOL))
        done, going = Label(next(self._numbers)), Label(next(self._numbers))
        turn: list[Statement] = [
            Compute(goes_on, "<", (index, out.size), _NOWHERE),
            Branch(going, goes_on, [Exit(going, [])], [Exit(done, [])]),
            Load(value, copy, index, _NOWHERE),
            Compute(place, "add", (index, out.start), _NOWHERE),
            *store(Store(out.buffer, place, value, _NOWHERE)),
            Compute(following, "add", (index, 1), _NOWHERE),
        ]
        first: list[Operand] = [0]
        return [
            Allocate(copy, False),
            writer(Run(copy, 0, out.size)),
            Block(done, [Loop([index], first, turn, [following])]),
        ]
