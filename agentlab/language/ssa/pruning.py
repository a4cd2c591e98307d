"""Dead code elimination. The reader makes a phi for every variable and loads every operand, whether used or not."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress

from agentlab.language.program import (
    Allocate,
    Block,
    Branch,
    Buffer,
    Check,
    Compute,
    Dense,
    Exit,
    ForPlayers,
    LightUp,
    Load,
    Loop,
    Operand,
    Register,
    Statement,
    Store,
)

_Used = Operand | Buffer


def prune(body: list[Statement]) -> None:
    """Removes the registers and local buffers that no effect depends on. A draw stays, as it moves the stream on."""
    bodies = list(_bodies(body))
    live = _live([statement for each in bodies for statement in each])
    for each in bodies:
        each[:] = [statement for statement in each if _is_needed(statement, live)]
    statements = [statement for each in bodies for statement in each]
    for statement in statements:
        if isinstance(statement, Exit):
            statement.values = list(compress(statement.values, (out in live for out in statement.label.results)))
    for statement in statements:
        if isinstance(statement, Block | Branch):
            statement.label.results = [out for out in statement.label.results if out in live]
        elif isinstance(statement, Loop):
            kept = [register in live for register in statement.carried]
            statement.carried = list(compress(statement.carried, kept))
            statement.first = list(compress(statement.first, kept))
            statement.following = statement.following and list(compress(statement.following, kept))


def _bodies(body: list[Statement]) -> Iterator[list[Statement]]:
    """The methods that a driver calls have been pruned on their own."""
    yield body
    for statement in body:
        if isinstance(statement, Branch):
            yield from _bodies(statement.then)
            yield from _bodies(statement.otherwise)
        elif isinstance(statement, Block | Loop | ForPlayers):
            yield from _bodies(statement.body)


def _live(statements: list[Statement]) -> set[_Used]:
    """Marks from the effects backwards. A local buffer depends on all that is stored in it."""
    needs: dict[_Used, list[_Used]] = defaultdict(list)
    pending: list[_Used] = []

    def hand_over(registers: Sequence[Register], operands: Sequence[Operand]) -> None:
        for register, operand in zip(registers, operands, strict=True):
            needs[register].append(operand)

    for statement in statements:
        match statement:
            case Compute(out, _, operands):
                needs[out] += operands
            case Load(out, buffer, index):
                needs[out] += buffer, index
            case Store(buffer, index, value):
                (needs[buffer] if buffer.space == "local" else pending).extend((index, value))
            case Exit(label, values):
                hand_over(label.results, values)
            case Loop(carried, first, _, following):
                hand_over(carried * 2, first + (following or first))
            case Branch(_, condition):
                pending.append(condition)
            case Check(holds, value):
                pending += holds, value
            case Dense(target, bias, products):
                pending += [run.buffer for run in (target, bias, *sum(products, ())) if run]
            case LightUp(channel, flags, level):
                pending += channel.buffer, flags.buffer, level
    live: set[_Used] = set()
    while pending:
        if (used := pending.pop()) not in live:
            live.add(used)
            pending += needs.get(used, ())
    return live


def _is_needed(statement: Statement, live: set[_Used]) -> bool:
    if isinstance(statement, Compute | Load):
        return statement.out in live
    return not isinstance(statement, Store | Allocate) or statement.buffer.space != "local" or statement.buffer in live
