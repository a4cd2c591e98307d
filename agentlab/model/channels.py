"""What a part can declare: named, bounded values that parts exchange through the tick."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from agentlab.support.errors import UserError


@dataclass(frozen=True)
class Channel:
    """One number per trial, or `size` of them. Zero at the start of each trial."""

    name: str
    low: float = -math.inf
    high: float = math.inf
    size: int | None = None

    @property
    def rows(self) -> int:
        return 1 if self.size is None else self.size

    @property
    def labels(self) -> list[str]:
        if self.size is None:
            return [self.name]
        return [f"{self.name}.{index}" for index in range(self.size)]


class Signal(Channel):
    """World state that the environment shows to other parts."""


class Observation(Channel):
    """A signal that `body=direct` passes to the controller as it is."""


class Measure(Channel):
    """Its value at the end of each test trial is reported; NaN means "does not apply"."""


@dataclass(frozen=True)
class Action(Channel):
    """Declared and read by the environment, written by the body."""

    discrete: bool = False


@dataclass(frozen=True)
class Sense(Channel):
    """A controller input.

    An `on_off` sense is written whole by `ops.light_up`. If it is the first sense, `dense` looks
    its sums up instead of multiplying.
    """

    on_off: bool = False


@dataclass(frozen=True)
class Motor(Channel):
    """A controller output, between 0 and 1."""

    low: float = 0.0
    high: float = 1.0


class Feeling(Channel):
    """What an affect appraises."""


class Unit(Channel):
    """Controller activity that can be recorded and lesioned."""


class State(Channel):
    """Private to its part, and lasts one trial."""


class Trait(State):
    """Private to its part, and lasts a lifetime."""


@dataclass(frozen=True)
class Weights:
    """A named block of the controller's flat weight vector; matrices are (to, from)."""

    name: str
    shape: tuple[int] | tuple[int, int]


@dataclass(frozen=True, eq=False)
class Constant:
    """A read-only table of numbers, private to its part.

    If they are slow to make, give a function of the `device` setting instead.
    """

    name: str
    values: Any


Declaration = Channel | Weights | Constant


class Wiring:
    """The public channels declared so far: environment, body, affects, controller, control."""

    def __init__(self, max_steps: int) -> None:
        self.max_steps = max_steps
        self.weights: dict[str, Weights] = {}
        self.channels: dict[str, Channel] = {}
        self.owners: dict[str, str] = {}
        self.felt: list[str] = []  # labels of the feelings that reach the controller

    def add(self, channel: Channel, owner: str) -> None:
        if channel.name in self.channels:
            raise UserError(
                f"{self.owners[channel.name]} and {owner} both declare the channel "
                f"'{channel.name}'. Rename one, or use only one of the two parts."
            )
        self.channels[channel.name] = channel
        self.owners[channel.name] = owner

    def __getitem__(self, name: str) -> Channel:
        return self.channels[name]

    def __contains__(self, name: str) -> bool:
        return name in self.channels

    def of(self, kind: type[Channel]) -> Iterator[Channel]:
        return (channel for channel in self.channels.values() if type(channel) is kind)

    def labels(self, kind: type[Channel]) -> list[str]:
        return [label for channel in self.of(kind) for label in channel.labels]

    @property
    def inputs(self) -> list[str]:
        return self.labels(Sense) + self.felt

    @property
    def outputs(self) -> list[str]:
        return self.labels(Motor)

    @property
    def weight_count(self) -> int:
        return count_weights(self.weights.values())

    def split(self, vectors: Any) -> dict[str, Any]:
        """Views of the named blocks along the last axis of an array or tensor."""
        return split_weights(self.weights.values(), vectors)


def count_weights(layout: Iterable[Weights]) -> int:
    return sum(math.prod(block.shape) for block in layout)


def split_weights(layout: Iterable[Weights], vectors: Any) -> dict[str, Any]:
    blocks, start = {}, 0
    for block in layout:
        end = start + math.prod(block.shape)
        blocks[block.name], start = vectors[..., start:end].reshape(*vectors.shape[:-1], *block.shape), end
    return blocks
