"""Puts the parts together: a row of the frame for every value, and the order of the loop.

A frame is an array of (row, lane), with one trial in each lane.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntFlag
from typing import Literal

import numpy as np

from agentlab.engine.bookkeeper import Bookkeeper
from agentlab.engine.lesions import parse_lesions
from agentlab.engine.streams import word
from agentlab.engine.wiring import CLOCKWORK, CONTEXT, GROUPS, OUTCOME, reward_weights, wire
from agentlab.model.channels import Channel, Constant, Declaration, Measure, Sense, State, Trait, Weights
from agentlab.model.parts import Affect, Body, Control, Controller, Environment, LoopPart
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError, choices

HEADER = ("life_key0", "life_key1", "trial_key0", "trial_key1", *CONTEXT)
_WRITES = {
    "environment": OUTCOME,
    "body": ("senses", "actions"),
    "affect": (),
    "controller": ("outputs",),
    "control": ("felt", "motors"),
}


class Stage(IntFlag):
    BIRTH = 1
    RESET = 2
    PERCEIVE = 4
    ACT = 8
    RESPOND = 16
    TRIAL = RESET | PERCEIVE | ACT | RESPOND


@dataclass(frozen=True)
class Slot:
    """Where a name lives. An empty shape is a single value."""

    space: Literal["frame", "weights", "constants"]
    offset: int
    shape: tuple[int, ...] = ()
    writable: bool = False
    on_off: bool = False  # written only by `light_up`

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def span(self) -> slice:
        return slice(self.offset, self.offset + self.size)


@dataclass(frozen=True)
class Call:
    """One method of one part, and the names that it can reach."""

    part: LoopPart
    method: str
    view: dict[str, Slot]

    @property
    def salt(self) -> int:
        return word(f"{self.part.title()}.{self.method}")

    @property
    def key_row(self) -> int:
        return HEADER.index("life_key0" if self.method == "birth" else "trial_key0")


def complain_of_name(title: str, view: dict[str, Slot], name: str) -> str:
    if name in view:
        return f"{title} may not write '{name}'; it belongs to another part."
    return f"{title} has no channel '{name}'. {choices(name, view)}"


class Assembly:
    def __init__(
        self,
        environment: Environment,
        body: Body,
        affects: Sequence[Affect],
        controller: Controller,
        control: Control,
        lesions: Sequence[str],
        device: str,
    ) -> None:
        self.environment, self.body, self.controller, self.control = environment, body, controller, control
        self.affects, self._device = affects, device
        self.parts: list[LoopPart] = [environment, body, *affects, controller, control]
        self.wiring, declared = wire(self.parts, environment.max_steps)
        self.clamps = parse_lesions(lesions, self.wiring)
        self.measures = self.wiring.labels(Measure)

        self.slots: dict[str, Slot] = {}
        self.row_of: dict[str, int] = {}
        self.weights: dict[str, Slot] = {}
        self._sizes = {"frame": 0, "weights": 0, "constants": 0}
        self._tables: list[Array] = []
        weights_in_reward = reward_weights(self.parts, declared)
        self._lay_out_shared(weights_in_reward)
        private = self._lay_out_private(declared)
        self.constants = np.concatenate(self._tables)
        self.rows = self._sizes["frame"]

        views = [self._view(*entry) for entry in zip(self.parts, declared, private, strict=True)]
        bookkeeper = Bookkeeper(max_steps=environment.max_steps, shaped=any(weights_in_reward))
        everything = {name: replace(slot, writable=True) for name, slot in self.slots.items()}
        self.stages = self._order(bookkeeper, [everything, *views])

    @property
    def on_off_inputs(self) -> int:
        """How many leading inputs are written by `light_up`, and by no lesion."""
        first = next(self.wiring.of(Sense), None)
        intact = isinstance(first, Sense) and first.on_off and not self.clamps.keys() & set(first.labels)
        return first.rows if first and intact else 0

    def clamp_table(self) -> Array:
        """For each row, the value that a lesion holds it at, or NaN."""
        table = np.full(self.rows, np.nan, np.float32)
        table[[self.row_of[label] for label in self.clamps]] = list(self.clamps.values())
        return table

    def locate(self, name: str) -> Slot:
        """The frame rows of a public channel, a group or one element such as `hidden.7`."""
        if name in self.row_of:
            return Slot("frame", self.row_of[name])
        known = [key for key, slot in self.slots.items() if slot.space == "frame"]
        if name not in known:
            raise UserError(f"There is no channel '{name}'. {choices(name, known)}")
        return self.slots[name]

    def _allocate(self, space: Literal["frame", "weights", "constants"], shape: tuple[int, ...]) -> Slot:
        slot = Slot(space, self._sizes[space], shape)
        self._sizes[space] += slot.size
        return slot

    def _channel(self, channel: Channel) -> Slot:
        return self._allocate("frame", () if channel.size is None else (channel.size,))

    def _constant(self, values: Array) -> Slot:
        self._tables.append(np.asarray(values(self._device) if callable(values) else values, np.float32).ravel())
        return self._allocate("constants", self._tables[-1].shape)

    def _rows_since(self, start: int) -> Slot:
        return Slot("frame", start, (self._sizes["frame"] - start,))

    def _lay_out_shared(self, weights_in_reward: list[float]) -> None:
        slots, wiring = self.slots, self.wiring
        slots |= {name: self._allocate("frame", ()) for name in HEADER}
        for group, kind in GROUPS.items():
            start = self._sizes["frame"]
            for channel in wiring.of(kind):
                slots[channel.name] = slot = self._channel(channel)
                self.row_of |= {label: slot.offset + index for index, label in enumerate(channel.labels)}
            slots[group] = self._rows_since(start)
            if kind is Sense:
                slots["felt"] = self._allocate("frame", (len(wiring.felt),))
                slots["inputs"] = self._rows_since(start)
        slots["outputs"] = self._allocate("frame", slots["motors"].shape)
        slots["feelings_before"] = self._allocate("frame", slots["feelings"].shape)
        slots |= {
            name: self._allocate("frame", ()) for name in (*OUTCOME, *CLOCKWORK, "draws", "fitness", "shaped", "length")
        }
        slots["final"] = self._allocate("frame", slots["measures"].shape)
        slots["results"] = self._rows_since(slots["fitness"].offset)
        slots["routes"] = self._constant([self.row_of[label] - slots["feelings"].offset for label in wiring.felt])
        slots["reward_weights"] = self._constant(weights_in_reward)

    def _lay_out_private(self, declared: list[Sequence[Declaration]]) -> list[dict[str, Slot]]:
        private: list[dict[str, Slot]] = [{} for _ in declared]
        items = [(own, item) for own, declarations in zip(private, declared, strict=True) for item in declarations]
        for own, item in items:
            if isinstance(item, Constant):
                own[item.name] = self._constant(item.values)
            elif isinstance(item, Weights):
                own[item.name] = self.weights[item.name] = self._allocate("weights", item.shape)
            elif isinstance(item, State) and not isinstance(item, Trait):
                own[item.name] = self._channel(item)
        self.slots["trial_rows"] = self._rows_since(len(HEADER))
        start = self._sizes["frame"]
        for own, item in items:
            if isinstance(item, Trait):
                own[item.name] = self._channel(item)
        self.slots["lifetime_rows"] = self._rows_since(start)
        return private

    def _view(self, part: LoopPart, declarations: Sequence[Declaration], own: dict[str, Slot]) -> dict[str, Slot]:
        readable = [*self.wiring.channels, *GROUPS, *OUTCOME, *CONTEXT, *CLOCKWORK]
        view = {name: self.slots[name] for name in (*readable, "inputs", "outputs", "felt", "routes")} | own
        writable = {item.name for item in declarations if isinstance(item, Channel)} | set(_WRITES[part.kind])
        if part is self.body:
            writable |= {channel.name for channel in self.wiring.of(GROUPS["actions"])}
        for sense in (item for item in declarations if isinstance(item, Sense) and item.on_off):
            view[sense.name] = replace(view[sense.name], on_off=True)
            writable -= {sense.name, "senses"}
        return {name: replace(slot, writable=name in writable) for name, slot in view.items()}

    def _order(self, book: Bookkeeper, views: list[dict[str, Slot]]) -> dict[Stage, list[Call]]:
        parts = [book, *self.parts]
        view_of = {id(part): view for part, view in zip(parts, views, strict=True)}
        empty = {LoopPart.birth, LoopPart.reset, Environment.present, Body.sense, Affect.attend, Control.witness}

        def calls(method: str, *callees: LoopPart) -> list[Call]:
            present = [part for part in callees if getattr(type(part), method) not in empty]
            return [Call(part, method, view_of[id(part)]) for part in present]

        present = calls("present", self.environment)
        appraise = calls("appraise", *self.affects) + calls("witness", self.control)
        return {
            Stage.BIRTH: calls("birth", *parts),
            Stage.RESET: calls("reset", *parts),
            Stage.PERCEIVE: [
                *calls("begin_tick", book),
                *(present + appraise if present else []),
                *calls("sense", self.body),
                *calls("attend", *self.affects),
                *calls("relay", self.control),
            ],
            Stage.ACT: calls("act", self.controller),
            Stage.RESPOND: [
                *calls("drive", self.control),
                *calls("actuate", self.body),
                *calls("begin_response", book),
                *calls("respond", self.environment),
                *appraise,
                *calls("end_tick", book),
            ],
        }
