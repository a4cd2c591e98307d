"""Keeps only what can reach the likelihood. Most of a task, and with it every draw, usually cannot."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import compress

from agentlab.language.program import (
    Allocate,
    Block,
    Branch,
    Buffer,
    Check,
    Compute,
    Draw,
    Exit,
    Load,
    Loop,
    Method,
    Operand,
    Register,
    Statement,
    Store,
)

# The rows of one space, or of one local array.
Region = tuple[Buffer | str, range]


def region_of(access: Load | Store) -> Region:
    buffer, index = access.buffer, access.index
    start = 0 if buffer.space == "local" else buffer.offset
    rows = range(start + index, start + index + 1) if isinstance(index, int) else range(start, start + buffer.size)
    return buffer if buffer.space == "local" else buffer.space, rows


def overlap(first: Region, second: Region) -> bool:
    return first[0] == second[0] and first[1].start < second[1].stop and second[1].start < first[1].stop


def sliced(program: list[Statement]) -> list[Statement]:
    """The statements on which the stores to `exchange` depend, and the checks that would not bring a draw back."""
    graph = _Dependences(program)
    live = _reached(graph.needs, graph.results)
    needed_by: dict[Hashable, list[Hashable]] = defaultdict(list)
    for node, needs in graph.needs.items():
        for need in needs:
            needed_by[need].append(node)
    chancy = _reached(needed_by, (each for each in graph.needs if isinstance(each, Draw) and each not in live))
    checks = (each for each in graph.needs if isinstance(each, Check) and each not in chancy)
    return _only(program, _reached(graph.needs, [*graph.results, *checks]))


class _Dependences:
    """What each statement, register and region of memory `needs`, for its value or in order to be reached."""

    def __init__(self, program: list[Statement]) -> None:
        self.needs: dict[Hashable, list[Hashable]] = defaultdict(list)
        self.results: list[Store] = []
        self._stores: dict[Region, list[Hashable]] = defaultdict(list)
        self._loaded: set[Region] = set()
        self._visit(program, None)
        for region in self._loaded:
            self.needs[region] += (
                each for own, stores in self._stores.items() if overlap(own, region) for each in stores
            )

    def _visit(self, body: list[Statement], around: Statement | None) -> None:
        for statement in body:
            needs = self.needs[statement]
            needs.append(around)
            match statement:
                case Compute(out, _, operands):
                    self.needs[out] += statement, *_registers(operands)
                case Draw(out):
                    self.needs[out].append(statement)
                case Load(out, buffer, index):
                    self.needs[out] += statement, buffer, region_of(statement), *_registers([index])
                    self._loaded.add(region_of(statement))
                case Store(buffer, index, value):
                    needs += buffer, *_registers([index, value])
                    self._stores[region_of(statement)].append(statement)
                    self.results += [statement] * (buffer.space == "exchange")
                case Allocate(buffer):
                    self.needs[buffer].append(statement)
                case Check(holds, value):
                    needs += _registers([holds, value])
                case Exit(label, values):
                    self.needs[label].append(statement)
                    self._hand_over(label.results, values, statement)
                case Block(label, inside):
                    needs += label, inside[-1]
                    self._visit(inside, statement)
                case Branch(label, condition, then, otherwise):
                    needs += label, condition, then[-1], otherwise[-1]
                    self._visit(then + otherwise, statement)
                case Loop(carried, first, inside, following):
                    needs += inside[-1:] * (following is None)
                    self._hand_over(carried * 2, first + (following or first), statement)
                    self._visit(inside, statement)
                case Method(body=list(inside)):
                    self._visit(inside, statement)

    def _hand_over(self, registers: Sequence[Register], operands: Sequence[Operand], by: Statement) -> None:
        for register, operand in zip(registers, operands, strict=True):
            self.needs[register] += by, *_registers([operand])


def _registers(operands: Iterable[Operand]) -> list[Register]:
    return [each for each in operands if isinstance(each, Register)]


def _reached(edges: dict[Hashable, list[Hashable]], starts: Iterable[Hashable]) -> set[Hashable]:
    reached, pending = set[Hashable](), list(starts)
    while pending:
        if (node := pending.pop()) not in reached:
            reached.add(node)
            pending += edges.get(node, ())
    return reached


def _only(body: list[Statement], live: set[Hashable]) -> list[Statement]:
    """It changes the labels, which are the promoted copy's own."""
    kept: list[Statement] = []
    for statement in (each for each in body if each in live):
        match statement:
            case Exit(label, values):
                statement = Exit(label, list(compress(values, (out in live for out in label.results))))
            case Branch(_, _, then, otherwise):
                statement = replace(statement, then=_only(then, live), otherwise=_only(otherwise, live))
            case Block(_, inside) | Method(body=list(inside)):
                statement = replace(statement, body=_only(inside, live))
            case Loop(carried, first, inside, following, place):
                wanted = [register in live for register in carried]
                following = following and list(compress(following, wanted))
                statement = Loop(
                    [*compress(carried, wanted)], [*compress(first, wanted)], _only(inside, live), following, place
                )
        if isinstance(statement, Block | Branch):
            statement.label.results = [out for out in statement.label.results if out in live]
        kept.append(statement)
    return kept
