"""Forward-mode derivatives: beside each number that depends on a setting, its derivative with respect to that one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Self, cast

from agentlab.language.partials import COMPARISONS, PARTIALS, Number
from agentlab.language.program import (
    Allocate,
    Block,
    Branch,
    Buffer,
    Compute,
    Exit,
    Kind,
    Label,
    Load,
    Loop,
    Method,
    Operand,
    Register,
    Statement,
    Store,
    kind_of,
    walk,
)
from agentlab.language.ssa.builder import Builder
from agentlab.likelihood.passes.slicing import Region, overlap, region_of

Tangents = dict[int, Operand]  # by direction; one that is left out is 0
Directions = dict[Operand | Region, set[int]]
# The derivatives of what a load of `personal` gives. It may emit statements.
Seeds = Callable[[Load, Builder], Tangents]
# Their slope can be infinite where their value is not, and a tangent of 0 must stay 0 there.
_STEEP = ("sqrt", "cbrt", "pow", "asin", "acos", "acosh", "atan2")


def with_tangents(program: list[Statement], seeds: Seeds, rows: int, builder: Builder) -> list[Statement]:
    """A promoted program that also has the tangents of its memory.

    Those of direction k lie `(k + 1) * rows` rows further on in the frame, and k + 1 in `exchange`.
    """
    return _Forward(*_directions(program, seeds), seeds, rows, builder).of(program)


def _directions(program: list[Statement], seeds: Seeds) -> tuple[Directions, Directions]:
    """Those in which each register and loaded region can have a tangent, and those that a store must write."""
    statements, found, count = list(walk(program)), defaultdict[Operand | Region, set[int]](set), -1
    stored = {region_of(each) for each in statements if isinstance(each, Store)}
    loaded = {region_of(each) for each in statements if isinstance(each, Load)}
    loaded |= {region for region in stored if region[0] == "exchange"}  # by the caller
    flows: list[tuple[Operand | Region, Operand | Region]] = []
    for each in statements:
        match each:
            case Compute(out, operation, operands) if out.kind == Kind.FLOAT:
                flows += ((out, one) for one, rule in zip(operands, PARTIALS[operation], strict=True) if rule)
            case Load(out, buffer) if out.kind == Kind.FLOAT:
                found[out] |= seeds(each, Builder()).keys() if buffer.space == "personal" else set()
                flows.append((out, region_of(each)))
            case Store(_, _, value):
                flows += ((region, value) for region in loaded if overlap(region, region_of(each)))
            case Exit(label, values):
                flows += zip(label.results, values, strict=True)
            case Loop(carried, first, _, following):
                flows += zip(carried * 2, first + (following or first), strict=True)
    while count < (count := sum(map(len, found.values()))):
        for target, source in flows:
            found[target] |= found[source]
    # A store must also clear the tangents that a load of a wider region would find.
    return found, {own: set().union(*(found[other] for other in loaded if overlap(other, own))) for own in stored}


class _Symbol(Number):
    """An operand on which the table of partial derivatives can work."""

    def __init__(self, builder: Builder, operand: Operand) -> None:
        self.builder, self.operand = builder, operand

    def compute(self, operation: str, *operands: "Self | float") -> Self:
        builder, given = self.builder, [each.operand if isinstance(each, _Symbol) else each for each in operands]
        if operation == "select":
            result = builder.cast(builder.select(given[0], given[1], given[2]), Kind.FLOAT)
        else:
            kind = Kind.BOOL if operation in COMPARISONS else Kind.FLOAT
            result = builder.compute(operation, kind, *(builder.cast(each, Kind.FLOAT) for each in given))
        return type(self)(builder, result)


class _Forward:
    def __init__(self, directions: Directions, written: Directions, seeds: Seeds, rows: int, builder: Builder) -> None:
        self.directions, self.written, self.seeds, self.rows, self.builder = directions, written, seeds, rows, builder
        self.tangents: dict[Operand, Tangents] = defaultdict(dict)
        self.labels: dict[Label, Label] = {}
        self.shadows: dict[Buffer, dict[int, Buffer]] = defaultdict(dict)
        for region, own in directions.items():
            if isinstance(region, tuple) and isinstance(local := region[0], Buffer):
                for k in sorted(own - self.shadows[local].keys()):
                    self.shadows[local][k] = Buffer("local", builder.next_number(), local.size)

    def of(self, body: list[Statement]) -> list[Statement]:
        with self.builder.into(copy := list[Statement]()):
            for statement in body:
                self._statement(statement)
        return copy

    def _statement(self, statement: Statement) -> None:
        emit = self.builder.emit
        match statement:
            case Block(label, inside):
                emit(Block(self._widened(label), self.of(inside)))
            case Branch(label, condition, then, otherwise):
                emit(Branch(self._widened(label), condition, self.of(then), self.of(otherwise)))
            case Exit(label, values):
                emit(Exit(self.labels[label], values + self._handed(label.results, values)))
            case Loop(carried, first, inside, following, place):
                heads, body = self._phis(carried), self.of(inside)
                following = following and following + self._handed(carried, following)
                emit(Loop(carried + heads, first + self._handed(carried, first), body, following, place))
            case Method(body=list(inside)):
                emit(replace(statement, body=self.of(inside)))
            case _:
                emit(statement)
                self._beside(statement)

    def _beside(self, statement: Statement) -> None:
        builder = self.builder
        match statement:
            case Compute(out) if self.directions[out]:
                self.tangents[out] = self._derivatives(statement)
            case Load(out, buffer) if buffer.space == "personal":
                self.tangents[out] = self.seeds(statement, builder)
            case Load(out, buffer, index):
                for k in sorted(self.directions[out]):
                    self.tangents[out][k] = tangent = builder.register(Kind.FLOAT)
                    builder.emit(Load(tangent, self._shadow(buffer, k), index, statement.place))
            case Store(buffer, _, value):
                for k in sorted(self.written[region_of(statement)]):
                    builder.emit(
                        replace(statement, buffer=self._shadow(buffer, k), value=self.tangents[value].get(k, 0.0))
                    )
            case Allocate(buffer):
                builder.body += (Allocate(shadow, True) for shadow in self.shadows[buffer].values())

    def _shadow(self, buffer: Buffer, k: int) -> Buffer:
        if buffer.space == "local":
            return self.shadows[buffer][k]
        return Buffer(
            buffer.space, buffer.offset + (k + 1) * (self.rows if buffer.space == "frame" else 1), buffer.size
        )

    def _derivatives(self, statement: Compute) -> Tangents:
        builder, operands, sums = self.builder, statement.operands, Tangents()
        if statement.operation == "select":  # The side that is not taken may be NaN.
            first, second = (self.tangents[each] for each in operands[1:])
            directions = sorted(self.directions[statement.out])
            return {k: builder.select(operands[0], first.get(k, 0.0), second.get(k, 0.0)) for k in directions}
        symbols = [_Symbol(builder, each) for each in (statement.out, *operands)]
        for operand, rule in zip(operands, PARTIALS[statement.operation], strict=True):
            if not (rule and self.tangents[operand]):
                continue
            partial = rule(*symbols)
            slope = partial.operand if isinstance(partial, _Symbol) else cast(float, partial)
            for k, tangent in self.tangents[operand].items():
                term = self._product(slope, tangent)
                if statement.operation in _STEEP:
                    term = builder.select(builder.compare("Eq", tangent, 0.0), 0.0, term)
                sums[k] = builder.compute("add", Kind.FLOAT, sums[k], term) if k in sums else term
        return sums

    def _product(self, slope: Operand, tangent: Operand) -> Operand:
        if kind_of(slope) == Kind.BOOL:
            return self.builder.select(slope, tangent, 0.0)
        slope = self.builder.cast(slope, Kind.FLOAT)
        if 1.0 in (slope, tangent):
            return tangent if slope == 1.0 else slope
        return self.builder.compute("multiply", Kind.FLOAT, slope, tangent)

    def _widened(self, label: Label) -> Label:
        self.labels[label] = Label(label.number, label.results + self._phis(label.results))
        return self.labels[label]

    def _phis(self, registers: Iterable[Register]) -> list[Register]:
        phis: list[Register] = []
        for register in registers:
            for k in sorted(self.directions[register]):
                phis.append(self.builder.register(Kind.FLOAT))
                self.tangents[register][k] = phis[-1]
        return phis

    def _handed(self, registers: Sequence[Register], values: Sequence[Operand]) -> list[Operand]:
        pairs = zip(registers, values, strict=True)
        return [
            self.tangents[value].get(k, 0.0) for register, value in pairs for k in sorted(self.directions[register])
        ]
