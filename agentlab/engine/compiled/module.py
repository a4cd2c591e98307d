"""Writes the one function of machine code that runs an experiment's blocks, as LLVM text."""

from llvmlite import ir

from agentlab.engine.compiled.emitter import Emitter
from agentlab.engine.compiled.memory import Geometry, Memory
from agentlab.engine.compiled.vectors import DOUBLE, FLOAT, INDEX, INT, counting
from agentlab.engine.passes import accesses
from agentlab.engine.planning import Plan
from agentlab.engine.work import BY_BLOCK

# The function's one argument is a list of whole numbers. For each of these arrays it has the address, the bytes of one
# piece and the count of pieces, of which a block takes that of its own number, or of its row of weights.
IN_PIECES = ("frame", "single", *BY_BLOCK, "weights")
# The addresses of these follow, and then the count of blocks.
WHOLE = ("settings", "constants", "clamps", "tables", "orders", "fault", "scratch", "message", "callback")
OF_THE_QUEUE = ("owner_of", "cursor", "blocks")


def write_module(plan: Plan, geometry: Geometry) -> str:
    """`kernel` takes one block after another from a cursor that threads can share. It returns 0 or why it stopped."""
    module = ir.Module()
    block = _write_block(module, plan, geometry)
    function = ir.Function(module, ir.FunctionType(INT, [INDEX.as_pointer()]), "kernel")
    builder = ir.IRBuilder(function.append_basic_block())
    count = 3 * len(IN_PIECES) + len(WHOLE + OF_THE_QUEUE)
    given = iter([builder.load(builder.gep(function.args[0], [INDEX(place)])) for place in range(count)])
    pieces = {name: (next(given), next(given), next(given)) for name in IN_PIECES}
    values = dict(zip(WHOLE + OF_THE_QUEUE, given, strict=True))
    last_owner = builder.alloca(INDEX)
    builder.store(INDEX(-1), last_owner)
    builder.branch(head := builder.append_basic_block())
    builder.position_at_end(head)
    number = builder.atomic_rmw("add", builder.inttoptr(values["cursor"], INDEX.as_pointer()), INDEX(1), "monotonic")
    with builder.if_then(builder.icmp_unsigned(">=", number, values["blocks"])):  # as a negative one is too
        builder.ret(INT(0))
    owner = builder.load(builder.gep(builder.inttoptr(values["owner_of"], INDEX.as_pointer()), [number]))
    for name, (start, stride, length) in pieces.items():
        values[name] = builder.add(
            start, builder.mul(builder.urem(owner if name == "weights" else number, length), stride)
        )
    arguments = {each.name: builder.inttoptr(values[each.name], each.type) for each in block.args[:-1]}
    # A frame that serves block after block holds the lookup tables of the last row of weights.
    reused = builder.icmp_signed("<", pieces["frame"][2], values["blocks"])
    with builder.if_then(builder.and_(reused, builder.icmp_signed("!=", owner, builder.load(last_owner)))):
        for _, row in geometry.lookup_rows:
            address = builder.gep(arguments["single"], [INDEX(row - geometry.first_single)])
            builder.store(geometry.row_of(FLOAT)(None), address, align=4)
    builder.store(owner, last_owner)
    status = builder.call(block, [*arguments.values(), number])
    with builder.if_then(builder.icmp_signed("!=", status, INT(0)), likely=False):
        builder.ret(status)
    builder.branch(head)
    return str(module)


def _write_block(module: ir.Module, plan: Plan, geometry: Geometry) -> ir.Function:
    types = dict.fromkeys(IN_PIECES, geometry.row_of(DOUBLE)) | dict.fromkeys(WHOLE, DOUBLE)
    types |= {"single": geometry.row_of(FLOAT), "weights": FLOAT, "message": INDEX}
    types["keys"] = INT if geometry.width == 1 else ir.VectorType(INT, geometry.width)
    types["callback"] = ir.FunctionType(INT, [INDEX])
    signature = ir.FunctionType(INT, [*(each.as_pointer() for each in types.values()), INDEX])
    function = ir.Function(module, signature, "run")
    function.linkage = "internal"
    function.attributes.add("noinline")
    seen_by_python = ("message", "callback", "block", *("frame", "single") * plan.calls_python)
    for name, argument in zip((*types, "block"), function.args, strict=True):
        argument.name = name
        if name not in seen_by_python:
            argument.add_attribute("noalias")
    builder = ir.IRBuilder(function.append_basic_block())
    builder.branch(start := function.append_basic_block())
    builder.position_at_end(start)
    spans = {buffer.rows for buffer, _, _ in accesses(plan.program) if buffer.space == "frame"}
    memory = Memory(builder, geometry, {argument.name: argument for argument in function.args}, spans)
    Emitter(memory, plan.divergence if memory.in_lanes else None, plan.checks, plan.loops).emit(plan.program)
    if geometry.lights:  # for whoever reads the frame
        with counting(builder, INDEX(len(geometry.lights))) as place:
            builder.store(memory.light(place), memory.row_address(geometry.lights.start, place), align=4)
    if not builder.block.is_terminated:
        builder.ret(INT(0))
    return function
