"""Runs a program on symbols. Loops unroll, both sides of a branch are followed, and arithmetic alone is left."""

import itertools
import math
import operator
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from agentlab.language import program
from agentlab.language.folding import FOLDED
from agentlab.language.program import Buffer, Kind, Label, Operand, Place, Register, Run, Statement, Unsupported
from agentlab.support.arrays import Array

_MOST_STATEMENTS, _MOST_OPEN_TURNS = 3_000_000, 5000
_NUMBERS = itertools.count()
_ON_TRUTHS = {"and": "multiply", "or": "maximum", "xor": "!="}
_ON_BITS = ("and", "or", "xor", "shift_left", "shift_right", "set_bit", "has_bit")
_FOLDED: dict[str, Callable[..., float]] = FOLDED | {
    "shift_left": operator.lshift,
    "shift_right": operator.rshift,
    "modulo": np.mod,
}


@dataclass(eq=False, slots=True)
class Symbol:
    """A number that depends on what is given, or for three operations a whole run of numbers.

    "given" is the run of the name `detail`, and "dense" the product of a `Matrix` with its operands. "row" is number
    `detail` of such a run. "unknown" stands for what no graph can hold, with the reason as its `detail`.
    """

    operation: str
    operands: tuple["Value", ...] = ()
    detail: Hashable = None
    place: Place | None = None
    number: int = field(default_factory=_NUMBERS.__next__)  # so that a symbol always comes after its operands


Value = Symbol | bool | int | float
Memory = dict[Hashable, Value]


@dataclass(frozen=True, eq=False)
class Matrix:
    """A matrix that is the same for all samples: known numbers, or those of a given run from `start` on."""

    numbers: Symbol | Array
    start: int
    rows: int


class _Arrival(NamedTuple):
    """A path that has reached a label: when it is taken, its values, and what it has written since the label opened."""

    condition: Value
    values: list[Value]
    written: Memory


def symbols_in(values: Iterable[Value]) -> list[Symbol]:
    """Those among the values and all that they are made from, each after its operands."""
    found = set(waiting := [value for value in values if isinstance(value, Symbol)])
    while waiting:
        symbol = waiting.pop()
        matrix = symbol.detail.numbers if isinstance(symbol.detail, Matrix) else None
        new = {each for each in (*symbol.operands, matrix) if isinstance(each, Symbol)} - found
        found |= new
        waiting += new
    return sorted(found, key=lambda symbol: symbol.number)


