"""Loops and matrices in LLVM's language. Every size is known when the code is written."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from llvmlite import ir

from agentlab.native import FLOAT, INDEX, counting
from agentlab_ddpg.lanes import Lanes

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


def pieces(builder: Any, total: int, size: int) -> Iterator[tuple[Index, int]]:
    """The start and length of each piece of `total`: a loop over the whole ones, and then what is left."""
    whole, rest = divmod(total, size)
    if whole > 1:
        with counting(builder, INDEX(whole)) as number:
            yield builder.mul(number, INDEX(size), flags=["nuw", "nsw"]), size
    elif whole:
        yield 0, size
    if rest:
        yield total - rest, rest


def fold(count: int, sums: Sequence[Lanes], add: Callable[[Index, int, Sequence[Lanes]], list[Lanes]]) -> list[Lanes]:
    """Carries `sums` in registers through `count` calls of `add(start, offset, sums)`, for index start + offset."""
    builder, looped = sums[0].builder, count - count % _UNROLLED if count >= 2 * _UNROLLED else 0
    if looped:  # as one block with its test at the end, so that the sums are never copied between registers
        before, body, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
        builder.branch(body)
        builder.position_at_end(body)
        initial = [INDEX(0), *(each.value for each in sums)]
        start, *carried = [builder.phi(value.type) for value in initial]
        sums = [Lanes(builder, phi) for phi in carried]
        for offset in range(_UNROLLED):
            sums = add(start, offset, sums)
        following = builder.add(start, INDEX(_UNROLLED), flags=["nuw", "nsw"])
        for phi, first, last in zip((start, *carried), initial, (following, *(s.value for s in sums)), strict=True):
            phi.add_incoming(first, before)
            phi.add_incoming(last, body)
        builder.cbranch(builder.icmp_signed("<", following, INDEX(looped)), body, after)
        builder.position_at_end(after)
    for offset in range(count - looped):
        sums = add(looped, offset, sums)
    return list(sums)
