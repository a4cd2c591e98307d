"""The machine code of a matrix product, which keeps a block of sums in registers. Every size is known in advance.

The matrices of these networks are too small for a call into BLAS to pay: it would copy both, and leave the bias and
the activation to further passes over the result.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple, Protocol, Self

from llvmlite import ir

from agentlab.engine.compiled import target, vectors
from agentlab.engine.compiled.vectors import FLOAT, INDEX, INT, Builder, Vector, counting

Index = Vector  # an int, or one that is known only when the code runs
# Takes a row, a column, and the sums that start there.
Finish = Callable[[Index, Index, Vector], None]
_UNROLLED, _TILE, _MOST_ROWS, _MOST_DOTS = 4, 4, 8, 8


class Layout(NamedTuple):
    """The steps say how far apart two rows lie, and two columns. A step of 0 repeats the same numbers."""

    rows: int
    columns: int
    row_step: int
    column_step: int

    @classmethod
    def of(cls, rows: int, columns: int, row_step: int, column_step: int) -> Self:
        """An axis of size 1 gets the step 0, so that layouts which mean the same are equal."""
        return cls(rows, columns, row_step * (rows > 1), column_step * (columns > 1))

    @classmethod
    def dense(cls, rows: int, columns: int) -> Self:
        return cls.of(rows, columns, columns, 1)

    @property
    def size(self) -> int:
        return self.rows * self.columns

    @property
    def is_dense(self) -> bool:
        return self == Layout.dense(self.rows, self.columns)

    @property
    def transposed(self) -> "Layout":
        return Layout(self.columns, self.rows, self.column_step, self.row_step)

    def stretched(self, rows: int, columns: int) -> "Layout":
        return self._replace(rows=rows, columns=columns)


class Operand(Protocol):
    """A matrix as a product reads it."""

    @property
    def builder(self) -> Builder: ...

    def at(self, row: Index, column: Index) -> Self:
        """The matrix that starts at this element."""

    def load(self, width: int) -> Vector:
        """The first elements of the first row."""

    def spread(self, width: int) -> Vector:
        """The first element in every lane."""


class Matrix(NamedTuple):
    """An `Operand` of float32 at an address."""

    builder: Builder
    pointer: Vector
    layout: Layout

    @property
    def transposed(self) -> "Matrix":
        return self._replace(layout=self.layout.transposed)

    def at(self, row: Index, column: Index) -> "Matrix":
        pointer = self.pointer
        for index, step in ((row, self.layout.row_step), (column, self.layout.column_step)):
            if step and (not isinstance(index, int) or index):
                offset = INDEX(index * step) if isinstance(index, int) else self.builder.mul(index, INDEX(step))
                pointer = self.builder.gep(pointer, [offset], inbounds=True, source_etype=FLOAT)
        return self._replace(pointer=pointer)

    def number(self) -> Vector:
        """The first element."""
        return self.builder.load(self.pointer, align=4, typ=FLOAT)

    def spread(self, width: int) -> Vector:
        return vectors.splat(self.builder, self.number(), width)

    def load(self, width: int) -> Vector:
        builder, kind = self.builder, ir.VectorType(FLOAT, width)
        if self.layout.column_step == 1:
            return builder.load(self.pointer, align=4, typ=kind)
        if self.layout.column_step == 0:
            return self.spread(width)
        found = kind(ir.Undefined)
        for lane in range(width):
            found = builder.insert_element(found, self.at(0, lane).number(), INT(lane))
        return found

    def store(self, values: Vector) -> None:
        """The opposite of `load`, for a row without gaps."""
        self.builder.store(values, self.pointer, align=4)


def pieces(builder: Builder, total: int, size: int) -> Iterator[tuple[Index, int]]:
    """The start and length of each piece of `total`: a loop over the whole ones, and then what is left."""
    whole, rest = divmod(total, size)
    if whole > 1:
        with counting(builder, INDEX(whole)) as number:
            yield builder.mul(number, INDEX(size), flags=["nuw", "nsw"]), size
    elif whole:
        yield 0, size
    if rest:
        yield total - rest, rest


def plus(builder: Builder, index: Index, offset: int) -> Index:
    if isinstance(index, int) or not offset:
        return index + offset if offset else index
    return builder.add(index, INDEX(offset), flags=["nuw", "nsw"])


class Terms(NamedTuple):
    """A run of terms of some sums. `add(start, offset, sums)` adds number start + offset to them."""

    indices: range
    add: Callable[[Index, int, list[Vector]], list[Vector]]


def added(builder: Builder, terms: Terms, sums: list[Vector], unrolled: int = _UNROLLED) -> list[Vector]:
    """Carries `sums` through the terms in registers, with so many in each turn of a loop."""
    first, count = terms.indices.start, len(terms.indices)
    looped = count - count % unrolled if count >= 2 * unrolled else 0
    if looped:  # as one block with its test at the end, so that the sums are never copied between registers
        before, body, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
        builder.branch(body)
        builder.position_at_end(body)
        initial = [INDEX(first), *sums]
        start, *sums = carried = [builder.phi(value.type) for value in initial]
        for offset in range(unrolled):
            sums = terms.add(start, offset, sums)
        following = plus(builder, start, unrolled)
        for phi, at_first, at_last in zip(carried, initial, (following, *sums), strict=True):
            phi.add_incoming(at_first, before)
            phi.add_incoming(at_last, builder.block)
        builder.cbranch(builder.icmp_signed("<", following, INDEX(first + looped)), body, after)
        builder.position_at_end(after)
    for offset in range(count - looped):
        sums = terms.add(first + looped, offset, sums)
    return sums


def products(left: Operand, right: Operand, rows: int, spans: Sequence[tuple[int, int]], depth: range) -> Terms:
    """The terms of a block of `left @ right`: a sum for each of some rows, and for each span of columns in it."""
    builder = left.builder

    def multiply_add(first: Vector, second: Vector, total: Vector) -> Vector:
        if isinstance(total.type, ir.VectorType):
            return vectors.multiply_add(builder, first, second, total)
        # Without lanes, LLVM may take the sum itself in lanes.
        return builder.fadd(
            total, builder.fmul(first, second, flags=["contract"]), flags=["reassoc", "contract", "nsz"]
        )

    def add(start: Index, offset: int, sums: list[Vector]) -> list[Vector]:
        weights, inputs, totals, results = left.at(0, start), right.at(start, 0), iter(sums), []
        loaded = [(width, inputs.at(offset, column).load(width)) for column, width in spans]
        for row in range(rows):
            spread = {width: weights.at(row, offset).spread(width) for width in dict(loaded)}
            results += [multiply_add(spread[width], values, next(totals)) for width, values in loaded]
        return results

    return Terms(depth, add)


def _zeros(width: int) -> Vector:
    return ir.VectorType(FLOAT, width)(-0.0)  # adding -0 costs nothing


def wants_a_copy(left: Layout, right: Layout) -> bool:
    """Whether the product is quicker if `right`, being transposed, is first copied into rows."""
    if right.column_step <= 1:
        return False
    register, (rows, depth), columns = target.cpu().register, left[:2], right.columns
    as_dots = rows * columns * (1.2 * -(-depth // register) + 2.5)
    return not _lies_along_depth(left, right) or as_dots > depth * (rows * -(-columns // register) + columns / 3)


def _lies_along_depth(left: Layout, right: Layout) -> bool:
    return left.column_step <= 1 and right.row_step <= 1 and (right.column_step > 1 or right.columns == 1)


def multiply(left: Matrix, right: Matrix, finish: Finish) -> None:
    """Hands each piece of a row of `left @ right` to `finish`."""
    if _lies_along_depth(left.layout, right.layout):
        _dot_products(left, right.transposed, finish)
        return
    builder, cpu, height, width = left.builder, target.cpu(), left.layout.rows, right.layout.columns
    # Half of 32 registers hide the latency of a multiply-add. With 16, it takes all that the operands leave.
    across, sums = (4, 16) if cpu.registers > 16 else (2, 12)
    across = min(max(across, _MOST_ROWS // height), -(-width // cpu.register))
    for row, rows in pieces(builder, height, min(sums // across, _MOST_ROWS)):
        for column, columns in pieces(builder, width, across * cpu.register):
            spans = [(start, min(cpu.register, columns - start)) for start in range(0, columns, cpu.register)]
            terms = products(left.at(row, 0), right.at(0, column), rows, spans, range(left.layout.columns))
            block = added(builder, terms, [_zeros(lanes) for _ in range(rows) for _, lanes in spans])
            for (down, (start, _)), total in zip(product(range(rows), spans), block, strict=True):
                finish(plus(builder, row, down), plus(builder, column, start), total)


def _dot_products(left: Matrix, right: Matrix, finish: Finish) -> None:
    """`left @ right.T`, for a result too narrow to fill lanes: they run along the depth instead."""
    for row, _ in pieces(left.builder, left.layout.rows, 1):
        for column, count in pieces(left.builder, right.layout.rows, _MOST_DOTS):
            finish(row, column, _dots(left.at(row, 0), right.at(column, 0), count))


def _dots(left: Matrix, right: Matrix, count: int) -> Vector:
    """The products of the first row of `left` with so many rows of `right`."""
    builder, register = left.builder, target.cpu().register
    whole, rest = divmod(left.layout.columns, register)

    def add(start: Index, offset: int, sums: list[Vector], width: int = register) -> list[Vector]:
        first = start * register if isinstance(start, int) else builder.mul(start, INDEX(register))

        def load(matrix: Matrix, row: int) -> Vector:
            values = matrix.at(0, first).at(row, offset * register).load(width)
            lanes = [min(lane, width) for lane in range(register)]
            return values if width == register else _picked(builder, values, values.type(None), lanes)

        shared = load(left, 0)
        return [vectors.multiply_add(builder, shared, load(right, row), total) for row, total in enumerate(sums)]

    sums = added(builder, Terms(range(whole), add), [_zeros(register)] * count)
    sums = add(whole, 0, sums, rest) if rest else sums
    sums += [sums[-1]] * ((1 << (count - 1).bit_length()) - count)
    # Each round adds neighbouring lanes, and packs two vectors into one for as long as there are two.
    for _ in range(register.bit_length() - 1):
        lanes = sums[0].type.count * min(len(sums), 2)
        pairs = zip(sums[::2], sums[1::2] or sums, strict=True)
        sums = [builder.fadd(*(_picked(builder, *pair, range(odd, lanes, 2)) for odd in (0, 1))) for pair in pairs]
    total = _joined(builder, sums)
    return _picked(builder, total, total, range(count))


def _picked(builder: Builder, first: Vector, second: Vector, lanes: Sequence[int]) -> Vector:
    """The lanes of these numbers, which count on into `second`."""
    return builder.shuffle_vector(first, second, ir.VectorType(INT, len(lanes))(list(lanes)))


def _joined(builder: Builder, parts: list[Vector]) -> Vector:
    while len(parts) > 1:
        lanes = range(2 * parts[0].type.count)
        parts = [_picked(builder, *pair, lanes) for pair in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def transpose(out: Matrix, source: Matrix) -> None:
    """`out = source`, where each column of `source` lies in one piece."""
    for row, rows in pieces(out.builder, out.layout.rows, _TILE):
        for column, columns in pieces(out.builder, out.layout.columns, target.cpu().register):
            strip, is_tiled = source.at(row, column), rows == _TILE <= columns and columns.bit_count() == 1
            lines = _turned(strip, columns) if is_tiled else [strip.at(down, 0).load(columns) for down in range(rows)]
            for down, line in enumerate(lines):
                out.at(row, column).at(down, 0).store(line)


def _turned(strip: Matrix, columns: int) -> list[Vector]:
    """Its first four rows, from tiles of four by four that lie side by side in registers."""
    builder, starts = strip.builder, range(0, columns, _TILE)
    lines = [
        _joined(builder, [strip.transposed.at(start + k, 0).load(_TILE) for start in starts]) for k in range(_TILE)
    ]
    halves = [
        [start + k + side for start in starts for k in half for side in (0, columns)] for half in ((0, 1), (2, 3))
    ]
    for _ in range(2):  # interleaving twice transposes a tile
        lines = [_picked(builder, lines[k], lines[k + 2], half) for k in (0, 1) for half in halves]
    return lines
