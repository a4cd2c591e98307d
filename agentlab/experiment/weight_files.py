"""Reads files of champions."""

import hashlib
import json
import math
import re
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from agentlab.config.schema import Config
from agentlab.discovery.registry import registry
from agentlab.experiment.inheritance import OTHER
from agentlab.model.champions import Champions, Identities, distinct_rows, identities_of
from agentlab.model.wiring import Wiring
from agentlab.support.arrays import Array, Arrays
from agentlab.support.errors import UserError
from agentlab.support.files import read_arrays

CHAMPION, POPULATION = "champion.npz", "population.npz"
EVOLVED = "evolved."
Read = Callable[[Path], Arrays]


class SeatLayout(BaseModel):
    """What a file says of one player's share in its weights."""

    model_config = ConfigDict(defer_build=True)

    prefix: str | None = ""  # of its blocks' names; None if the file does not have them
    learnt: bool = True
    inputs: list[str]
    outputs: list[str]
    switches: dict[str, str | bool]
    genes: dict[str, str] = {}  # for each of its evolved settings, the key under which that was evolved


def switches_of(config: Config) -> dict[str, Any]:
    """The words and switches that say what the weights mean, such as `controller.activation`."""
    settings = ((f"{kind}.{name}", value) for kind in ("body", "controller") for name, value in config[kind].items())
    return {key: value for key, value in settings if isinstance(value, str | bool)}


def read_champions(path: Path, read: Read = read_arrays) -> Array:
    """The rows of a weights file. Those of a cohort carry their agents' numbers, learnt traits and own settings."""
    return champions_of(path, read(path))


def champions_of(path: Path, arrays: Arrays) -> Array:
    weights = np.atleast_2d(arrays.get("weights", "none"))
    if weights.ndim != 2 or not len(weights) or weights.dtype.kind not in "fiu" or not np.isfinite(weights).all():
        raise UserError(f"{path} must hold `weights`, as rows of finite numbers.")
    if "agents" not in arrays:
        return weights.astype(np.float32)
    numbers, count = [arrays.get(name, np.zeros(0)) for name in ("agents", "ages", "birth_seed")], arrays["agents"].size
    whole = [each.shape for each in numbers] == [(count,), (count,), ()] and count and len(weights) in (1, count)
    who = (
        Identities.from_arrays(arrays)
        if whole and all(each.dtype.kind == "i" and each.min() >= 0 for each in numbers)
        else None
    )
    own = (
        [(each, axes) for axes, group in ((2, who.learnt), (1, who.settings)) for each in group.values()] if who else []
    )
    if not who or any(each.ndim != axes or len(each) != count or each.dtype.kind != "f" for each, axes in own):
        raise UserError(f"{path} is damaged: its agents do not match its weights. Restore it from a copy.")
    return Champions.of(weights, who)


def identify(champions: Array) -> str:
    """A short hash that is equal for two sets of champions only if they are the same agents."""
    who = identities_of(champions)
    learnt = (
        [values.tobytes() for name, values in sorted((who.learnt | who.settings).items()) if not name.startswith(OTHER)]
        if who
        else []
    )
    return hashlib.sha256(b"".join([distinct_rows(champions).tobytes(), *learnt])).hexdigest()[:12]


def file_of(init: Path, key: str = "init") -> Path:
    """The file that the value of `init` stands for."""
    if not init.exists():
        raise UserError(f"{key}={init} does not exist. Give a run folder or a genome file.")
    if init.is_dir() and not (init / POPULATION).exists():
        raise UserError(f"{key}={init} holds no weights. Name one run, not a sweep, that has trained for a while.")
    return init / POPULATION if init.is_dir() else init


def saved_layout(path: Path, arrays: Arrays) -> dict[str, Any]:
    try:
        layout = json.loads(str(arrays.get("layout", "{}")))
        return {name: kind(layout[name]) for name, kind in _LAYOUT_TYPES.items() if name in layout}
    except (ValueError, TypeError, LookupError, AttributeError):
        raise UserError(f"{path} is damaged: its layout cannot be read. Restore it from a copy.") from None


_LAYOUT_TYPES: dict[str, Any] = dict.fromkeys(("inputs", "outputs", "blocks"), lambda names: list(map(str, names)))
_LAYOUT_TYPES |= {"switches": dict, "construction_seed": int}
_LAYOUT_TYPES |= {"seats": lambda seats: [SeatLayout.model_validate(seat) for seat in seats]}


def columns_of(blocks: list[str]) -> dict[str, range]:
    """Where in a row each block of a layout lies."""
    sizes = [math.prod(map(int, re.findall(r"\d+", block.partition("[")[2]))) for block in blocks]
    return {block: range(end - size, end) for block, size, end in zip(blocks, sizes, accumulate(sizes), strict=True)}


def seat_in(layout: dict[str, Any], player: int) -> tuple[int, SeatLayout]:
    """Whose weights a file has for that player: its own seat's if that learnt, and else the first that did."""
    seats = layout.get("seats") or [SeatLayout.model_validate({"switches": {}} | layout)]
    learnt = [number for number, seat in enumerate(seats) if seat.learnt] or [0]
    source = player if player in learnt else learnt[0]
    return source, seats[source]


def refuse_other_network(said: str, saved: SeatLayout, wiring: Wiring, config: Config) -> None:
    """Raise if weights that were trained as `saved` would mean something else to an agent. `said` names them."""
    for aspect, then, now in (("inputs", saved.inputs, wiring.inputs), ("outputs", saved.outputs, wiring.outputs)):
        if then != now:
            differing = ", ".join(sorted(set(then) ^ set(now))[:6]) or "their order"
            raise UserError(
                f"{said} was trained with other {aspect} ({differing}). Use that run's body, affect and controller."
            )
    switches, controllers = switches_of(config), registry().parts["controller"]
    option = saved.switches.get("controller.name", switches["controller.name"])
    then_acts, now_acts = (
        getattr(controllers.get(str(name)), "act", None) for name in (option, switches["controller.name"])
    )
    if then_acts is not now_acts:
        raise UserError(
            f"{said} was trained with controller={option}, whose weights mean something else. Use that one."
        )
    for key, value in saved.switches.items():
        if isinstance(value, str) and not key.endswith(".name") and (now_value := switches.get(key, value)) != value:
            raise UserError(f"{said} was trained with {key}={value}, and its weights mean nothing under {now_value}.")
