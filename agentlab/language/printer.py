"""Prints a program as text, for people. docs/compiler.md explains the notation."""

import linecache
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from agentlab.language import program
from agentlab.language.program import Buffer, Label, Operand, Place, Register, Run, Slot, Statement

_INFIX = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "floor_divide": "//", "modulo": "%"}
_INFIX |= {"and": "&", "or": "|", "xor": "^", "shift_left": "<<", "shift_right": ">>"}
_INFIX |= {symbol: symbol for symbol in ("<", "<=", ">", ">=", "==", "!=")}


def printed(body: list[Statement], slots: Mapping[str, Slot], varying: Collection[Register] = ()) -> str:
    """`slots` gives buffers their names, the first that fits. The `varying` registers are written in capitals."""
    return "\n".join(_Printer(slots, varying).lines(body))


class _Printer:
    """Registers, labels and buffers are numbered anew, in the order in which they appear."""

    def __init__(self, slots: Mapping[str, Slot], varying: Collection[Register]) -> None:
        self._slots = {(slot.space, slot.offset, slot.size): name for name, slot in reversed(list(slots.items()))}
        self._varying, self._place = varying, Place("", 0)
        self._numbers: dict[object, int] = {}
        self._counts: Counter[type] = Counter()

    def lines(self, body: list[Statement]) -> Iterator[str]:
        for statement in body:
            if (place := getattr(statement, "place", None)) and place.file and place != self._place:
                self._place = place
                yield f"# {Path(place.file).name}, line {place.line}: {linecache.getline(*place).strip()}"
            yield from self._statement(statement)

    def _inside(self, body: list[Statement]) -> Iterator[str]:
        return (f"    {line}" for line in self.lines(body))

    def _statement(self, statement: Statement) -> Iterator[str]:
        match statement:
            case program.Block(label, body):
                yield f"{self._end(label)} block:"
                yield from self._inside(body)
            case program.Branch(label, condition, then, otherwise):
                yield f"{self._end(label)} if {self._operand(condition)}:"
                yield from self._inside(then)
                yield "else:"
                yield from self._inside(otherwise)
            case program.Loop(carried, first, body, following):
                yield f"loop {self._operands(carried)} from {self._operands(first)}:" if carried else "loop:"
                yield from self._inside(body)
                yield from [f"    again {self._operands(following)}".rstrip()] if following is not None else []
            case program.Method(number, body=body):
                yield f"method {number}:" if body is not None else f"method {number} runs in Python"
                yield from self._inside(body or [])
            case program.ForPlayers(players, body):
                yield f"for players {players.start} to {players.stop - 1}:"
                yield from self._inside(body)
            case _:
                yield self._simple(statement)

    def _simple(self, statement: program.Simple) -> str:
        match statement:
            case program.Compute(out, operation, operands):
                if operation in _INFIX:
                    return f"{self._operand(out)} = " + f" {_INFIX[operation]} ".join(map(self._operand, operands))
                name = out.kind.name.lower() if operation == "convert" else operation
                return f"{self._operand(out)} = {name}({self._operands(operands)})"
            case program.Load(out, buffer, index):
                return f"{self._operand(out)} = {self._element(buffer, index)}"
            case program.Store(buffer, index, value):
                return f"{self._element(buffer, index)} = {self._operand(value)}"
            case program.Allocate(buffer, zeroed):
                maker = "zeros" if zeroed else "empty"
                return f"{self._buffer(buffer)} = {maker}({buffer.size}, {buffer.kind.name.lower()})"
            case program.Check(holds, value, message):
                return f'check {self._operand(holds)}, "{message.replace("{}", f"{{{self._operand(value)}}}")}"'
            case program.Draw(out):
                return f"{self._operand(out)} = draw()"
            case program.Dense(out, bias, products):
                terms = [f"{self._run(matrix)} @ {self._run(vector)}" for matrix, vector in products]
                return f"{self._run(out)} = {' + '.join([self._run(bias), *terms] if bias else terms)}"
            case program.LightUp(channel, flags, level):
                return f"{self._run(channel)} = light_up({self._run(flags)}, {self._operand(level)})"
            case program.Exit(label, values):
                return f"exit L{self._number(label)}" + f"({self._operands(values)})" * bool(values)

    def _number(self, thing: Register | Label | Buffer) -> int:
        if thing not in self._numbers:
            self._counts[type(thing)] += 1
            self._numbers[thing] = self._counts[type(thing)]
        return self._numbers[thing]

    def _end(self, label: Label) -> str:
        return f"L{self._number(label)}" + f"({self._operands(label.results)})" * bool(label.results) + ":"

    def _operand(self, operand: Operand) -> str:
        if not isinstance(operand, Register):
            return repr(operand)
        letter = operand.kind.name[0]
        return f"{letter if operand in self._varying else letter.lower()}{self._number(operand)}"

    def _operands(self, operands: Sequence[Operand]) -> str:
        return ", ".join(map(self._operand, operands))

    def _buffer(self, buffer: Buffer) -> str:
        if buffer.space == "local":
            return f"array{self._number(buffer)}"
        return self._slots.get((buffer.space, buffer.offset, buffer.size), f"{buffer.space}@{buffer.offset}")

    def _element(self, buffer: Buffer, index: Operand) -> str:
        is_single = buffer.size == 1 and buffer.space != "local"
        return self._buffer(buffer) if is_single else f"{self._buffer(buffer)}[{self._operand(index)}]"

    def _run(self, run: Run) -> str:
        return self._buffer(run.buffer) + f"[{run.start}:{run.start + run.size}]" * (run.size != run.buffer.size)
