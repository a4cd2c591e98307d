"""Reads `lesion=[...]`: which of the agent's channels are held at which value."""

import math
from collections.abc import Sequence

from agentlab.model.channels import Feeling, Motor, Sense, Unit, Wiring
from agentlab.support.errors import UserError, choices

LESIONABLE = (Sense, Feeling, Unit, Motor)


def lesion_targets(wiring: Wiring) -> dict[str, list[str]]:
    """Every name that a lesion accepts, with the rows that it stands for."""
    targets: dict[str, list[str]] = {}
    for channel in (channel for kind in LESIONABLE for channel in wiring.of(kind)):
        targets |= {channel.name: channel.labels} | {label: [label] for label in channel.labels}
    affects: dict[str, list[str]] = {}
    for feeling in wiring.of(Feeling):
        affects.setdefault(wiring.owners[feeling.name].partition("=")[2], []).extend(feeling.labels)
    return affects | targets


def parse_lesions(lesions: Sequence[str], wiring: Wiring) -> dict[str, float]:
    """`hidden` silences a channel, `hidden.7` one element, `hidden:0.5` clamps."""
    targets = lesion_targets(wiring)
    clamps: dict[str, float] = {}
    for lesion in lesions:
        name, _, text = lesion.partition(":")
        if name not in targets:
            whole = [target for target in targets if "." not in target]
            size = len(targets.get(name.partition(".")[0], ()))
            hint = f"Its elements run from 0 to {size - 1}." if size else choices(name, whole)
            raise UserError(f"lesion: this agent has no channel '{name}'. {hint}")
        try:
            value = float(text or 0)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise UserError(f"lesion: '{text}' in '{lesion}' is not a number. Write it like {name}:0.5.")
        clamps |= dict.fromkeys(targets[name], value)
    return clamps
