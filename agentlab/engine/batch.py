"""The stepped driver: many trials, one stage at a time, with every channel open by name."""

from typing import Any

import numpy as np

from agentlab.engine.assembly import Slot, Stage
from agentlab.engine.blocks import Engine
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError


class Batch:
    """Trials of a grid of (owner, trial), flattened. Each owner runs one row of `weights`."""

    def __init__(self, engine: Engine, weights: Array, trials: int) -> None:
        self._engine, self._weights = engine, weights
        self._lanes = engine.lanes(len(weights), trials)
        self._frames = engine.frames(*self._lanes.shape)
        self._objects: dict[Any, Any] = {}
        self._slots: dict[str, Slot] = {}

    def start(self, headers: Array, birth: bool) -> None:
        """Begin a trial in every lane, after its rehearsal if the headers have one."""
        self._blocks, places = self._engine.pack(headers, self._weights)
        self._blocks.objects = self._objects
        self._places = np.divmod(places.ravel(), self._lanes.shape[1])
        passes = self._blocks.headers
        self._blocks.headers = np.ascontiguousarray(passes[:, :1])
        if birth:
            self._advance(Stage.BIRTH, 0)
        if len(headers) > 1:
            self._advance(Stage.TRIAL, self._engine.assembly.environment.max_steps)
            self._blocks.headers = np.ascontiguousarray(passes[:, 1:])
        self._advance(Stage.RESET, 0)

    def perceive(self) -> None:
        """World presents, affect appraises, body senses."""
        self._advance(Stage.PERCEIVE, 1)

    def act(self) -> None:
        """The controller computes `outputs`. A learner may write them instead."""
        self._advance(Stage.ACT, 1)

    def respond(self) -> None:
        """Body actuates, world responds, affect appraises, the reward is settled."""
        self._advance(Stage.RESPOND, 1)

    def __getitem__(self, name: str) -> Array:
        """A copy, as (trial,) or (trial, element)."""
        slot = self._slot(name)
        return self._frames[self._places[0], slot.span if slot.shape else slot.offset, self._places[1]]

    def __setitem__(self, name: str, values: Array) -> None:
        slot = self._slot(name)
        if slot.offset in self._engine.derived_rows:
            raise UserError(
                f"'{name}' holds an on/off sense, which only its body writes. Use a lesion, or engine=numpy."
            )
        by_lane = np.reshape(values, (len(self._places[0]), slot.size))[self._lanes]
        self._frames[:, slot.span] = by_lane.transpose(0, 2, 1)

    def _slot(self, name: str) -> Slot:
        if name not in self._slots:
            self._slots[name] = self._engine.assembly.locate(name)
        return self._slots[name]

    def _advance(self, stages: Stage, ticks: int) -> None:
        self._engine.advance(self._blocks, self._frames, stages, ticks)
