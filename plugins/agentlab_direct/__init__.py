"""The body that any environment can use."""

import math

import numpy as np
from pydantic import Field

from agentlab import (
    Action,
    Array,
    Body,
    Choice,
    Composite,
    Constant,
    Declaration,
    Motor,
    Observation,
    Sense,
    Tick,
    UserError,
    Wiring,
)

# Beyond this size an input would saturate a network, and beyond the second a bound only says that there is none.
_LARGEST_AS_IT_IS, _LARGEST_MEANT = 10.0, 1e6


class Direct(Body):
    """Senses each observation, and gives each action a motor.

    A motor's range of 0 to 1 is stretched over its action's bounds. A `Choice` gets a motor for each option, and the
    largest wins.
    """

    option = "direct"
    earlier_defaults = {"rescale": False}

    rescale: bool = Field(True, description="divide each number seen by its bound, if that is from 10 to a million")
    # For each action, how many options it has, or 0 if it is not a choice.
    _options: tuple[int, ...] = ()

    def channels(self, wiring: Wiring) -> list[Declaration]:
        seen, actions = list(wiring.of(Observation)), list(wiring.of(Action))
        for action in (action for action in actions if not action.high - action.low < 1e30):
            raise UserError(
                f"body=direct does not fit: the action {action.name} runs from {action.low:.3g} to {action.high:.3g}, "
                "so it has no bounds to stretch a motor over. Give it bounds in the task, or choose another body."
            )
        ranges = [_ranges(each) for each in seen]
        gains = [self._gains(each) for each in ranges]
        each_action = [action for action in actions for _ in action.labels]
        options = [action.options if isinstance(action, Choice) else 0 for action in each_action]
        self._options = tuple(options)
        return [
            *(_sense(each, own * gain[:, None], gain) for each, own, gain in zip(seen, ranges, gains, strict=True)),
            *map(_motor, actions),
            Constant("gains", np.concatenate([[], *gains])),
            Constant("low", [action.low for action in each_action]),
            Constant("high", [action.high for action in each_action]),
        ]

    def _gains(self, ranges: Array) -> Array:
        bounds = np.abs(ranges).max(axis=1)
        return 1 / np.where(self.rescale & (bounds > _LARGEST_AS_IT_IS) & (bounds < _LARGEST_MEANT), bounds, 1.0)

    def sense(self, tick: Tick) -> None:
        for index in range(len(tick.senses)):
            tick.senses[index] = tick.gains[index] * tick.observations[index]

    def actuate(self, tick: Tick) -> None:
        if not any(self._options):
            tick.actions = tick.low + tick.motors * (tick.high - tick.low)
            return
        first = 0
        for index, options in enumerate(self._options):
            if options:
                tick.actions[index] = np.argmax(tick.motors[first : first + options])
            else:
                tick.actions[index] = tick.low[index] + tick.motors[first] * (tick.high[index] - tick.low[index])
            first += options or 1


def _ranges(seen: Observation) -> Array:
    """As (element, low or high)."""
    own = seen.ranges if isinstance(seen, Composite) else ()
    return np.array(own or [(seen.low, seen.high)] * seen.rows, float).reshape(-1, 2)


def _sense(seen: Observation, ranges: Array, gains: Array) -> Sense:
    low, high = (ranges.min(), ranges.max()) if ranges.size else (seen.low, seen.high)
    one_hot = seen.one_hot if isinstance(seen, Composite) else ()
    return Sense(
        f"sensed_{seen.name}",
        float(low),
        float(high),
        seen.size,
        names=seen.names,
        levels=seen.levels,
        one_hot=one_hot,
        observation=seen.name,
        gains=tuple(gains.tolist()),
    )


def _motor(action: Action) -> Motor:
    if isinstance(action, Choice):
        return Motor(f"motor_{action.name}", size=action.options, choice=True)
    # At rest, the action is as near to 0 as it can be.
    rest = min(max(-action.low / (action.high - action.low or math.inf), 0.0), 1.0)
    return Motor(f"motor_{action.name}", size=action.size, names=action.names, rest=rest)
