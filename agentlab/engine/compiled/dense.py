"""The compiled `dense`: a matrix product whose sums stay in registers."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from llvmlite import ir

from agentlab.engine.compiled import target, vectors
from agentlab.engine.compiled.lookup import Lookup
from agentlab.engine.compiled.memory import Memory
from agentlab.engine.compiled.vectors import FLOAT, INDEX, Builder, Vector, counting, flat_index, like
from agentlab.language.program import Buffer, Dense, Run

_MOST_UNROLLED = 64


class Terms(NamedTuple):
    """A run of terms. `add(total, output, term)` adds one of them to an output's sum."""

    indices: range
    add: Callable[[Vector, Vector, Vector], Vector]


class Sums(NamedTuple):
    """The running sums of some outputs, and what goes into them."""

    outputs: list[Vector]
    totals: list[Vector]
    runs: Sequence[Terms]


def _read(memory: Memory, run: Run, index: Vector) -> Vector:
    return memory.read(run.buffer, memory.builder.add(index, INDEX(run.start), flags=["nsw"]))


def _multiply(memory: Memory, weights: Run, inputs: Run, total: Vector, output: Vector, column: Vector) -> Vector:
    builder = memory.builder
    factors = _read(memory, weights, flat_index(builder, output, inputs.size, column)), _read(memory, inputs, column)
    if memory.in_lanes:
        return vectors.multiply_add(builder, *factors, total)
    # With one trial, LLVM may take the sum in vector lanes instead.
    return builder.fadd(total, builder.fmul(*factors, flags=["contract"]), flags=["reassoc", "contract", "nsz"])


def _keep_order(builder: Builder, register: int, totals: list[Vector]) -> None:
    """An empty instruction that LLVM cannot move the sums across. It would undo the turns otherwise."""

    def pin(value: Vector) -> Vector:
        return builder.asm(ir.FunctionType(value.type, [value.type]), "", "=v,0", [value], True)

    for total in totals:
        builder.store(vectors.each_register(builder, register, builder.load(total), pin), total)


def _add_terms(builder: Builder, register: int, all_sums: Sequence[Sums]) -> None:
    """Lookups and multiply-adds use different parts of the core, so they are issued in turns."""

    def add(sums: Sums, terms: Terms, term: Vector) -> None:
        for output, total in zip(sums.outputs, sums.totals, strict=True):
            builder.store(terms.add(builder.load(total), output, term), total)

    if sum(len(terms.indices) for sums in all_sums for terms in sums.runs) > (_MOST_UNROLLED if register > 1 else 4):
        for sums, terms in [(each, terms) for each in all_sums for terms in each.runs]:
            with counting(builder, INDEX(terms.indices.stop), terms.indices.start) as term:
                add(sums, terms, term)
        return
    queues = [[(sums, terms, term) for terms in sums.runs for term in terms.indices] for sums in all_sums]
    turns = [(place / len(queue), item) for queue in queues for place, item in enumerate(queue)]
    for _, (sums, terms, index) in sorted(turns, key=lambda turn: turn[0]):
        add(sums, terms, INDEX(index))
        if len(queues) > 1:
            _keep_order(builder, register, sums.totals)


def _emit(memory: Memory, layer: Dense, products: Sequence[Terms], lookup: Lookup | None, paired: bool) -> None:
    builder, geometry, out, register = memory.builder, memory.geometry, layer.out, memory.register
    # Enough independent sums to hide latency, few enough to stay in registers.
    at_once = 10 if geometry.width == register > 1 else 4
    if not target.cpu().is_x86 and memory.in_lanes:  # NEON: four units, each four cycles deep
        at_once = 20 * register // geometry.width
    nothing = like(memory.vector(None), 0.0 if paired else -0.0)  # what the first add folds into

    def start(outputs: list[Vector], bias: Run | None, runs: Sequence[Terms]) -> Sums:
        totals = [memory.variable(memory.vector) for _ in outputs]
        for output, total in zip(outputs, totals, strict=True):
            builder.store(_read(memory, bias, output) if bias else nothing, total)
        return Sums(outputs, totals, runs)

    def chunk(first: Vector, count: int) -> None:
        outputs = [builder.add(first, INDEX(offset), flags=["nsw"]) for offset in range(count)]
        sums = [start(outputs, layer.bias, products)]
        if lookup:
            sums.append(start(outputs[:: 1 + paired], None, [Terms(range(lookup.groups), partial(lookup.add, paired))]))
        _add_terms(builder, register, sums)
        results = [builder.load(total) for total in sums[0].totals]
        if lookup:
            found = [builder.load(total) for total in sums[1].totals]
            found = [half for total in found for half in lookup.unpair(total)] if paired else found
            results = [vectors.multiply_add(builder, lookup.level, *pair) for pair in zip(found, results, strict=False)]
        for output, result in zip(outputs, results, strict=True):
            memory.write(out.buffer, builder.add(output, INDEX(out.start), flags=["nsw"]), result)

    whole, rest = divmod(out.size, at_once)
    if whole:
        with counting(builder, INDEX(whole)) as number:
            chunk(builder.mul(number, INDEX(at_once), flags=["nsw"]), at_once)
    if rest:
        chunk(INDEX(out.size - rest), rest)


def dense(memory: Memory, layer: Dense) -> None:
    with memory.computing_in(layer.single or memory.number_type == FLOAT):
        _product(memory, layer)


def _converted(memory: Memory, inputs: Run) -> Run:
    """Each input is read once for every few outputs, so one of the other precision is converted beforehand."""
    if memory.stored_as(inputs.buffer) in (None, memory.number_type):
        return inputs
    memory.allocate(copy := Buffer("local", 0, inputs.size), zeroed=False)
    with counting(memory.builder, INDEX(inputs.size)) as index:
        memory.write(copy, index, _read(memory, inputs, index))
    return Run(copy, 0, inputs.size)


def _product(memory: Memory, layer: Dense) -> None:
    geometry, lookup, products = memory.geometry, None, []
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
        products.append(Terms(range(looked_up, inputs.size), partial(_multiply, memory, weights, inputs)))
    if lookup is None:
        _emit(memory, layer, products, None, False)
        return
    with memory.builder.if_else(lookup.can_pair) as branches:
        for branch, paired in zip(branches, (True, False), strict=True):
            with branch:
                _emit(memory, layer, products, lookup, paired)
