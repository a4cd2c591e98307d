"""A Gymnasium task's spaces as channels, and its values as their numbers."""

import math
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import numpy as np
from gymnasium import spaces

from agentlab import Action, Array, Choice, Composite, UserError

_MOST_CHANNELS = 100_000


def observation_channel(space: Any, task: str) -> Composite:
    """The one channel that holds an observation of `space`, as `gymnasium.spaces.flatten` lays it out."""
    if not space.is_np_flattenable or spaces.flatdim(space) > _MOST_CHANNELS:
        raise UserError(f"{task} observes {space}, which does not flatten to {_MOST_CHANNELS:,} numbers or fewer.")
    flat: Any = spaces.flatten_space(space)
    ranges = tuple(zip(flat.low.astype(float).tolist(), flat.high.astype(float).tolist(), strict=True))
    codes = tuple(_codes(space))
    one_hot = codes if sum(codes) == len(ranges) else ()
    low, high = float(flat.low.min()), float(flat.high.max())
    levels = int(high - low) + 1 if flat.dtype.kind in "biu" and not codes and high - low < 2**16 else 0
    return Composite("observation", low, high, len(ranges), ranges, one_hot, levels=levels)


def _codes(space: Any) -> Iterator[int]:
    if isinstance(space, spaces.Discrete):
        yield int(space.n)
    elif isinstance(space, spaces.MultiDiscrete):
        yield from space.nvec.ravel().tolist()
    elif isinstance(space, spaces.Tuple | spaces.Dict):
        for inner in space.values() if isinstance(space, spaces.Dict) else space:
            yield from _codes(inner)


def flattener(space: Any) -> Callable[[Any], Any]:
    """`gymnasium.spaces.flatten` for one space."""
    if isinstance(space, spaces.Box):
        return lambda observed: np.asarray(observed, space.dtype).ravel()
    return lambda observed: spaces.flatten(space, observed)


def side_by_side(space: Any, actions: Any, count: int) -> Array:
    """The numbers of `count` actions that are batched as a vector environment takes them, as (action, number)."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        keys: Any = space.keys() if isinstance(space, spaces.Dict) else range(len(space))
        return np.concatenate([side_by_side(space[key], actions[key], count) for key in keys], axis=1)
    if np.size(actions) != count * math.prod(space.shape):
        raise UserError(
            f"Each of {count} environments needs an action from {space}, but they have {np.shape(actions)}."
        )
    return np.asarray(actions, float).reshape(count, -1)


class Actions:
    """An action space as `channels`, one for each number. `value` makes the task's action of a row of those numbers.

    A whole number of a Box is a `Choice` if it has at most `most_options` values, and otherwise a rounded amount.
    `starts` has, for each channel, the task's number that 0 stands for.
    """

    def __init__(self, space: Any, most_options: int, task: str) -> None:
        self.channels: list[Action] = []
        self.starts: list[float] = []
        self._most_options, self._task, self._numbers = most_options, task, count()
        self.value = self._read(space)
        if isinstance(space, spaces.Discrete):
            self.channels = [Choice("choice", int(space.n))]

    def _read(self, space: Any) -> Callable[[Array], Any]:
        first = len(self.channels)
        if isinstance(space, spaces.Tuple):
            inner = [self._read(each) for each in space]
            return lambda row: tuple(value(row) for value in inner)
        if isinstance(space, spaces.Dict):
            named = {name: self._read(each) for name, each in space.items()}
            return lambda row: {name: value(row) for name, value in named.items()}
        if isinstance(space, spaces.Discrete):
            start = int(space.start)
            self._choice(start, int(space.n))
            return lambda row: start + int(row[first])
        if isinstance(space, spaces.Box) and space.dtype.kind == "f":
            for low, high in zip(space.low.ravel().tolist(), space.high.ravel().tolist(), strict=True):
                self._amount(low, high)
            own = slice(first, len(self.channels))
            return lambda row: np.minimum(
                np.maximum(row[own].reshape(space.shape).astype(space.dtype), space.low), space.high
            )
        return self._read_whole_numbers(space)

    def _read_whole_numbers(self, space: Any) -> Callable[[Array], Any]:
        most: float = math.inf
        if isinstance(space, spaces.Box):
            lows, highs, most = space.low, space.high, self._most_options
        elif isinstance(space, spaces.MultiDiscrete):
            lows, highs = space.start, space.start + (space.nvec - 1)
        elif isinstance(space, spaces.MultiBinary):
            lows, highs = np.zeros(space.shape), np.ones(space.shape)
        else:
            raise UserError(f"{self._task} acts in {space}. Wrap it to act in numbers, such as a Box or a Discrete.")
        lows, highs = (np.ravel(each).astype(float) for each in (lows, highs))
        chosen, first = highs - lows < most, len(self.channels)
        for low, high, is_choice in zip(lows.tolist(), highs.tolist(), chosen, strict=True):
            if is_choice:
                self._choice(low, int(high - low) + 1)
            else:  # a bound at the end of its type says that there is none
                self._amount(*(bound * (math.inf if abs(bound) >= 2**31 - 1 else 1) for bound in (low, high)))
        starts, own = np.array(self.starts[first:]), slice(first, len(self.channels))
        return lambda row: np.rint(row[own] + starts).clip(lows, highs).astype(space.dtype).reshape(space.shape)

    def _choice(self, start: float, options: int) -> None:
        self.starts.append(start)
        self.channels.append(Choice(f"choice_{next(self._numbers)}", options))

    def _amount(self, low: float, high: float) -> None:
        self.starts.append(0)
        self.channels.append(Action(f"action_{next(self._numbers)}", low, high))
