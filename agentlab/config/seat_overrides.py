"""Applies the overrides that begin with `playerN.`, for which Hydra has no groups."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from typing import Any

from hydra.core.override_parser.types import Override

from agentlab.config.schema import Config, is_in_mapping
from agentlab.config.seats import OF_A_SEAT, PARTS_OF_A_SEAT, SEAT, split_seat
from agentlab.support.errors import UserError, choices

# Given a kind of part and an option or a list of them, the node that chooses them.
Chooser = Callable[[str, Any], Config]


def is_for_a_seat(override: Override) -> bool:
    """Whether its key begins with `playerN`."""
    return bool(split_seat(override.key_or_group)[0])


def seats_under(config: Mapping[str, Any], overrides: Sequence[Override], choose: Chooser) -> Config:
    """The seats' entries of `config` after the overrides. As in Hydra, parts are chosen before their keys are set."""
    seats = {key: deepcopy(config[key]) for key in config if SEAT.fullmatch(key)}
    overrides = sorted(overrides, key=lambda override: min(override.key_or_group.count("."), 2))
    for seat, own in seats.items():
        seats[seat] = {"origin": own.pop("origin")} if isinstance(own, dict) and "origin" in own else {}
        _set(seats[seat], seat, "", own, choose)
    for override in overrides:
        seat, key = split_seat(override.key_or_group)
        if override.is_delete():
            _delete(seats, override.key_or_group)
        elif not override.is_sweep_override():
            _set(seats.setdefault(seat, {}), seat, key, override.value(), choose)
        if key == "init":  # what was noted of the earlier champion no longer holds
            seats.get(seat, {}).pop("origin", None)
        elif "." in key and "init" in seats.get(seat, {}):  # so that it wins over a value that the champion brings
            origin = seats[seat].setdefault("origin", {})
            origin["typed"] = sorted({*origin.get("typed", ()), key})
    return seats


def _set(own: Config, seat: str, key: str, value: Any, choose: Chooser) -> None:
    kind, *path = key.split(".")
    if not key:
        if not isinstance(value, dict | None):
            raise UserError(f"{seat}={value} sets nothing. Name a key of the seat, as in {seat}.affect=NAME.")
        if value is None:
            own.clear()
        for name, inner in (value or {}).items():
            _set(own, seat, name, inner, choose)
    elif kind not in OF_A_SEAT or (path and kind not in PARTS_OF_A_SEAT):
        raise UserError(f"There is no key {seat}.{key}. {choices(kind, OF_A_SEAT)}")
    elif path:
        _set_within(own, seat, key, value)
    elif kind == "affect" and not value:
        own[kind] = None
    elif value is None:
        own.pop(kind, None)
    elif kind in PARTS_OF_A_SEAT and isinstance(value, dict):
        for name, inner in value.items():
            _set_within(own, seat, f"{kind}.{name}", inner)
    else:
        own[kind] = (choose(kind, value) or None) if kind in PARTS_OF_A_SEAT else value


def _set_within(own: Config, seat: str, key: str, value: Any) -> None:
    *parents, name = key.split(".")
    if parents[0] == "affect" and not own.get("affect", True):
        raise UserError(f"{seat}.{key} has no effect: that seat's affects are none.")
    if parents == ["affect"] and not isinstance(value, dict):
        raise UserError(f"There is no key {seat}.{key}. An affect's keys are written {seat}.affect.NAME.KEY.")
    node = own
    for step in parents:
        node[step] = node[step] if isinstance(node.get(step), dict) else {}
        node = node[step]
    merges = isinstance(value, dict) and isinstance(node.get(name), dict) and not is_in_mapping(key)
    node[name] = node[name] | value if merges else value


def _delete(seats: Config, key: str) -> None:
    *parents, name = key.split(".")
    node: Any = seats
    for step in parents:
        node = node.get(step) if isinstance(node, dict) else None
    if not isinstance(node, dict) or name not in node:
        raise UserError(f"There is no {key} to take away. Leave ~{key} out.")
    del node[name]
    if not parents:
        seats[name] = {}
    elif parents[1:] == ["affect"] and not node:
        seats[parents[0]].pop("affect")
