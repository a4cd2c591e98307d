"""Finds the float setting that a key such as `affect.mood.bias` names, for `evolve`, `vary` and fits."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

from agentlab.config.seats import split_seat
from agentlab.engine.roster import Roster
from agentlab.engine.steps import Origin
from agentlab.engine.variation import Setting, Target, member_of
from agentlab.model.parts import Affect, LoopPart
from agentlab.support.errors import UserError, choices


class Bounds(NamedTuple):
    """What a field allows. An end that it leaves out is `open`."""

    low: float
    high: float
    low_is_open: bool
    high_is_open: bool

    @property
    def closed(self) -> tuple[float, float]:
        """The least and the greatest value that it can take."""
        low = math.nextafter(self.low, math.inf) if self.low_is_open else self.low
        return low, math.nextafter(self.high, -math.inf) if self.high_is_open else self.high


class FloatField(NamedTuple):
    """A float setting, with its field in the parts of each player that has it. The world's player is None."""

    key: str
    targets: dict[int | None, Target]
    kind: str
    value: float | None  # in the config
    bounds: Bounds

    def settings(self, probes: Sequence[float], has_seats: bool) -> list[Setting]:
        """One for each player, under a key that names the seat."""
        bare = split_seat(self.key)[1]
        return [
            Setting(
                f"player{player}.{bare}" if has_seats and player is not None else bare, player, target, tuple(probes)
            )
            for player, target in self.targets.items()
        ]


def config_key(part: LoopPart) -> str:
    """Where a part's settings are in the config."""
    return f"affect.{part.option}" if isinstance(part, Affect) else part.kind


def all_fields(roster: Roster) -> dict[str, dict[int | None, Target]]:
    """By key. One that names no seat stands for every player that has the setting, and not for itself."""
    fields: dict[str, dict[int | None, Target]] = {}
    for name in type(roster.environment).model_fields:
        fields[f"environment.{name}"] = {None: Target(Origin(None, 0), name)}
    for index, agent in enumerate(roster.agents):
        for place, (part, _) in enumerate(agent.members):
            for name in type(part).model_fields:
                key, target = f"{config_key(part)}.{name}", Target(Origin(index, place), name)
                sharing = (player for player in agent.players if f"player{player}.{key}" not in roster.reserved)
                fields.setdefault(key, {}).update(dict.fromkeys(sharing, target))
                fields |= {f"player{player}.{key}": {player: target} for player in agent.players if roster.players}
    return fields


def find_field(key: str, roster: Roster, asker: str) -> FloatField:
    """Refuses a key that names no float setting. `asker` begins the message."""
    if key not in (fields := all_fields(roster)):
        raise UserError(f"{asker}: there is no setting {key}. {choices(key, fields)}")
    if not fields[key]:
        raise UserError(f"{asker}: each seat has its own {key}. Name one of them, as in player0.{key}.")
    origin, name = next(iter(fields[key].values()))
    part = member_of(roster, origin).part
    field, value = type(part).model_fields[name], getattr(part, name)
    if not (isinstance(value, float) or (value is None and float in get_args(field.annotation))):
        raise UserError(f"{asker}: {key} is not a float setting with a value. Sweep over it with -m instead.")
    (low, low_is_open), (high, high_is_open) = _bound(field.metadata, "ge", "gt"), _bound(field.metadata, "le", "lt")
    bounds = Bounds(-math.inf if low is None else low, math.inf if high is None else high, low_is_open, high_is_open)
    return FloatField(key, fields[key], part.kind, value, bounds)


def _bound(constraints: Sequence[Any], inclusive: str, exclusive: str) -> tuple[float | None, bool]:
    """The bound, and whether it is left out."""
    found = ((getattr(each, name, None), name == exclusive) for each in constraints for name in (inclusive, exclusive))
    return next(((float(bound), left_out) for bound, left_out in found if bound is not None), (None, False))