class Flattening:
    """One trial's memory, in symbols.

    Args:
        in_frame: What a row of the frame holds before anything is written.
        unchanging: For a buffer that no part writes: the known numbers or the given run that it is in, and where.
        clamps: For each row of the frame, the value at which a lesion holds it, or NaN.
    """

    def __init__(
        self,
        in_frame: Callable[[int], Value],
        unchanging: Callable[[Buffer], tuple[Symbol | Array, int]],
        clamps: Array,
    ) -> None:
        self.in_frame, self._unchanging, self._clamps = in_frame, unchanging, clamps
        self._layers: list[Memory] = [{}]  # each open construct writes into one of its own
        self._registers: dict[Register, Value] = {}
        self._open: dict[Label, tuple[int, list[_Arrival]]] = {}
        self._made: dict[Hashable, Symbol] = {}
        self._path: Value = True
        self._place: Place | None = None
        self._draws: list[Symbol] = []
        self._statements = 0

    def row(self, row: int) -> Value:
        """What a row of the frame holds now."""
        return self._at(row)

    def forget(self, rows: Iterable[int]) -> None:
        """These rows hold what `in_frame` says again, since others have written them."""
        for row in rows:
            self._layers[0].pop(row, None)

    def run(self, body: Sequence[Statement]) -> bool:
        """Returns whether any path gets to its end."""
        self._statements += len(body)
        if self._statements > _MOST_STATEMENTS:
            raise Unsupported(f"it takes over {_MOST_STATEMENTS:,} operations outside matrix products", self._place)
        return all(map(self._run, body))

    def _run(self, statement: Statement) -> bool:
        if place := getattr(statement, "place", None):
            self._place = place
            while self._draws:  # a draw has no line of its own, so it gets that of what follows
                self._draws.pop().place = place
        match statement:
            case program.Compute():
                self._registers[statement.out] = self._of_statement(statement)
            case program.Load(out, buffer, index):
                self._registers[out] = self._load(buffer, self._value(index))
            case program.Store(buffer, index, value):
                self._store(buffer, self._value(index), self._value(value))
            case program.Allocate(buffer, zeroed):
                self._layers[-1] |= {(buffer, index): 0 for index in range(buffer.size * zeroed)}
            case program.Check(holds):
                return self._value(holds) is not False
            case program.Dense():
                self._dense(statement)
            case program.Exit(label, values):
                depth, arrivals = self._open[label]
                written = {key: value for layer in self._layers[depth:] for key, value in layer.items()}
                arrivals.append(_Arrival(self._path, list(map(self._value, values)), written))
                return False
            case program.Block(label, body):
                return self._construct(label, [(True, body)])
            case program.Branch(label, condition, then, otherwise):
                taken = self._value(condition)
                return self._construct(label, [(taken, then), (self._compute("==", taken, 0), otherwise)])
            case program.Loop():
                self._loop(statement)
                return False
            case program.Draw(out):
                self._draws.append(Symbol("unknown", (), "it draws a random number", self._place))
                self._registers[out] = self._draws[-1]
            case _:
                raise Unsupported("it uses an operation that has no derivative", self._place)
        return True

    def _value(self, operand: Operand) -> Value:
        return self._registers[operand] if isinstance(operand, Register) else operand

    def _of_statement(self, statement: program.Compute) -> Value:
        operation, kind, operands = statement.operation, statement.out.kind, list(map(self._value, statement.operands))
        if operation == "convert":
            is_cut = program.kind_of(statement.operands[0]) > kind
            result = self._compute("trunc", *operands) if is_cut else operands[0]
        elif kind == Kind.BOOL and operation in _ON_TRUTHS:
            result = self._compute(_ON_TRUTHS[operation], *operands)
        else:
            result = self._compute(operation, *operands)
        return result if isinstance(result, Symbol) or not math.isfinite(result) else (bool, int, float)[kind](result)

    def _compute(self, operation: str, *operands: Value) -> Value:
        if operation == "select" and (not isinstance(operands[0], Symbol) or operands[1] == operands[2]):
            return operands[1] if operands[0] else operands[2]
        if not any(isinstance(each, Symbol) for each in operands):
            if function := _FOLDED.get(operation):
                return function(*operands)
            if function := getattr(np, operation, None):
                with np.errstate(all="ignore"):
                    return function(*operands).item()
        if operation in _ON_BITS:
            return Symbol("unknown", (), "it works on the bits of a number", self._place)
        for this, other in (operands, operands[::-1]) if operation in ("add", "multiply") else ():
            if other == (operation == "multiply"):
                return this
            if other == 0:
                return 0
        return self._symbol(operation, operands)

    def _symbol(self, operation: str, operands: tuple[Value, ...], detail: Hashable = None) -> Symbol:
        if (key := (operation, operands, detail)) not in self._made:
            self._made[key] = Symbol(operation, operands, detail, self._place)
        return self._made[key]

    def _at(self, key: Hashable) -> Value:
        """A row of the frame has its number as its key, and an element of a local array the buffer and its index."""
        for layer in reversed(self._layers):
            if key in layer:
                return layer[key]
        return self.in_frame(key) if isinstance(key, int) else 0

    def _load(self, buffer: Buffer, index: Value) -> Value:
        if isinstance(index, Symbol):
            total: Value = 0
            for place in _possible(index, buffer.size):
                term = self._compute("select", self._compute("==", index, place), self._load(buffer, place), 0)
                total = self._compute("add", total, term)
            return total
        if buffer.space in ("frame", "local"):
            return self._at(buffer.offset + int(index) if buffer.space == "frame" else (buffer, index))
        numbers, start = self._unchanging(buffer)
        if isinstance(numbers, Symbol):
            return self._symbol("row", (numbers,), start + int(index))
        return (bool, int, float)[buffer.kind](numbers[start + int(index)])

    def _store(self, buffer: Buffer, index: Value, value: Value) -> None:
        if isinstance(index, Symbol):
            for place in _possible(index, buffer.size):
                here = self._compute("==", index, place)
                self._store(buffer, place, self._compute("select", here, value, self._load(buffer, place)))
        elif buffer.space == "frame":
            held = float(self._clamps[row := buffer.offset + int(index)])
            self._layers[-1][row] = value if math.isnan(held) else held
        else:
            self._layers[-1][buffer, index] = value

    def _read(self, run: Run) -> list[Value]:
        return [self._load(run.buffer, run.start + index) for index in range(run.size)]

    def _dense(self, layer: program.Dense) -> None:
        totals: list[Value] = self._read(layer.bias) if layer.bias else [0] * layer.out.size
        for weights, inputs in layer.products:
            # On a path that is not taken the inputs may be NaN, which would reach the gradient of the weights.
            vector = tuple(self._compute("select", self._path, each, 0) for each in self._read(inputs))
            if weights.buffer.space in ("frame", "local"):
                for place, weight in enumerate(self._read(weights)):
                    row, column = divmod(place, len(vector))
                    totals[row] = self._compute("add", totals[row], self._compute("multiply", weight, vector[column]))
            else:
                numbers, start = self._unchanging(weights.buffer)
                matrix = Matrix(numbers, start + weights.start, len(totals))
                whole = self._symbol("dense", vector, matrix)
                totals = [self._compute("add", t, self._symbol("row", (whole,), row)) for row, t in enumerate(totals)]
        for index, total in enumerate(totals):
            self._store(layer.out.buffer, layer.out.start + index, total)

    def _construct(self, label: Label, sides: list[tuple[Value, list[Statement]]]) -> bool:
        """Follows each side from the same memory, and then joins the paths that have reached the label."""
        entry, arrivals = self._path, list[_Arrival]()
        left_before = sum(len(outer) for _, outer in self._open.values())
        self._open[label] = len(self._layers), arrivals
        for condition, body in (side for side in sides if side[0]):
            self._path = self._compute("multiply", entry, condition)
            self._layers.append({})
            self.run(body)
            self._layers.pop()
        del self._open[label]
        if not arrivals:
            return False
        *earlier, (path, values, written) = arrivals
        for other in reversed(earlier):
            pairs = zip(other.values, values, strict=True)
            values = [self._compute("select", other.condition, *pair) for pair in pairs]
            for key in other.written | written:
                pair = (each[key] if key in each else self._at(key) for each in (other.written, written))
                written[key] = self._compute("select", other.condition, *pair)
            path = self._compute("maximum", other.condition, path)
        self._path = entry if left_before == sum(len(outer) for _, outer in self._open.values()) else path
        self._registers.update(zip(label.results, values, strict=True))
        self._layers[-1] |= written
        return True

    def _loop(self, loop: program.Loop) -> None:
        """It goes on until no path reaches the end of a turn."""
        values, open_turns = loop.first, 0
        while True:
            self._registers.update(list(zip(loop.carried, map(self._value, values), strict=True)))
            path = self._path
            if not self.run(loop.body):
                return
            values, open_turns = loop.following or [], open_turns + (self._path is not path)
            if open_turns > _MOST_OPEN_TURNS:
                raise Unsupported("it has a loop whose turns cannot be counted in advance", loop.place or self._place)


def _possible(index: Value, size: int) -> range:
    """The places that an index can have. One into a table's row lies at a known remainder."""
    step, first = _progression(index)
    return range(first % step, size, step) if step else range(first, first + 1)


def _progression(index: Value, depth: int = 8) -> tuple[int, int]:
    if not isinstance(index, Symbol):
        return (0, index) if isinstance(index, int) else (1, 0)
    if index.operation not in ("add", "multiply") or not depth:
        return 1, 0
    (a, x), (b, y) = (_progression(each, depth - 1) for each in index.operands)
    return (math.gcd(a, b), x + y) if index.operation == "add" else (math.gcd(a * b, a * y, b * x), x * y)
