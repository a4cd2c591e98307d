"""The rows that the world and each kind of agent need.

An engine's name, such as `inputs`, is its own key. A public channel is `channel.NAME`, and a state or a trait is
`ROLE.NAME`, where the role says whose it is.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from agentlab.engine.declarations import CLOCKWORK, CONTEXT, OUTCOME, RESULTS, SCALING
from agentlab.engine.layout import Area, Rows, run_of
from agentlab.engine.options import Options
from agentlab.engine.roster import OTHERS, SHOWN, Agent, Member, Roster, declare, relaying
from agentlab.engine.uses import uses_of
from agentlab.model.channels import (
    Action,
    Channel,
    Feeling,
    Measure,
    Motor,
    Observation,
    Rating,
    Sense,
    Signal,
    State,
    Trait,
    Unit,
    Weights,
)
from agentlab.model.parts import LoopPart

WORLD, COMPANION = "world", "companion"
# The moments at which a control relays the agent's own feelings, and those at which it relays expressed ones.
RESET, SENSE, ACT, LEARN, SHOW, HEAR = (
    f"control at {name}" for name in ("reset", "sense", "act", "learn", "show", "hear")
)


class Relay(NamedTuple):
    """The copy of a control that serves one moment, and the labels of the feelings that it replaces then."""

    member: Member
    labels: list[str]


def key_of(channel: Channel) -> str:
    return f"channel.{channel.name}"


def defines(part: LoopPart, method: str) -> bool:
    """Whether the part has a version of its own of a method that does nothing by default."""
    found = getattr(type(part), method, None)
    return found is not None and not found.__module__.startswith(("agentlab.model.", "agentlab.engine.options"))


def is_for_each_player(channel: object) -> bool:
    return isinstance(channel, Observation | Action) or getattr(channel, "per_player", False)


def _rows(channels: Iterable[Channel], *leading: int) -> list[Rows]:
    return [Rows(key_of(channel), (*leading, *channel.shape)) for channel in channels]


def _private(role: str, member: Member, traits: bool) -> list[Rows]:
    items = (item for item in member.declared if isinstance(item, State) and isinstance(item, Trait) == traits)
    return [Rows(f"{role}.{item.name}", item.shape) for item in items]


def _is_single(*members: Member) -> bool:
    return all(part.precision == "float32" for part, _ in members)


def _spares(purpose: str, originals: Iterable[Rows]) -> list[Rows]:
    return [Rows(f"{purpose}:{rows.key}", (rows.size,)) for rows in originals if rows.size]


def _weights(blocks: Iterable[Weights]) -> Rows:
    return run_of("weights", (Rows(f"weights.{block.name}", block.shape) for block in blocks))


def own_weights(roster: Roster, agent: Agent | None) -> list[Weights]:
    """The blocks of an agent, or with None of the world, in their order in a row."""
    worlds = [item for item in roster.world.declared if isinstance(item, Weights)]
    if agent is None:
        return worlds
    return list(agent.wiring.weights.values())[len(worlds) :] if agent.fixed is None else []


class Roles:
    """One kind of agent with all who serve it, by role: its parts, its control's copies, and a learner's companion."""

    def __init__(self, roster: Roster, agent: Agent, options: Options) -> None:
        self.agent, self.relays = agent, _relays(roster, agent)
        self.parts = {f"part {place}": member for place, member in enumerate(agent.members[:-1])}
        self.body, *self.affects, self.controller = self.parts
        # What these keep belongs to no life, and passes between the agent's and the one that it is yoked to.
        self.outsiders = {moment: relay.member for moment, relay in self.relays.items()}
        if companion := options.companion_of(agent.players[0]):
            self.outsiders[COMPANION] = Member(companion, declare(companion, agent.wiring))
        self.members = self.parts | self.outsiders
        self.learning_to_feel = [role for role in self.affects if self._feels_in_learn(self.parts[role])]

    def _feels_in_learn(self, member: Member) -> bool:
        if not (self.agent.controlled and defines(member.part, "learn")):
            return False
        uses = uses_of(member.part, "learn")
        return any(
            isinstance(each, Feeling) and uses.may_write(each.name, bool(each.shape)) for each in member.declared
        )


def _relays(roster: Roster, agent: Agent) -> dict[str, Relay]:
    """A copy is made only for a moment after which something may read a feeling."""
    wiring, (body, *_, controller, control) = agent.wiring, agent.members
    labels = {
        moment: [label for each in roster.expressed for label in wiring[prefix + each.name].labels]
        for moment, prefix in ((SHOW, SHOWN), (HEAR, OTHERS))
    }
    own = [label for label in agent.controlled if not any(label in each for each in labels.values())]
    wanted = {moment: [label for label in each if label in agent.controlled] for moment, each in labels.items()}
    if own:
        names = ["felt", "feelings", *(feeling.name for feeling in wiring.of(Feeling))]
        present = roster.world, "present"
        readers = {
            RESET: [present, (controller, "reset")],
            SENSE: [(body, "sense")],
            LEARN: [present, *((member, "learn") for member in (roster.world, *agent.members[:-1]))],
        }
        for moment, methods in readers.items():
            if any(defines(part, name) and uses_of(part, name).may_read(*names) for (part, _), name in methods):
                wanted[moment] = own
    relays = {ACT: Relay(control, own)} if own == agent.controlled else {}
    for moment, chosen in ({ACT: own} | {moment: each for moment, each in wanted.items() if each}).items():
        if moment not in relays:
            part = control.part.model_copy()
            relays[moment] = Relay(Member(part, declare(part, relaying(wiring, chosen))), chosen)
    return relays


class Areas:
    """The world's area and each kind of agent's. With one player, the world writes straight into the agent's rows."""

    def __init__(self, roster: Roster, options: Options) -> None:
        self._roster, self._options = roster, options
        self.roles = [Roles(roster, agent, options) for agent in roster.agents]
        members = [roster.world, *(member for roles in self.roles for member in roles.members.values())]
        self.lands = any(defines(part, "land") for part, _ in members)
        self.rehearses = any(agent.control.rehearses for agent in roster.agents)
        self.audits = any(options.lesionable) or not all(agent.control.intact for agent in roster.agents)
        self.varied_rewards = options.varied_rewards
        self.lesionable = options.lesionable or ((),) * len(self.roles)
        self.has_sight = bool(roster.players) and self._environment_says_who_sees_whom()
        self.world = self._world()
        self.agents = [self._agent(*entry) for entry in zip(self.roles, self.lesionable, strict=True)]

    def _environment_says_who_sees_whom(self) -> bool:
        environment = self._roster.environment
        methods = (name for name in ("reset", "present", "respond", "learn") if defines(environment, name))
        return any(uses_of(environment, name).may_write("sees", is_array=True) for name in methods)

    def _world(self) -> Area:
        roster, area, single = self._roster, Area(None), _is_single(self._roster.world)
        declared = [item for item in roster.world.declared if isinstance(item, Channel)]
        area.kept += map(Rows, ("passage", *CONTEXT))
        area.trial += [*map(Rows, CLOCKWORK), Rows("playing", (roster.players or 1,))]
        signals = (each for each in declared if isinstance(each, Signal) and not (roster.players and each.per_player))
        for rows in (run_of("signals", _rows(signals)), *_private(WORLD, roster.world, traits=False)):
            area.add(rows, single)
        if players := roster.players:
            area.trial += [Rows(name, () if name == "truncated" else (players,)) for name in (*OUTCOME, "shown")]
            area.trial += [Rows("sees", (players, players))] * self.has_sight
            for channel in filter(is_for_each_player, declared):
                area.add(_rows([channel], players)[0], single and not isinstance(channel, Measure))
            for prefix, feeling in ((prefix, each) for prefix in (SHOWN, OTHERS) for each in roster.expressed):
                area.add(Rows(f"channel.{prefix}{feeling.name}", (players, *feeling.shape)))
            shared = (each for each in declared if isinstance(each, Measure) and not each.per_player)
            area.add(run_of("report", _rows(shared)))
        elif "observations" in self.lesionable[0]:  # a lesion changes what the agent sees, and never the world
            area.add(run_of("observations", _rows(each for each in declared if isinstance(each, Observation))), single)
        held = {key for keys in self.lesionable for key in keys if key.startswith(WORLD)}
        _add_shadows(area, {WORLD: roster.world}, sorted(held))
        self._add_kept(area, {WORLD: roster.world}, {}, own_weights(roster, None))
        return area

    def _agent(self, roles: Roles, lesionable: Sequence[str]) -> Area:
        roster, agent, wiring = self._roster, roles.agent, roles.agent.wiring
        area, body, controller = Area(agent.players), roles.parts[roles.body], roles.parts[roles.controller]
        inputs = run_of("inputs", [run_of("senses", _rows(wiring.of(Sense))), Rows("felt", (len(wiring.felt),))])
        feelings, motors = run_of("feelings", _rows(wiring.of(Feeling))), run_of("motors", _rows(wiring.of(Motor)))
        feels_in_single = _is_single(*agent.affects)
        area.add(inputs, _is_single(body, controller))
        area.add(feelings, feels_in_single)
        area.add(run_of("units", _rows(wiring.of(Unit))), _is_single(controller))
        area.add(Rows("outputs", (motors.size,)), _is_single(controller))
        area.add(motors, _is_single(body))
        for group, kind in (("observations", Observation), ("actions", Action)):
            area.add(run_of(group, _rows(wiring.of(kind))), _is_single(roster.world))
        for name in ("feelings_before", *["relayed"] * bool(agent.controlled)):
            area.add(Rows(name, (feelings.size,)), feels_in_single and name != "relayed")
        if SCALING[0] in wiring.weights:
            area.add(Rows("scaled_inputs", (inputs.size,)), _is_single(controller))
        shared = {each.name for each in roster.world.declared if roster.players and not is_for_each_player(each)}
        measures = run_of("measures", _rows(each for each in wiring.of(Measure) if each.name not in shared))
        area.add(run_of("report", [*map(Rows, RESULTS), *[Rows("tampered")] * self.audits, measures]))
        area.trial += [*map(Rows, (*OUTCOME, "task_reward")), Rows("felt_now", (len(wiring.felt),))]
        area.add(run_of("ratings", _rows(wiring.of(Rating))))
        area.trial += _rows(each for each in wiring.of(Signal) if roster.players and each.per_player)
        area.trial += [Rows(f"felt by {moment}", (len(relay.labels),)) for moment, relay in roles.relays.items()]
        for role, member in roles.members.items():
            for rows in _private(role, member, traits=False):
                area.add(rows, _is_single(member))
        _add_shadows(area, roles.members, [key for key in lesionable if not key.startswith(WORLD)])
        for role in roles.learning_to_feel:
            member = roles.parts[role]
            told = _rows(each for each in member.declared if isinstance(each, Measure | Rating))
            area.kept += _spares(
                f"learn {role}", [*_private(role, member, False), *_private(role, member, True), *told]
            )
        self._add_kept(area, roles.parts, roles.outsiders, own_weights(roster, agent))
        return area

    def _add_kept(
        self, area: Area, parts: dict[str, Member], outsiders: dict[str, Member], weights: Sequence[Weights]
    ) -> None:
        learnt, others = (
            run_of(key, (rows for role, member in members.items() for rows in _private(role, member, traits=True)))
            for key, members in (("learnt_rows", parts), ("outsider_rows", outsiders))
        )
        area.kept.append(run_of("lifetime_rows", [learnt, others, Rows("other_life", (learnt.size * self.rehearses,))]))
        if self.lands:
            undone = (role for role, member in parts.items() if not defines(member.part, "land"))
            trial = run_of("trial_rows", area.trial), run_of("single_rows", area.single)
            area.kept += _spares(
                "look", [*trial, *(rows for role in undone for rows in _private(role, parts[role], True))]
            )
        if self._options.lineups:
            area.kept_single.append(_weights(weights))


def _add_shadows(area: Area, members: dict[str, Member], lesionable: Sequence[str]) -> None:
    """Rows for the values that lesioned ones would have had, which tell whether a lesion changed anything."""
    traits = {rows.key: rows for role, member in members.items() for rows in _private(role, member, traits=True)}
    for key in lesionable:
        if key in traits:
            area.kept.append(Rows(f"true:{key}", (traits[key].size,)))
        else:
            rows, single = _find(area, key)
            area.add(Rows(f"true:{key}", (rows.size,)), single)


def _find(area: Area, key: str) -> tuple[Rows, bool]:
    """The request of that key among a trial's, and whether it is kept as float32."""
    pending = [(rows, single) for single, section in ((False, area.trial), (True, area.single)) for rows in section]
    for rows, single in pending:
        if rows.key == key:
            return rows, single
        pending += [(inner, single) for inner in rows.inner or ()]
    raise KeyError(key)
