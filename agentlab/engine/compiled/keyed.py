"""Keyed random numbers in machine code."""

from llvmlite import ir

from agentlab.engine.compiled import vectors
from agentlab.engine.compiled.memory import Memory
from agentlab.engine.compiled.vectors import DOUBLE, FLOAT, INDEX, INT, Builder, Vector, Words, like
from agentlab.engine.streams import KEY_WORDS, SALT_OF_A_SEAT, draw_words, trial_key
from agentlab.language.program import Method

# One trial has lanes to spare, so it works out a draw for this many steps at once, and keeps that many such runs.
_STEPS_AT_ONCE, _RUNS_KEPT = 16, 8


def _generator(module: ir.Module, draws: ir.VectorType, at_birth: bool, one_trial: bool) -> ir.Function:
    """A function of (keys, salt, passage, step, acted, count) that stores `draws` through its last argument."""
    name, width = f"draws {at_birth} {draws.element}", draws.count
    if name in module.globals:
        return module.globals[name]
    words = ir.VectorType(INT, width)
    arguments = [(INT if one_trial else words).as_pointer(), *[words] * 5, draws.as_pointer()]
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), arguments), name)
    function.linkage = "internal"
    builder = ir.IRBuilder(function.append_basic_block())
    loaded = [builder.load(builder.gep(function.args[0], [INDEX(word)]), align=4) for word in range(KEY_WORDS)]
    keys = [Words(builder, vectors.splat(builder, key, width) if one_trial else key) for key in loaded]
    salt, passage, step, acted, count = (Words(builder, argument) for argument in function.args[1:6])

    def choose(which: Words, first: Words, second: Words) -> Words:
        is_first = builder.icmp_unsigned("!=", which.value, words(None))
        return Words(builder, builder.select(is_first, first.value, second.value))

    def scaled(bits: Words, power: int) -> Vector:
        floats = builder.sitofp(bits.value, draws)
        return builder.fmul(floats, like(floats, 2.0**-power))

    high, low = draw_words(trial_key(keys, passage, at_birth, choose), salt, step, acted, count)
    if draws.element == FLOAT:
        drawn = scaled(high >> 8, 24)
    else:  # `streams.fraction`, in two pieces that each fit a signed word
        drawn = builder.fadd(scaled(high >> 1, 31), scaled(((high & 1) << 21) | (low >> 11), 53))
    builder.store(drawn, function.args[6], align=4)
    builder.ret_void()
    return function


class Stream:
    """The draws of one call of a method. Only the lanes that draw count on."""

    def __init__(self, memory: Memory, method: Method) -> None:
        self.memory, self.builder, self.method = memory, memory.builder, method
        self.width = memory.geometry.width if memory.in_lanes else _STEPS_AT_ONCE
        self.words, self.floats = ir.VectorType(INT, self.width), ir.VectorType(memory.number_type, self.width)
        self._count = memory.variable(self.words if memory.in_lanes else INDEX)
        self.builder.store(self._count.type.pointee(None), self._count)
        if not memory.in_lanes:
            self._runs = memory.variable(ir.ArrayType(self.floats, _RUNS_KEPT))
            self._tags = memory.variable(ir.ArrayType(ir.LiteralStructType([INDEX, DOUBLE]), _RUNS_KEPT))
            with self.builder.goto_entry_block():
                for run in range(_RUNS_KEPT):
                    self.builder.store(INDEX(-1), self.builder.gep(self._tags, [INDEX(0), INDEX(run), INT(0)]))

    def _clock(self) -> list[Vector]:
        return [self.memory.row(row) for row in self.memory.geometry.clock]

    def _generate(self, clock: list[Vector], count: Vector, into: Vector) -> None:
        builder, memory = self.builder, self.memory
        generator = _generator(builder.module, self.floats, self.method.at_birth, not memory.in_lanes)
        salt = builder.add(builder.mul(builder.trunc(memory.player, INT), INT(SALT_OF_A_SEAT)), INT(self.method.salt))
        builder.call(
            generator, [memory.pointers["keys"], vectors.splat(builder, salt, self.width), *clock, count, into]
        )

    def draw(self) -> Vector:
        builder, count = self.builder, self.builder.load(self._count)
        if not self.memory.in_lanes:
            builder.store(builder.add(count, INDEX(1)), self._count)
            return self._from_a_run(builder, count)
        builder.store(
            builder.add(count, builder.zext(self.memory.masks.bits(self.memory.mask), self.words)), self._count
        )
        clock = [builder.fptosi(each, self.words) for each in self._clock()]
        self._generate(clock, count, drawn := self.memory.variable(self.floats))
        return builder.load(drawn)

    def _from_a_run(self, builder: Builder, count: Vector) -> Vector:
        passage, step, acted = self._clock()
        seat = builder.mul(self.memory.player, INDEX(2))
        step, run = builder.fptosi(step, INDEX), builder.and_(builder.add(count, seat), INDEX(_RUNS_KEPT - 1))
        first = builder.and_(step, INDEX(-_STEPS_AT_ONCE))
        whose = builder.or_(builder.shl(count, INDEX(41)), builder.shl(seat, INDEX(31)))
        wanted = builder.or_(whose, first), passage
        tags = [builder.gep(self._tags, [INDEX(0), run, INT(field)]) for field in range(2)]
        kept = builder.gep(self._runs, [INDEX(0), run])
        stale = builder.icmp_unsigned("!=", builder.load(tags[0]), wanted[0])
        with builder.if_then(builder.or_(stale, builder.fcmp_unordered("!=", builder.load(tags[1]), passage)), False):
            numbers = builder.fptosi(passage, INT), builder.trunc(first, INT), builder.fptosi(acted, INT)
            clock = [vectors.splat(builder, each, self.width) for each in (*numbers, builder.trunc(count, INT))]
            clock[1] = builder.add(clock[1], self.words(list(range(self.width))))
            self._generate(clock[:3], clock[3], kept)
            for tag, value in zip(tags, wanted, strict=True):
                builder.store(value, tag)
        return builder.load(builder.gep(builder.bitcast(kept, DOUBLE.as_pointer()), [builder.sub(step, first)]))
