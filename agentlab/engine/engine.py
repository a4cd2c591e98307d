"""Chooses the back end that an assembly's parts allow, and turns lives into work for it."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from agentlab.engine.assembly import Assembly
from agentlab.engine.backend import Backend, Shared
from agentlab.engine.calls import calls_in
from agentlab.engine.driver import LIVE
from agentlab.engine.layout import rows_of
from agentlab.engine.lesions import Clamp
from agentlab.engine.planning import Way, plan, rows_used
from agentlab.engine.python.interpreter import Interpreter
from agentlab.engine.variation import Setting, Target, Variation
from agentlab.engine.work import Endowment, Lives, Seating, Work
from agentlab.support.arrays import Arrays


class Engine:
    """Runs an assembly.

    Args:
        wanted: The `engine` setting.
        side_by_side: How many lives a row of weights usually has at once.
        settings: Those that differ from life to life.
        kept: What the parts were given to `recall`.

    Attributes:
        plan: The program, or None if Python runs everything.
        in_python: The calls that Python runs.
    """

    def __init__(
        self,
        assembly: Assembly,
        wanted: str,
        side_by_side: int,
        clamps: Sequence[Clamp] = (),
        settings: Sequence[Setting] = (),
        kept: Arrays | None = None,
    ) -> None:
        self.assembly, self.side_by_side, self.clamps = assembly, side_by_side, clamps
        read = None if wanted == "python" else plan(assembly, scalar=wanted == "scalar")
        self.variation = Variation(assembly, read.facts if read else None, settings, kept or {})
        self.plan = read and read.with_personal(self.variation.places)
        self._settings = np.array(read.facts.settings(assembly.parts) if read else [], float)
        calls = enumerate(assembly.calls)
        self.in_python = [call for number, call in calls if not read or read.methods[number].body is None]
        self.uses_python = bool(self.in_python)

    def lesioned(self, clamps: Sequence[Clamp]) -> Self:
        """With other lesions, which must be of rows that the assembly has as lesionable."""
        engine = copy.copy(self)
        engine.clamps = clamps
        for name in ("shared", "interpreter", "backend"):
            vars(engine).pop(name, None)
        return engine

    def way_of(self, part: int) -> Way:
        """The slowest way in which any method of that part runs."""
        if not self.plan or any(call.part == part for call in self.in_python):
            return "python"
        return "lanes" if self.plan.in_lanes else "scalar"

    def reads(self, target: Target) -> bool:
        """Whether the value of a varied setting can make any difference."""
        origins = self.assembly.origins
        return target in self.variation.followed or any(
            origins.get(call.part) == target.origin for call in self.in_python
        )

    @cached_property
    def suits_threads(self) -> bool:
        """Whether Python runs so little of a life that threads, which take turns at it, can share the work."""
        births = (self.assembly.stages[name] for name in ("conception", "world_birth", "birth", "control_birth"))
        return bool(self.plan) and set(self.in_python) <= {call for stage in births for call in calls_in(stage)}

    @cached_property
    def world_learns(self) -> bool:
        """Whether anything but its birth writes the environment's traits."""
        assembly, traits = self.assembly, rows_of(self.assembly.areas.world.slots["learnt_rows"])
        methods = (self.plan or plan(assembly, scalar=False)).methods if traits else []
        own = (each for each in zip(assembly.calls, methods, strict=False) if each[0].part == 0)
        return any(
            call.method != "birth" and not rows_used(assembly, call, method)[1].isdisjoint(traits)
            for call, method in own
        )

    @cached_property
    def shared(self) -> Shared:
        return Shared(self._settings, self.assembly.constants, self.assembly.clamp_table(self.clamps))

    @cached_property
    def interpreter(self) -> Interpreter:
        return Interpreter(self.assembly, self.shared, self.variation, self.in_python)

    @cached_property
    def backend(self) -> Backend:
        if self.plan is None:
            return self.interpreter
        from agentlab.engine.compiled.kernel import Kernel

        interpreter = self.interpreter if self.uses_python else None
        return Kernel.suiting(self.plan, self.assembly, self.variation, self.side_by_side, self.shared, interpreter)

    def prepare(self) -> None:
        """Compile, and refuse what cannot run."""
        self.backend.prepare(LIVE)

    def pack(
        self, lives: Lives, given: Endowment, keeps_results: bool = False, keeps_traits: bool = False
    ) -> tuple[Seating, Work]:
        weights, sizes, headers = np.asarray(given.weights, np.float32), self.assembly.storage.sizes, lives.headers
        if given.lineup is not None:
            starts = np.broadcast_to(given.lineup * weights.shape[1], (len(given.lineup), *headers.shape[1:]))
            headers, weights = np.concatenate([headers, starts]), weights.reshape(1, -1)
        elif not weights.strides[0] or (weights == weights[0]).all():
            weights = weights[:1]
        seating = Seating(headers.shape[1:], self.backend.width, pooled=len(weights) == 1)

        def room(rows: int, for_each_block: bool = True) -> np.ndarray:
            return np.zeros((seating.blocks if for_each_block else 1, rows, seating.width))

        return seating, Work(
            header=seating.pack(headers),
            keys=seating.pack(lives.keys),
            personal=room(0) if given.settings is None else seating.pack(self.variation.rows(given.settings)),
            inherited=room(0) if given.inherited is None else seating.pack(given.inherited),
            results=room(sizes["results"], keeps_results),
            endings=room(sizes["endings"] * keeps_traits),
            exchange=room(sizes["exchange"]),
            owner_of=np.arange(seating.blocks) // seating.blocks_each,
            weights=np.array(weights, order="C"),
        )
