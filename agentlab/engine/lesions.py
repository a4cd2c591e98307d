"""Reads `lesion=[...]`: which channels are held at which value."""

import math
from collections.abc import Sequence

from agentlab.model.channels import Channel, Feeling, Motor, Sense, Unit
from agentlab.model.wiring import Wiring
from agentlab.support.errors import UserError, choices

# A lesion: the channel, the element or None for all, and the value.
Clamp = tuple[Channel, int | None, float]


def _of_the_agent(wiring: Wiring) -> list[Channel]:
    return [channel for kind in (Sense, Feeling, Unit, Motor) for channel in wiring.of(kind)]


def _affects(wiring: Wiring) -> dict[str, list[Channel]]:
    affects: dict[str, list[Channel]] = {}
    for feeling in wiring.of(Feeling):
        affects.setdefault(wiring.owners[feeling.name].partition("=")[2], []).append(feeling)
    return affects


def lesion_targets(wiring: Wiring) -> dict[str, list[str]]:
    """The names of the senses, feelings, units and motors, whole and by element, with the labels that each covers."""
    targets = {name: [label for each in own for label in each.labels] for name, own in _affects(wiring).items()}
    for channel in _of_the_agent(wiring):
        targets |= {channel.name: channel.labels} | {label: [label] for label in channel.labels}
    return targets


def parse_lesions(lesions: Sequence[str], wiring: Wiring) -> list[Clamp]:
    """`hidden` silences a channel, `hidden.7` one element, and `hidden:0.5` holds it at another value."""
    if not lesions:
        return []
    private = {name: [channel] for name, channel in wiring.private.items()}
    targets = private | _affects(wiring) | {channel.name: [channel] for channel in _of_the_agent(wiring)}
    clamps: list[Clamp] = []
    for lesion in lesions:
        name, _, text = lesion.partition(":")
        whole, _, element = (name, "", "") if name in targets else name.rpartition(".")
        size = targets[whole][0].rows if whole in targets and targets[whole][0].shape else 0
        if name not in targets and not (element.isdecimal() and int(element) < size):
            hint = f"Its elements run from 0 to {size - 1}." if size else choices(name, targets)
            raise UserError(f"lesion: this agent has no channel '{name}'. {hint}")
        try:
            value = float(text or 0)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise UserError(f"lesion: '{text}' in '{lesion}' is not a number. Write it like {name}:0.5.")
        for channel in targets[whole]:
            held = channel.rest if isinstance(channel, Motor) and not text else value
            clamps.append((channel, int(element) if element else None, held))
    return clamps
