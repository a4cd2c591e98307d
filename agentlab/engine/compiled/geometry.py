"""Chooses what a kernel is made for: how many lanes a block has, and which inputs are kept as bits."""

from collections.abc import Sequence
from dataclasses import replace

from agentlab.engine.assembly import Assembly
from agentlab.engine.compiled import target
from agentlab.engine.compiled.lookup import PERMUTES, table_rows
from agentlab.engine.compiled.memory import Geometry
from agentlab.engine.layout import Repeat
from agentlab.engine.planning import Plan, rows_used
from agentlab.language.program import Dense, LightUp, Store, has_network, walk

_FEWEST_IN_LANES = 4


def geometry_for(plan: Plan, assembly: Assembly, personal: Sequence[Repeat], side_by_side: int) -> Geometry:
    cpu, inputs = target.cpu(), assembly.slots["inputs"]
    width, rows = _width(plan, cpu, side_by_side), assembly.rows
    first_single = assembly.first_single if width > 1 else rows
    geometry = Geometry(
        width, cpu.register, rows, first_single, assembly.clock, (*assembly.repeats, *personal), inputs, 0
    )
    permute = PERMUTES.get(geometry.lookup_lanes)
    if not (permute and cpu.has(permute[0]) and inputs.offset >= first_single and (lights := _lights(plan, assembly))):
        return geometry
    geometry = replace(geometry, lights=lights, level_row=rows)
    rows, starts = rows + 1 + geometry.pattern_groups, []
    for matrix in assembly.views[0].slots.values():
        if matrix.space == "weights" and matrix.shape[1:] == inputs.shape:
            starts.append((matrix.offset, rows))
            rows += table_rows(geometry, matrix.shape[0])
    return replace(geometry, rows=rows, lookup_rows=tuple(starts))


def _width(plan: Plan, cpu: target.Cpu, side_by_side: int) -> int:
    """Every width gives the same bits, except that one trial alone has no float32, and reorders a product's sums."""
    if not plan.in_lanes:
        return 1
    if "products" not in plan.derived:
        plan.derived["products"] = plan.uses_float32 or has_network(plan.program)
    if side_by_side < _FEWEST_IN_LANES and not plan.derived["products"]:
        return 1
    if cpu.register == 8 and not plan.derived["products"]:
        return 8  # two registers of float64, and with four, AVX2's sixteen would not hold a step's values
    # Several registers hide each other's latency, but not if few trials would leave one idle.
    wanted = 8 if side_by_side <= 8 else 32 if -side_by_side % 32 <= side_by_side // 8 else 16
    return min(wanted, (2 if cpu.is_x86 else 4) * cpu.register)


def _lights(plan: Plan, assembly: Assembly) -> range:
    """The leading inputs, if only `light_up` writes them and nothing copies them about."""
    if "lights" not in plan.derived:
        first, areas = assembly.slots["inputs"].offset, assembly.areas
        lit = {each.channel.buffer.rows for each in walk(plan.program) if isinstance(each, LightUp)}
        rows = next((rows for rows in lit if rows.start == first), range(0))
        if rows and (assembly.roster.players or areas.lands or _is_stored_to(plan, assembly, rows)):
            rows = range(0)
        plan.derived["lights"] = rows
    return plan.derived["lights"]


def _is_stored_to(plan: Plan, assembly: Assembly, rows: range) -> bool:
    for call, method in zip(assembly.calls, plan.methods, strict=True):
        if method.body is None and not rows_used(assembly, call, method)[1].isdisjoint(rows):
            return True
        for each in walk(method.body or []) if not call.is_chore else ():
            buffer = each.buffer if isinstance(each, Store) else each.out.buffer if isinstance(each, Dense) else None
            if buffer and buffer.space == "frame" and buffer.offset < rows.stop and rows.start < buffer.rows.stop:
                return True
            lights_them = isinstance(each, LightUp) and each.channel.buffer.rows == rows and each.channel.size
            if lights_them and (lights_them != len(rows) or not method.single):
                return True
    return False
