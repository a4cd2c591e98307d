"""Writes the machine code of a matrix product, which keeps a block of sums in registers.

The matrices are too small for a call into BLAS to pay: it would copy both, and leave the bias and activation to
further passes over the result.
"""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

from llvmlite import ir

from agentlab.native import FLOAT, INDEX, Cpu, counting
from agentlab_ddpg.lanes import Lanes
from agentlab_ddpg.loops import Index, View, fold, pieces

# Given a row, a column and the sums that start there, what to store.
Finish = Callable[[Index, Index, Lanes], Lanes]
_TILE = 4
_MOST_ROWS = 8


def multiply(cpu: Cpu, out: View, left: View, right: View, finish: Finish, spare: View) -> None:
    """`out = finish(left @ right)`. If `right` is transposed, `spare` needs room for a copy of it."""
    lies_along_depth = left.column_step == right.row_step == 1 and left.columns > 1
    transposed = right.column_step > 1 and right.columns > 1
    if lies_along_depth and (out.columns == 1 or (transposed and min(out.rows, out.columns) < _TILE)):
        _dot_products(cpu, out, left, right, finish)
        return
    if transposed:
        spare = spare._replace(rows=right.rows, columns=right.columns, row_step=right.columns, column_step=1)
        copy(cpu, spare, right)
        right = spare
    # Half of 32 registers hide the latency of a multiply-add. With 16, it takes all that the operands leave.
    vectors, sums = (4, 16) if cpu.registers > 16 else (2, 12)
    vectors = min(vectors, -(-out.columns // cpu.register))
    for row, rows in pieces(out.builder, out.rows, min(sums // vectors, _MOST_ROWS)):
        for column, columns in pieces(out.builder, out.columns, vectors * cpu.register):
            spans = [(start, min(cpu.register, columns - start)) for start in range(0, columns, cpu.register)]
            block = _block(left.at(row, 0), right.at(0, column), rows, spans)
            for (down, (across, _)), total in zip(product(range(rows), spans), block, strict=True):
                place = _plus(out.builder, row, down), _plus(out.builder, column, across)
                out.at(row, column).at(down, across).store(finish(*place, total))


def _plus(builder: Any, index: Index, offset: int) -> Index:
    return index + offset if isinstance(index, int) else builder.add(index, index.type(offset), flags=["nuw", "nsw"])


def _zeros(builder: Any, width: int) -> Lanes:
    return Lanes(builder, ir.VectorType(FLOAT, width)([-0.0] * width))  # adding -0 costs nothing


def _block(left: View, right: View, rows: int, spans: Sequence[tuple[int, int]]) -> list[Lanes]:
    """The sums for some rows, and for spans of columns of one register each."""

    def add(start: Index, offset: int, sums: Sequence[Lanes]) -> list[Lanes]:
        weights, inputs, totals = left.at(0, start), right.at(start, 0), iter(sums)
        vectors, added = [inputs.at(offset, column).load(width) for column, width in spans], []
        for row in range(rows):
            weight = weights.at(row, offset).load()
            added += [next(totals) + vector * weight for vector in vectors]
        return added

    return fold(left.columns, [_zeros(left.builder, width) for _ in range(rows) for _, width in spans], add)


def _dot_products(cpu: Cpu, out: View, left: View, right: View, finish: Finish) -> None:
    """For a result too narrow to fill lanes: they run along the depth instead."""
    with counting(out.builder, INDEX(out.rows)) as row, counting(out.builder, INDEX(out.columns)) as column:
        out.at(row, column).store(finish(row, column, _dot(cpu, left.at(row, 0), right.at(0, column))))


def _dot(cpu: Cpu, left: View, right: View) -> Lanes:
    count, rest = divmod(left.columns, cpu.register)
    first, second = (view._replace(row_step=cpu.register, column_step=1) for view in (left, right))

    def term(start: Index, offset: int, width: int = cpu.register) -> Lanes:
        return first.at(start, 0).at(offset, 0).load(width) * second.at(start, 0).at(offset, 0).load(width)

    (sums,) = fold(count, [_zeros(left.builder, cpu.register)], lambda at, offset, sums: [sums[0] + term(at, offset)])
    return sums.sum() + term(count, 0, rest).sum() if rest else sums.sum()


def copy(cpu: Cpu, out: View, source: View) -> None:
    """`out = source`, where `source` may be transposed."""
    if source.column_step == 1:
        elementwise(cpu, [out, source], lambda values: values[1:])
        return
    for column, columns in pieces(out.builder, out.columns, _TILE):
        for row, rows in pieces(out.builder, out.rows, _TILE):
            target, tile = out.at(row, column), source.at(row, column)
            if rows == columns == _TILE:
                lines = [tile.at(0, across).load(_TILE) for across in range(_TILE)]
                for _ in range(2):  # interleaving twice transposes four by four
                    lines = [
                        lines[k].picked(half, lines[k + 2]) for k in (0, 1) for half in ((0, 4, 1, 5), (2, 6, 3, 7))
                    ]
                for down, line in enumerate(lines):
                    target.at(down, 0).store(line)
            else:
                for down, across in product(range(rows), range(columns)):
                    target.at(down, across).store(tile.at(down, across).load())


def elementwise(cpu: Cpu, views: Sequence[View], formula: Callable[[list[Lanes]], list[Lanes]]) -> None:
    """Stores what `formula` makes of all the matrices' elements in the leading matrices. None may have gaps."""
    flat = [view._replace(column_step=1) for view in views]
    for start, width in pieces(views[0].builder, views[0].rows * views[0].columns, cpu.register):
        places = [view.at(0, start) for view in flat]
        for place, values in zip(places, formula([place.load(width) for place in places]), strict=False):
            place.store(values)
