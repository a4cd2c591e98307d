"""Whether a lesion or a control can reach anything that an agent does or earns."""

from collections.abc import Sequence

from agentlab.engine.areas import defines
from agentlab.engine.assembly import Assembly
from agentlab.engine.calls import Call, calls_in
from agentlab.engine.layout import rows_of
from agentlab.engine.lesions import Clamp
from agentlab.engine.planning import Plan, rows_used
from agentlab.model.channels import Feeling

_CONSEQUENCES = ("outputs", "motors", "actions", "reward", "measures", "ratings", "terminated")
# These only move whole areas about, or keep the books.
_BOOKKEEPING = ("change_lives", "clear", "conception", "keep_results", "keep_traits")


def is_read(assembly: Assembly, plan: Plan | None, clamps: Sequence[Clamp]) -> bool:
    """It follows the manipulated rows from method to method. A method that reads one taints all that it writes."""
    tainted, consequences = _sources(assembly, clamps), set[int]()
    for views, agent in zip(assembly.views, assembly.roster.agents, strict=True):
        consequences |= {row for name in _CONSEQUENCES for row in rows_of(views.slots[name])}
        if defines(agent.control, "drive"):
            return True
    if assembly.roster.players:
        world = assembly.areas.world.slots
        consequences |= {row for name in ("reward", "report", "terminated") for row in rows_of(world[name])}
    stages = (stage for name, stage in assembly.stages.items() if name not in _BOOKKEEPING)
    calls = {call for stage in stages for call in calls_in(stage) if not _is_bookkeeping(assembly, call)}
    flows = [
        flow
        for number, call in enumerate(assembly.calls)
        if call in calls
        for flow in _flows(call, *rows_used(assembly, call, plan.methods[number] if plan else None))
    ]
    found = -1
    while found < (found := len(tainted)):
        for reads, writes in flows:
            if not reads.isdisjoint(tainted):
                tainted |= writes
    return not tainted.isdisjoint(consequences)


def _sources(assembly: Assembly, clamps: Sequence[Clamp]) -> set[int]:
    """The rows that are held or replaced, as the first player of each kind has them."""
    rows = {
        assembly.channels_of(assembly.roster.seats[player].players[0])[channel.name].offset + place
        for player, channel, element, _ in clamps
        for place in (range(channel.rows) if element is None else [element])
    }
    for views, agent in zip(assembly.views, assembly.roster.agents, strict=True):
        labels = agent.wiring.labels(Feeling)
        rows |= {views.slots["relayed"].offset + labels.index(label) for label in agent.controlled}
    return rows


def _is_bookkeeping(assembly: Assembly, call: Call) -> bool:
    return (assembly.parts[call.part].kind == "control" and call.method != "drive") or call.method.startswith("audit")


def _flows(call: Call, reads: set[int], writes: set[int]) -> list[tuple[set[int], set[int]]]:
    if call.is_chore and call.method == "copy_rows":
        pairs = zip(rows_of(call.view["source"]), rows_of(call.view["target"]), strict=True)
        return [({source}, {target}) for source, target in pairs]
    return [(reads, writes)]
