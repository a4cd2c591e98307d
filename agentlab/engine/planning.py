"""Reads the parts into one program, and decides the way in which each of them runs."""

import hashlib
import inspect
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from agentlab.engine.assembly import Assembly, Call
from agentlab.engine.divergence import Divergence, learns_a_table, why_not_in_lanes
from agentlab.engine.driver import call_parts
from agentlab.language.facts import Facts
from agentlab.language.program import Check, Method, Statement, Unsupported, has_network, walk
from agentlab.language.reader import Reader
from agentlab.language.values import TickValue
from agentlab.support.arrays import Array

Way = Literal["lanes", "scalar", "python"]
# Past so many steps, sums of float32 lose digits that a reader would notice.
_LONGEST_TRIAL_IN_FLOAT32, _LONGEST_LIFE_IN_FLOAT32 = 2**13, 2**17
_MOST_DOUBLES_IN_A_LANE = 2**17
_MOST_REMEMBERED = 64


@dataclass
class Plan:
    """`ways` and `reasons` are by part. A reason is empty unless it was that part which forced a slower way."""

    program: list[Statement]
    facts: Facts
    tables: Array
    spans: set[range]  # the rows of each of the frame's buffers
    ways: list[Way]
    reasons: list[str]
    double: bool = False  # whether numbers are float64
    kernels: dict[Any, Any] = field(default_factory=dict)

    @cached_property
    def checks(self) -> list[Check]:
        return list(dict.fromkeys(each for each in walk(self.program) if isinstance(each, Check)))

    @cached_property
    def digest(self) -> str:
        """Whatever the parts' code can reach is in the program, so equal digests mean equal machine code."""
        return hashlib.sha256(repr(self.program).encode()).hexdigest()

    @cached_property
    def divergence(self) -> Divergence:
        return Divergence(self.program)


_plans: dict[Any, list[Plan]] = {}


def plan(assembly: Assembly, scalar: bool) -> Plan:
    """Reading takes some milliseconds, so a plan is used again for as long as its facts hold."""
    steps = assembly.wiring.max_steps
    long_life = steps > _LONGEST_TRIAL_IN_FLOAT32 or steps * assembly.options.lifetime > _LONGEST_LIFE_IN_FLOAT32
    layout = tuple(tuple(view.items()) for view in assembly.views)
    key = tuple(map(type, assembly.parts)), tuple(assembly.calls), layout, scalar, long_life
    plans = _plans[key] = _plans.pop(key, [])
    found = next((each for each in plans if each.facts.hold(assembly.parts)), None)
    if found is None:
        plans[:] = [found := _read(assembly, scalar, long_life), *plans[: _MOST_REMEMBERED // 4]]
    if len(_plans) > _MOST_REMEMBERED:
        del _plans[next(iter(_plans))]
    return found


def _read(assembly: Assembly, scalar: bool, long_life: bool) -> Plan:
    parts, reader = assembly.parts, Reader(assembly.parts, Facts())
    ticks = [TickValue(part.title(), view) for part, view in zip(parts, assembly.views, strict=True)]
    bodies: dict[Call, list[Statement]] = {}
    reasons = [""] * len(parts)
    in_python = {index for index, part in enumerate(parts) if not part.compiles}
    for call in assembly.calls:
        try:
            if call.part not in in_python:
                bodies[call] = reader.read(call.part, call.method, ticks[call.part])
        except Unsupported as reason:
            in_python.add(call.part)
            reasons[call.part] = str(reason)
    for index, other in _sharing_a_module(assembly, in_python):
        if reader.facts.reads_variables(index):
            reasons[index] = f"it may share variables with {parts[other].title()}, which runs in Python"
            in_python.add(index)

    methods = {
        call: Method(number, call.salt, call.method == "birth", None if call.part in in_python else bodies[call])
        for number, call in enumerate(assembly.calls)
    }
    reader.primitives[call_parts] = lambda reader, tick, stage: reader.body.extend(
        map(methods.get, assembly.stages[stage])
    )
    program = reader.read(len(parts) - 1, "advance", ticks[-1])
    spans = {
        range(slot.offset, slot.span.stop) for view in assembly.views for slot in view.values() if slot.space == "frame"
    }
    found = Plan(program, reader.facts, np.array(reader.tables, float), spans, [], reasons)

    if not (scalar or in_python):
        # Beside a network, float32 gains more than a table's last digits are worth.
        of_parts: list[Statement] = [*methods.values()]
        found.double = long_life or (learns_a_table(of_parts, found.divergence) and not has_network(of_parts))
        if obstacle := why_not_in_lanes(list(methods.values()), found.divergence):
            reasons[assembly.calls[obstacle[0].number].part] = str(obstacle[1])
        elif found.double and assembly.rows + assembly.slots["results"].size > _MOST_DOUBLES_IN_A_LANE:
            reasons[0] = f"a life holds over {_MOST_DOUBLES_IN_A_LANE:,} numbers in double precision"
    compiled: Way = "scalar" if scalar or in_python or any(reasons) else "lanes"
    found.double |= compiled == "scalar"
    found.ways = ["python" if index in in_python else compiled for index in range(len(parts))]
    return found


def _sharing_a_module(assembly: Assembly, in_python: set[int]) -> Sequence[tuple[int, int]]:
    modules = [inspect.getmodule(type(part)) for part in assembly.parts]
    others = set(range(len(modules))) - in_python
    return [(index, other) for index in others for other in in_python if modules[index] is modules[other]]
