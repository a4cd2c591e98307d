"""Loops and matrices in LLVM's language. Every size is known when the code is written."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from llvmlite import ir

from agentlab_ddpg.lanes import FLOAT, Lanes

INDEX, POINTER = ir.IntType(64), ir.PointerType()
Index = Any  # an int, or an LLVM value
_UNROLLED = 4


class View(NamedTuple):
    """A matrix at an address. Its sizes and steps are those of `plan.Matrix`."""

    builder: Any
    pointer: Any
    rows: int
    columns: int
    row_step: int
    column_step: int

    def at(self, row: Index, column: Index) -> "View":
        """The matrix that starts at this element."""
        pointer = self.pointer
        for index, step in ((row, self.row_step), (column, self.column_step)):
            if not isinstance(index, int) or index:
                offset = INDEX(index * step) if isinstance(index, int) else self.builder.mul(index, INDEX(step))
                pointer = self.builder.gep(pointer, [offset], inbounds=True, source_etype=FLOAT)
        return self._replace(pointer=pointer)

    def load(self, width: int = 1) -> Lanes:
        """The first element, and those that follow it in memory."""
        return Lanes(self.builder, self.builder.load(self.pointer, align=4, typ=ir.VectorType(FLOAT, width)))

    def store(self, values: Lanes) -> None:
        """The opposite of `load`."""
        self.builder.store(values.value, self.pointer, align=4)


def loop(builder: Any, stop: Index, step: int = 1) -> Iterator[Index]:
    """What is written in the body of `for index in loop(...)` runs for each index below `stop`, and at least once."""
    before, body = builder.block, builder.append_basic_block()
    builder.branch(body)
    builder.position_at_end(body)
    index = builder.phi(INDEX)
    index.add_incoming(INDEX(0), before)
    yield index
    following, after = builder.add(index, INDEX(step), flags=["nuw", "nsw"]), builder.append_basic_block()
    index.add_incoming(following, builder.block)
    builder.cbranch(builder.icmp_signed("<", following, INDEX(stop) if isinstance(stop, int) else stop), body, after)
    builder.position_at_end(after)


def pieces(builder: Any, total: int, size: int) -> Iterator[tuple[Index, int]]:
    """The start and length of each piece of `total`: a loop over the whole ones, and then what is left."""
    whole = total - total % size
    for start in loop(builder, whole, size) if whole > size else range(0, whole, size):
        yield start, size
    if whole < total:
        yield whole, total - whole


def fold(count: int, sums: Sequence[Lanes], add: Callable[[Index, int, Sequence[Lanes]], list[Lanes]]) -> list[Lanes]:
    """Carries `sums` in registers through `count` calls of `add(start, offset, sums)`, for index start + offset."""
    builder, looped = sums[0].builder, count - count % _UNROLLED if count >= 2 * _UNROLLED else 0
    before = builder.block
    for start in loop(builder, looped, _UNROLLED) if looped else ():
        carried = [builder.phi(value.value.type) for value in sums]
        initial, sums = sums, [Lanes(builder, phi) for phi in carried]
        for offset in range(_UNROLLED):
            sums = add(start, offset, sums)
        for phi, first, last in zip(carried, initial, sums, strict=True):
            phi.add_incoming(first.value, before)
            phi.add_incoming(last.value, builder.block)
    for offset in range(count - looped):
        sums = add(looped, offset, sums)
    return list(sums)
