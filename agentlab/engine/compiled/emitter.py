"""Turns a program's statements into LLVM instructions.

With one trial, a branch is a branch. In lanes, both sides run under a mask, and a side that no lane takes is skipped.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

from agentlab.engine.compiled import arithmetic, tables, vectors
from agentlab.engine.compiled.dense import dense
from agentlab.engine.compiled.keyed import Stream
from agentlab.engine.compiled.lookup import light_up
from agentlab.engine.compiled.memory import SCALARS, Memory
from agentlab.engine.compiled.parking import Parking
from agentlab.engine.compiled.vectors import BIT, DOUBLE, INDEX, INT, Vector
from agentlab.engine.divergence import Divergence
from agentlab.language import program
from agentlab.language.program import Kind, Label, Operand, Register, Statement, kind_of, walk

FAILED_CHECK, FAILED_IN_PYTHON = 1, 2
# What a kernel leaves in `message` when it calls back: the block, a bit for each active lane, the player, and a count.
BLOCK, LANES, PLAYER, TURNS = range(4)
# A loop that may be endless lets Python look for Ctrl-C after so many turns. A turn of the driver's is a whole step.
TURNS_BETWEEN_POLLS, _STEPS_BETWEEN_POLLS = 2**20, 2**15
# A side of a branch with no more statements than this costs less to run than to test for.
_MOST_RUN_UNTESTED = 10
_LOGIC = {"and": "and_", "or": "or_", "xor": "xor"}
_FREE = program.Exit | program.Block | program.Branch | program.Allocate | program.Check


@dataclass
class _Open:
    """A label whose construct is being emitted."""

    end: Any
    arrived: Vector | None  # the lanes that have reached it, if they can do so at different times
    versions: set[object] = field(default_factory=set)
    loops: int = 0  # how many loops are open around it
    side: Vector | None = None  # the condition of the side that is being emitted


class Emitter:
    """Numbers the `checks` and the `loops` by their places in those lists, which is how a kernel names them."""

    def __init__(
        self,
        memory: Memory,
        divergence: Divergence | None,
        checks: Sequence[program.Check],
        loops: Sequence[program.Loop],
    ) -> None:
        self.memory, self.builder = memory, memory.builder
        self._varying, self._divergent = (divergence.varying, divergence.divergent) if divergence else (set(), set())
        self._checks = {check: number for number, check in enumerate(checks)}
        self._polled = {loop: number for number, loop in enumerate(loops)}
        self._in_a_method, self._driver_turns = False, self._counter()
        self._registers: dict[Register, Vector] = {}
        self._sums: dict[Operand, tuple[Operand, ...]] = {}  # those of a number for each lane and one for all
        self._open: dict[Label, _Open] = {}
        self._when_none_left: list[Any] = []
        self._stream: Stream | None = None
        self._loops = 0
        self._sides: list[_Open | None] = []  # the constructs around the statement, with None for a loop

    def emit(self, body: list[Statement]) -> None:
        for statement in body:
            if not self.builder.block.is_terminated:
                getattr(self, f"_emit_{type(statement).__name__.lower()}")(statement)

    def _type(self, kind: Kind, varying: bool) -> Any:
        if not varying:
            return SCALARS[kind]
        return self.memory.masks.type if kind == Kind.BOOL else self.memory.vector

    def _varies(self, operand: Operand) -> bool:
        return isinstance(operand, Register) and operand in self._varying

    def _home(self, register: Register) -> Vector:
        if register not in self._registers:
            self._registers[register] = self.memory.variable(self._type(register.kind, self._varies(register)))
        return self._registers[register]

    def _value(self, operand: Operand, varying: bool = False) -> Vector:
        kind = kind_of(operand)
        value = self.builder.load(self._home(operand)) if isinstance(operand, Register) else SCALARS[kind](operand)
        if not varying or self._varies(operand):
            return value
        if kind != Kind.BOOL:
            return self.memory.as_row(value)
        masks = self.memory.masks
        return vectors.splat(self.builder, self.builder.sext(value, masks.type.element), masks.width)

    def _number(self, operand: Operand, varying: bool = False) -> Vector:
        """As `_value`, but with bits in place of a mask."""
        value, is_mask = self._value(operand, varying), kind_of(operand) == Kind.BOOL
        return self.memory.masks.bits(value) if is_mask and (varying or self._varies(operand)) else value

    def _assign(self, register: Register, number: Vector) -> None:
        is_mask = register.kind == Kind.BOOL and self._varies(register)
        self.builder.store(self.memory.masks.of(number) if is_mask else number, self._home(register))

    def _move(self, registers: Sequence[Register], operands: Sequence[Operand], where: Vector = None) -> None:
        values = [
            self._value(operand, self._varies(register)) for register, operand in zip(registers, operands, strict=True)
        ]
        for register, value in zip(registers, values, strict=True):
            home = self._home(register)
            value = self.memory.masks.select(where, value, self.builder.load(home)) if where else value
            self.builder.store(value, home)

    def _emit_compute(self, statement: program.Compute) -> None:
        builder, out, operands = self.builder, statement.out, statement.operands
        varying, geometry = self._varies(out), self.memory.geometry
        if (statement.operation, out.kind) == ("add", Kind.INT) and sum(map(self._varies, operands)) == 1:
            self._sums[out] = operands
        if varying and out.kind == Kind.BOOL and statement.operation in _LOGIC:
            logic = getattr(builder, _LOGIC[statement.operation])
            builder.store(logic(*(self._value(each, varying) for each in operands)), self._home(out))
            return
        if varying and statement.operation == "convert" and kind_of(operands[0]) == Kind.BOOL:
            result = self.memory.as_row(self._number(operands[0]))
        elif varying and statement.operation in ("floor_divide", "modulo") and out.kind == Kind.FLOAT:
            # A rounded divisor would move the steps of the result.
            values = [vectors.with_precision(builder, self._value(each), DOUBLE) for each in operands]
            values = [vectors.splat(builder, each, geometry.width) if each.type == DOUBLE else each for each in values]
            result = arithmetic.compute(builder, statement.operation, out.kind, values)
            result = vectors.with_precision(builder, result, self.memory.number_type)
        elif statement.rarely and not varying:
            result = vectors.select_rarely(builder, *map(self._value, operands))
        else:
            result = arithmetic.compute(
                builder, statement.operation, out.kind, [self._number(each, varying) for each in operands]
            )
        self._assign(out, result)

    def _emit_load(self, statement: program.Load) -> None:
        builder, memory, out = self.builder, self.memory, statement.out
        if self._varies(statement.index):
            value = tables.gather(memory, statement.buffer, self._lane_index(statement.index))
        else:
            value = memory.number(statement.buffer, self._value(statement.index))
        value = memory.as_row(value) if self._varies(out) else value
        wanted = self._home(out).type.pointee
        if value.type != wanted:
            if out.kind == Kind.BOOL:
                value = vectors.truth(builder, value)
            else:
                value = builder.fptosi(value, INDEX) if wanted == INDEX else builder.fpext(value, DOUBLE)
        self._assign(out, value)

    def _emit_store(self, statement: program.Store) -> None:
        if self._varies(statement.index):
            tables.scatter(
                self.memory, statement.buffer, self._lane_index(statement.index), self._number(statement.value)
            )
        else:
            self.memory.write(statement.buffer, self._value(statement.index), self._number(statement.value))

    def _lane_index(self, index: Operand) -> tables.LaneIndex:
        shared = INDEX(0)
        while index in self._sums:
            term, index = sorted(self._sums[index], key=self._varies)
            shared = self.builder.add(shared, self._value(term))
        return tables.LaneIndex(self._value(index), shared)

    def _emit_allocate(self, statement: program.Allocate) -> None:
        self.memory.allocate(statement.buffer, statement.zeroed)

    def _emit_draw(self, statement: program.Draw) -> None:
        assert self._stream
        self.builder.store(self._stream.draw(), self._home(statement.out))

    def _emit_dense(self, statement: program.Dense) -> None:
        dense(self.memory, statement)

    def _emit_lightup(self, statement: program.LightUp) -> None:
        light_up(self.memory, statement, self.memory.as_row(self._number(statement.level)))

    def _emit_forplayers(self, statement: program.ForPlayers) -> None:
        memory, players = self.memory, statement.players
        turns = vectors.counting(self.builder, INDEX(players.stop), players.start)
        self._loops += 1
        self._sides.append(None)
        memory.players = players
        with turns if len(players) > 1 else nullcontext(INDEX(players.start)) as memory.player:
            self.emit(statement.body)
        self._sides.pop()
        self._loops -= 1
        memory.player, memory.players = INDEX(0), range(1)

    def _emit_method(self, method: program.Method) -> None:
        builder, memory = self.builder, self.memory
        if method.body is None:
            lanes = memory.masks.packed(memory.mask) if memory.in_lanes else BIT(1)
            message = {BLOCK: memory.pointers["block"], LANES: builder.zext(lanes, INDEX), PLAYER: memory.player}
            self._call_back(method.number, message)
            return
        draws = any(isinstance(each, program.Draw) for each in walk(method.body))
        with memory.computing_in(method.single):
            self._stream, self._in_a_method = Stream(memory, method) if draws else None, True
            self.emit(method.body)
        self._in_a_method = False

    def _call_back(self, number: int, message: dict[int, Vector]) -> None:
        """`number` is that of a call in the schedule, -1 for a poll by the driver, or -2 less that of a loop."""
        builder, pointers = self.builder, self.memory.pointers
        for place, value in message.items():
            builder.store(value, builder.gep(pointers["message"], [INDEX(place)]))
        failed = builder.call(pointers["callback"], [INDEX(number)])
        with builder.if_then(builder.icmp_signed("!=", failed, INT(0)), likely=False):
            builder.ret(INT(FAILED_IN_PYTHON))

    def _emit_check(self, check: program.Check) -> None:
        builder, varying = self.builder, self._varies(check.holds) or self._varies(check.value)
        failing = builder.not_(self._value(check.holds, varying))
        failing = builder.and_(failing, self.memory.mask) if varying else failing

        def stop() -> None:
            value = self._value(check.value, varying)
            if varying:
                lanes = self.memory.masks.packed(failing)
                value = builder.fpext(builder.extract_element(value, builder.cttz(lanes, BIT(0))), DOUBLE)
            for place, number in enumerate((DOUBLE(self._checks[check]), value)):
                builder.store(number, builder.gep(self.memory.pointers["fault"], [INDEX(place)]))
            builder.ret(INT(FAILED_CHECK))

        if check.holds is False:
            stop()
            return
        with builder.if_then(self.memory.masks.any(failing) if varying else failing, likely=False):
            if not varying and self._when_none_left:  # a cheap side runs even if no lane takes it
                self._go_on_if_any(self._when_none_left[-1])
            stop()

    def _emit_exit(self, statement: program.Exit) -> None:
        builder, target, divergent = self.builder, self._open[statement.label], statement.label in self._divergent
        # Results in inactive lanes are never used, so only those of an earlier exit need to be kept.
        where = None
        if divergent and (target.versions or self._loops > target.loops):
            where = target.side if target.side and self._sides[-1] is target else self.memory.mask
        self._move(statement.label.results, statement.values, where)
        target.versions.add(self.memory.version)
        if target.arrived:
            builder.store(builder.or_(builder.load(target.arrived), self.memory.mask), target.arrived)
        builder.branch(self._when_none_left[-1] if divergent else target.end)

    def _emit_block(self, block: program.Block) -> None:
        self._construct(block, [(None, block.body)])

    def _emit_branch(self, branch: program.Branch) -> None:
        condition = self._value(branch.condition)
        self._construct(branch, [(condition, branch.then), (self.builder.not_(condition), branch.otherwise)])

    def _construct(
        self, statement: program.Block | program.Branch, sides: list[tuple[Vector, list[Statement]]]
    ) -> None:
        builder, label = self.builder, statement.label
        own = self._open[label] = _Open(builder.append_basic_block(), None, loops=self._loops)
        self._sides.append(own)
        if label in self._divergent:
            for register in label.results:  # or a skipped side would carry the last step's along
                builder.store((home := self._home(register)).type.pointee(None), home)
            self._divergent_construct(label, sides, bool(_left_for(statement)))
        else:
            self._uniform_construct(own, sides)
        self._sides.pop()

    def _uniform_construct(self, own: _Open, sides: list[tuple[Vector, list[Statement]]]) -> None:
        builder, memory = self.builder, self.memory
        version, starts = memory.version, [builder.append_basic_block() for _ in sides]
        builder.cbranch(sides[0][0], *starts) if len(sides) > 1 else builder.branch(starts[0])
        for start, (_, body) in zip(starts, sides, strict=True):
            builder.position_at_end(start)
            memory.version = version
            self.emit(body)
        builder.position_at_end(own.end)
        if not own.versions:
            builder.unreachable()
        memory.version = own.versions.pop() if len(own.versions) == 1 else object()

    def _divergent_construct(
        self, label: Label, sides: list[tuple[Vector, list[Statement]]], loses_lanes: bool
    ) -> None:
        builder, memory, own = self.builder, self.memory, self._open[label]
        mask, version = memory.mask, memory.version
        if loses_lanes:
            own.arrived = memory.variable(mask.type)
            builder.store(mask.type(None), own.arrived)
        for condition, body in sides:
            after = builder.append_basic_block()
            if condition is not None:
                memory.mask, memory.version = builder.and_(mask, condition), object()
                left_early = any(isinstance(each, program.Exit) and each.label is label for each in walk(body[:-1]))
                own.side = None if left_early else condition
                if not self._is_cheap(body):
                    self._go_on_if_any(after)
            self._when_none_left.append(after)
            self.emit(body)
            self._when_none_left.pop()
            builder.position_at_end(after)
        builder.branch(own.end)
        builder.position_at_end(own.end)
        memory.mask, memory.version = (builder.load(own.arrived), object()) if loses_lanes else (mask, version)
        if not own.versions:  # every lane has left for somewhere else, or has failed a check
            builder.branch(self._when_none_left[-1]) if loses_lanes else builder.unreachable()
        elif loses_lanes:
            self._go_on_if_any(self._when_none_left[-1])

    def _is_cheap(self, body: list[Statement]) -> bool:
        """Whether it is short, and harmless even if no lane is active."""
        cost = 0
        for each in walk(body):
            if isinstance(each, program.Compute) and each.operation in arithmetic.CHEAP:
                cost += self._varies(each.out)
            elif isinstance(each, program.Load | program.Store) and not self._varies(each.index):
                cost += isinstance(each, program.Store)
            elif not isinstance(each, _FREE) or (isinstance(each, program.Check) and each.holds is False):
                return False
        return cost <= _MOST_RUN_UNTESTED

    def _go_on_if_any(self, otherwise: Any) -> None:
        going = self.builder.append_basic_block()
        self.builder.cbranch(self.memory.masks.any(self.memory.mask), going, otherwise)
        self.builder.position_at_end(going)

    def _emit_loop(self, loop: program.Loop) -> None:
        left_for = _left_for(loop)
        if self._in_a_method or loop.following is None or not left_for or not left_for <= self._divergent:
            self._repeat(loop)
            return
        parking = Parking(self.memory)
        self._when_none_left.append(parking.way_out)
        self._repeat(loop, parking)
        self._when_none_left.pop()
        parking.end(self._when_none_left[-1])

    def _repeat(self, loop: program.Loop, parking: Parking | None = None) -> None:
        builder = self.builder
        self._move(loop.carried, loop.first)
        turns = self._counter() if loop in self._polled else self._driver_turns
        builder.branch(head := builder.append_basic_block())
        builder.position_at_end(head)
        if loop in self._polled:
            self._poll(turns, TURNS_BETWEEN_POLLS, -2 - self._polled[loop])
        elif not self._in_a_method:
            self._poll(turns, _STEPS_BETWEEN_POLLS, -1)
        if _left_for(loop) & self._divergent:
            self.memory.version = object()
        self._loops += 1
        self._sides.append(None)
        condition = next((place + 1 for place, each in enumerate(loop.body) if parking and _left_for(each)), 0)
        self.emit(loop.body[:condition])
        if parking:
            parking.begin()
        self.emit(loop.body[condition:])
        self._sides.pop()
        self._loops -= 1
        if not builder.block.is_terminated:
            self._move(loop.carried, loop.following or loop.first)
            builder.branch(head)

    def _counter(self) -> Vector:
        self.builder.store(INDEX(0), counter := self.memory.variable(INDEX))
        return counter

    def _poll(self, counter: Vector, period: int, number: int) -> None:
        builder = self.builder
        builder.store(turns := builder.add(builder.load(counter), INDEX(1)), counter)
        with builder.if_then(builder.icmp_unsigned("==", builder.and_(turns, INDEX(period - 1)), INDEX(0)), False):
            self._call_back(number, {TURNS: turns})


def _left_for(statement: Statement) -> set[Label]:
    """The labels outside it that lanes can leave it for."""
    inside = list(walk([statement]))
    own = {each.label for each in inside if isinstance(each, program.Block | program.Branch)}
    return {each.label for each in inside if isinstance(each, program.Exit)} - own
