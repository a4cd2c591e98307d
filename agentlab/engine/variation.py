"""Float settings that differ from life to life. Varying, evolving and fitting a setting all come down to this.

A program reads its floats and constants as data. Those that follow from a varied setting move to each life's
`personal` rows. Most are the setting itself. For any other, the parts are built again with each life's values.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from pydantic import ValidationError

from agentlab.engine.assembly import Assembly
from agentlab.engine.layout import Repeat
from agentlab.engine.roster import Member, Roster, fill_caches, wire
from agentlab.engine.steps import Origin
from agentlab.engine.storage import Table
from agentlab.language.facts import Facts
from agentlab.language.program import Space
from agentlab.model.channels import Constant
from agentlab.model.parts import Environment, LoopPart
from agentlab.support.arrays import Array, Arrays
from agentlab.support.errors import UserError
from agentlab.support.randomness import seeded


class Target(NamedTuple):
    """A field of one of a roster's parts."""

    origin: Origin
    field: str


class Setting(NamedTuple):
    """One player's, or with None the world's, own value of a target. `probes` are some values that it may take."""

    key: str
    player: int | None
    target: Target
    probes: tuple[float, ...]


class Variant(NamedTuple):
    """The parts and the constants as they are for some values of the targets."""

    parts: list[LoopPart]
    constants: Array


def member_of(roster: Roster, origin: Origin) -> Member:
    return roster.world if origin.agent is None else roster.agents[origin.agent].members[origin.member]


