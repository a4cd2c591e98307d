"""Keyed random numbers in machine code."""

from llvmlite import ir

from agentlab.engine.compiled import vectors
from agentlab.engine.compiled.memory import Memory
from agentlab.engine.compiled.vectors import DOUBLE, FLOAT, INDEX, INT, Builder, Vector, Words, like
from agentlab.engine.streams import KEY_WORDS, draw_bits, trial_key
from agentlab.language.program import Method

# One trial has lanes to spare, so it works out a draw for this many steps at once, and keeps that many such runs.
_STEPS_AT_ONCE, _RUNS_KEPT = 16, 8


def _generator(module: ir.Module, width: int, at_birth: bool, one_trial: bool) -> ir.Function:
    """A function of (keys, salt, passage, step, acted, count) that stores `width` draws through its last argument."""
    name, words = f"draws{int(at_birth)}", ir.VectorType(INT, width)
    if name in module.globals:
        return module.globals[name]
    keys_type = (INT if one_trial else words).as_pointer()
    arguments = [keys_type, *[words] * 5, ir.VectorType(FLOAT, width).as_pointer()]
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), arguments), name)
    function.linkage = "internal"
    builder = ir.IRBuilder(function.append_basic_block())
    loaded = [builder.load(builder.gep(function.args[0], [INDEX(word)]), align=4) for word in range(KEY_WORDS)]
    keys = [Words(builder, vectors.splat(builder, key, width) if one_trial else key) for key in loaded]
    salt, passage, step, acted, count = (Words(builder, argument) for argument in function.args[1:6])

    def choose(which: Words, first: Words, second: Words) -> Words:
        return Words(
            builder, builder.select(builder.icmp_unsigned("!=", which.value, words(None)), first.value, second.value)
        )

    bits = draw_bits(keys if at_birth else trial_key(keys, passage, choose), salt, step, acted, count)
    floats = builder.sitofp(bits.value, ir.VectorType(FLOAT, width))
    builder.store(builder.fmul(floats, like(floats, 2.0**-24)), function.args[6], align=4)
    builder.ret_void()
    return function


class Stream:
    """The draws of one call of a method. Only the lanes that draw count on."""

    def __init__(self, memory: Memory, method: Method) -> None:
        self.memory, self.builder, self.method = memory, memory.builder, method
        self.width = memory.geometry.width if memory.in_lanes else _STEPS_AT_ONCE
        self.words, self.floats = ir.VectorType(INT, self.width), ir.VectorType(FLOAT, self.width)
        self._count = memory.variable(self.words if memory.in_lanes else INDEX)
        self.builder.store(self._count.type.pointee(None), self._count)
        if not memory.in_lanes:
            self._runs = memory.variable(ir.ArrayType(self.floats, _RUNS_KEPT))
            self._tags = memory.variable(ir.ArrayType(ir.LiteralStructType([INDEX, DOUBLE]), _RUNS_KEPT))
            with self.builder.goto_entry_block():
                for run in range(_RUNS_KEPT):
                    self.builder.store(INDEX(-1), self.builder.gep(self._tags, [INDEX(0), INDEX(run), INT(0)]))

    def _clock(self) -> list[Vector]:
        """At birth the frame still holds the last trial's."""
        return [
            self.memory.vector(None) if self.method.at_birth else self.memory.row(row)
            for row in self.memory.geometry.clock
        ]

    def _generate(self, clock: list[Vector], count: Vector, into: Vector) -> None:
        generator = _generator(self.builder.module, self.width, self.method.at_birth, not self.memory.in_lanes)
        self.builder.call(generator, [self.memory.pointers["keys"], like(count, self.method.salt), *clock, count, into])

    def draw(self) -> Vector:
        builder, count = self.builder, self.builder.load(self._count)
        if not self.memory.in_lanes:
            builder.store(builder.add(count, INDEX(1)), self._count)
            return builder.fpext(self._from_a_run(builder, count), DOUBLE)
        builder.store(builder.add(count, builder.zext(self.memory.mask, self.words)), self._count)
        self._generate(
            [builder.fptosi(each, self.words) for each in self._clock()],
            count,
            drawn := self.memory.variable(self.floats),
        )
        return vectors.with_precision(builder, builder.load(drawn), self.memory.geometry.number)

    def _from_a_run(self, builder: Builder, count: Vector) -> Vector:
        passage, step, acted = self._clock()
        step, run = builder.fptosi(step, INDEX), builder.and_(count, INDEX(_RUNS_KEPT - 1))
        first = builder.and_(step, INDEX(-_STEPS_AT_ONCE))
        wanted = builder.or_(builder.shl(count, INDEX(32)), first), passage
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
        return builder.load(builder.gep(builder.bitcast(kept, FLOAT.as_pointer()), [builder.sub(step, first)]))
