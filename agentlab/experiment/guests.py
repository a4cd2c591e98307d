"""`playerN.init`: a champion of another run that takes one seat, and stays as it is while the others learn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from agentlab.config.schema import Config
from agentlab.config.seats import part_nodes, split_seat, with_settings
from agentlab.discovery.registry import registry
from agentlab.engine.areas import own_weights
from agentlab.engine.declarations import NOISE, SCALING
from agentlab.engine.roster import Roster
from agentlab.experiment.inheritance import LOST, OTHER
from agentlab.experiment.weight_files import (
    EVOLVED,
    champions_of,
    columns_of,
    file_of,
    identify,
    refuse_other_network,
    saved_layout,
    seat_in,
)
from agentlab.model.champions import Identities, identities_of
from agentlab.model.channels import Weights
from agentlab.support.arrays import Arrays, named_under
from agentlab.support.errors import UserError
from agentlab.support.files import read_arrays

_KEPT = "guest."
# Blocks that a learner adds to an agent. A guest has those that it was trained with, whoever trains the others.
_ADDED = (*SCALING, NOISE)


@dataclass
class Guest:
    """One player of the first champion of a file.

    Attributes:
        said: The override that names it.
        champion: A hash of that champion, under which a run folder keeps its `arrays`.
        settings: Its evolved or own values, by key.
        learnt: Its traits, as KIND=OPTION.NAME.
    """

    said: str
    champion: str
    arrays: Arrays
    player: int
    settings: dict[str, float]
    learnt: Arrays

    def keep(self) -> Arrays:
        return {f"{_KEPT}{self.champion}.{name}": values for name, values in self.arrays.items()}

    def seated(self, config: Config) -> Config:
        """A seat's config with the values that it brings."""
        return with_settings(config, self.settings)

    def take_seat(self, roster: Roster, player: int, config: Config) -> None:
        """Give that player its weights. Raises if they were trained for another network."""
        agent, layout = roster.seats[player], saved_layout(Path(self.said), self.arrays)
        seat, row = seat_in(layout, self.player)[1], self.arrays["weights"][0]
        saved = {block: row[place] for block, place in columns_of(layout["blocks"]).items()}
        own = named_under(seat.prefix or "", saved)
        if blocks := own_weights(roster, agent):
            refuse_other_network(self.said, seat, agent.wiring, config)
        elif not (self.learnt or named_under(EVOLVED, self.arrays) or self.settings):
            raise UserError(
                f"{self.said} brings nothing, as this seat has no weights or evolved settings. Leave it out."
            )
        for name in (name for name in _ADDED if blocks):
            for values in (values for block, values in own.items() if block.startswith(f"{name}[")):
                blocks.append(Weights(name, (len(values),)))
                agent.wiring.add(blocks[-1], "init")
        named = {f"{block.name}{list(block.shape)}": block for block in blocks}
        for missing in named.keys() - own.keys():
            raise UserError(f"{self.said} was trained without {missing}. Give the seat that run's controller.")
        agent.fixed = {block.name: own[name].reshape(block.shape) for name, block in named.items()}


def find_guests(seats: Sequence[Config], kept: Arrays) -> dict[int, Guest]:
    """By player. A run that has kept its guests no longer needs their folders."""
    return {player: _guest(player, seat, kept) for player, seat in enumerate(seats) if seat["init"]}


def _guest(player: int, config: Config, kept: Arrays) -> Guest:
    origin, key, path = config.get("origin", {}), f"player{player}.init", Path(config["init"])
    arrays = named_under(f"{_KEPT}{origin.get('champion')}.", kept) or _first_champion(file_of(path, key), key)
    said, champion = f"{key}={path}", champions_of(path, arrays)
    if origin.get("champion", identify(champion)) != identify(champion):
        raise UserError(f"{said} holds other weights than when this run was planned. Restore them, or start anew.")
    layout = saved_layout(path, arrays)
    source, seat = seat_in(layout, player)
    evolved = {key: float(values[0]) for key, values in named_under(EVOLVED, arrays).items()}
    settings = {name: evolved[key] for name, key in seat.genes.items()} if "seats" in layout else evolved
    learnt: Arrays = {}
    if who := identities_of(champion):
        prefix = f"player{source}." * ("seats" in layout)
        settings |= {key: float(values[0]) for key, values in named_under(prefix, who.settings).items()}
        learnt = {name: own for name, own in named_under(prefix, who.learnt).items() if _is_the_agents(name)}
    known = {f"{key}.{name}" for key, node in part_nodes(config) for name in _fields(key, node)}
    settings = {key: value for key, value in settings.items() if key in known and key not in origin.get("typed", ())}
    return Guest(said, identify(champion), arrays, source, settings, learnt)


def _fields(key: str, node: Config) -> Sequence[str]:
    return list(registry().find(key.partition(".")[0], node["name"]).model_fields)


def _is_the_agents(trait: str) -> bool:
    return not trait.startswith(("environment=", OTHER))


def _first_champion(path: Path, key: str) -> Arrays:
    """The arrays of a weights file, cut to its first row."""
    arrays = read_arrays(path)
    champions = champions_of(path, arrays)
    if not {"inputs", "outputs", "blocks", "switches"} <= (layout := saved_layout(path, arrays)).keys():
        raise UserError(
            f"{key}={path} does not say what its weights mean. Give the run that `agentlab test` makes of it."
        )
    genes = named_under(EVOLVED, arrays)
    if sum(map(len, columns_of(layout["blocks"]).values())) + len(genes) != champions.shape[1]:
        raise UserError(f"{path} is damaged: its layout does not match its weights. Restore it from a copy.")
    if (who := identities_of(champions)) and len(who.ages) > 1:
        raise UserError(
            f"{key}={path} holds {len(who.ages)} agents, and a seat takes one champion. Give a run with agents=1, "
            "and use seeds for more."
        )
    if f"trait.{LOST}" in arrays:
        raise UserError(f"{key}={path} does not hold what its agent learnt. Give its champion.npz, for it as it began.")
    return arrays | {"weights": np.asarray(champions)[:1]} | {EVOLVED + key: own[:1] for key, own in genes.items()}


def with_guests(agents: Identities | None, guests: Mapping[int, Guest]) -> Identities | None:
    """The groups of a run, in each of which a guest has its own past in place of that of its seat."""
    if not guests:
        return agents
    agents = agents or Identities(0, np.zeros(1, int), np.zeros(1, int))
    seats = {f"player{player}": guest for player, guest in guests.items()}
    learnt = {name: own for name, own in agents.learnt.items() if split_seat(name.removeprefix(OTHER))[0] not in seats}
    for seat, guest in seats.items():
        learnt |= {f"{seat}.{name}": own.repeat(len(agents.ages), 0) for name, own in guest.learnt.items()}
    return replace(agents, learnt=learnt)
