"""Reads `lesion=[...]`: which channels are held at which value."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from agentlab.engine.areas import WORLD
from agentlab.engine.roster import Agent, Roster
from agentlab.model.channels import Channel, Feeling, Motor, Observation, Sense, State, Unit
from agentlab.model.wiring import Wiring
from agentlab.support.errors import UserError, choices

MEAN = "mean"
# One kernel serves any lesion of these, so that a scan compiles once.
_OF_THE_AGENT: dict[str, type[Channel]] = {"senses": Sense, "feelings": Feeling, "units": Unit, "motors": Motor}


class Clamp(NamedTuple):
    """A lesion of one element of a channel, or with None of all. Its value is NaN while a mean is still to be found."""

    player: int
    channel: Channel
    element: int | None
    value: float


def _of_the_agent(wiring: Wiring) -> list[Channel]:
    return [channel for kind in _OF_THE_AGENT.values() for channel in wiring.of(kind)]


def _affects(wiring: Wiring) -> dict[str, list[Channel]]:
    affects: dict[str, list[Channel]] = {}
    for feeling in wiring.of(Feeling):
        affects.setdefault(wiring.owners[feeling.name].rpartition("=")[2], []).append(feeling)
    return affects


def lesion_targets(wiring: Wiring) -> dict[str, list[str]]:
    """The names of the senses, feelings, units and motors, whole and by element, with the labels that each covers."""
    targets = {name: [label for each in own for label in each.labels] for name, own in _affects(wiring).items()}
    for channel in _of_the_agent(wiring):
        targets |= {channel.name: channel.labels} | {label: [label] for label in channel.labels}
    return targets


def parse_lesions(lesions: Sequence[str], wiring: Wiring, player: int = 0) -> list[Clamp]:
    """`hidden` silences a channel, `hidden.7` one element, and `hidden:0.5` or `hidden:mean` holds it elsewhere."""
    if not lesions:
        return []
    others = {channel.name: [channel] for channel in wiring.of(Observation)}
    targets = {name: [channel] for name, channel in wiring.private.items()} | others | _affects(wiring)
    targets |= {channel.name: [channel] for channel in _of_the_agent(wiring)}
    clamps: list[Clamp] = []
    for lesion in lesions:
        name, _, text = lesion.partition(":")
        whole, _, element = (name, "", "") if name in targets else name.rpartition(".")
        first = targets[whole][0] if whole in targets else None
        place = first.place_of(element) if first else None
        if name not in targets and place is None:
            hint = choices(name, first.labels if first and len(first.names) else targets)
            if first and first.shape and not len(first.names):
                hint = f"Its elements run from 0 to {first.rows - 1}."
            raise UserError(f"lesion: this agent has no channel '{name}'. {hint}")
        for channel in targets[whole]:
            value = channel.rest if isinstance(channel, Motor) and not text else _value(text, lesion)
            elements = range(channel.rows) if place is None and text == MEAN else [place]
            clamps += [Clamp(player, channel, each, value) for each in elements]
    return clamps


def _value(text: str, lesion: str) -> float:
    if text == MEAN:
        return math.nan
    try:
        if math.isfinite(value := float(text or 0)):
            return value
    except ValueError:
        pass
    name = lesion.partition(":")[0]
    raise UserError(f"lesion: '{text}' in '{lesion}' is not a number. Write it like {name}:0.5 or {name}:{MEAN}.")


def label_of(clamp: Clamp, roster: Roster) -> str:
    """The name under which the lesion's channel or element is recorded."""
    label = clamp.channel.name if clamp.element is None else clamp.channel.labels[clamp.element]
    return f"player{clamp.player}.{label}" if roster.players else label


def completed(clamps: Sequence[Clamp], roster: Roster, means: Mapping[str, float]) -> list[Clamp]:
    """With the means filled in, and with the observations that the lesioned senses only pass on."""
    clamps = [each._replace(value=means[label_of(each, roster)]) if math.isnan(each.value) else each for each in clamps]
    seen = []
    for player, channel, element, value in clamps:
        if isinstance(channel, Sense) and channel.observation:
            gains = np.broadcast_to(channel.gains or 1.0, channel.rows)
            observation = roster.seats[player].wiring[channel.observation]
            places = range(channel.rows) if element is None else [element]
            seen += [Clamp(player, observation, place, value / gains[place]) for place in places]
    return seen + clamps


def lesionable(clamps: Sequence[Clamp], roster: Roster) -> tuple[tuple[str, ...], ...]:
    """For each kind of agent, the keys of the runs of rows that a kernel must be able to hold."""

    def keys(agent: Agent) -> tuple[str, ...]:
        channels = [clamp.channel for clamp in clamps if clamp.player in agent.players]
        members = {WORLD: roster.world} | {f"part {place}": each for place, each in enumerate(agent.members[:-1])}
        private = [
            f"{role}.{item.name}" for role in members for item in members[role].declared if isinstance(item, State)
        ]
        named = dict(zip(agent.wiring.private, private, strict=False))
        for channel in (each for each in channels if isinstance(each, State) and each.name not in named):
            raise UserError(f"lesion: '{channel.name}' is the control's own, and no part of the agent. Leave it out.")
        groups = list(_OF_THE_AGENT) if any(not isinstance(each, State | Observation) for each in channels) else []
        sees = any(isinstance(each, Observation) or getattr(each, "observation", None) for each in channels)
        return (
            *groups,
            *["observations"] * sees,
            *sorted({named[each.name] for each in channels if each.name in named}),
        )

    return tuple(map(keys, roster.agents)) if clamps else ()
