"""Reads the schedule's methods into one program, and decides the way in which each of them runs."""

import hashlib
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from agentlab.engine.assembly import Assembly
from agentlab.engine.calls import Call, Stage, Turns, calls_in
from agentlab.engine.divergence import Divergence, why_not_in_lanes
from agentlab.engine.driver import call_parts
from agentlab.engine.passes import Editor, accesses, with_buffers
from agentlab.engine.residents import changeable_attributes
from agentlab.engine.uses import uses_of
from agentlab.language.facts import Facts
from agentlab.language.program import (
    Buffer,
    Check,
    Dense,
    ForPlayers,
    Loop,
    Method,
    Space,
    Statement,
    Unsupported,
    walk,
)
from agentlab.language.reader import Reader
from agentlab.language.values import TickValue
from agentlab.support.arrays import Array

Way = Literal["lanes", "scalar", "python"]
# The stages that come once in a life or a trial, where a call into Python is no reason to give up lanes.
SELDOM = ("conception", "world_birth", "birth", "control_birth", "reset")
_MOST_ROWS_IN_A_LANE = 2**17
_MOST_REMEMBERED = 64


@dataclass
class Plan:
    """A program, and what it takes to run it.

    Attributes:
        methods: The program's piece for each of the assembly's calls. One without a body runs in Python.
        reasons: For each part that forced a slower way, by its number, why it did.
    """

    program: list[Statement]
    methods: list[Method]
    facts: Facts
    tables: Array
    in_lanes: bool
    reasons: dict[int, str]
    derived: dict[Hashable, Any] = field(default_factory=dict)  # such as its kernels, for as long as it is used

    @cached_property
    def calls_python(self) -> bool:
        return any(method.body is None for method in self.methods)

    @cached_property
    def checks(self) -> list[Check]:
        return list(dict.fromkeys(each for each in walk(self.program) if isinstance(each, Check)))

    @cached_property
    def loops(self) -> list[Loop]:
        """Those of the parts that may never end."""
        bodies = (each for each in walk(self.program) if isinstance(each, Method))
        inside = (each for method in bodies for each in walk([method]) if isinstance(each, Loop))
        return list(dict.fromkeys(loop for loop in inside if loop.place and loop.place.file))

    @cached_property
    def uses_float32(self) -> bool:
        return any(isinstance(each, Method | Dense) and each.single for each in walk(self.program))

    @cached_property
    def digest(self) -> str:
        """Whatever the parts' code can reach is in the program, so equal digests mean equal machine code."""
        return hashlib.sha256(repr(self.program).encode()).hexdigest()

    @cached_property
    def divergence(self) -> Divergence:
        return Divergence(self.program)

    def with_personal(self, places: dict[tuple[Space, int], int]) -> "Plan":
        """With the settings and constants at these offsets read from each life's own rows, at those."""

        def moved(buffer: Buffer) -> Buffer:
            offset = places.get((buffer.space, buffer.offset))
            return buffer if offset is None else replace(buffer, space="personal", offset=offset)

        if places and (key := tuple(places.items())) not in self.derived:
            self.derived[key] = replace(self, program=with_buffers(self.program, moved), derived={})
        return self.derived[key] if places else self


_plans: dict[Hashable, list[Plan]] = {}


