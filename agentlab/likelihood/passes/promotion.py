"""Unrolls short loops, and moves the frame's rows and small arrays into registers.

The frame has a value for each lane. A register has only one if it follows from the person's trials alone, so that a
choice indexes a table with one load. Registers also show exactly what depends on what.
"""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from agentlab.engine.passes import rewrite
from agentlab.language.folding import FOLDED
from agentlab.language.program import (
    Allocate,
    Block,
    Branch,
    Buffer,
    Check,
    Compute,
    Dense,
    Draw,
    Exit,
    ForPlayers,
    Kind,
    Label,
    LightUp,
    Load,
    Loop,
    Method,
    Operand,
    Register,
    Statement,
    Store,
    Unsupported,
    kind_of,
    walk,
)
from agentlab.language.ssa.builder import Builder

# One number in memory: a local array or "frame", and the row.
Cell = tuple[Buffer | str, int]
Cells = dict[Cell, Operand]
_MOST_TURNS, _MOST_UNROLLED_STATEMENTS, _MOST_PRODUCTS = 128, 4000, 2048
# An array of up to this size is indexed by a chain of selections, and a larger one stays in memory.
_MOST_SELECTED = 4
_TYPES = {Kind.BOOL: bool, Kind.INT: int, Kind.FLOAT: float}


def promoted(program: list[Statement], checked: Collection[Check], builder: Builder) -> list[Statement]:
    """Only the `checked` are kept. Raises `Unsupported` for a large network, or for code that Python runs."""
    program = rewrite(program, lambda each: [each] * (not isinstance(each, Check) or each in checked))
    unrolled = _Copy(builder, lambda cell: False).of(program)
    resident = {cell for each in walk(unrolled) if _needs_memory(each) for cell in _cells(each)}
    return _Copy(builder, lambda cell: cell not in resident).of(unrolled)


def _needs_memory(statement: Statement) -> bool:
    if not isinstance(statement, Load | Store):
        return False
    return isinstance(statement.index, Register) and statement.buffer.size > _MOST_SELECTED


def _needs_its_method(statement: Statement) -> bool:
    """A draw takes its stream from the method, and a loop that may be endless its name."""
    return isinstance(statement, Draw) or (isinstance(statement, Loop) and statement.place is not None)


def _cells(statement: Statement) -> list[Cell]:
    """Those that it may touch."""
    if not isinstance(statement, Load | Store | Allocate) or statement.buffer.space not in ("frame", "local"):
        return []
    buffer, index = statement.buffer, getattr(statement, "index", None)
    places = [index] if isinstance(index, int) else range(buffer.size)
    return [(buffer, place) if buffer.space == "local" else ("frame", buffer.offset + place) for place in places]


def _fold(statement: Compute, operands: Sequence[Operand]) -> Operand | None:
    if statement.operation == "select" and not isinstance(operands[0], Register):
        return operands[1 if operands[0] else 2]
    if statement.operation not in FOLDED or any(isinstance(each, Register) for each in operands):
        return None
    value = FOLDED[statement.operation](*operands)
    return _TYPES[statement.out.kind](value) if statement.out.kind == Kind.FLOAT or math.isfinite(value) else None


