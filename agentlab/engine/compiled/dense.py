"""The compiled `dense`: a matrix product whose sums stay in registers."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.extending import lower_builtin

from agentlab import ops
from agentlab.engine.assembly import Slot
from agentlab.engine.compiled import vectors
from agentlab.engine.compiled.lanes import declare
from agentlab.engine.compiled.lookup import Lookup
from agentlab.engine.compiled.vectors import INDEX, Builder, Vector, flat_index, like
from agentlab.engine.compiled.views import ArrayView, Memory

_MOST_UNROLLED = 64


class Operand(NamedTuple):
    memory: Memory
    slot: Slot

    def lanes(self, index: Vector) -> Vector:
        return self.memory.lanes(self.slot, index)


class Terms(NamedTuple):
    """A run of terms. `add(total, output, term)` adds one of them to an output's sum."""

    indices: range
    add: Callable[[Vector, Vector, Vector], Vector]


class Sums(NamedTuple):
    """The running sums of some outputs, and what goes into them."""

    outputs: list[Vector]
    totals: list[Vector]
    runs: Sequence[Terms]


def _type_dense(*arrays: Any) -> Any:
    if len(arrays) not in (4, 6) or not all(isinstance(array, ArrayView) for array in arrays):
        return None
    out, bias, *pairs = (array.slot for array in arrays)
    products = list(zip(pairs[::2], pairs[1::2], strict=True))
    fits = bias.shape == out.shape and all(weights.shape == out.shape + inputs.shape for weights, inputs in products)
    if not fits or not out.writable or any(array == arrays[0] for array in arrays[3::2]):
        shapes = ", ".join(str(array.slot.shape) for array in arrays)
        raise TypingError(f"dense got the shapes {shapes}. They must agree, and out must be writable and no input.")
    return types.none


declare(ops.dense, _type_dense)


def _multiply(weights: Operand, inputs: Operand, total: Vector, output: Vector, column: Vector) -> Vector:
    builder = weights.memory.builder
    weight = weights.lanes(flat_index(builder, output, weights.slot.shape[1], column))
    return vectors.multiply_add(builder, weight, inputs.lanes(column), total)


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

    queues = [[(sums, terms, term) for terms in sums.runs for term in terms.indices] for sums in all_sums]
    if sum(map(len, queues)) > _MOST_UNROLLED:
        for sums, terms in [(each, terms) for each in all_sums for terms in each.runs]:
            with cgutils.for_range(builder, INDEX(terms.indices.stop), start=INDEX(terms.indices.start)) as loop:
                add(sums, terms, loop.index)
        return
    turns = [(place / len(queue), item) for queue in queues for place, item in enumerate(queue)]
    for _, (sums, terms, term) in sorted(turns, key=lambda turn: turn[0]):
        add(sums, terms, INDEX(term))
        if len(queues) > 1:
            _keep_order(builder, register, sums.totals)


def _emit(out: Operand, bias: Operand, products: Sequence[Terms], lookup: Lookup | None, paired: bool) -> None:
    builder, geometry = out.memory.builder, out.memory.geometry
    # Enough independent sums to hide latency, few enough to stay in registers.
    at_once = 10 if geometry.width == geometry.register else 4

    def start(outputs: list[Vector], first: Callable[[Vector], Vector], runs: Sequence[Terms]) -> Sums:
        return Sums(outputs, [cgutils.alloca_once_value(builder, first(output)) for output in outputs], runs)

    def chunk(first: Vector, count: int) -> None:
        outputs = [builder.add(first, INDEX(offset), flags=["nsw"]) for offset in range(count)]
        sums = [start(outputs, bias.lanes, products)]
        if lookup:
            nothing = like(out.memory.vector(None), 0.0 if paired else -0.0)  # what the first add folds into
            groups = Terms(range(lookup.groups), partial(lookup.add, paired))
            sums.append(start(outputs[:: 1 + paired], lambda output: nothing, [groups]))
        _add_terms(builder, geometry.register, sums)
        results = [builder.load(total) for total in sums[0].totals]
        if lookup:
            found = [builder.load(total) for total in sums[1].totals]
            found = [half for total in found for half in lookup.unpair(total)] if paired else found
            results = [vectors.multiply_add(builder, lookup.level, *pair) for pair in zip(found, results, strict=False)]
        for output, result in zip(outputs, results, strict=True):
            out.memory.store(result, out.slot.offset, output)

    whole, rest = divmod(out.slot.size, at_once)
    with cgutils.for_range(builder, INDEX(whole)) as chunks:
        chunk(builder.mul(chunks.index, INDEX(at_once), flags=["nsw"]), at_once)
    if rest:
        chunk(INDEX(out.slot.size - rest), rest)


@lower_builtin(ops.dense, types.VarArg(ArrayView))
def _dense(context: Any, builder: Builder, signature: Any, values: list[Vector]) -> Vector:
    arrays = zip(signature.args, values, strict=True)
    out, bias, *pairs = (Operand(Memory(builder, array, pointers), array.slot) for array, pointers in arrays)
    geometry, lookup, products = out.memory.geometry, None, []
    for weights, inputs in zip(pairs[::2], pairs[1::2], strict=True):
        looked_up = 0
        tabled = weights.slot.space == "weights" and weights.slot.offset in geometry.lookup_rows
        if tabled and not lookup and inputs.slot == geometry.inputs:
            lookup, looked_up = Lookup(inputs.memory, weights.slot), geometry.on_off_inputs
        products.append(Terms(range(looked_up, inputs.slot.size), partial(_multiply, weights, inputs)))
    if lookup is None:
        _emit(out, bias, products, None, False)
    else:
        with builder.if_else(lookup.can_pair) as branches:
            for branch, paired in zip(branches, (True, False), strict=True):
                with branch:
                    _emit(out, bias, products, lookup, paired)
    return context.get_dummy_value()