def plan(assembly: Assembly, scalar: bool) -> Plan:
    """Reading takes some milliseconds, so a plan is used again for as long as its facts hold."""
    numbers = {call: number for number, call in enumerate((*assembly.calls, assembly.driver))}
    calls = tuple((call.part, call.method, call.salt, tuple(call.view.items()), call.ignored) for call in numbers)
    order = tuple(numbers[call] for stage in assembly.stages.values() for call in calls_in(stage))
    seats = tuple(agent.players for agent in assembly.roster.agents)
    kinds = tuple((type(part), part.precision) for part in assembly.parts)
    key = kinds, calls, order, seats, assembly.options.lesions_lights, scalar
    plans = _plans[key] = _plans.pop(key, [])
    found = next((each for each in plans if each.facts.hold(assembly.parts)), None)
    if found is None:
        plans[:] = [found := _Reading(assembly).plan(scalar), *plans[: _MOST_REMEMBERED // 4]]
    if len(_plans) > _MOST_REMEMBERED:
        del _plans[next(iter(_plans))]
    return found


class _Reading:
    def __init__(self, assembly: Assembly) -> None:
        self._assembly, self._reader, self._editor = assembly, Reader(assembly.parts, Facts()), Editor()
        self._reasons: dict[int, str] = {}
        bodies = {call: self._read(call) for call in assembly.calls}
        self._leave_to_python_what_shares_state(bodies)
        if None in bodies.values():
            bodies |= {call: None for call in bodies if call.is_chore and call.method == "forget"}
        self._methods = {call: self._method(number, call, bodies[call]) for number, call in enumerate(assembly.calls)}

    def plan(self, scalar: bool) -> Plan:
        assembly, reader, methods = self._assembly, self._reader, list(self._methods.values())
        reader.primitives[call_parts] = lambda reader, tick, stage: reader.body.extend(
            self._stage(assembly.stages[stage])
        )
        program = reader.read(assembly.driver.part, assembly.driver.method, self._tick(assembly.driver))
        often = (call for name, stage in assembly.stages.items() if name not in SELDOM for call in calls_in(stage))
        in_lanes = not scalar and all(self._methods[call].body is not None for call in often)
        if in_lanes and (obstacle := why_not_in_lanes(methods)):
            in_lanes, self._reasons[assembly.calls[obstacle[0].number].part] = False, str(obstacle[1])
        if in_lanes and assembly.first_single + assembly.storage.sizes["results"] > _MOST_ROWS_IN_A_LANE:
            in_lanes = False
            self._reasons.setdefault(0, f"a life holds over {_MOST_ROWS_IN_A_LANE:,} numbers")
        return Plan(program, methods, reader.facts, np.array(reader.tables, float), in_lanes, self._reasons)

    def _tick(self, call: Call) -> TickValue:
        return TickValue(self._assembly.parts[call.part].title(), call.view, self._assembly.tick_methods)

    def _read(self, call: Call) -> list[Statement] | None:
        if not self._assembly.parts[call.part].compiles:
            return None
        try:
            return self._reader.read(call.part, call.method, self._tick(call))
        except Unsupported as reason:
            if call.is_chore:
                raise
            self._reasons.setdefault(call.part, f"{reason}, so Python runs its {call.method}")
            return None

    def _leave_to_python_what_shares_state(self, bodies: dict[Call, list[Statement] | None]) -> None:
        """A program holds a part's private attributes as they were when it was read, so it would miss a change."""
        parts, found = self._assembly.parts, -1
        while found < (found := sum(body is None for body in bodies.values())):
            for number in {call.part for call, body in bodies.items() if body is None}:
                own = [call for call in bodies if call.part == number]
                changed = changeable_attributes(parts[number], [call.method for call in own if bodies[call] is None])
                for call in own if changed else ():
                    if uses_of(parts[number], call.method).may_read(*changed):
                        bodies[call] = None

    def _method(self, number: int, call: Call, body: list[Statement] | None) -> Method:
        assembly, part = self._assembly, self._assembly.parts[call.part]
        if body is not None:
            body = self._editor.ignoring(body, call.ignored)
            if call.obeys_lesions:
                body = self._editor.lesioned(body, assembly.shadows, skips_lights=not assembly.options.lesions_lights)
        return Method(number, call.salt, assembly.is_agents_birth(call), body, part.precision == "float32")

    def _stage(self, stage: Stage) -> Iterator[Statement]:
        for item in stage:
            if isinstance(item, Turns):
                body: list[Statement] = [self._methods[call] for call in item.calls]
                flags = item.playing and Buffer("frame", item.playing.offset, item.playing.size)
                yield ForPlayers(item.players, self._editor.guarded(flags, body) if flags else body)
            else:
                yield self._methods[item]


def rows_used(assembly: Assembly, call: Call, method: Method | None) -> tuple[set[int], set[int]]:
    """The rows of the frame that a call may read, and those that it may write. It is exact for compiled code."""
    reads, writes = set[int](), set[int]()
    if method and method.body is not None:
        for buffer, rows, is_written in accesses(method.body):
            if buffer.space == "frame":
                (writes if is_written else reads).update(rows)
        return reads, writes
    uses = uses_of(assembly.parts[call.part], call.method)
    for name, slot in call.view.items():
        if slot.space == "frame":
            rows = range(slot.offset, slot.span.stop)
            reads.update(rows if call.is_chore or uses.may_read(name) else ())
            is_chosen = name == "outputs" and uses.may_read("choose")
            is_written = call.is_chore or is_chosen or uses.may_read("report") or uses.may_write(name, bool(slot.shape))
            writes.update(rows if slot.writable and is_written else ())
    return reads, writes
