"""Places what a life reads and writes outside its frame: weights, constants, inherited traits and results."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from agentlab.engine.areas import WORLD, Areas, own_weights
from agentlab.engine.declarations import RESULTS
from agentlab.engine.driver import HEADER, ORDERS
from agentlab.engine.layout import Area, Layout, Repeat
from agentlab.engine.options import Options
from agentlab.engine.roster import Agent, Member, Roster
from agentlab.language.program import Kind, Slot, Space
from agentlab.model.channels import Channel, Constant, Measure, Trait
from agentlab.support.arrays import Array

TAMPERED = "_tampered"  # among the results, under a name that no measure can have
_ANY_LENGTH = 2**40  # of the table of all rows of weights, from which lineups are taken


class Table(NamedTuple):
    """A part's `Constant`. `agent` is None for the world's, and `member` is its place among the agent's."""

    agent: int | None
    member: int
    name: str
    slot: Slot


class Report(NamedTuple):
    """The results that one player, or with None the world, leaves after each trial, as (age, result)."""

    player: int | None
    names: list[str]
    totals: list[bool]  # whether a life's result is a sum, and not a mean
    slot: Slot


class Kept(NamedTuple):
    """Where one trait of one player lies, in the frame and among the traits that a life takes in and leaves behind."""

    slot: Slot
    place: int
    of_the_world: bool
    to_other: int  # how far on in the frame lies that of the life to which it is yoked


class Storage:
    """Adds its slots to the areas, under keys of the same form."""

    def __init__(self, roster: Roster, options: Options, areas: Areas, layout: Layout, device: str) -> None:
        self._roster, self._options, self._areas, self._device = roster, options, areas, device
        self.sizes: Counter[str] = Counter()
        self.repeats = layout.repeats + [repeat._replace(space="clamps") for repeat in layout.repeats]
        self.tables: list[Table] = []
        self.reports: list[Report] = []
        self.traits: dict[str, Kept] = {}  # as KIND=OPTION.NAME, after `playerN.` if there are several
        self._constants: list[Array] = [np.zeros(0)]
        world = areas.world.slots
        world |= {name: self._allocate("header") for name in HEADER}
        world |= {name: replace(self._allocate("orders"), kind=Kind.INT) for name in ORDERS}
        world["player"] = Slot("player", 0, kind=Kind.INT)
        if options.lineups:
            world["world_lineup"] = self._allocate("header", (1,))
            world["lineup"] = self._allocate("header", (roster.players or 1,))
            world["all_weights"] = Slot("weights", 0, (_ANY_LENGTH,))
        self._place(areas.world, None, {WORLD: roster.world})
        for index, (area, roles) in enumerate(zip(areas.agents, areas.roles, strict=True)):
            self._place(area, index, roles.members)
        for area in (areas.world, *areas.agents):  # the life that the agent is yoked to inherits too
            own = area.slots["inherited"]
            area.slots["other_inherited"] = self._for_each(area, "inherited", own.shape) if areas.rehearses else own

    @property
    def constants(self) -> Array:
        return np.concatenate(self._constants)

    def constant(self, values: object) -> Slot:
        """Adds a read-only array."""
        table = np.atleast_1d(np.asarray(values(self._device) if callable(values) else values, float))
        self._constants.append(table.ravel())
        return self._allocate("constants", table.shape)

    def _allocate(self, space: Space, shape: tuple[int, ...] = ()) -> Slot:
        slot = Slot(space, self.sizes[space], tuple(map(int, shape)))
        self.sizes[space] += slot.size
        return slot

    def _for_each(self, area: Area, space: Space, shape: tuple[int, ...]) -> Slot:
        slot = self._allocate(space, shape)
        if area.players and len(area.players) > 1:
            self.repeats.append(Repeat(space, range(slot.offset, slot.span.stop), area.players[0], slot.size))
            self.sizes[space] += (len(area.players) - 1) * slot.size
        return slot

    def _place(self, area: Area, index: int | None, members: dict[str, Member]) -> None:
        agent = None if index is None else self._roster.agents[index]
        for place, (role, member) in enumerate(members.items()):
            for item in (item for item in member.declared if isinstance(item, Constant)):
                is_skipped = (
                    self._options.only_controllers and member.part.kind != "controller" and callable(item.values)
                )
                area.slots[f"{role}.{item.name}"] = slot = self.constant(0 if is_skipped else item.values)
                self.tables.append(Table(index, place, item.name, slot))
        for name, values in (agent.fixed or {}).items() if agent else ():
            area.slots[f"weights.{name}"] = self.constant(values)
        if not self._options.lineups:
            self._place_weights(area, agent)
        if agent and (companion := self._options.companion_of(agent.players[0])):
            area.slots["exchange"] = self._for_each(area, "exchange", companion.exchange_shape)
        self._place_traits(area, members)
        if "report" in area.slots:
            self._place_results(area, agent)

    def _place_weights(self, area: Area, agent: Agent | None) -> None:
        offsets = [self._options.weight_offsets[player] for player in agent.players] if agent else [0]
        end = offsets[0]
        for block in own_weights(self._roster, agent):
            area.slots[f"weights.{block.name}"] = slot = Slot("weights", end, tuple(map(int, block.shape)))
            end += slot.size
        if agent and offsets[-1] != offsets[0]:
            self.repeats.append(Repeat("weights", range(offsets[0], end), agent.players[0], offsets[1] - offsets[0]))

    def _place_traits(self, area: Area, members: dict[str, Member]) -> None:
        learnt = area.slots["learnt_rows"]
        area.slots["inherited"] = first = self._for_each(area, "inherited", learnt.shape)
        area.slots["endings"] = self._for_each(area, "endings", learnt.shape)
        to_other = area.slots["other_life"].offset - learnt.offset
        stride = next((each.stride for each in self.repeats if each.space == "frame" and learnt.offset in each.rows), 0)
        for role, (part, declared) in members.items():
            slots = {item.name: area.slots[f"{role}.{item.name}"] for item in declared if isinstance(item, Trait)}
            for name, slot in slots.items() if part.kind not in ("control", "companion") else ():
                for count, player in enumerate(area.players or [None]):
                    prefix = f"player{player}." if self._roster.players and area.players else ""
                    place = first.offset + count * learnt.size + slot.offset - learnt.offset
                    own = replace(slot, offset=slot.offset + count * stride)
                    self.traits[f"{prefix}{part.title()}.{name}"] = Kept(own, place, not area.players, to_other)

    def _place_results(self, area: Area, agent: Agent | None) -> None:
        declared = agent.wiring.of(Measure) if agent else self._roster.world.declared
        report = area.slots["report"]
        measures = [each for each in declared if isinstance(each, Measure) and _is_within(area, each, report)]
        leading = [*RESULTS, *[TAMPERED] * self._areas.audits] if agent else []
        names = leading + [label for each in measures for label in each.labels]
        totals = [False] * len(leading) + [each.total for each in measures for _ in each.labels]
        area.slots["results"] = slot = self._for_each(area, "results", (self._options.lifetime, len(names)))
        for count, player in enumerate(area.players or [None]):
            self.reports.append(Report(player, names, totals, replace(slot, offset=slot.offset + count * slot.size)))


def _is_within(area: Area, channel: Channel, run: Slot) -> bool:
    slot = area.slots.get(f"channel.{channel.name}")
    return slot is not None and run.offset <= slot.offset < run.span.stop
