"""The channels and weights of an experiment, as the parts have declared them."""

import copy
from collections.abc import Iterator
from typing import Any, TypeVar

from agentlab.model.channels import Channel, Motor, Sense, State, Trait, Weights, count_weights, split_weights
from agentlab.support.errors import UserError

C = TypeVar("C", bound=Channel)


class Wiring:
    """What has been declared so far. The order is environment, body, affects, controller, control.

    A part gets it in `channels`, to size its own channels by the others'. `wiring["tone"]` is one channel.
    """

    def __init__(self, max_steps: int, seed: int = 0) -> None:
        self.max_steps = max_steps
        self.seed = seed  # what decides the draws that parts make while they are built
        self.weights: dict[str, Weights] = {}
        self.channels: dict[str, Channel] = {}  # the public ones
        # Each State and Trait, once every part has declared. It is called OPTION.NAME if its own name is taken.
        self.private: dict[str, Channel] = {}
        self.owners: dict[str, str] = {}
        self.felt: list[str] = []  # labels of the feelings that reach the controller

    def copy(self) -> "Wiring":
        """One that can be added to without changing this."""
        other = Wiring(self.max_steps)
        vars(other).update({name: copy.copy(value) for name, value in vars(self).items()})
        return other

    def add(self, declared: Channel | Weights, owner: str) -> None:
        """Enter a public channel or a block of weights, unless its name is taken."""
        same_sort = self.weights if isinstance(declared, Weights) else self.channels
        if declared.name in same_sort:
            raise UserError(
                f"{self.owners[declared.name]} and {owner} both declare the channel "
                f"'{declared.name}'. Rename one, or use only one of the two parts."
            )
        same_sort[declared.name] = declared  # type: ignore[assignment]
        if declared.name not in self.channels or same_sort is self.channels:
            self.owners[declared.name] = owner

    def __getitem__(self, name: str) -> Channel:
        return self.channels[name]

    def __contains__(self, name: str) -> bool:
        return name in self.channels

    def of(self, kind: type[C]) -> Iterator[C]:
        """The channels of one kind, such as `Feeling`, in order. A `Trait` does not count as a `State` here."""
        found = (self.private if issubclass(kind, State) else self.channels).values()
        return (each for each in found if isinstance(each, kind) and not (kind is State and isinstance(each, Trait)))

    def labels(self, kind: type[Channel]) -> list[str]:
        """A name for each number in the channels of one kind."""
        return [label for channel in self.of(kind) for label in channel.labels]

    @property
    def inputs(self) -> list[str]:
        """The name of each of the controller's inputs."""
        return self.labels(Sense) + self.felt

    @property
    def outputs(self) -> list[str]:
        """The name of each of the controller's outputs."""
        return self.labels(Motor)

    @property
    def weight_count(self) -> int:
        """The length of a row of weights."""
        return count_weights(self.weights.values())

    def split(self, vectors: Any) -> dict[str, Any]:
        """Views of the named blocks of weights, along the last axis of an array or tensor."""
        return split_weights(self.weights.values(), vectors)
