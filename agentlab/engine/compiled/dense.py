"""The compiled `dense`: a matrix product over the lanes of a frame, with lookups for its on/off inputs."""

from collections.abc import Sequence
from typing import NamedTuple

from llvmlite import ir

from agentlab.engine.compiled import target, vectors
from agentlab.engine.compiled.lookup import Lookup
from agentlab.engine.compiled.matrices import Index, Terms, added, pieces, plus, products
from agentlab.engine.compiled.memory import Memory
from agentlab.engine.compiled.vectors import FLOAT, INDEX, Builder, Vector, counting, like
from agentlab.language.program import Buffer, Dense, Run

_MOST_UNROLLED = 64


class _Rows(NamedTuple):
    """A matrix in a buffer, as an `Operand`. Each of its elements fills the lanes, whether or not they differ in it."""

    memory: Memory
    buffer: Buffer
    start: Vector
    columns: int = 1

    @classmethod
    def of(cls, memory: Memory, run: Run, columns: int = 1) -> "_Rows":
        return cls(memory, run.buffer, INDEX(run.start), columns)

    @property
    def builder(self) -> Builder:
        return self.memory.builder

    def at(self, row: Index, column: Index) -> "_Rows":
        offset = vectors.flat_index(self.builder, _index(row), self.columns, _index(column))
        return self._replace(start=self.builder.add(self.start, offset, flags=["nsw"]))

    def load(self, width: int = 1) -> Vector:
        return self.memory.read(self.buffer, self.start)

    def spread(self, width: int) -> Vector:
        return self.load()


class _Product(NamedTuple):
    """`depth` has the inputs that are multiplied, and not looked up."""

    weights: _Rows
    inputs: _Rows
    depth: range


def _index(index: Index) -> Vector:
    return INDEX(index) if isinstance(index, int) else index


def _kept_in_order(builder: Builder, register: int, sums: list[Vector]) -> list[Vector]:
    """An empty instruction that LLVM cannot move the sums across. It would undo the turns otherwise."""

    def pin(value: Vector) -> Vector:
        return builder.asm(ir.FunctionType(value.type, [value.type]), "", "=v,0", [value], True)

    return [vectors.each_register(builder, register, total, pin) for total in sums]


def _add_in_turns(builder: Builder, register: int, runs: Sequence[Sequence[Terms]], sums: list[list[Vector]]) -> None:
    """Adds runs of terms to each list of sums. Lookups and multiply-adds use different parts of the core."""
    queues = [[(terms, index) for terms in own for index in terms.indices] for own in runs]
    if sum(map(len, queues)) > (_MOST_UNROLLED if register > 1 else 4):
        for number, terms in [(number, terms) for number, own in enumerate(runs) for terms in own]:
            sums[number] = added(builder, terms, sums[number], unrolled=1)
        return
    turns = [(place / len(own), number, item) for number, own in enumerate(queues) for place, item in enumerate(own)]
    for _, number, (terms, index) in sorted(turns, key=lambda turn: turn[0]):
        sums[number] = terms.add(index, 0, sums[number])
        if len(queues) > 1:
            sums[number] = _kept_in_order(builder, register, sums[number])


def _lookups(lookup: Lookup, paired: bool, outputs: list[Vector]) -> Terms:
    def add(start: Index, offset: int, sums: list[Vector]) -> list[Vector]:
        group = _index(plus(lookup.builder, start, offset))
        return [lookup.add(paired, total, output, group) for total, output in zip(sums, outputs, strict=True)]

    return Terms(range(lookup.groups), add)


def _emit(memory: Memory, layer: Dense, factors: Sequence[_Product], lookup: Lookup | None, paired: bool) -> None:
    builder, width, out, register = memory.builder, memory.geometry.width, layer.out, memory.register
    # Enough independent sums to hide latency, few enough to stay in registers.
    at_once = 10 if width == register > 1 else 4
    if not target.cpu().is_x86 and memory.in_lanes:  # NEON: four units, each four cycles deep
        at_once = 20 * register // width
    nothing = like(memory.vector(None), 0.0 if paired else -0.0)  # what the first add folds into
    for first, count in pieces(builder, out.size, at_once):
        outputs = [_index(plus(builder, first, offset)) for offset in range(count)]
        sums = [[_Rows.of(memory, layer.bias).at(each, 0).load() if layer.bias else nothing for each in outputs]]
        runs = [[products(each.weights.at(first, 0), each.inputs, count, [(0, width)], each.depth) for each in factors]]
        if lookup:
            runs.append([_lookups(lookup, paired, outputs[:: 1 + paired])])
            sums.append([nothing] * len(outputs[:: 1 + paired]))
        _add_in_turns(builder, register, runs, sums)
        results = sums[0]
        if lookup:
            found = [half for total in sums[1] for half in lookup.unpair(total)] if paired else sums[1]
            results = [vectors.multiply_add(builder, lookup.level, *pair) for pair in zip(found, results, strict=False)]
        for output, result in zip(outputs, results, strict=True):
            memory.write(out.buffer, builder.add(output, INDEX(out.start), flags=["nsw"]), result)


def dense(memory: Memory, layer: Dense) -> None:
    with memory.computing_in(layer.single or memory.number_type == FLOAT):
        _product(memory, layer)


def _converted(memory: Memory, inputs: Run) -> Run:
    """Each input is read once for every few outputs, so one of the other precision is converted beforehand."""
    if memory.stored_as(inputs.buffer) in (None, memory.number_type):
        return inputs
    memory.allocate(copy := Buffer("local", 0, inputs.size), zeroed=False)
    with counting(memory.builder, INDEX(inputs.size)) as index:
        memory.write(copy, index, _Rows.of(memory, inputs).at(index, 0).load())
    return Run(copy, 0, inputs.size)


def _product(memory: Memory, layer: Dense) -> None:
    geometry, lookup, factors = memory.geometry, None, []
    for weights, inputs in layer.products:
        looked_up, first_row = 0, dict(geometry.lookup_rows).get(weights.buffer.offset)
        whole_matrix = weights.buffer.space == "weights" and weights.size == weights.buffer.size
        of_the_inputs = (inputs.buffer.space, inputs.buffer.offset, inputs.size) == (
            "frame",
            geometry.inputs.offset,
            geometry.inputs.size,
        )
        if first_row and memory.number_type == FLOAT and whole_matrix and of_the_inputs and not lookup:
            lookup, looked_up = Lookup(memory, weights, inputs.size, first_row), len(geometry.lights)
        inputs = inputs if looked_up else _converted(memory, inputs)
        matrices = _Rows.of(memory, weights, inputs.size), _Rows.of(memory, inputs)
        factors.append(_Product(*matrices, range(looked_up, inputs.size)))
    if lookup is None:
        _emit(memory, layer, factors, None, False)
        return
    with memory.builder.if_else(lookup.can_pair) as branches:
        for branch, paired in zip(branches, (True, False), strict=True):
            with branch:
                _emit(memory, layer, factors, lookup, paired)
