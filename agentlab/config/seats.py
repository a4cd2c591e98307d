"""`playerN`: what one seat has of its own. It takes all else from the config that the players share."""

import re
from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

from agentlab.support.errors import UserError

_Node = dict[str, Any]

SEAT = re.compile(r"player(0|[1-9]\d*)")
PARTS_OF_A_SEAT = ("body", "affect", "controller", "control")
OF_A_SEAT = (*PARTS_OF_A_SEAT, "lesion", "init")


def split_seat(key: str) -> tuple[str, str]:
    """`player1.controller.rate` is ("player1", "controller.rate"). A key of no seat has "" in its place."""
    seat, _, rest = key.partition(".")
    return (seat, rest) if SEAT.fullmatch(seat) else ("", key)


def number_of(seat: str) -> int:
    """1 for "player1"."""
    return int(seat.removeprefix("player"))


def seats_in(config: Mapping[str, Any]) -> dict[str, _Node]:
    """The entries of the seats that have anything of their own."""
    return {key: own for key, own in config.items() if SEAT.fullmatch(key) and own}


def without_in_seats(config: _Node, *keys: str) -> _Node:
    """The config in which no seat has these keys of its own."""
    left = {seat: {key: own[key] for key in own if key not in keys} for seat, own in seats_in(config).items()}
    return {key: node for key, node in (config | left).items() if key not in left or node}


def as_seated(config: _Node, seat: str) -> _Node:
    """The config as one seat has it. An `affect` of null is none at all."""
    own = config.get(seat) or {}
    seated = config | {"init": None} | own
    for kind in own.keys() & {*PARTS_OF_A_SEAT} - {"affect"}:
        seated[kind] = _over(config.get(kind), own[kind])
    if "affect" in own:
        shared, mine = config["affect"], own["affect"] or {}
        chosen = [key for key in mine if "name" in mine[key]] or list(shared if mine else ())
        for key in mine.keys() - chosen:
            raise UserError(
                f"{seat}.affect.{key} has no effect: that seat's affects are {', '.join(chosen) or 'none'}."
            )
        seated["affect"] = {key: _over(shared.get(key), mine.get(key, {})) for key in chosen}
    return seated


def _over(shared: _Node | None, own: _Node) -> _Node:
    """The settings of another part mean nothing to this one."""
    return shared | own if shared and len({each["name"] for each in (shared, own) if "name" in each}) < 2 else own


def part_nodes(tree: Mapping[str, Any]) -> Iterator[tuple[str, _Node]]:
    """The node of each of an agent's parts in a config or a seat's entry, with its key, such as `affect.fear`."""
    for kind in (kind for kind in PARTS_OF_A_SEAT if isinstance(tree.get(kind), dict)):
        if kind == "affect":
            yield from ((f"affect.{option}", node) for option, node in tree[kind].items())
        else:
            yield kind, tree[kind]


def is_shared(config: Mapping[str, Any], key: str, node: _Node) -> bool:
    """Whether a seat's `node` at that key only changes some settings of a part that the others have too."""
    name = dict(part_nodes(config)).get(key, {}).get("name")
    return bool(name) and node.get("name", name) == name


def keep_for_seats(config: _Node, earlier: Mapping[str, Any]) -> None:
    """Give the parts that seats have for themselves the settings which they had in the shared config `earlier`."""
    before = dict(part_nodes(earlier))
    for key, node in (each for own in seats_in(config).values() for each in part_nodes(own)):
        if "name" in node and not is_shared(config, key, node):
            node.update(_over(before.get(key), node))


def with_settings(config: _Node, values: Mapping[str, Any]) -> _Node:
    """A copy with new values of the parts' settings. A key that names no seat is set wherever its part is chosen."""
    config = deepcopy(config)
    for key, value in values.items():
        seat, own_key = split_seat(key)
        path, _, name = own_key.rpartition(".")
        if seat and path not in dict(part_nodes(own := config.setdefault(seat, {}))):
            kind, _, option = path.partition(".")
            own[kind] = (own.get(kind) or {}) | ({option: {}} if option else {})
        nodes = [dict(part_nodes(config[seat]))[path]] if seat else _where_chosen(config, path, name)
        for node in nodes:
            node[name] = value
    return config


def _where_chosen(config: _Node, path: str, name: str) -> list[_Node]:
    if name in (shared := (dict(part_nodes(config)) | {"environment": config["environment"]}).get(path, {})):
        return [shared]
    return [node for own in seats_in(config).values() for key, node in part_nodes(own) if key == path and name in node]
