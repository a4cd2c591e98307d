"""Writes plans out as LLVM functions, each of which does all of its plan for one agent before the next."""

from typing import Any

from llvmlite import ir

from agentlab.native import INDEX, Cpu, counting
from agentlab_ddpg.formulas import activate, adam, adam_factors, through_activation, value_error
from agentlab_ddpg.lanes import Lanes
from agentlab_ddpg.loops import Index, View
from agentlab_ddpg.matrices import copy, elementwise, multiply
from agentlab_ddpg.plan import SPACES, Op, Plan, Step

# A function's first argument holds, for each of these, an address and the bytes from one agent's row to the next.
TABLE = (*SPACES, "spare", "numbers", "live")
_FLAG, _POINTER = ir.IntType(8), ir.PointerType()


def spare_size(plan: Plan) -> int:
    """Room for the largest operand that may have to be transposed."""
    return max(
        (step.matrices[2].rows * step.matrices[2].columns for step in plan.steps if step.op == Op.PRODUCT), default=0
    )


def translate(cpu: Cpu, plan: Plan) -> str:
    """A module with the function `plan`, which takes the `TABLE` and the count of agents."""
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [_POINTER, INDEX]), "plan")
    function.attributes.add("nounwind")
    builder, (table, agents) = ir.IRBuilder(function.append_basic_block()), function.args
    with counting(builder, agents) as agent:
        live = builder.load(_row(builder, table, "live", agent), typ=_FLAG)
        with builder.if_then(builder.icmp_unsigned("!=", live, _FLAG(0))):
            rows = {space: View(builder, _row(builder, table, space, agent), 1, 1, 1, 1) for space in TABLE}
            for index, step in enumerate(plan.steps):
                _write_step(cpu, step, rows, [rows["numbers"].at(2 * index, k).load() for k in range(2)])
    builder.ret_void()
    return str(module)


def _row(builder: Any, table: Any, space: str, agent: Index) -> Any:
    start, step = (
        builder.load(builder.gep(table, [INDEX(2 * TABLE.index(space) + k)], source_etype=INDEX), typ=INDEX)
        for k in range(2)
    )
    return builder.inttoptr(builder.add(start, builder.mul(agent, step)), _POINTER)


def _write_step(cpu: Cpu, step: Step, rows: dict[str, View], numbers: list[Lanes]) -> None:
    views = [View(*rows[space].at(offset, 0)[:2], *shape) for space, offset, *shape in step.matrices]
    first, second = numbers

    def finish(row: Index, column: Index, sums: Lanes) -> Lanes:
        if step.op == Op.FORWARD:
            return activate(step.activation, sums + views[3].at(row, 0).load())
        if step.op == Op.BACKWARD:
            return through_activation(step.activation, sums, views[3].at(row, column).load(sums.width))
        return sums

    match step.op:
        case Op.PRODUCT | Op.FORWARD | Op.BACKWARD:
            multiply(cpu, views[0], views[1], views[2], finish, rows["spare"])
        case Op.COPY:
            copy(cpu, *views)
        case Op.FILL:
            elementwise(cpu, views, lambda values: [values[0].like(first)])
        case Op.ERROR:
            elementwise(cpu, views, lambda values: [value_error(*[*values[1:], first]) * second])
        case Op.DESCEND:
            *fields, counter, gradient = views
            counter.store(steps := counter.load() + 1)
            factors = adam_factors(steps, first)
            elementwise(cpu, [*fields, gradient], lambda values: adam(values[:-1], values[-1], factors, second))
