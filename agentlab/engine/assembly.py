"""Puts the parts together: rows for every value, a view for every method, and the order of the calls."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from agentlab.engine.areas import Areas
from agentlab.engine.calls import Call, calls_in
from agentlab.engine.chores import AffectChores
from agentlab.engine.declarations import TICK_NAMES
from agentlab.engine.layout import Layout, rows_of, shift_for
from agentlab.engine.lesions import Clamp
from agentlab.engine.options import Options
from agentlab.engine.roster import Roster, fill_caches
from agentlab.engine.schedule import Schedule
from agentlab.engine.storage import Storage
from agentlab.engine.tick_methods import SIMULATED
from agentlab.engine.views import AgentViews, View, view_of_driver
from agentlab.language.program import Slot
from agentlab.model.parts import LoopPart
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError, choices

# Each of these names stands for such rows of the world and of every player.
_SECTIONS = {
    "trial_rows": ("trial_rows", "single_rows"),
    "learnt_rows": ("learnt_rows",),
    "lifetime_rows": ("lifetime_rows",),
}


class Assembly:
    """An experiment as every back end takes it.

    Attributes:
        parts: All whose methods are called, among them the engine's own. The first is the environment.
        stages: The calls of each stage, by the name under which the driver asks for it.
        driver: The call that runs the loop.
        slots: The engine's own names, as the first player has them.
    """

    def __init__(self, roster: Roster, options: Options, device: str) -> None:
        for part, _ in roster.members:
            fill_caches(part, roster.seed)
        self.roster, self.options, self.areas = roster, options, Areas(roster, options)
        areas, environment = self.areas, roster.environment
        layout = Layout([areas.world, *areas.agents])
        self.rows, self.first_single = layout.rows, layout.first_single
        self.storage = storage = Storage(roster, options, areas, layout, device)
        pairs = zip(areas.roles, areas.agents, strict=True)
        self.views = [AgentViews(roster, roles, areas.world, area, storage) for roles, area in pairs]
        self._schedule = schedule = Schedule(roster, options, areas, storage, self.views)
        driver = options.driver(
            max_steps=roster.agents[0].wiring.max_steps,
            time_limit=environment.time_limit,
            rehearses=areas.rehearses,
            staggers=options.lifetime > 1 and not areas.rehearses,
            lands=areas.lands,
        )
        self.driver = Call(schedule.caller.enter(driver), "advance", view_of_driver(roster, areas), is_chore=True)
        self.parts, self.origins, self.stages = schedule.caller.parts, schedule.caller.origins, schedule.stages
        self.constants, self.repeats = storage.constants, storage.repeats
        self.slots = {name: slot for name, slot in self.views[0].slots.items() if name.isidentifier()}
        self.tick_methods = companion.tick_methods if (companion := options.companion_of(0)) else SIMULATED
        self._agent_of = [index for index, agent in enumerate(roster.agents) for _ in agent.players]

    @cached_property
    def calls(self) -> list[Call]:
        return list(dict.fromkeys(call for stage in self.stages.values() for call in calls_in(stage)))

    @cached_property
    def shadows(self) -> dict[range, int]:
        """For each run of rows that a lesion may hold, how far on lie the values that they would have had."""
        keys = zip(self.views, self.areas.lesionable, strict=True)
        pairs = [(views.slots[key], views.slots[f"true:{key}"]) for views, own in keys for key in own]
        return {rows_of(rows): true.offset - rows.offset for rows, true in pairs}

    @property
    def clock(self) -> tuple[int, int, int]:
        """The rows of the passage, the step and `acted`, which key a draw."""
        return self.slots["passage"].offset, self.slots["step"].offset, self.slots["acted"].offset

    def is_agents_birth(self, call: Call) -> bool:
        """Whether its draws are keyed by the agent, and not by the trial. The world is born with each life."""
        return call.method == "birth" and call.part != 0

    def parts_in(self, roster: Roster) -> list[LoopPart]:
        """`parts`, as they are in a roster that differs from this one in its float settings."""
        parts = list(self.parts)
        for number, (agent, member) in self.origins.items():
            part = (roster.world if agent is None else roster.agents[agent].members[member]).part
            parts[number] = AffectChores.of(part) if type(parts[number]) is AffectChores else part
        return parts

    def of_player(self, slot: Slot, player: int) -> Slot:
        """That player's own rows in place of the first of its kind's."""
        shift = shift_for(self.repeats, slot.space, slot.offset, player) if player else 0
        return replace(slot, offset=slot.offset + shift) if shift else slot

    def view_of(self, part: LoopPart, method: str) -> tuple[int, View]:
        """The part's number, and what one of its methods sees, as the first player that has it."""
        if part.kind == "environment":
            return 0, self._schedule.world_view(method)
        for steps, roles, views in zip(self._schedule.agents, self.areas.roles, self.views, strict=True):
            for role in (role for role, member in roles.members.items() if member.part.title() == part.title()):
                return steps.numbers[role], views.of(role, method)
        raise KeyError(part.title())

    def controller_of(self, player: int, method: str) -> tuple[int, View]:
        """As `view_of`, for the controller of that player's kind."""
        kind = self._agent_of[player]
        role = self.areas.roles[kind].controller
        return self._schedule.agents[kind].numbers[role], self.views[kind].of(role, method)

    def exchange_of(self, player: int) -> Slot:
        return self.of_player(self.views[self._agent_of[player]].slots["exchange"], player)

    def channels_of(self, player: int) -> dict[str, Slot]:
        """Every channel of a player and its world, by its name in the wiring."""
        views = self.views[self._agent_of[player]]
        slots = views.public | {name: views.slots[key] for name, key in views.private_keys.items()}
        return {name: self.of_player(slot, player) for name, slot in slots.items()}

    def clamp_table(self, clamps: Sequence[Clamp]) -> Array:
        """For each row, the value that a lesion holds it at, or NaN."""
        table = np.full(self.rows, np.nan)
        for player, channel, element, value in clamps:
            table[self.channels_of(player)[channel.name].span][slice(None) if element is None else element] = value
        return table

    def locate(self, name: str, player: int = 0) -> Array:
        """The rows of a channel, in its shape, or of one element such as `hidden.7`.

        `player1.NAME` is that player's, and a plain name is that of `player`. `tick.NAME` is always the engine's own.
        """
        seat, _, rest = name.partition(".")
        number = seat.removeprefix("player")
        is_seated = rest and seat != number and number.isdecimal() and int(number) < (self.roster.players or 0)
        player, own = (int(number), rest) if is_seated else (player, name)
        channels, views = self.channels_of(player), self.views[self._agent_of[player]]
        if own not in channels and (keys := _SECTIONS.get(own.removeprefix("tick."))):
            return self._section(keys)
        if own not in channels and (slot := views.slots.get(own.removeprefix("tick."))) and slot.space == "frame":
            return _numbered(self.of_player(slot, player))
        if own in channels:
            return _numbered(channels[own])
        wiring, (whole, _, element) = self.roster.seats[player].wiring, own.rpartition(".")
        declared = wiring.channels | wiring.private
        if whole in declared and (place := declared[whole].place_of(element)) is not None:
            return np.array(channels[whole].offset + place)
        raise UserError(f"There is no channel '{name}'. {choices(own, [*channels, *TICK_NAMES])}")

    def _section(self, keys: Sequence[str]) -> Array:
        areas = [
            (self.areas.world, 0),
            *((area, player) for area in self.areas.agents for player in area.players or ()),
        ]
        return np.concatenate(
            [_numbered(self.of_player(area.slots[key], player)) for area, player in areas for key in keys]
        )

    def name_of(self, row: int) -> str:
        """The name of the channel that has this row, for a message."""
        for player, agent in enumerate(self._agent_of):
            seat = f"player{player}." * bool(player)
            engines = {name: self.of_player(slot, player) for name, slot in self.views[agent].slots.items()}
            named = [*self.channels_of(player).items(), *engines.items()]
            if found := [(slot.size, name) for name, slot in named if slot.space == "frame" and row in rows_of(slot)]:
                return seat + min(found, key=lambda each: each[0])[1]
        return str(row)


def _numbered(slot: Slot) -> Array:
    return slot.offset + np.arange(slot.size).reshape(slot.shape)