class _Copy:
    """Copies a program with new registers. Each cell that `is_promoted` has its present value in `cells`."""

    def __init__(self, builder: Builder, is_promoted: Callable[[Cell], bool]) -> None:
        self.builder, self.is_promoted = builder, is_promoted
        self.values: dict[Register, Operand] = {}
        self.wholes: dict[Operand, Register] = {}  # the whole number that a float was made from
        self.cells: Cells = {}
        self.arrivals: dict[Label, list[tuple[Exit, Cells, list[Statement]]]] = {}

    def of(self, body: list[Statement]) -> list[Statement]:
        with self.builder.into(copy := list[Statement]()):
            self._emit(body)
        return copy

    def _value(self, operand: Operand) -> Operand:
        return self.values[operand] if isinstance(operand, Register) else operand

    def _renamed(self, register: Register) -> Register:
        self.values[register] = new = self.builder.register(register.kind)
        return new

    def _as(self, value: Operand, kind: Kind) -> Operand:
        """Memory converts without a check, and so does this."""
        if (kind_of(value), kind) == (Kind.FLOAT, Kind.INT) and (isinstance(value, Register) or not abs(value) < 2**53):
            return self.wholes.get(value) or self.builder.compute("convert", kind, value)
        converted = self.builder.cast(value, kind)
        if isinstance(value, Register) and (value.kind, kind) == (Kind.INT, Kind.FLOAT):
            self.wholes[converted] = value
        return converted

    def _emit(self, body: list[Statement]) -> None:
        for statement in body:
            if not self.builder.terminated:
                self._statement(statement)

    def _statement(self, statement: Statement) -> None:
        builder = self.builder
        match statement:
            case Compute(out, _, operands):
                known = tuple(map(self._value, operands))
                if statement.operation == "convert":
                    self.values[out] = self._as(known[0], out.kind)
                elif (folded := _fold(statement, known)) is None:
                    builder.emit(replace(statement, out=self._renamed(out), operands=known))
                else:
                    self.values[out] = folded
            case Load(_, _, index) | Store(_, index):
                self._access(replace(statement, index=self._value(index)))
            case Allocate():
                self.cells |= dict.fromkeys(filter(self.is_promoted, _cells(statement)), 0.0)
                builder.emit(statement)
            case Check(holds, value) if self._value(holds) is not True:
                builder.emit(replace(statement, holds=self._value(holds), value=self._value(value)))
                builder.terminated = self._value(holds) is False
            case Draw(out):
                builder.emit(Draw(self._renamed(out)))
            case Exit(label, values):
                builder.emit(leaving := Exit(label, list(map(self._value, values))))
                self.arrivals[label].append((leaving, dict(self.cells), builder.body))
                builder.terminated = True
            case Block(label, inside):
                self._construct(label, True, [inside])
            case Branch(label, condition, then, otherwise):
                holds = self._value(condition)
                self._construct(
                    label, holds, [then, otherwise] if isinstance(holds, Register) else [then if holds else otherwise]
                )
            case Loop():
                self._loop(statement)
            case Method(body=None) | LightUp() | ForPlayers():
                raise Unsupported("it is not all arithmetic")
            case Method(body=list(inside)) if any(map(_needs_its_method, walk(inside))):
                builder.emit(replace(statement, body=self.of(inside), single=False))
            case Method(body=list(inside)):
                self._emit(inside)
            case Dense():
                self._emit(_spelt_out(statement, builder))

    def _access(self, statement: Load | Store) -> None:
        builder, cells, index = self.builder, _cells(statement), statement.index
        if isinstance(statement, Store):
            value = self._value(statement.value)
        if not any(map(self.is_promoted, cells)):
            if isinstance(statement, Load):
                builder.emit(replace(statement, out=self._renamed(statement.out)))
            else:
                builder.emit(replace(statement, value=value))
        elif isinstance(index, Register):
            found = [self._element(statement, place) for place in range(len(cells))]
            for place, (out, old) in enumerate(found):
                here = builder.compare("Eq", index, place)
                if isinstance(statement, Store):
                    self.values[out] = builder.select(here, value, old)
                    self._access(replace(statement, index=place, value=out))
                else:
                    self.values[statement.out] = builder.select(here, old, self.values[statement.out]) if place else old
        elif isinstance(statement, Load):
            self.values[statement.out] = self._as(self.cells.get(cells[0], 0.0), statement.out.kind)
        else:
            self.cells[cells[0]] = value

    def _element(self, statement: Load | Store, place: int) -> tuple[Register, Operand]:
        out = self.builder.register(statement.out.kind if isinstance(statement, Load) else Kind.FLOAT)
        self._access(Load(out, statement.buffer, place, statement.place))
        return out, self.values[out]

    def _construct(self, label: Label, condition: Operand, sides: list[list[Statement]]) -> None:
        builder, before, bodies = self.builder, self.cells, []
        arrivals = self.arrivals[label] = []
        for side in sides:
            self.cells = dict(before)
            bodies.append(self.of(side))
        if len(sides) == 1 and all(body is bodies[0] for _, _, body in arrivals):  # Nothing leaves early for its end.
            builder.body += bodies[0][: -1 if arrivals else None]
            for leaving, self.cells, _ in arrivals:
                self.values.update(zip(label.results, leaving.values, strict=True))
        else:
            end = Label(builder.next_number(), list(map(self._renamed, label.results)))
            self.cells = before | self._merged(end, arrivals, before)
            builder.emit(Branch(end, condition, bodies[0], bodies[1]) if len(bodies) > 1 else Block(end, bodies[0]))
        builder.terminated = not arrivals

    def _merged(self, end: Label, arrivals: list[tuple[Exit, Cells, list[Statement]]], before: Cells) -> Cells:
        """The cells that some path has changed. Each becomes a result of the label, unless it is one constant."""
        merged: Cells = {}
        for cell in dict.fromkeys(cell for _, cells, _ in arrivals for cell in cells):
            values = [cells.get(cell, 0.0) for _, cells, _ in arrivals]
            first = values[0]
            if all(value == first for value in values) and (
                first is before.get(cell) or not isinstance(first, Register)
            ):
                merged[cell] = first
                continue
            merged[cell] = result = self.builder.register(max(map(kind_of, values)))
            end.results.append(result)
            for value, (leaving, _, body) in zip(values, arrivals, strict=True):
                with self.builder.into(casts := list[Statement]()):
                    leaving.values.append(self._as(value, result.kind))
                body[-1:-1] = casts
        for leaving, _, _ in arrivals:
            leaving.label = end
        return merged

    def _loop(self, loop: Loop) -> None:
        builder, entering = self.builder, list(map(self._value, loop.first))
        if self._is_short(loop, entering):
            while not builder.terminated:
                self.values.update(zip(loop.carried, entering, strict=True))
                self._emit(loop.body)
                entering = [] if builder.terminated else list(map(self._value, loop.following or []))
            return
        writers = (each for each in walk(loop.body) if isinstance(each, Store))
        written = list(dict.fromkeys(cell for each in writers for cell in _cells(each) if self.is_promoted(cell)))
        entering += [self._as(self.cells.get(cell, 0.0), Kind.FLOAT) for cell in written]
        heads = [builder.register(Kind.FLOAT) for _ in written]
        copy = Loop([*map(self._renamed, loop.carried), *heads], entering, [], None, loop.place)
        self.cells = self.cells | dict(zip(written, heads, strict=True))
        with builder.into(copy.body):
            self._emit(loop.body)
            if not builder.terminated:
                following = (self._as(self.cells[cell], Kind.FLOAT) for cell in written)
                copy.following = [*map(self._value, loop.following or []), *following]
        builder.emit(copy)
        builder.terminated = True

    def _is_short(self, loop: Loop, entering: Sequence[Operand]) -> bool:
        """Whether its counter alone shows that it ends soon. The first branch of a turn is the loop's test."""
        test = next((each for each in loop.body if isinstance(each, Branch)), None)
        size, carried = sum(1 for _ in walk(loop.body)), list(entering)
        known: dict[Register, Operand] = {}

        def value(operand: Operand) -> Operand:
            return known.get(operand, operand) if isinstance(operand, Register) else operand

        for _ in range(min(_MOST_TURNS, _MOST_UNROLLED_STATEMENTS // size) + 1 if test else 0):
            known.clear()
            known.update(zip(loop.carried, carried, strict=True))
            for each in (each for each in loop.body if isinstance(each, Compute)):
                if (folded := _fold(each, list(map(value, each.operands)))) is not None:
                    known[each.out] = folded
            assert test
            if isinstance(holds := value(test.condition), Register):
                return False
            last = (test.then if holds else test.otherwise)[-1]
            if isinstance(last, Exit) and last.label is not test.label:
                return True
            carried = list(map(value, loop.following or loop.carried))
        return False


def _spelt_out(dense: Dense, builder: Builder) -> list[Statement]:
    """A small matrix product, as single multiplications."""
    if sum(weights.size for weights, _ in dense.products) > _MOST_PRODUCTS:
        raise Unsupported("it has a large matrix product")
    with builder.into(body := list[Statement]()):
        for row in range(dense.out.size):
            total = (
                builder.cast(builder.load(dense.bias.buffer, dense.bias.start + row), Kind.FLOAT) if dense.bias else 0.0
            )
            for weights, inputs in dense.products:
                for column in range(inputs.size):
                    weight = builder.load(weights.buffer, weights.start + row * inputs.size + column)
                    factors = (
                        builder.cast(each, Kind.FLOAT)
                        for each in (weight, builder.load(inputs.buffer, inputs.start + column))
                    )
                    total = builder.compute("add", Kind.FLOAT, total, builder.compute("multiply", Kind.FLOAT, *factors))
            builder.store(dense.out.buffer, dense.out.start + row, total)
    return body