class Variation:
    """Lays out the `personal` rows, and fills them.

    Attributes:
        places: For each float and constant that has moved, by its space and offset, its offset among the rows.
        followed: The targets that some float or constant follows.
    """

    def __init__(self, assembly: Assembly, facts: Facts | None, settings: Sequence[Setting], kept: Arrays) -> None:
        self._assembly, self.facts, self.settings, self._kept = assembly, facts, settings, kept
        self._targets = {setting.target: setting for setting in settings}
        self._same: dict[int, Target] = {}  # the floats that are just a target's value
        self._floats: set[int] = set()
        self._tables: set[Table] = set()
        self.followed = {target for target, setting in self._targets.items() if self._probe(setting)}
        self.size, self.repeats = 0, list[Repeat]()
        self.places: dict[tuple[Space, int], int] = {}
        self._rows: dict[Target, int] = {}
        self._strides: dict[int | None, int] = {}
        for agent in (None, *range(len(assembly.roster.agents))):
            self._lay_out(agent)

    def _probe(self, setting: Setting) -> bool:
        """Notes what follows from the setting. Returns whether anything does."""
        assembly, facts = self._assembly, self.facts
        variants = [self._variant({setting.target: value}) for value in setting.probes]
        tables = {
            table
            for table in assembly.storage.tables
            for variant in variants
            if not np.array_equal(variant.constants[table.slot.span], assembly.constants[table.slot.span], True)
        }
        self._tables |= tables
        if facts is None:
            return True
        floats = np.array([facts.settings(variant.parts) for variant in variants]).reshape(len(variants), -1)
        usual, probes = np.array(facts.settings(assembly.parts)), np.array(setting.probes)[:, None]
        moved = np.flatnonzero(((floats != usual) & (floats == floats)).any(0)).tolist()
        for index in moved:
            if facts.floats[index].index not in assembly.origins:
                raise self._fixes_a_shape([setting.target])
            is_the_value = (floats[:, [index]] == probes).all() and self._same.get(
                index, setting.target
            ) == setting.target
            if is_the_value and len(set(setting.probes)) > 1 and index not in self._floats:
                self._same[index] = setting.target
            else:
                self._same.pop(index, None)
                self._floats.add(index)
        return bool(moved or tables)

    def _agent_of(self, index: int) -> int | None:
        assert self.facts
        return self._assembly.origins[self.facts.floats[index].index].agent

    def _lay_out(self, agent: int | None) -> None:
        start = self.size
        for target in (target for target in self._targets if target.origin.agent == agent):
            self._rows[target], self.size = self.size, self.size + 1
        for index in (index for index in sorted(self._same) if self._agent_of(index) == agent):
            self.places["settings", index] = self._rows[self._same[index]]
        for index in (index for index in sorted(self._floats) if self._agent_of(index) == agent):
            self.places["settings", index], self.size = self.size, self.size + 1
        for table in self._tables_of(agent):
            self.places["constants", table.slot.offset], self.size = self.size, self.size + table.slot.size
        players, self._strides[agent] = self._players(agent), self.size - start
        if len(players) > 1 and self.size > start:
            self.repeats.append(Repeat("personal", range(start, self.size), players[0], self.size - start))
            self.size += (len(players) - 1) * (self.size - start)

    def _players(self, agent: int | None) -> range:
        return range(1) if agent is None else self._assembly.roster.agents[agent].players

    def _tables_of(self, agent: int | None) -> list[Table]:
        return [table for table in self._assembly.storage.tables if table in self._tables and table.agent == agent]

    def _shift(self, agent: int | None, player: int | None) -> int:
        return 0 if agent is None or player is None else (player - self._players(agent)[0]) * self._strides[agent]

    @property
    def is_direct(self) -> bool:
        """Whether every personal row is just the value of a setting."""
        return not (self._floats or self._tables)

    def row_of(self, setting: Setting) -> int:
        """Where its value is among the personal rows."""
        return self._rows[setting.target] + self._shift(setting.target.origin.agent, setting.player)

    def rows(self, values: Array) -> Array:
        """From the `settings`' values, as (setting, ...), to the personal rows, as (row, ...)."""
        rows = np.empty((self.size, *values.shape[1:]))
        for target, row in self._rows.items():
            usual = getattr(member_of(self._assembly.roster, target.origin).part, target.field)
            for player in self._players(target.origin.agent):
                rows[row + self._shift(target.origin.agent, player)] = usual
        for setting, own in zip(self.settings, values, strict=True):
            rows[self.row_of(setting)] = own
        if not self.is_direct:
            lives = rows.reshape(self.size, -1)
            for agent, stride in self._strides.items():
                for player in self._players(agent) if stride else ():
                    self._derive(lives, agent, player)
        return rows

    def _derive(self, lives: Array, agent: int | None, player: int) -> None:
        floats, tables = [index for index in self._floats if self._agent_of(index) == agent], self._tables_of(agent)
        for personal in lives.T if floats or tables else ():
            variant, own = self.variant(personal, agent, player), personal[self._shift(agent, player) :]
            found = self.facts.settings(variant.parts) if self.facts else []
            for index in floats:
                own[self.places["settings", index]] = found[index]
            for _, _, _, slot in tables:
                own[self.places["constants", slot.offset] :][: slot.size] = variant.constants[slot.span]

    def variant(self, personal: Array, agent: int | None, player: int) -> Variant:
        """The parts of the world, or of one player of that kind of agent, in the life that has these rows."""
        return _remembered(self, tuple(self._values(personal, agent, player)))

    def _values(self, personal: Array, agent: int | None, player: int) -> Iterator[tuple[Target, float]]:
        for target, row in self._rows.items():
            if target.origin.agent in (None, agent):
                yield target, float(personal[row + self._shift(target.origin.agent, player)])

    def _variant(self, values: Mapping[Target, float]) -> Variant:
        assembly, roster = self._assembly, self._assembly.roster
        environment = self._rebuilt(Origin(None, 0), values)
        assert isinstance(environment, Environment)
        seats = [
            (agent.players, [self._rebuilt(Origin(index, place), values) for place in range(len(agent.members))])
            for index, agent in enumerate(roster.agents)
        ]
        changed = wire(environment, seats, roster.seed)
        for origin in {target.origin for target in values}:
            fill_caches(member_of(changed, origin).part, roster.seed)
        parts = assembly.parts_in(changed)
        if _forms(changed) != _forms(roster) or (self.facts and not self.facts.hold(parts)):
            raise self._fixes_a_shape(list(values))
        constants = assembly.constants.copy()
        for agent, member, name, slot in assembly.storage.tables:
            if agent is None or member < len(changed.agents[agent].members):
                item = next(each for each in member_of(changed, Origin(agent, member)).declared if each.name == name)
                if isinstance(item, Constant) and not callable(item.values):
                    constants[slot.span] = np.ravel(item.values)
        return Variant(parts, constants)

    def _rebuilt(self, origin: Origin, values: Mapping[Target, float]) -> LoopPart:
        """Built from its fields as at the start, so that whatever it works out from them follows."""
        part, seed = member_of(self._assembly.roster, origin).part, self._assembly.roster.seed
        if not (changes := {target.field: value for target, value in values.items() if target.origin == origin}):
            return part.model_copy()
        try:
            with seeded(seed, part.kind, part.option):
                part = type(part).model_validate(
                    {name: getattr(part, name) for name in type(part).model_fields} | changes
                )
        except ValidationError as error:
            given = ", ".join(f"{self._targets[Target(origin, name)].key}={value:g}" for name, value in changes.items())
            raise UserError(f"{given}: {error.errors()[-1]['msg'].removeprefix('Value error, ')}.") from None
        part.recall(self._kept)
        return part

    def _fixes_a_shape(self, targets: Sequence[Target]) -> UserError:
        keys = " or ".join(self._targets[target].key for target in targets)
        return UserError(
            f"{keys} fixes a size or a switch in its part, so it cannot differ between agents. Sweep over it with -m."
        )


@lru_cache(1024)
def _remembered(variation: Variation, values: tuple[tuple[Target, float], ...]) -> Variant:
    return variation._variant(dict(values))


def _forms(roster: Roster) -> list[object]:
    """All that decides the layout."""
    items = (item for _, declared in roster.members for item in declared)
    shapes = [
        (item.name, item.shape if not isinstance(item, Constant) else callable(item.values) or np.shape(item.values))
        for item in items
    ]
    return [roster.environment.max_steps, roster.environment.trials_in_a_life, *shapes]
