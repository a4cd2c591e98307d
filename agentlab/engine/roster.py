"""Collects what the world's and the agents' parts declare, and refuses parts that do not fit together."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from agentlab.engine.declarations import RESULTS, TICK_NAMES, check_declarations, shares_of
from agentlab.engine.uses import uses_of
from agentlab.model.channels import Constant, Declaration, Feeling, State, Trait, Weights
from agentlab.model.parts import Affect, Control, Environment, LoopPart
from agentlab.model.wiring import Wiring
from agentlab.support.arrays import Arrays
from agentlab.support.errors import UserError, choices
from agentlab.support.randomness import seeded

MOST_PLAYERS = 256
SHOWN, OTHERS = "shown_", "others_"
_LOOP_METHODS = (
    "birth",
    "reset",
    "present",
    "respond",
    "sense",
    "actuate",
    "appraise",
    "attend",
    "act",
    "learn",
    "land",
)
_LOOP_METHODS += ("witness", "relay", "drive")  # type: ignore[assignment]


class Member(NamedTuple):
    """A part, with what it has declared."""

    part: LoopPart
    declared: Sequence[Declaration]


@dataclass
class Agent:
    """The parts of one player, or of several alike in neighbouring seats. Its wiring is a namespace of its own."""

    players: range
    members: list[Member]  # the body, the affects, the controller and the control
    wiring: Wiring
    controlled: list[str]  # the labels of the feelings that the control replaces
    fixed: Arrays | None = None  # its weights by block, if it has brought them and they are in no row

    @property
    def affects(self) -> list[Member]:
        return self.members[1:-2]

    @property
    def control(self) -> Control:
        control = self.members[-1].part
        assert isinstance(control, Control)
        return control


@dataclass
class Roster:
    """Every part of an experiment. `players` is None for an environment that is written for one agent."""

    world: Member
    agents: list[Agent]
    players: int | None
    expressed: list[Feeling]  # what any player shows to the others
    seed: int
    reserved: Collection[str] = ()  # the settings that seats have for themselves, such as `player1.controller.rate`
    brought: Collection[str] = ()  # those that come with a seat's `init`, and so cannot vary

    @property
    def environment(self) -> Environment:
        assert isinstance(self.world.part, Environment)
        return self.world.part

    @property
    def members(self) -> list[Member]:
        return [self.world, *(member for agent in self.agents for member in agent.members)]

    @property
    def seats(self) -> list[Agent]:
        """The agent of each player."""
        return [agent for agent in self.agents for _ in agent.players]


def players_of(environment: Environment) -> int | None:
    """How many players the environment is written for, if it has that setting."""
    players = getattr(environment, "players", None)
    if players is not None and not (type(players) is int and 1 <= players <= MOST_PLAYERS):
        raise UserError(f"{environment.title()} has players={players}. A world holds from 1 to {MOST_PLAYERS} players.")
    return players


def declare(part: LoopPart, wiring: Wiring) -> Sequence[Declaration]:
    """What the part declares. Any draws that it makes for that depend on the seed alone."""
    with seeded(wiring.seed, part.title(), "channels"):
        declared = list(part.channels(wiring))
    check_declarations(part, declared)
    return declared


def fill_caches(part: LoopPart, seed: int) -> None:
    """Works out the cached properties that the loop needs, so that any draws in them depend on the seed alone."""
    cached = [name for base in type(part).__mro__ for name, each in vars(base).items() if type(each) is cached_property]
    uses = [uses_of(part, method) for method in _LOOP_METHODS if hasattr(part, method)] if cached else []
    for name in sorted(name for name in cached if any(name in each.reads for each in uses)):
        with seeded(seed, part.title(), name), suppress(Exception):  # it is raised again if the loop gets there
            getattr(part, name)


def wire(environment: Environment, seats: Sequence[tuple[range, Sequence[LoopPart]]], seed: int) -> Roster:
    """`seats` has some players, and their body, affects, controller and control, for each kind of agent."""
    with seeded(seed, environment.title(), "max_steps"):
        max_steps = environment.max_steps
    if not 1 <= max_steps < 2**31:
        raise UserError(f"{environment.title()} has max_steps={max_steps}. A trial takes from 1 to 2**31 - 1 steps.")
    world, players = _enrol(environment, shared := Wiring(max_steps, seed)), players_of(environment)
    agents = []
    for numbers, parts in seats:
        wiring = shared.copy()
        agents.append(Agent(numbers, [_enrol(part, wiring) for part in parts[:-2]], wiring, []))
    expressed = _expressed(agents, environment, players)
    own_feelings = [agent.wiring.labels(Feeling) for agent in agents]
    for agent in agents:
        _add_expressions(agent.wiring, expressed)
    for agent, usual, (_, (*_, controller, control)) in zip(agents, own_feelings, seats, strict=True):
        agent.members.append(_enrol(controller, agent.wiring))
        assert isinstance(control, Control)
        under_it = [other.wiring for other, (_, own) in zip(agents, seats, strict=True) if _same(own[-1], control)]
        agent.controlled = _controlled(control, agent.wiring, usual, under_it)
        agent.members.append(_enrol(control, agent.wiring, relaying(agent.wiring, agent.controlled)))
        _name_private_channels([world, *agent.members], agent.wiring)
    return Roster(world, agents, players, expressed, seed)


def relaying(wiring: Wiring, labels: Sequence[str]) -> Wiring:
    """The wiring as a control sees it, in which `felt` is what it replaces."""
    seen = wiring.copy()
    seen.felt = list(labels)
    return seen


def feelings_by_name(wiring: Wiring) -> dict[str, list[str]]:
    """The labels that each affect, each feeling and each of a feeling's elements stands for."""
    named: dict[str, list[str]] = {}
    for feeling in wiring.of(Feeling):
        named.setdefault(wiring.owners[feeling.name].rpartition("=")[2], []).extend(feeling.labels)
    for feeling in wiring.of(Feeling):
        named |= {feeling.name: feeling.labels} | {label: [label] for label in feeling.labels}
    return named


