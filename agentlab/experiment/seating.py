"""From a config to what each player has: its parts' nodes, its lesions, and the settings that are its alone."""

from collections.abc import Callable, Sequence
from itertools import groupby

from agentlab.config.schema import Config, as_validated, validate
from agentlab.config.seats import (
    OF_A_SEAT,
    PARTS_OF_A_SEAT,
    as_seated,
    is_shared,
    number_of,
    part_nodes,
    seats_in,
    split_seat,
)
from agentlab.config.settings import RunSettings
from agentlab.engine.lesions import Clamp, parse_lesions
from agentlab.engine.roster import Agent, Roster, players_of
from agentlab.model.parts import Environment, LoopPart
from agentlab.support.errors import UserError, choices


def seat_configs(config: Config, environment: Environment) -> list[Config]:
    """The config as each player has it."""
    for seat, own in seats_in(config).items():
        _require_seat(seat, environment)
        for name in own.keys() - {*OF_A_SEAT, "origin"}:
            raise UserError(f"There is no key {seat}.{name}. {choices(name, OF_A_SEAT)}")
        validate(RunSettings, {key: own[key] for key in own.keys() & RunSettings.model_fields.keys()}, seat)
    return [as_seated(config, f"player{player}") for player in range(players_of(environment) or 1)]


def _require_seat(seat: str, environment: Environment) -> None:
    if number_of(seat) >= (players := players_of(environment) or 0):
        seats = f"players 0 to {players - 1}" if players else "no setting `players`"
        raise UserError(f"There is no {seat}: {environment.title()} has {seats}. Leave it out.")


def alike(seats: Sequence[Config]) -> list[tuple[range, Config]]:
    """Neighbouring seats with the same parts are one kind of agent, whose code is compiled once."""
    # Each seat takes its own share of the run that its `init` names.
    runs = groupby(enumerate(seats), lambda seat: [seat[1]["init"] and seat[0] + 1, *map(seat[1].get, PARTS_OF_A_SEAT)])
    return [(range(own[0][0], own[-1][0] + 1), own[0][1]) for own in (list(run) for _, run in runs)]


def reserved_keys(config: Config) -> set[str]:
    """The settings of shared parts that a seat has for itself, and which a key that names no seat leaves alone."""
    given = {
        f"{seat}.{key}.{name}"
        for seat, own in seats_in(config).items()
        for key, node in part_nodes(own)
        if is_shared(config, key, node)
        for name in node
    }
    varied = config["vary"] if isinstance(config.get("vary"), dict) else ()
    return given | {key for key in (*config.get("evolve", ()), *varied) if split_seat(key)[0]}


def _lesions_by_seat(seats: Sequence[Config], roster: Roster) -> list[dict[str, list[Clamp]]]:
    """A lesion that several seats have holds in those of them that have its channel. At least one must."""
    found: list[dict[str, list[Clamp]]] = [{} for _ in seats]
    for lesion in dict.fromkeys(lesion for seat in seats for lesion in seat.get("lesion", ())):
        (only, name), refusals = split_seat(lesion), []
        if only:
            _require_seat(only, roster.environment)
        meant = [number_of(only)] if only else [index for index, own in enumerate(seats) if lesion in own["lesion"]]
        for player in meant:
            try:
                found[player][name] = parse_lesions([name], roster.seats[player].wiring, player)
            except UserError as refusal:
                refusals.append(f"player{player}." * (len(meant) < len(seats)) + str(refusal))
        if len(refusals) == len(meant):
            raise UserError(refusals[-1])
    return found


def clamps_of(seats: Sequence[Config], roster: Roster) -> list[Clamp]:
    return [clamp for own in _lesions_by_seat(seats, roster) for clamps in own.values() for clamp in clamps]


def lesions_of(seats: Sequence[Config], roster: Roster) -> list[str]:
    by_seat = _lesions_by_seat(seats, roster)
    common = [name for name in by_seat[0] if all(name in own for own in by_seat)]
    return common + [
        f"player{player}.{name}" for player, own in enumerate(by_seat) for name in own if name not in common
    ]


def with_validated_agents(config: Config, roster: Roster, build: Callable[[str, Config], LoopPart]) -> Config:
    """The config with the agents' settings in their declared types. A seat's entry keeps to what is its own.

    `build` makes the part of a node that no player has just as it stands.
    """

    def built_from(tree: Config) -> dict[str, Config]:
        return {key: as_validated(build(key, node))[key.partition(".")[0]] for key, node in part_nodes(tree)}

    config, shared = dict(config), None
    for player, agent in enumerate(roster.seats):
        own = config.get(seat := f"player{player}") or {}
        if own.keys() & {"init", *PARTS_OF_A_SEAT}:
            nodes = _validated(agent) if agent.fixed is None else built_from(as_seated(config, seat))
            kept = {
                key: {name: nodes[key][name] for name in node} if is_shared(config, key, node) else nodes[key]
                for key, node in part_nodes(own)
            }
            config[seat] = own | _nested(kept)
        else:
            shared = shared or _validated(agent)
    return config | {"affect": {}} | _nested(shared or built_from(config))


def _validated(agent: Agent) -> dict[str, Config]:
    nodes = {f"affect.{part.option}": as_validated(part)["affect"] for part, _ in agent.affects}
    for part, _ in (agent.members[0], *agent.members[-2:]):
        nodes |= as_validated(part)
    return nodes


def _nested(nodes: dict[str, Config]) -> Config:
    affects = {key.removeprefix("affect."): node for key, node in nodes.items() if key.startswith("affect.")}
    return {key: node for key, node in nodes.items() if "." not in key} | ({"affect": affects} if affects else {})
