"""Puts the parts together: a row of the frame for every value, and the order of the calls.

A frame is an array of (row, lane), with one life in each lane.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from agentlab.engine.driver import HEADER, Driver
from agentlab.engine.lesions import Clamp
from agentlab.engine.streams import word
from agentlab.engine.wiring import CLOCKWORK, CONTEXT, GROUPS, OUTCOME, RESULTS, SCALING, TICK_NAMES, reward_weights
from agentlab.language.program import Kind, Slot, Space
from agentlab.model.channels import (
    Action,
    Channel,
    Choice,
    Constant,
    Declaration,
    Measure,
    Sense,
    State,
    Trait,
    Weights,
)
from agentlab.model.parts import Affect, Body, Control, Environment, LoopPart
from agentlab.model.wiring import Wiring
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError, choices

_WRITES = {
    "environment": OUTCOME,
    "body": ("senses", "actions"),
    "affect": (),
    "controller": ("outputs",),
    "control": ("felt", "motors"),
}
_WHOLE_NUMBERS = ("step", "trial", "age", "routes")
_EMPTY = (
    LoopPart.birth,
    LoopPart.reset,
    LoopPart.learn,
    Environment.present,
    Body.sense,
    Affect.appraise,
    Affect.attend,
    Control.witness,
)


@dataclass(frozen=True)
class Call:
    """One method of one part. The part is given by its place in `Assembly.parts`."""

    part: int
    method: str
    salt: int


@dataclass(frozen=True)
class Options:
    """What changes the loop besides the parts."""

    lifetime: int = 1
    scales_inputs: bool = False
    tables_vary: bool = False  # whether an evolved setting decides the values of a Constant


class Assembly:
    """`parts` are the environment, body, affects, controller and control, and last the driver."""

    def __init__(
        self,
        parts: Sequence[LoopPart],
        wiring: Wiring,
        declared: list[Sequence[Declaration]],
        options: Options,
        device: str,
    ) -> None:
        self.wiring, self.options, self._device = wiring, options, device
        self.measures = wiring.labels(Measure)
        self.slots: dict[str, Slot] = {}  # the engine's own names
        self.channels: dict[str, Slot] = {}  # the parts' channels, by their names in the wiring
        self.traits: dict[str, Slot] = {}  # as KIND=OPTION.NAME, but for the control's
        self._sizes: Counter[str] = Counter()
        self._tables: list[Array] = []
        self.weights = {name: self._allocate("weights", block.shape) for name, block in wiring.weights.items()}
        rewards = {on: reward_weights(parts, declared, on) for on in ("change", "level")}
        self._lay_out_shared(rewards)
        self._shared_tables = len(self._tables)
        private = self._lay_out_private(parts, declared)
        self.constants = np.concatenate(self._tables)
        self.rows = self._sizes["frame"]

        first_action, rehearses = self.slots["actions"].offset, self._rehearses(parts)
        driver = Driver(
            max_steps=wiring.max_steps,
            rehearses=rehearses,
            staggers=options.lifetime > 1 and not rehearses,
            scales_inputs=options.scales_inputs,
            rewards_change=any(rewards["change"]),
            rewards_level=any(rewards["level"]),
            choices=tuple((self.channels[each.name].offset - first_action, each.options) for each in wiring.of(Choice)),
        )
        self.parts = [*parts, driver]
        self.views = [self._view(*entry) for entry in zip(parts, declared, private, strict=True)]
        self.views.append({name: replace(slot, writable=True) for name, slot in self.slots.items()})
        self.stages = self._order()

    @staticmethod
    def _rehearses(parts: Sequence[LoopPart]) -> bool:
        return isinstance(parts[-1], Control) and parts[-1].rehearses

    @cached_property
    def calls(self) -> list[Call]:
        return list(dict.fromkeys(call for calls in self.stages.values() for call in calls))

    @property
    def on_off_inputs(self) -> int:
        """How many leading inputs are written by `light_up`."""
        first = next(self.wiring.of(Sense), None)
        return first.rows if first and first.on_off else 0

    def constants_for(self, declared: list[Sequence[Declaration]]) -> Array:
        """`constants`, had the parts declared them thus. Those that are slow to make stay as they are."""
        items = (item for own in declared for item in own if isinstance(item, Constant))
        pairs = zip(items, self._tables[self._shared_tables :], strict=True)
        own = [table if callable(item.values) else np.ravel(item.values) for item, table in pairs]
        return np.concatenate([*self._tables[: self._shared_tables], *own])

    def clamp_table(self, clamps: Sequence[Clamp]) -> Array:
        """For each row, the value that a lesion holds it at, or NaN."""
        table = np.full(self.rows, np.nan)
        for channel, element, value in clamps:
            table[self.channels[channel.name].span][slice(None) if element is None else element] = value
        return table

    def locate(self, name: str) -> Slot:
        """The rows of a channel or of one element, such as `hidden.7`. `tick.NAME` is always the engine's own name."""
        own = {key: slot for key, slot in self.slots.items() if slot.space == "frame"} | {"length": self.slots["step"]}
        known = own | self.channels | {f"tick.{key}": slot for key, slot in own.items()}
        whole, _, element = name.rpartition(".")
        if name not in known and whole in self.channels and element.isdecimal() and int(element) < known[whole].size:
            return Slot("frame", known[whole].offset + int(element))
        if name not in known:
            raise UserError(f"There is no channel '{name}'. {choices(name, [*self.channels, *TICK_NAMES])}")
        return known[name]

    def _allocate(self, space: Space, shape: tuple[int, ...] = ()) -> Slot:
        slot = Slot(space, self._sizes[space], tuple(map(int, shape)))
        self._sizes[space] += slot.size
        return slot

    def _constant(self, values: object) -> Slot:
        table = np.atleast_1d(np.asarray(values(self._device) if callable(values) else values, float))
        self._tables.append(table.ravel())
        return self._allocate("constants", table.shape)

    def _rows_since(self, start: int) -> Slot:
        return Slot("frame", start, (self._sizes["frame"] - start,))

    def _lay_out_shared(self, rewards: dict[str, list[float]]) -> None:
        slots, wiring = self.slots, self.wiring
        slots |= {name: self._allocate("header") for name in HEADER}
        slots |= {
            name: replace(self._allocate("orders"), kind=Kind.INT) for name in ("orders", "lived_before", "lived_after")
        }
        slots |= {name: self._allocate("frame") for name in (*CONTEXT, "passage")}
        for group, kind in GROUPS.items():
            start = self._sizes["frame"]
            self.channels |= {channel.name: self._allocate("frame", channel.shape) for channel in wiring.of(kind)}
            slots[group] = self._rows_since(start)
            if kind is Sense:
                slots["felt"] = self._allocate("frame", (len(wiring.felt),))
                slots["inputs"] = slots["scaled_inputs"] = self._rows_since(start)
        if self.options.scales_inputs:
            slots["scaled_inputs"] = self._allocate("frame", slots["inputs"].shape)
            slots |= {name: self.weights[name] for name in SCALING}
        slots["outputs"] = self._allocate("frame", slots["motors"].shape)
        slots["feelings_before"] = self._allocate("frame", slots["feelings"].shape)
        slots |= {name: self._allocate("frame") for name in (*OUTCOME, *CLOCKWORK, "fitness", "shaped")}
        slots["results"] = Slot("results", 0, (self.options.lifetime, len(RESULTS) + len(self.measures)))
        feelings = wiring.labels(GROUPS["feelings"])
        slots["routes"] = self._constant([feelings.index(label) for label in wiring.felt])
        slots |= {f"{on}_weights": self._constant(weights) for on, weights in rewards.items()}

    def _lay_out_private(
        self, parts: Sequence[LoopPart], declared: list[Sequence[Declaration]]
    ) -> list[dict[str, Slot]]:
        slots, private = self.slots, [dict[str, Slot]() for _ in declared]
        items = [(part, own, item) for part, own, all_ in zip(parts, private, declared, strict=True) for item in all_]
        for _, own, item in items:
            if isinstance(item, Constant):
                own[item.name] = self._constant(item.values)
            elif isinstance(item, Weights):
                own[item.name] = self.weights[item.name]
            elif isinstance(item, State) and not isinstance(item, Trait):
                own[item.name] = self._allocate("frame", item.shape)
        slots["trial_rows"], start = self._rows_since(slots["passage"].offset + 1), self._sizes["frame"]
        slots["learnt_rows"] = self._rows_since(start)
        for part, own, item in items:
            if isinstance(item, Trait):
                own[item.name] = self._allocate("frame", item.shape)
                if not isinstance(part, Control):
                    self.traits[f"{part.title()}.{item.name}"], slots["learnt_rows"] = (
                        own[item.name],
                        self._rows_since(start),
                    )
        slots["lifetime_rows"], learnt = self._rows_since(start), slots["learnt_rows"].shape
        slots["before_rehearsal"] = self._allocate("frame", learnt if self._rehearses(parts) else (0,))
        slots["inherited"] = Slot("inherited", 0, learnt)
        placed = (own[item.name] for _, own, item in items if isinstance(item, State))
        self.channels |= dict(zip(self.wiring.private, placed, strict=True))
        return private

    def _view(self, part: LoopPart, declarations: Sequence[Declaration], private: dict[str, Slot]) -> dict[str, Slot]:
        """The names that a part can reach. Its own come first, then those it needs, then the engine's."""
        public = {name: self.channels[name] for name in self.wiring.channels}
        if not isinstance(part, Body):
            public |= {each.name: replace(public[each.name], kind=Kind.INT) for each in self.wiring.of(Choice)}
        view = public | {name: self.slots[name] for name in TICK_NAMES}
        view |= {name: replace(view[name], kind=Kind.INT) for name in _WHOLE_NUMBERS}
        view |= {name: replace(view[name], writable=True) for name in _WRITES[part.kind]}
        if part.kind == "controller":
            view["inputs"] = self.slots["scaled_inputs"]
        view |= {name: public[name] for name in part.needs() if name in public}
        view |= {name: self.channels[name] for name in part.consults()}
        if isinstance(part, Body):
            view |= {each.name: replace(public[each.name], writable=True) for each in self.wiring.of(Action)}
        for item in declarations:
            slot = private.get(item.name) or public[item.name]
            writable = isinstance(item, Channel) and not isinstance(item, Choice)
            view[item.name] = replace(slot, writable=writable)
        return view

    def _order(self) -> dict[str, list[Call]]:
        def calls(method: str, *kinds: str) -> list[Call]:
            return [
                Call(index, method, word(f"{part.title()}.{method}"))
                for index, part in enumerate(self.parts)
                if part.kind in (kinds or _WRITES) and getattr(type(part), method) not in _EMPTY
            ]

        present, appraise = calls("present", "environment"), calls("appraise", "affect") + calls("witness", "control")
        return {
            "birth": calls("birth"),
            "reset": calls("reset"),
            "perceive": [
                *(present + appraise if present else []),
                *calls("sense", "body"),
                *calls("attend", "affect"),
                *calls("relay", "control"),
            ],
            "act": calls("act", "controller"),
            "actuate": calls("drive", "control") + calls("actuate", "body"),
            "respond": calls("respond", "environment") + appraise,
            "learn": calls("learn"),
        }
