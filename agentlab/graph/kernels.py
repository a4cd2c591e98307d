"""Writes the kernels of a schedule in LLVM's language."""

from collections.abc import Callable, Sequence

from llvmlite import ir

from agentlab.engine.compiled import arithmetic, target, vectors
from agentlab.engine.compiled.matrices import Index, Layout, Matrix, multiply, pieces, transpose
from agentlab.engine.compiled.vectors import BIT, FLOAT, INDEX, INT, Builder, Vector, counting, like
from agentlab.graph.schedule import Kernel
from agentlab.language.program import Kind

POINTER = ir.PointerType()
# What a routine calls. It takes its own arguments and room for scratch, and returns 0 if all went well.
CALLEE = ir.FunctionType(INT, [POINTER, POINTER])


def word(builder: Builder, table: Vector, index: Index) -> Vector:
    """One of a table's 64-bit numbers."""
    index = INDEX(index) if isinstance(index, int) else index
    return builder.load(builder.gep(table, [index], source_etype=INDEX), typ=INDEX)


def write_module(kernels: Sequence[Kernel]) -> str:
    """The function `steps`, whose code does not depend on their order, so a long graph compiles as fast as a short.

    Its arguments are a word for the scratch, the address of the steps, and that of each array. A step is a kernel's
    number, and then for each matrix the place of its array among the arguments and its offset. -1 ends the steps.
    """
    module = ir.Module()
    function = ir.Function(module, CALLEE, "steps")
    function.attributes.add("nounwind")
    builder, (arguments, scratch) = ir.IRBuilder(function.append_basic_block()), function.args
    builder.store(builder.ptrtoint(scratch, INDEX), arguments)
    first, before = builder.inttoptr(word(builder, arguments, 1), POINTER), builder.block
    builder.branch(head := builder.append_basic_block())
    builder.position_at_end(head)
    step = builder.phi(POINTER)
    step.add_incoming(first, before)
    switch = builder.switch(word(builder, step, 0), end := builder.append_basic_block())
    for number, kernel in enumerate(kernels):
        switch.add_case(INDEX(number), block := builder.append_basic_block())
        builder.position_at_end(block)
        builder.call(_write_kernel(module, kernel, f"kernel{number}"), [arguments, step])
        step.add_incoming(builder.gep(step, [INDEX(1 + 2 * len(kernel.layouts))], source_etype=INDEX), block)
        builder.branch(head)
    builder.position_at_end(end)
    builder.ret(INT(0))
    return str(module)


def _write_kernel(module: ir.Module, kernel: Kernel, name: str) -> ir.Function:
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [POINTER, POINTER]), name)
    function.linkage = "internal"
    function.attributes.add("nounwind")
    builder, (arguments, step) = ir.IRBuilder(function.append_basic_block()), function.args
    matrices = []
    for number, layout in enumerate(kernel.layouts):
        array, offset = (word(builder, step, 1 + 2 * number + k) for k in range(2))
        start = builder.inttoptr(word(builder, arguments, array), POINTER)
        matrices.append(Matrix(builder, builder.gep(start, [offset], source_etype=FLOAT), layout))
    first = kernel.instructions[0]
    loops: dict[str, Callable[..., None]] = {"take": _take, "scatter": _scatter, "transpose": transpose}
    if alone := loops.get(first.operation):
        alone(*(matrices[number] for number in first.matrices))
    else:
        _fused(builder, kernel, matrices)
    builder.ret_void()
    return function


def _fused(builder: Builder, kernel: Kernel, matrices: list[Matrix]) -> None:
    """Works element by element, on the way out of a product if there is one."""
    (rows, columns), product = kernel.shape, [each for each in kernel.instructions if each.operation == "product"]
    factors = [matrices[number] for each in product for number in each.matrices]
    if not factors and all(each.layout.is_dense or not any(each.layout[2:]) for each in matrices):
        rows, columns = 1, rows * columns
        matrices = [each._replace(layout=Layout(1, columns, 0, int(any(each.layout[2:])))) for each in matrices]
    elif columns == 1:
        rows, columns = columns, rows
        matrices, factors = [each.transposed for each in matrices], [each.transposed for each in factors[::-1]]
    numbers = {place: each.number() for place, each in enumerate(matrices) if not any(each.layout[2:])}

    def finish(row: Index, column: Index, sums: Vector) -> None:
        values: list[Vector] = []
        for operation, own, operands in kernel.instructions:
            given = [values[place] for place in operands]
            if operation == "product":
                values.append(sums)
            elif operation == "load" and own[0] in numbers:
                values.append(vectors.splat(builder, numbers[own[0]], sums.type.count))
            elif operation == "load":
                values.append(matrices[own[0]].at(row, column).load(sums.type.count))
            elif operation == "store":
                matrices[own[0]].at(row, column).store(_as_number(builder, given[0]))
            else:
                values.append(_compute(builder, operation, given))

    if factors:
        multiply(factors[0], factors[1], finish)
        return
    for row, _ in pieces(builder, rows, 1):
        for column, width in pieces(builder, columns, target.cpu().register):
            finish(row, column, ir.VectorType(FLOAT, width)(None))


def _as_number(builder: Builder, value: Vector) -> Vector:
    return vectors.one_where(builder, value, FLOAT) if vectors.element(value) == BIT else value


def _compute(builder: Builder, operation: str, values: list[Vector]) -> Vector:
    """A comparison stays a mask for as long as it only chooses."""
    if operation == "copy":
        return values[0]
    if operation == "select":
        condition = values[0] if vectors.element(values[0]) == BIT else vectors.truth(builder, values[0])
        return builder.select(condition, *(_as_number(builder, value) for value in values[1:]))
    return arithmetic.compute(builder, operation, Kind.FLOAT, [_as_number(builder, value) for value in values])


def _row_at(table: Matrix, places: Matrix, index: Index) -> Matrix:
    """A place that is out of range means the nearest row, so that no number can lead outside the table."""
    builder, place = table.builder, places.at(0, index).number()
    place = vectors.intrinsic("maxnum")(builder, place, like(place, 0.0))
    place = builder.fptosi(vectors.intrinsic("minnum")(builder, place, like(place, 2.0**31)), INDEX)
    last = INDEX(table.layout.rows - 1)
    return table.at(builder.select(builder.icmp_signed("<", place, last), place, last), 0)


def _take(out: Matrix, table: Matrix, places: Matrix) -> None:
    with counting(out.builder, INDEX(out.layout.rows)) as row:
        source = _row_at(table, places, row)
        for column, width in pieces(out.builder, out.layout.columns, target.cpu().register):
            out.at(row, column).store(source.at(0, column).load(width))


def _scatter(out: Matrix, rows: Matrix, places: Matrix) -> None:
    builder, register = out.builder, target.cpu().register
    for start, width in pieces(builder, out.layout.size, register):
        out._replace(layout=Layout(1, out.layout.size, 0, 1)).at(0, start).store(ir.VectorType(FLOAT, width)(None))
    with counting(builder, INDEX(rows.layout.rows)) as row:
        total = _row_at(out, places, row)
        for column, width in pieces(builder, out.layout.columns, register):
            here = total.at(0, column)
            here.store(builder.fadd(here.load(width), rows.at(row, column).load(width)))