def _enrol(part: LoopPart, wiring: Wiring, seen: Wiring | None = None) -> Member:
    try:
        declared = declare(part, seen or wiring)
    except KeyError:
        _check_needs(part, wiring)
        raise
    for declaration in declared:
        if not isinstance(declaration, State | Constant):
            wiring.add(declaration, part.title())
    if isinstance(part, Affect):
        wiring.felt += [label for label, chosen in shares_of(part, declared, "to_input").items() if chosen]
    has_weights = any(isinstance(declaration, Weights) for declaration in declared)
    if part.kind == "controller" and has_weights and not (wiring.inputs and wiring.outputs):
        raise UserError(
            f"The controller would have {len(wiring.inputs)} inputs and {len(wiring.outputs)} outputs. "
            "Choose a body with motors, and a body or an affect that gives it something to sense."
        )
    return Member(part, declared)


def _check_needs(part: LoopPart, wiring: Wiring) -> None:
    offers = [*wiring.channels, *(trait.name for trait in wiring.of(Trait))]
    if missing := [name for name in part.needs() if name not in offers and name not in TICK_NAMES]:
        offers = [name for name in offers if wiring.owners[name] != part.title()]
        owners = ", ".join(dict.fromkeys(wiring.owners[name] for name in offers)) or "the other parts"
        raise UserError(
            f"{part.title()} does not fit: it needs the channels {', '.join(missing)}, but {owners} "
            f"offer only {', '.join(offers) or 'the outcome'}. Choose another {part.kind}."
        )


def _expressed(agents: Sequence[Agent], environment: Environment, players: int | None) -> list[Feeling]:
    found: dict[str, Feeling] = {}
    for affect, declared in (member for agent in agents for member in agent.members[1:]):
        assert isinstance(affect, Affect)
        shares = shares_of(affect, declared, "expressed")
        for feeling in (each for each in declared if isinstance(each, Feeling) and any(map(shares.get, each.labels))):
            if players is None:
                raise UserError(
                    f"affect.{affect.option}.expressed needs someone to see it, and {environment.title()} has no "
                    "setting `players`. Choose an environment that has, or leave it out."
                )
            if found.setdefault(feeling.name, feeling).shape != feeling.shape:
                raise UserError(f"Two players express feelings called '{feeling.name}' of different sizes. Rename one.")
    return list(found.values())


def _add_expressions(wiring: Wiring, expressed: Sequence[Feeling]) -> None:
    """Every player has both channels, whether or not it has the feeling itself."""
    for prefix in (SHOWN, OTHERS):
        for feeling in expressed:
            low, high = min(feeling.low, 0), max(feeling.high, 0)
            wiring.add(Feeling(prefix + feeling.name, low, high, feeling.size, names=feeling.names), "expression")
    wiring.felt += [label for feeling in expressed for label in wiring[OTHERS + feeling.name].labels]


def _same(one: LoopPart, other: LoopPart) -> bool:
    return type(one) is type(other) and one.model_dump() == other.model_dump()


def _controlled(control: Control, wiring: Wiring, usual: list[str], under_it: Sequence[Wiring]) -> list[str]:
    """A feeling that it names need belong to only some of the agents that have this control."""
    if type(control).relay is Control.relay:
        if control.feelings:
            raise UserError(
                f"{control.title()} replaces no feelings. Leave control.feelings out, or add control=yoked."
            )
        return []
    if control.feelings is None:
        return usual
    named, known = feelings_by_name(wiring), {name for each in under_it for name in feelings_by_name(each)}
    for name in (name for name in control.feelings if name not in known):
        raise UserError(f"control.feelings: this agent has no feeling '{name}'. {choices(name, known)}")
    chosen = {label for name in control.feelings for label in named.get(name, ())}
    return [label for label in wiring.labels(Feeling) if label in chosen]


def _name_private_channels(members: Sequence[Member], wiring: Wiring) -> None:
    private = [(part, item) for part, declared in members for item in declared if isinstance(item, State)]
    uses = Counter([*TICK_NAMES, *RESULTS, *wiring.channels, *(item.name for _, item in private)])
    for part, item in private:
        owner = part.option if sum(other.option == part.option for other, _ in members) == 1 else part.kind
        named = item.renamed(f"{owner}.{item.name}") if uses[item.name] > 1 else item
        wiring.private[named.name], wiring.owners[named.name] = named, part.title()
    for part, _ in members:
        _check_needs(part, wiring)
